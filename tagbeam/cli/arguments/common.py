"""What the options of several commands share."""

import argparse
from collections.abc import Callable

AddCommand = Callable[[str, str, str], argparse.ArgumentParser]  # takes a name, module:function and a summary

MODEL = "a built-in name (ner, entities, pos), a .onnx file or a model folder"


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="where the model runs")
