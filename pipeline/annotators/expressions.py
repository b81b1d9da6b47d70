"""A user's regular expression. RE2 takes linear time. Its classes and `\\b` know only ASCII, and are rewritten."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc
import re2

from tagbeam.pipeline.text.tokenizer import Utf8Rows
from tagbeam.schemas.ragged import Ints, as_strings

_CLASSES = {r"\w": r"\pL\pN\pM_", r"\d": r"\p{Nd}", r"\s": r"\s\pZ"}
_NO_WORD = r"[^\pL\pN\pM_]"
_FLAGS = re.compile(r"\(\?[a-zA-Z-]+\)")
_PART = re.compile(rf"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|{_FLAGS.pattern}|.", re.DOTALL)
_FEW_ROWS = 200  # Arrow compiles a pattern at each call, so it only chooses among more rows than this


def _for_any_script(pattern: str) -> str:
    """A `\\b` that begins or ends an alternative takes in the character beside it, and a group says where it stood.

    >>> print(_for_any_script(r"[\\d.]+\\b"))
    [\\p{Nd}.]+(?P<tagbeam_end2>)(?:\\z|[^\\pL\\pN\\pM_])
    """
    parts, depth, rewritten = _PART.findall(pattern), 0, []
    for at, part in enumerate(parts):
        depth += (part == "(") - (part == ")")
        before, after = parts[at - 1] if at else "|", parts[at + 1] if parts[at + 1 :] else "|"
        if part == r"\b" and not depth and (before == "|" or _FLAGS.fullmatch(before)):
            part = rf"(?:\A|{_NO_WORD})(?P<tagbeam_start{at}>)"
        elif part == r"\b" and not depth and after == "|":
            part = rf"(?P<tagbeam_end{at}>)(?:\z|{_NO_WORD})"
        elif part == r"\C":
            raise ValueError(r"\C could split a character")
        elif part.lower() in _CLASSES:
            part = f"[{'^' * part.isupper()}{_CLASSES[part.lower()]}]"
        elif part.startswith("["):
            part = re.sub(r"\\.", lambda escape: _CLASSES.get(escape[0], escape[0]), part)
        rewritten.append(part)
    return "".join(rewritten)


class Expression:
    def __init__(self, pattern: str, ignore_case: bool) -> None:
        """Raises ValueError for a pattern that RE2 refuses."""
        options = re2.Options()
        options.log_errors = False
        self._pattern = "(?i)" * ignore_case + _for_any_script(pattern)
        try:
            re2.compile(pattern, options)  # for a message in the user's own terms
            self._compiled = re2.compile(self._pattern.encode(), options)
        except re2.error as error:
            raise ValueError(error.args[0].decode(errors="replace")) from None
        self._starts, self._ends = (
            [group for name, group in self._compiled.groupindex.items() if name.startswith(side)]
            for side in (b"tagbeam_start", b"tagbeam_end")
        )

    def find(self, text: Utf8Rows) -> tuple[Ints, Ints]:
        """Where each match starts and ends. None is empty or crosses rows."""
        rows = np.arange(len(text.offsets) - 1)
        if len(rows) > _FEW_ROWS:
            matching = pc.match_substring_regex(as_strings(text.data, text.offsets), self._pattern)
            rows = rows[matching.to_numpy(zero_copy_only=False)]
        found = [
            (first + start, first + end)
            for first, last in zip(text.offsets[rows].tolist(), text.offsets[rows + 1].tolist(), strict=True)
            for start, end in self._matches(text.data[first:last].tobytes())
        ]
        starts, ends = np.array(found, np.int64).reshape(-1, 2).T
        return starts, ends

    def _matches(self, row: bytes) -> Iterator[tuple[int, int]]:
        place = 0
        while place < len(row) and (match := self._compiled.search(row, place)):
            start = max(map(match.start, [0, *self._starts]))
            end = next((at for at in map(match.start, self._ends) if at >= 0), match.end())
            if end > start:
                yield start, end
            place = max(end, match.start() + 1)
