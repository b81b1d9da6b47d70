"""The commands and their options. It imports nothing heavy, so that `--help` is instant."""

import argparse
from dataclasses import fields
from pathlib import Path

import tagbeam
from tagbeam.pipeline.system.library_tricks import StrictParser
from tagbeam.training.fit.settings import PRESETS, Settings

_MODEL = "a built-in name (ner, pos), a .onnx file or a model folder"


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

    _label(command("label", "label:label", "label Parquet files, or a Delta or Iceberg table"))

    tag = command("tag", "tag:tag", "show the labels of some text")
    tag.add_argument("text", metavar="TEXT", help="the text, or - for standard input")
    tag.add_argument("-m", "--model", default="ner", help=f"{_MODEL} (default: ner)")

    report = command("report", "report:report", "summarise an output folder, and write an HTML page")
    report.add_argument("output", metavar="OUTPUT", help="a folder written by tagbeam label")
    report.add_argument("--html", metavar="FILE", help="where the page goes (default: OUTPUT/_report.html)")

    check = command("check", "check:check", "say what is in labelled files, and what looks wrong")
    check.add_argument("files", nargs="+", type=Path, metavar="FILE", help="the first is taken as the training data")
    check.add_argument("--dev", type=Path, metavar="FILE", help="one more file to compare with the first")
    check.add_argument("--vectors", type=Path, metavar="FILE", help="word vectors whose coverage to report")
    _reading(check)
    _task(check)

    train = command("train", "train:train", "train a model from labelled files")
    train.add_argument("files", nargs="+", metavar="FILE", help="CoNLL-style, CoNLL-U, JSONL or Parquet")
    _training(train)

    distill = command("distill", "train:distill", "train a fast model on a slow teacher's labels")
    distill.add_argument("source", metavar="INPUT", help="unlabelled Parquet: a file, a folder or a glob")
    distill.add_argument(
        "--teacher", action="append", required=True, metavar="MODEL",
        help=f"{_MODEL}, or a Hugging Face token-classification model; give several for a vote",
    )  # fmt: skip
    distill.add_argument("--gold", action="append", default=[], metavar="FILE", help="labelled data to mix in")
    distill.add_argument("--limit", type=int, metavar="ROWS", help="how many rows to use (default: about 2M tokens)")
    distill.add_argument("--input", choices=("tokens", "texts"), help="what the items of a list column are")
    _training(distill)

    export = command("export", "train:export", "write a model folder as one ONNX file")
    export.add_argument("folder", metavar="DIR")
    export.add_argument("destination", metavar="MODEL.onnx")

    evaluate = command("evaluate", "scores:evaluate", "score a model on a labelled file")
    evaluate.add_argument("model", metavar="MODEL", help=_MODEL)
    evaluate.add_argument("file", type=Path, metavar="FILE")
    _reading(evaluate)
    _device(evaluate)

    score = command("score", "scores:score", "score a file whose last two columns are gold and predicted tags")
    score.add_argument("file", type=Path, metavar="FILE")
    _encoding(score)
    _task(score)
    for scoring in (evaluate, score):
        scoring.add_argument("--json", action="store_true", help="print one JSON object")

    plot = command("plot", "plot:plot", "draw the learning curves of training runs together")
    plot.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    plot.add_argument(
        "--out", type=Path, default="curves.png", metavar="FILE", help="the picture (default: curves.png)"
    )
    return parser


def _label(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Other options go to Beam, such as --runner DataflowRunner --project P --region R."
    add = parser.add_argument
    add(
        "source",
        metavar="INPUT",
        help="a Parquet file, a folder, a quoted glob or a table: local, gs://, s3:// or iceberg://CATALOGUE/NAME",
    )
    add("output", metavar="OUTPUT", help="the folder to write; running the command again resumes")
    add("-m", "--model", action="append", metavar="[NAME=]MODEL", help=f"{_MODEL}; repeat for several (default: ner)")
    add("--column", action="append", help="of text or tokens, or STRUCT.FIELD; repeat for several (default: text)")
    add("--input", choices=("tokens", "texts"), help="what the items of a list column are")
    add("--keep", action="append", metavar="COLS", help="the input columns to keep, with commas between (default: all)")
    add("--row-id", action="store_true", help="add source_file and source_row")
    add("--tags", action="store_true", help="add the tokens, and a tag for each")
    add("--min-score", type=float, default=0.0, metavar="P", help="drop spans that are less likely than this")
    add("--limit", type=int, metavar="ROWS", help="label only the first rows")
    add("--table-version", type=int, metavar="N", help="a Delta version or Iceberg snapshot id (default: the newest)")
    add("--verify", action="store_true", help="read every page of the earlier output, to find damage")
    add("--dry-run", action="store_true", help="say what would be done, and write nothing")
    redo = parser.add_mutually_exclusive_group()
    redo.add_argument(
        "--update",
        action="store_true",
        help="redo changed inputs, drop deleted ones, and move to a table's newest version",
    )
    redo.add_argument("--overwrite", action="store_true", help="remove tagbeam's earlier output and start again")
    _device(parser)
    add("--workers", type=int, metavar="N", help="cores to use on each machine (default: all)")
    add("--gpu", metavar="TYPE", help="Dataflow: the workers' card, such as nvidia-l4")
    add("--image", metavar="URI", help="Dataflow: the worker image")


def _device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="where the model runs")


def _encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="of the labelled files (default: utf-8)")


def _reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tag-column", metavar="N", help="a number from 1, upos or xpos; or the key that holds the spans"
    )
    parser.add_argument("--column", default="text", help="the key that holds the text in JSONL and Parquet")
    _encoding(parser)


def _task(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task", choices=("spans", "tokens", "errors"), help="default: guessed from the tags")
    parser.add_argument("--error-tag", metavar="TAG", help="the tag that marks an error (default: the rarer one)")


def _training(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="the model folder; running the command again resumes")
    add("--dev", metavar="FILE", help="labelled data that picks the best epoch (default: a tenth of the rest)")
    add("--vectors", metavar="FILE", help="word vectors in GloVe, word2vec or fastText text format")
    add("--preset", choices=list(PRESETS), help="a recipe")
    add("--config", metavar="FILE", help="a TOML file of settings")
    add("--init", metavar="DIR", help="a model folder to fine-tune")
    add("--overwrite", action="store_true", help="replace the model or unfinished run in --out")
    _task(parser)
    _reading(parser)
    _device(parser)

    group = parser.add_argument_group("settings", "Flags win over --config, and --config over --preset.")
    for setting in fields(Settings):
        flag, kind = "--" + setting.name.replace("_", "-"), type(getattr(Settings, setting.name))
        meaning = f"{setting.metadata['help']} (default: {setting.default})"
        if kind is bool:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=meaning)
        elif choices := setting.metadata["choices"]:
            group.add_argument(flag, choices=choices, help=meaning)
        else:
            group.add_argument(flag, type=kind, metavar="N" if kind is int else "X", help=meaning)
