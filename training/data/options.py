"""What a user says about labelled files, and how their readers answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

Say = Callable[[str], None]

OFFSET_UNITS = ("code-points", "utf-16", "code-points-lf", "utf-16-lf", "bytes")  # -lf: CRLF counts as one


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    tag_column: int | str | None = None  # a number from 1, or a name
    text_column: str = "text"
    say: Say = lambda message: None
    tag_names: str | Sequence[str] | None = None  # of tags that are numbers
    offsets: str | None = None  # one of OFFSET_UNITS; by default the one that fits
    on_doubt: Say | None = None

    def doubt(self, message: str) -> None:
        """Something was left out, or may have been misread."""
        if self.on_doubt:
            self.on_doubt(message)
        else:
            self.say(f"Warning: {message}")
