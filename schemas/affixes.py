"""A word's spelling as a few numbers: hashes of its two shapes, its prefixes, its suffixes and itself."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tagbeam.schemas.hashes import POWERS, running_hashes
from tagbeam.schemas.ragged import Bools, code_points, first_flags, offsets_of

SLOT_BITS = 20
AFFIX_COUNT = 9
_PREFIXES, _SUFFIXES = np.array([2, 4, 6]), np.array([2, 3, 4])
_LONGEST = 32  # characters; a longer word loses its middle
_KINDS = np.arange(1, AFFIX_COUNT + 1, dtype=np.uint64)[:, None] * POWERS[_LONGEST + 1]


def are_telling(words: pa.Array) -> Bools:
    """`[AFFIX_COUNT, words]`. A prefix or suffix that is the whole word says nothing that the word does not."""
    return np.array([0, 0, *_PREFIXES, *_SUFFIXES, 0])[:, None] < pc.utf8_length(words).to_numpy()


def affix_slots(words: pa.Array) -> NDArray[np.int32]:
    """`[AFFIX_COUNT, words]`. A shape has X for capitals, x for small letters and 0 for digits.

    >>> slots = affix_slots(pa.array(["Walking", "walked"]))
    >>> (slots[:, 0] == slots[:, 1]).nonzero()[0]  # they share the prefixes wa and walk
    array([2, 3])
    """
    lengths = pc.utf8_length(words).to_numpy()
    if lengths.max() > _LONGEST or lengths.min() == 0:
        shortened = pc.utf8_rpad(pc.utf8_replace_slice(words, _LONGEST // 2, -_LONGEST // 2, ""), 1)
        return affix_slots(shortened)
    written, lower, upper = (code_points(form) for form in (words, pc.utf8_lower(words), pc.utf8_upper(words)))
    classes = np.where(written - ord("0") < 10, ord("0"), np.minimum(written, 128))
    classes[written != upper], classes[written != lower] = ord("x"), ord("X")

    offsets = offsets_of(lengths)
    starts, ends = offsets[:-1], offsets[1:]

    starts_run = first_flags(offsets) | (classes != np.roll(classes, 1))
    runs = np.add.reduceat(starts_run, starts, dtype=np.int32)
    shapes = np.diff(running_hashes(classes[starts_run], runs)[offsets_of(runs)])
    outlines = classes[starts] * POWERS[1] + classes[np.minimum(starts + 1, ends - 1)] * POWERS[2]
    outlines += np.minimum(lengths, 8).astype(np.uint64) * POWERS[3]

    forward = running_hashes(lower, lengths)
    prefixes = forward[np.minimum(starts + _PREFIXES[:, None], ends)] - forward[starts]
    back = np.arange(_SUFFIXES[-1])[:, None]
    suffixes = np.cumsum(lower.take(ends - 1 - back, mode="clip") * (back < lengths) * POWERS[back + 1], axis=0)
    hashes = np.vstack([shapes, outlines, prefixes, suffixes[_SUFFIXES - 1], np.diff(forward[offsets])])
    return ((hashes + _KINDS) >> np.uint64(64 - SLOT_BITS)).astype(np.int32)
