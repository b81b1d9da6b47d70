"""What a model has worked out about the words that it has met, in bounded memory.

A word's rows depend on the word alone, so labels are the same whatever is remembered.
"""

import itertools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tagbeam.schemas.ragged import Ints

Table = NDArray[Any]

_LONGEST_KEY = 64  # characters; longer words are worked out each time
_DESCRIBED_AT_ONCE = 4096


class _Shelf:
    """Rows are only ever added, so a call can go on reading its own while other threads add theirs."""

    def __init__(self, capacity: int, separators: Sequence[Table]) -> None:
        self.capacity, self.count = capacity, 0
        self.row_of: dict[str, int] = {}
        self.uses = np.zeros(capacity + 1, np.int32)  # the batches that each row has served
        self.tables = [np.empty((capacity + 1, len(row)), row.dtype) for row in separators]
        for table, row in zip(self.tables, separators, strict=True):
            table[-1] = row

    def add(self, words: Sequence[str], tables: Sequence[Table]) -> Ints:
        start, self.count = self.count, self.count + len(words)
        for table, rows in zip(self.tables, tables, strict=True):
            table[start : self.count] = rows[: len(words)]
        self.row_of.update(zip(words, range(start, self.count), strict=True))
        if max(map(len, words)) > _LONGEST_KEY:
            for word in {word for word in words if len(word) > _LONGEST_KEY}:
                del self.row_of[word]
        return np.arange(start, self.count)

    def thinned(self, needed: Ints, room: int) -> tuple["_Shelf", Ints]:
        """A new shelf with the needed rows and the most used of the rest, and each old row's place on it."""
        worth = self.uses[: self.count].copy()
        worth[needed] = np.iinfo(worth.dtype).max
        kept = np.argsort(-worth)[: max(len(needed), min(self.capacity // 3, self.capacity - room))]
        shelf, places = _Shelf(self.capacity, [table[-1] for table in self.tables]), np.full(self.capacity + 1, -1)
        shelf.count, places[kept] = len(kept), np.arange(len(kept))
        for new, old in zip(shelf.tables, self.tables, strict=True):
            np.take(old, kept, axis=0, out=new[: len(kept)], mode="clip")
        shelf.uses[: len(kept)] = self.uses[kept] // 2
        moved = places.tolist()
        shelf.row_of = {word: moved[row] for word, row in self.row_of.items() if moved[row] >= 0}
        return shelf, places


class WordTables:
    def __init__(self, describe: Callable[[pa.Array], list[Table]], most_bytes: int) -> None:
        """`describe` gives tables with a row for each word. Its last row for the empty word is the separator's."""
        self._describe, self._most_bytes, self._adding = describe, most_bytes, threading.Lock()
        separators = [table[-1] for table in describe(pa.array([""]))]
        self.capacity = most_bytes // sum(row.nbytes for row in separators)
        self._shelf = _Shelf(self.capacity, separators)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """Another process starts with no words."""
        return WordTables, (self._describe, self._most_bytes)

    def find(self, words: pa.Array) -> tuple[list[Table], Ints]:
        """Tables that hold these distinct words, at most `capacity` of them, and each word's row."""
        shelf, keys = self._shelf, words.to_numpy(zero_copy_only=False)
        rows = np.fromiter(map(shelf.row_of.get, keys, itertools.repeat(-1)), np.int32, len(keys))
        shelf.uses[rows] += 1
        missing = np.flatnonzero(rows < 0)
        for start in range(0, len(missing), _DESCRIBED_AT_ONCE):
            some = missing[start : start + _DESCRIBED_AT_ONCE]
            described = self._describe(words.take(some))
            with self._adding:
                if shelf.count + len(some) > self.capacity:
                    shelf, places = shelf.thinned(rows[rows >= 0], len(missing) - start)
                    self._shelf, rows = shelf, places[rows].astype(np.int32)
                rows[some] = shelf.add(keys[some].tolist(), described)
        return list(shelf.tables), rows
