"""Changes to a column of text that remember the way back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from tagbeam.schemas.ragged import Ints, as_strings, offsets_of, string_bytes


@dataclass(frozen=True)
class Edits:
    """Ranges of bytes, in order and each within one row, and what replaces them.

    >>> edits = Edits(np.array([0, 4, 9]), np.array([3, 9, 13]), pa.array(["", "&", ""]))
    >>> edits.apply(pa.array(["<b>R&amp;</b>"])).to_pylist()
    ['R&']
    >>> edits.old_starts(np.array([0, 1])), edits.old_ends(np.array([1, 2]))
    (array([3, 4]), array([4, 9]))
    """

    starts: Ints
    ends: Ints
    replacements: pa.Array

    @cached_property
    def _sizes(self) -> Ints:
        return np.diff(string_bytes(self.replacements)[1])

    @cached_property
    def _growth(self) -> Ints:
        """Of the text before each edit, and then of the whole."""
        return offsets_of(self._sizes - (self.ends - self.starts))

    def apply(self, texts: pa.Array) -> pa.Array:
        data, offsets = string_bytes(texts)
        edges = np.concatenate([[0], np.column_stack([self.starts, self.ends]).ravel(), [len(data)]])
        parts = np.arange(len(edges) - 1)
        parts[1::2] = len(parts) + np.arange(len(self.starts))
        edited = pa.concat_arrays([as_strings(data, edges), self.replacements]).take(parts)
        return as_strings(string_bytes(edited)[0], offsets + self._growth[np.searchsorted(self.starts, offsets)])

    def old_starts(self, places: Ints) -> Ints:
        """Where words that start at these places of the edited text started: after anything deleted there."""
        return self._old(places, np.minimum(self._sizes, 1))

    def old_ends(self, places: Ints) -> Ints:
        """Where words that end at these places ended: before anything deleted there."""
        return self._old(places, 1)

    def _old(self, places: Ints, passed_after: Ints | int) -> Ints:
        passed = np.searchsorted(self.starts + self._growth[:-1] + passed_after, places, side="right")
        return np.maximum(places - self._growth[passed], np.append(0, self.ends)[passed])
