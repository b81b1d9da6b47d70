"""The commands and their options. It imports nothing heavy, so that `--help` is instant."""

import argparse

import tagbeam
from tagbeam.cli.arguments import labelled_files, labelling, training
from tagbeam.pipeline.system.library_tricks import StrictParser


def build_parser() -> argparse.ArgumentParser:
    parser = StrictParser(
        prog="tagbeam",
        description="Put entities, parts of speech, chunks or error marks on Parquet, fast.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"tagbeam {tagbeam.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, run: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
        )
        added.set_defaults(run=run)
        return added

    for group in (labelling, training, labelled_files):
        group.add_commands(command)
    return parser
