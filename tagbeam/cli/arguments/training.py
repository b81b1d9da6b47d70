"""The options of train, distill, export and plot."""

import argparse
from dataclasses import fields
from pathlib import Path

from tagbeam.cli.arguments.common import MODEL, AddCommand, add_device
from tagbeam.cli.arguments.labelled_files import add_reading, add_task
from tagbeam.cli.arguments.labelling import add_lines
from tagbeam.training.fit.settings import PRESETS, Settings


def add_commands(command: AddCommand) -> None:
    train = command("train", "train:train", "train a model from labelled files")
    train.add_argument("files", nargs="+", metavar="FILE", help="CoNLL, a table, or an annotation tool's export")
    _training(train)

    distill = command("distill", "train:distill", "train a fast model on a slow teacher's labels")
    distill.add_argument("source", metavar="INPUT", help="unlabelled text, as for label")
    distill.add_argument(
        "--teacher", action="append", required=True, metavar="MODEL",
        help=f"{MODEL}, a spaCy pipeline or a Hugging Face model; give several for a vote",
    )  # fmt: skip
    distill.add_argument("--gold", action="append", default=[], metavar="FILE", help="labelled data to mix in")
    distill.add_argument(
        "--limit", type=int, metavar="ROWS", help="use the first rows (default: a sample of 2M tokens)"
    )
    distill.add_argument("--input", choices=("tokens", "texts"), help="what the items of a list column are")
    add_lines(distill)
    _training(distill)

    export = command("export", "train:export", "write a model folder as one ONNX file")
    export.add_argument("folder", metavar="DIR")
    export.add_argument("destination", metavar="MODEL.onnx")

    plot = command("plot", "plot:plot", "draw the learning curves of training runs together")
    plot.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    plot.add_argument(
        "--out", type=Path, default="curves.png", metavar="FILE", help="the picture (default: curves.png)"
    )


def _training(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="the model folder; running the command again resumes")
    add("--dev", metavar="FILE", help="labelled data that picks the best epoch (default: a tenth of the rest)")
    add("--vectors", metavar="FILE", help="word vectors: a file, a spaCy model or none (default: those of ner)")
    add("--pieces", metavar="FILE", help="vectors of word pieces: a file, ner or none (default: ner, unless --vectors)")
    add("--preset", choices=list(PRESETS), help="a recipe")
    add("--config", metavar="FILE", help="a TOML file of settings")
    add("--init", metavar="MODEL", help=f"the model to fine-tune: {MODEL}")
    add("--rename", action="append", metavar="[SOURCE:]OLD=NEW", help="rename labels; * is a wildcard, and O drops")
    add("--overwrite", action="store_true", help="replace the model or unfinished run in --out")
    add_task(parser)
    add_reading(parser)
    add_device(parser)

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
