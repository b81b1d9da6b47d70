"""Messages and progress. Whatever comes from users' files is shown, never obeyed."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LOG_SECONDS = 10


def printable(text: str) -> str:
    """Control characters as visible escapes, so that text cannot steer the terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def show(message: str = "") -> None:
    """A result, as opposed to a remark."""
    print(printable(message))


def table(rows: list[list[str]], left: int = 1) -> str:
    """Aligned columns; the first `left` are text and the rest numbers."""
    rows = [[" ".join(printable(cell).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = (
        [
            cell.ljust(width) if at < left else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        for row in rows
    )
    return "\n".join("  ".join(row).rstrip() for row in aligned)


class Progress(Protocol):
    def __call__(self, done: float, detail: str = "") -> None: ...


@contextmanager
def progress_bar(title: str, total: float) -> Iterator[Progress]:
    """A live bar on a terminal. In a log, a line every few seconds if there are details to tell."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(done: float, detail: str = "") -> None:
            nonlocal last
            if detail and time.monotonic() - last > _LOG_SECONDS:
                last = time.monotonic()
                say(f"{title}: {done / max(total, 1):.0%}, {detail}")

        yield log
        return

    from rich import progress
    from rich.console import Console

    detail_column = progress.TextColumn("{task.fields[detail]}", markup=False)
    columns = (*progress.Progress.get_default_columns(), detail_column)
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(title, total=total, detail="")
        yield lambda done, detail="": bar.update(task, completed=done, detail=detail)
