"""Where sentences start, by a column of ids or of tokens' numbers."""

import itertools

import numpy as np


def changes(cells: list[str]) -> set[int]:
    """Where a new value starts. An empty cell goes on with the one above.

    >>> changes(["a", "", "a", "b", ""])
    {3}
    """
    filled = [(row, cell) for row, cell in enumerate(cells) if cell]
    return {row for (_, before), (row, cell) in itertools.pairwise(filled) if cell != before}


def runs_long(cells: list[str]) -> bool:
    """Whether these could be the ids of sentences, by mostly staying the same."""
    return 2 * len(changes(cells)) < len(cells) - 1 and "O" not in cells


def restarts(numbers: list[str]) -> set[int]:
    """Where a count of tokens starts again. Numbers that do not mostly rise by one are no count.

    >>> restarts(["1", "2", "3", "1", "2"]), restarts(["7", "2", "9", "4"])
    ({3}, set())
    """
    steps = np.diff(list(map(float, numbers)))
    return set((np.flatnonzero(steps <= 0) + 1).tolist()) if 3 * np.sum(steps == 1) >= len(steps) else set()
