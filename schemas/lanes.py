"""Lanes: sequences laid end to end in the columns of a `[time, lanes]` grid, with a separator after each.

The network resets itself on a separator, so a grid needs no masks and wastes almost no cells.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagbeam.schemas.ragged import Ints, offsets_of, ranges

SEPARATOR = -1
_LEAST_LANES = 2  # a single lane would take a kernel that rounds differently


@dataclass(frozen=True)
class Lanes:
    """A place in the grid for every item. The grid's last row holds only separators.

    >>> Lanes.pack(np.array([1, 3, 1]), width=2).grid(np.array([10, 20, 21, 22, 30])).T
    array([[20, 21, 22, -1],
           [10, -1, 30, -1]], dtype=int32)
    """

    height: int
    width: int
    cells: Ints  # each item's index in the flattened grid

    @classmethod
    def pack(cls, lengths: Ints, width: int) -> "Lanes":
        """Fit sequences into about `width` lanes, or fewer if the longest one needs a taller grid."""
        sizes = lengths.astype(np.int64) + 1
        total = int(sizes.sum())
        height = max(int(sizes.max()), -(-total // width))
        if len(sizes) <= _LEAST_LANES <= width:
            return cls(height, _LEAST_LANES, ranges(np.arange(len(sizes)), lengths, step=_LEAST_LANES))
        counts = np.bincount(sizes)

        # First fit, longest first, one length at a time. It never leaves two lanes half empty.
        used = np.zeros(2 * total // height + 2, np.int64)
        lanes, times, opened = [], [], 0
        for size in np.flatnonzero(counts)[::-1].tolist():
            room = (height - used[: opened + counts[size]]) // size
            before, numbers = offsets_of(room), np.arange(counts[size])
            lane = np.searchsorted(before, numbers, side="right") - 1
            lanes.append(lane)
            times.append(used[lane] + (numbers - before[lane]) * size)
            np.maximum.at(used, lane, times[-1] + size)
            opened = max(opened, int(lane[-1]) + 1)

        width = max(_LEAST_LANES, opened)
        starts = np.empty(len(sizes), np.int64)
        longest_first = np.argsort((sizes.max() - sizes).astype(np.min_scalar_type(height)), kind="stable")
        starts[longest_first] = np.concatenate(times) * width + np.concatenate(lanes)
        return cls(int(used.max()), width, ranges(starts, lengths, step=width))

    def grid(self, items: Ints) -> NDArray[np.int32]:
        """The items in their cells, with separators elsewhere."""
        grid = np.full(self.height * self.width, SEPARATOR, np.int32)
        grid[self.cells] = items
        return grid.reshape(self.height, self.width)

    def end_cells(self, lengths: Ints) -> tuple[Ints, Ints]:
        """The cells of each sequence's first and last items."""
        offsets = offsets_of(lengths)
        return self.cells[offsets[:-1]], self.cells[offsets[1:] - 1]
