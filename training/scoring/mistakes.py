"""Where gold and predicted spans differ, and how."""

from dataclasses import dataclass

import numpy as np

from tagbeam.schemas.tags import Spans
from tagbeam.training.scoring.scores import are_correct

KINDS = MISS, FALSE_ALARM, WRONG_LABEL, WRONG_EDGES = "Misses", "False alarms", "Wrong labels", "Wrong edges"


@dataclass(frozen=True)
class Mistake:
    kind: str
    label: int  # the gold span's, if there is one
    start: int  # of all the spans involved, in tokens
    end: int
    gold: range  # the numbers of those spans
    found: range


def list_mistakes(gold: Spans, found: Spans) -> list[Mistake]:
    """One for each gold span that was not found as it is, and one for each found span that touches no gold one."""
    mistakes = []
    for at in np.flatnonzero(~are_correct(gold, found)).tolist():
        start, end = gold.starts[at], gold.ends[at]
        instead = _touching(found, start, end)
        kind = MISS
        if instead:
            same_edges = (found.starts[instead[0]], found.ends[instead[0]]) == (start, end)
            kind = WRONG_LABEL if same_edges else WRONG_EDGES
            start, end = min(start, found.starts[instead[0]]), max(end, found.ends[instead[-1]])
        mistakes.append(Mistake(kind, gold.labels[at], start, end, range(at, at + 1), instead))
    for at in np.flatnonzero(~are_correct(found, gold)).tolist():
        start, end = found.starts[at], found.ends[at]
        if not _touching(gold, start, end):
            mistakes.append(Mistake(FALSE_ALARM, found.labels[at], start, end, range(0), range(at, at + 1)))
    return mistakes


def _touching(spans: Spans, start: int, end: int) -> range:
    return range(np.searchsorted(spans.ends, start, side="right"), np.searchsorted(spans.starts, end))
