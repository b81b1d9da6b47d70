"""What the options of several commands share."""

import argparse
from collections.abc import Callable

AddCommand = Callable[[str, str, str], argparse.ArgumentParser]  # takes a name, module:function and a summary

MODEL = "a built-in name (ner, entities, pii, pos, rules), a .onnx file or a model folder"


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="where the model runs")


def add_marking(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--labels", action="append", metavar="A,B", help="keep, or redact, only spans with these labels")
    add("--rules", action="append", metavar="FILE", help="your own phrases and patterns, as CSV or JSONL")
    add("--redact", action="store_true", help="replace each span with its label, as [PER]; the default model is pii")
    add("--numbered", action="store_true", help="with --redact, number the values within each row, as [PER_1]")
    add("--phone-region", default="US", metavar="CC", help="pii: the country of phone numbers without + (default: US)")
