"""A word's spelling as a few numbers: hashes of its two shapes, its prefixes, its suffixes and itself."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tagbeam.schemas.ragged import code_points, first_flags, offsets_of

SLOT_BITS = 20
AFFIX_COUNT = 9
_PREFIXES, _SUFFIXES = np.array([2, 4, 6]), np.array([2, 3, 4])
_LONGEST = 32  # characters; a longer word loses its middle
POWERS = np.cumprod(np.full(_LONGEST + 1, 0x9E3779B97F4A7C15, np.uint64))
_KINDS = np.arange(1, AFFIX_COUNT + 1, dtype=np.uint64)[:, None] * POWERS[-1]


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

    def sums(codes: NDArray[np.uint32], lengths: NDArray[np.int32]) -> NDArray[np.uint64]:
        """Running totals of each code times the power for its place in its word."""
        places = np.arange(len(codes)) - np.repeat(offsets_of(lengths)[:-1], lengths)
        return np.concatenate([np.zeros(1, np.uint64), np.cumsum(codes * POWERS[places])])

    starts_run = first_flags(offsets) | (classes != np.roll(classes, 1))
    runs = np.add.reduceat(starts_run, starts, dtype=np.int32)
    shapes = np.diff(sums(classes[starts_run], runs)[offsets_of(runs)])
    outlines = classes[starts] * POWERS[0] + classes[np.minimum(starts + 1, ends - 1)] * POWERS[1]
    outlines += np.minimum(lengths, 8).astype(np.uint64) * POWERS[2]

    forward = sums(lower, lengths)
    prefixes = forward[np.minimum(starts + _PREFIXES[:, None], ends)] - forward[starts]
    back = np.arange(_SUFFIXES[-1])[:, None]
    suffixes = np.cumsum(lower.take(ends - 1 - back, mode="clip") * (back < lengths) * POWERS[back], axis=0)
    hashes = np.vstack([shapes, outlines, prefixes, suffixes[_SUFFIXES - 1], np.diff(forward[offsets])])
    return ((hashes + _KINDS) >> np.uint64(64 - SLOT_BITS)).astype(np.int32)
