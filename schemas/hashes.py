"""A 64-bit polynomial hash of runs of codes. Stored models' affixes depend on it, so it never changes."""

import numpy as np
from numpy.typing import NDArray

from tagbeam.schemas.ragged import Ints, ranges

Hashes = NDArray[np.uint64]

BASE = np.uint64(0x9E3779B97F4A7C15)
POWERS = np.append(np.uint64(1), np.full(4800, BASE).cumprod())  # the last serves any later place too


def running_hashes(codes: Ints, lengths: Ints) -> Hashes:
    """The hash from a run's start `a` to any `b` in it is `totals[b] - totals[a]`. A first code counts `BASE` times.

    >>> totals = running_hashes(np.array([7, 8, 7, 8, 9]), np.array([2, 3]))
    >>> np.diff(totals[[0, 2]]) == np.diff(totals[[2, 4]])
    array([ True])
    """
    places = ranges(np.ones(len(lengths), np.int64), lengths)
    return np.append(np.uint64(0), (POWERS.take(places, mode="clip") * codes.astype(np.uint64, copy=False)).cumsum())
