"""Raw text as a person would read it, with the way back to the original.

One search finds the rows that need anything. Only those are searched again, and Python sees each distinct piece once.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.text import decoding, typesetting
from tagbeam.pipeline.text.edits import Edits
from tagbeam.pipeline.text.matching import find_all, matching_rows
from tagbeam.pipeline.text.source_code import CODE
from tagbeam.schemas.ragged import Bools, Ints, character_starts, offsets_of, ranges, repeated, string_bytes, substrings

Reading = Callable[[str], Iterable[decoding.Change]]

_STEPS: list[tuple[str, Reading]] = [  # each reads what the one before has left
    (decoding.ENCODED, decoding.decode),
    (typesetting.LINK, typesetting.unlink),
    (typesetting.MARKED_WORD, typesetting.unmark),
    (typesetting.BROKEN_WORD, typesetting.unbreak),
]
_ANYTHING = "|".join([CODE, *(pattern for pattern, _ in _STEPS)])


@dataclass(frozen=True)
class Stretches:
    """Ranges of bytes, in order and apart."""

    starts: Ints = field(default_factory=lambda: np.zeros(0, int))
    ends: Ints = field(default_factory=lambda: np.zeros(0, int))

    def overlap(self, starts: Ints, ends: Ints) -> Bools:
        return np.searchsorted(self.ends, starts, side="right") < np.searchsorted(self.starts, ends)


@dataclass(frozen=True)
class Cleaned:
    texts: pa.Array
    edits: tuple[Edits, ...] = ()
    code: Stretches = field(default_factory=Stretches)  # in the original

    def original(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """Where ranges of the cleaned bytes lie in the original ones."""
        for edits in reversed(self.edits):
            starts, ends = edits.old_starts(starts), edits.old_ends(ends)
        return starts, ends


def clean(texts: pa.Array) -> Cleaned:
    """
    >>> clean(pa.array(["<b>Zo&euml;</b> left _Ams-\\nterdam_¹ with `__init__`"])).texts.to_pylist()
    ['Zoë left Amsterdam with `__init__`']
    """
    rows = matching_rows(texts, _ANYTHING)
    if len(rows) == 0:
        return Cleaned(texts)
    code = Stretches(*find_all(texts, rows, CODE))
    outside_html = string_bytes(texts)[0][code.starts] != ord("<")
    literal = Stretches(code.starts[outside_html], code.ends[outside_html])

    cleaned = Cleaned(texts, code=code)
    for pattern, reading in _STEPS:
        starts, ends = find_all(cleaned.texts, rows, pattern)
        if len(starts) == 0:
            continue
        edits = _read_pieces(cleaned.texts, starts, ends, reading)
        first, _ = cleaned.original(edits.starts, edits.ends)
        made = np.flatnonzero(~literal.overlap(first, first + 1))
        if len(made):
            edits = Edits(edits.starts[made], edits.ends[made], edits.replacements.take(made))
            cleaned = replace(cleaned, texts=edits.apply(cleaned.texts), edits=(*cleaned.edits, edits))
    return cleaned


def _read_pieces(texts: pa.Array, starts: Ints, ends: Ints, reading: Reading) -> Edits:
    encoded = pc.dictionary_encode(substrings(string_bytes(texts)[0], starts, ends))
    pieces, distinct = encoded.indices.to_numpy(), encoded.dictionary
    changes = [list(reading(piece)) for piece in distinct.to_pylist()]
    counts = np.array(list(map(len, changes)))
    places = np.array([change[:2] for found in changes for change in found], int).reshape(-1, 2).T
    replacements = pa.array([change[2] for found in changes for change in found], pa.string())

    # From characters within a piece to bytes within it.
    data, offsets = string_bytes(distinct)
    byte_of = character_starts(data)
    places = byte_of[places + repeated(np.searchsorted(byte_of, offsets[:-1]), counts)] - repeated(offsets[:-1], counts)

    chosen = ranges(offsets_of(counts)[pieces], counts[pieces])
    edit_starts, edit_ends = places[:, chosen] + repeated(starts, counts[pieces])
    return Edits(edit_starts, edit_ends, replacements.take(chosen))
