"""Labelled ranges of a text's bytes. Unlike spans of tokens, they may overlap, and may lie where no token does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tagbeam.schemas.ragged import Bools, Floats, Ints

NO_RULE = -1


@dataclass(frozen=True)
class Marks:
    """None is empty. Marks are *apart* if they are in order and do not overlap."""

    starts: Ints
    ends: Ints  # exclusive
    labels: Ints
    scores: Floats
    rules: Ints  # the rule that made each

    @classmethod
    def of(cls, starts: Ints, ends: Ints, labels: Ints | int, scores: Floats | float = 1.0) -> "Marks":
        count = len(starts)
        return cls(starts, ends, np.full(count, labels), np.full(count, scores, np.float32), np.full(count, NO_RULE))

    @classmethod
    def join(cls, parts: Sequence["Marks"]) -> "Marks":
        nothing = cls.of(np.zeros(0, np.int64), np.zeros(0, np.int64), 0)
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in (nothing, *parts)), strict=True)))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: Ints | Bools) -> "Marks":
        return Marks(*(column[chosen] for column in vars(self).values()))

    def in_order(self) -> "Marks":
        return self[np.argsort(self.starts, kind="stable")]

    def touch(self, apart: "Marks") -> Bools:
        """Whether each shares a byte with one of `apart`."""
        return np.searchsorted(apart.ends, self.starts, "right") < np.searchsorted(apart.starts, self.ends)

    def lie_in(self, apart: "Marks", or_equal: bool) -> Bools:
        """Whether each is part of one of `apart`."""
        around = np.searchsorted(apart.starts, self.starts, "right") - 1
        starts, ends = np.append(apart.starts, 0)[around], np.append(apart.ends, 0)[around]
        return (self.ends <= ends) & (or_equal | (self.ends - self.starts < ends - starts))

    def winners(self) -> "Marks":
        """Each mark, unless it overlaps a winner that is listed before it. The result is apart.

        >>> Marks.of(np.array([4, 0, 8]), np.array([7, 5, 9]), 0).winners().starts
        array([4, 8])
        """
        order, firsts = self._clusters()
        sizes = np.diff(firsts, append=len(self))
        wins = np.empty(len(self), bool)
        wins[order] = np.repeat(sizes == 1, sizes)
        rivals = np.flatnonzero(~wins)
        taken = bytearray(self.ends[rivals].max(initial=0))
        for at, start, end in zip(*(v.tolist() for v in (rivals, self.starts[rivals], self.ends[rivals])), strict=True):
            if taken.find(1, start, end) < 0:
                taken[start:end], wins[at] = b"\1" * (end - start), True
        return self[order[wins[order]]]

    def united(self) -> "Marks":
        """One mark over each run of overlapping ones, with the label of its longest. The result is apart.

        >>> united = Marks.of(np.array([4, 0, 8]), np.array([7, 5, 9]), np.array([1, 2, 3])).united()
        >>> united.starts, united.ends, united.labels
        (array([0, 8]), array([7, 9]), array([2, 3]))
        """
        order, firsts = self._clusters()
        cluster = np.searchsorted(firsts, np.arange(len(self)), "right")
        longest = order[np.lexsort((order, (self.starts - self.ends)[order], cluster))[firsts]]
        return replace(
            self[longest], starts=self.starts[order[firsts]], ends=np.maximum.reduceat(self.ends[order], firsts)
        )

    def _clusters(self) -> tuple[Ints, Ints]:
        """The order by start, and where in it each run of overlapping marks begins."""
        order = np.argsort(self.starts, kind="stable")
        reached = np.maximum.accumulate(np.append(0, self.ends[order]))[:-1]
        return order, np.flatnonzero(self.starts[order] >= reached)
