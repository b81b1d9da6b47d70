"""Regular expressions over a column, written so that RE2 and Python read them alike.

Arrow runs RE2 without the GIL and in linear time, but compiles the pattern at each call. So Python serves a few words.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tagbeam.schemas.ragged import Ints, string_bytes

FEW_BYTES = 1000
_OPEN, _CLOSE = "\udcfe", "\udcff"  # as bytes, two that UTF-8 never holds


def are_few(texts: pa.Array) -> bool:
    return bool(texts.get_total_buffer_size() <= FEW_BYTES)


def matching_rows(texts: pa.Array, pattern: str) -> Ints:
    if are_few(texts):
        return np.flatnonzero([bool(re.search(pattern, text, re.ASCII)) for text in texts.to_pylist()])
    return np.flatnonzero(pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False))


def rewritten(texts: pa.Array, pattern: str, replacement: str) -> NDArray[np.uint8]:
    """The texts' bytes, end to end, after the replacement."""
    if are_few(texts):
        compiled, template = re.compile(pattern, re.ASCII), replacement.replace(r"\0", r"\g<0>")
        joined = "".join(compiled.sub(template, text) for text in texts.to_pylist())
        return np.frombuffer(joined.encode(errors="surrogateescape"), np.uint8)
    return string_bytes(pc.replace_substring_regex(texts, pattern, replacement.encode(errors="surrogateescape")))[0]


def between_marks(is_mark: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    """Where each pair of marks opens and closes, once the marks are taken out.

    >>> between_marks(np.array([mark in "[]" for mark in "a[bc]d[e]"]))
    (array([1, 4]), array([3, 5]))
    """
    marks = np.flatnonzero(is_mark)
    marks -= np.arange(len(marks))
    return marks[::2], marks[1::2]


def among_all(starts: Ints, ends: Ints, offsets: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """Ranges counted through the chosen strings alone, now counted through all the strings.

    >>> among_all(np.array([1, 2]), np.array([2, 4]), np.array([0, 2, 10, 15]), np.array([0, 2]))
    (array([ 1, 10]), array([ 2, 12]))
    """
    chosen_ends = np.cumsum(offsets[chosen + 1] - offsets[chosen])
    shifts = (offsets[chosen + 1] - chosen_ends)[np.searchsorted(chosen_ends, starts, side="right")]
    return starts + shifts, ends + shifts


def find_all(texts: pa.Array, rows: Ints, pattern: str) -> tuple[Ints, Ints]:
    """The start and end of each match in the chosen rows, in bytes through all the texts. No match may be empty.

    >>> find_all(pa.array(["1", "é 23"]), np.array([1]), "[0-9]+")
    (array([4]), array([6]))
    """
    marked = rewritten(texts.take(rows), pattern, rf"{_OPEN}\0{_CLOSE}")
    return among_all(*between_marks(marked >= 0xFE), string_bytes(texts)[1], rows)
