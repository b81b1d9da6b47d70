"""tagbeam tag"""

import sys
from argparse import Namespace

from rich.console import Console
from rich.text import Text

from tagbeam.api.model import load
from tagbeam.terminal import printable

_COLOURS = ("cyan", "green", "magenta", "yellow", "blue", "red")


def tag(arguments: Namespace) -> None:
    model = load(arguments.model, device="cpu", workers=1)
    text = arguments.text
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n").rstrip("\n")
    shown, reached = Text(), 0
    for span in model.label(text):
        colour = _COLOURS[model.labels.index(span["label"]) % len(_COLOURS)]
        shown.append(printable(text[reached : span["start"]]))
        shown.append(f"[{printable(span['text'])} ", colour).append(printable(span["label"]), f"bold {colour}")
        shown.append("]", colour)
        reached = span["end"]
    Console(soft_wrap=True).print(shown.append(printable(text[reached:])))
