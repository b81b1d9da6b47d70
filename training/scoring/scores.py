"""Precision, recall, F-scores and accuracy, as conlleval counts them."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from tagbeam.schemas.ragged import Bools, Ints
from tagbeam.schemas.tags import Spans, Task

NO_SPAN = "(none)"
WRONG_EDGES = "(other edges)"


@dataclass(frozen=True)
class Counts:
    """Numbers of spans. The scores are percentages."""

    gold: int
    found: int
    correct: int

    @property
    def precision(self) -> float:
        return 100 * self.correct / self.found if self.found else 0.0

    @property
    def recall(self) -> float:
        return 100 * self.correct / self.gold if self.gold else 0.0

    def f_score(self, beta: float = 1.0) -> float:
        return 100 * (1 + beta**2) * self.correct / (beta**2 * self.gold + self.found) if self.correct else 0.0

    def to_json(self) -> dict[str, float]:
        scores = {"precision": self.precision, "recall": self.recall, "f1": self.f_score(), "f0_5": self.f_score(0.5)}
        return scores | {"gold": self.gold, "found": self.found, "correct": self.correct}


@dataclass(frozen=True)
class Scores:
    task: Task
    tokens: int
    accuracy: float
    by_label: dict[str, Counts]
    confusions: list[tuple[str, str, int]]  # gold, predicted, count; commonest first

    @property
    def total(self) -> Counts:
        counts = self.by_label.values()
        return Counts(sum(c.gold for c in counts), sum(c.found for c in counts), sum(c.correct for c in counts))

    @property
    def headline(self) -> float:
        """The figure that the task is judged by."""
        return {"spans": self.total.f_score(), "tokens": self.accuracy, "errors": self.total.f_score(0.5)}[self.task]

    def to_json(self) -> dict[str, Any]:
        return {
            "task": self.task,
            **self.total.to_json(),
            "accuracy": self.accuracy,
            "tokens": self.tokens,
            "labels": {label: counts.to_json() for label, counts in self.by_label.items()},
            "confusions": [{"gold": gold, "predicted": found, "count": n} for gold, found, n in self.confusions],
        }


HEADLINE_NAMES: dict[Task, str] = {"spans": "F1", "tokens": "accuracy", "errors": "F0.5"}


def _same_edges(spans: Spans, others: Spans) -> Ints:
    """For each span, the label of the other span with the same start and end, or -1."""
    place = np.searchsorted(others.starts, spans.starts)
    starts, ends, labels = (np.append(column, -1)[place] for column in (others.starts, others.ends, others.labels))
    return np.where((starts == spans.starts) & (ends == spans.ends), labels, -1)


def _overlaps(spans: Spans, others: Spans) -> Bools:
    return np.searchsorted(others.starts, spans.ends) > np.searchsorted(others.ends, spans.starts, side="right")


def are_correct(found: Spans, gold: Spans) -> Bools:
    return _same_edges(found, gold) == found.labels


def score_spans(task: Task, gold: Spans, found: Spans, labels: tuple[str, ...], right_tags: Bools) -> Scores:
    """Compare two sets of spans whose labels index `labels`. `right_tags` has a flag for each token."""
    correct = found[are_correct(found, gold)]
    counts = zip(*(np.bincount(s.labels, minlength=len(labels)).tolist() for s in (gold, found, correct)), strict=True)
    by_label = {label: Counts(*row) for label, row in sorted(zip(labels, counts, strict=True)) if any(row)}

    names = np.array([*labels, WRONG_EDGES, NO_SPAN])
    missed, invented = gold[~are_correct(gold, found)], found[~_overlaps(found, gold)]
    instead = _same_edges(missed, found)
    instead[(instead < 0) & _overlaps(missed, found)] = -2
    confusions = Counter(zip(names[missed.labels].tolist(), names[instead].tolist(), strict=True))
    confusions.update((NO_SPAN, label) for label in names[invented.labels].tolist())
    commonest = [(*pair, count) for pair, count in confusions.most_common(10)]
    return Scores(task, len(right_tags), 100 * float(right_tags.mean()), by_label, commonest)
