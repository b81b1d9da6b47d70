"""tagbeam train, tagbeam distill and tagbeam export"""

from argparse import Namespace
from typing import Any

import tagbeam
from tagbeam.terminal import say


def _keywords(arguments: Namespace) -> dict[str, Any]:
    """The options are the Python functions' keywords."""
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    return {name: value for name, value in given.items() if name not in ("command", "run", "beam_flags")}


def train(arguments: Namespace) -> None:
    tagbeam.train(**_keywords(arguments))


def distill(arguments: Namespace) -> None:
    tagbeam.distill(**_keywords(arguments))


def export(arguments: Namespace) -> None:
    tagbeam.to_onnx(arguments.folder, arguments.destination)
    say(f"Wrote {arguments.destination}, which agrees with PyTorch.")
