"""Index arithmetic for sequences of unequal length that lie end to end in one array."""

import itertools
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

_FEW_ITEMS = 2000


def offsets_of(lengths: Ints | Bools) -> Ints:
    """Where each sequence starts, and then where the last one ends.

    >>> offsets_of(np.array([2, 0, 3]))
    array([0, 2, 2, 5])
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=offsets[1:])
    return offsets


def ranges(starts: Ints, lengths: Ints, step: int = 1) -> Ints:
    """One run of indices for each start, joined.

    >>> ranges(np.array([10, 50]), np.array([3, 2]))
    array([10, 11, 12, 50, 51])
    """
    offsets = offsets_of(lengths)
    indices = (starts - offsets[:-1] * step).take(_owners(offsets))
    indices += np.arange(0, offsets[-1] * step, step)
    return indices


def owners(lengths: Ints) -> Ints:
    """The sequence that each item belongs to.

    >>> owners(np.array([2, 0, 1]))
    array([0, 0, 2])
    """
    return _owners(offsets_of(lengths))


def _owners(offsets: Ints) -> Ints:
    if offsets[-1] < _FEW_ITEMS:
        return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])
    # Arrow takes longer to start, and then works without the GIL.
    lists = pa.LargeListArray.from_arrays(offsets, pa.nulls(offsets[-1]))
    return pc.list_parent_indices(lists).to_numpy()


def repeated(values: Ints, counts: Ints) -> Ints:
    """`np.repeat`, but without the GIL.

    >>> repeated(np.array([7, 8, 9]), np.array([2, 0, 1]))
    array([7, 7, 9])
    """
    return values.take(owners(counts))


def first_flags(offsets: Ints) -> Bools:
    """True for the first item of each sequence.

    >>> first_flags(np.array([0, 2, 2, 3]))
    array([ True, False,  True])
    """
    flags = np.zeros(offsets[-1] + 1, bool)
    flags[offsets] = True
    return flags[:-1]


def distinct(indices: Ints, limit: int) -> tuple[Ints, Ints]:
    """The values in use, all below `limit`, and each item's place among them: `np.unique` without the sort.

    >>> distinct(np.array([7, 2, 7]), 10)
    (array([2, 7]), array([1, 0, 1], dtype=int32))
    """
    used = np.zeros(limit, bool)
    used[indices] = True
    values = np.flatnonzero(used)
    place = np.empty(limit, np.int32)
    place[values] = np.arange(len(values))
    return values, place[indices]


def even_parts(sizes: Ints, limit: int, workers: int = 1) -> list[slice]:
    """Runs of items of about equal size, near or under the limit, and as many as keep the workers equally busy.

    >>> even_parts(np.array([3, 3, 3, 3]), limit=10)
    [slice(0, 2, None), slice(2, 4, None)]
    """
    offsets = offsets_of(sizes)
    total = int(offsets[-1])
    count = -(-total // limit)
    if total > workers * limit // 16:  # smaller parts would cost more than sharing them gains
        count += -count % workers
    cuts = sorted({0, len(sizes), *np.searchsorted(offsets, np.arange(1, count) * total // max(count, 1)).tolist()})
    return [slice(start, end) for start, end in itertools.pairwise(cuts)]


def string_bytes(strings: pa.Array) -> tuple[NDArray[np.uint8], Ints]:
    """A view of a `string` array's UTF-8, and each string's offsets in it.

    >>> string_bytes(pa.array(["no", "é"]))
    (array([110, 111, 195, 169], dtype=uint8), array([0, 2, 4], dtype=int32))
    """
    if len(strings) == 0:
        return np.zeros(0, np.uint8), np.zeros(1, np.int32)
    _, offset_buffer, data = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(strings) + 1, strings.offset * 4)
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def character_starts(data: NDArray[np.uint8]) -> Ints:
    """Where each character of UTF-8 starts, and then where the last one ends.

    >>> character_starts(np.frombuffer("née".encode(), np.uint8))
    array([0, 1, 3, 4])
    """
    return np.flatnonzero(np.append(data & 0xC0 != 0x80, True))


def code_points(strings: pa.Array) -> NDArray[np.uint32]:
    """Of all the strings, end to end."""
    return np.frombuffer(str(string_bytes(strings)[0].data, "utf-8").encode("utf-32-le"), np.uint32)


def as_strings(data: NDArray[np.uint8], offsets: Ints) -> pa.Array:
    """The inverse of `string_bytes`; it does not copy `data`."""
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data))


def substrings(data: NDArray[np.uint8], starts: Ints, ends: Ints) -> pa.Array:
    """The strings `data[start:end]`, for ranges in order that do not overlap.

    >>> substrings(np.frombuffer(b"to be or", np.uint8), np.array([0, 6]), np.array([2, 8])).to_pylist()
    ['to', 'or']
    """
    edges = np.zeros(2 * len(starts) + 1, np.int32)
    edges[1::2], edges[2::2] = starts, ends
    return as_strings(data, edges).take(np.arange(1, len(edges), 2, dtype=np.int32))
