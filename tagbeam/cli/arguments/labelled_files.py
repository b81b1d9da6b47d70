"""The options of check, evaluate, score and uncertain, and those for reading labelled files."""

import argparse
from pathlib import Path

from tagbeam.cli.arguments.common import MODEL, AddCommand, add_device
from tagbeam.training.data.options import OFFSET_UNITS


def add_commands(command: AddCommand) -> None:
    check = command("check", "check:check", "say what is in labelled files, and what looks wrong")
    check.add_argument("files", nargs="+", type=Path, metavar="FILE", help="the first is taken as the training data")
    check.add_argument("--dev", type=Path, metavar="FILE", help="one more file to compare with the first")
    check.add_argument("--vectors", metavar="FILE", help="word vectors whose coverage to report")
    add_reading(check)
    add_task(check)

    evaluate = command("evaluate", "scores:evaluate", "score a model on a labelled file")
    evaluate.add_argument("model", metavar="MODEL", help=MODEL)
    evaluate.add_argument("file", type=Path, metavar="FILE")
    add_reading(evaluate)
    add_device(evaluate)
    evaluate.add_argument(
        "--html", nargs="?", const="mistakes.html", metavar="FILE",
        help="write a page with each mistake in its sentence (default: mistakes.html)",
    )  # fmt: skip

    score = command("score", "scores:score", "score a file whose last two columns are gold and predicted tags")
    score.add_argument("file", type=Path, metavar="FILE")
    add_encoding(score)
    add_task(score)
    for scoring in (evaluate, score):
        scoring.add_argument("--json", action="store_true", help="print one JSON object")

    add = command(
        "uncertain", "uncertain:uncertain", "pick the labelled rows that are most worth correcting"
    ).add_argument
    add("output", metavar="OUTPUT", help="an output folder of `tagbeam label` that kept the text")
    add("--out", metavar="FILE", help="the file to import (default: uncertain.json, or .jsonl for doccano)")
    add("--tool", choices=("label-studio", "doccano"), default="label-studio", help="default: label-studio")
    add("--rows", type=int, default=200, metavar="N", help="how many to pick (default: 200)")
    add("--spans", metavar="COLUMN", help="which spans, if the job had several models or columns")
    add(
        "--exclude",
        action="append",
        default=[],
        metavar="FILE",
        help="a labelled file whose texts are not picked again",
    )
    add("--overwrite", action="store_true", help="replace the file in --out")


def add_encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="of the labelled files (default: utf-8)")


def add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--tag-column", metavar="N", help="where the tags or spans are: a number from 1, a name, upos or xpos")
    add("--column", default="text", help="the name of what holds the text or the tokens")
    add("--tag-names", metavar="NAMES", help="for tags that are numbers: O,B-PER,I-PER from 0, or 4=PER,5=LOC")
    add("--offsets", choices=OFFSET_UNITS, help="what spans' offsets count; -lf takes CRLF as one (default: what fits)")
    add_encoding(parser)


def add_task(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task", choices=("spans", "tokens", "errors"), help="default: guessed from the tags")
    parser.add_argument("--error-tag", metavar="TAG", help="the tag that marks an error (default: the rarer one)")
