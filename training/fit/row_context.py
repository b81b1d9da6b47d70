"""After training: how much the mentions of a name in one document should sway each other."""

from dataclasses import replace
from functools import cache

from tagbeam.schemas.row_context import RowContext
from tagbeam.training.fit.dev_set import DevSet
from tagbeam.training.network.model import Tagger

_WEIGHTS = (0.03, 0.1, 0.3, 1.0, 3.0)
_LEAST_GAIN = 3  # in spans, for the first change; fewer may be chance


def fit_row_context(tagger: Tagger, dev: DevSet, inherited: RowContext | None) -> RowContext | None:
    """Each change must gain on dev, so with no documents there it stays as it was."""
    gold = dev.gold
    if gold.tag_set.task != "spans":
        return None
    prediction = dev.predict(tagger)

    @cache
    def score(context: RowContext | None) -> float:
        if context is None:
            return dev.score_tags(prediction.tags).headline
        spans, _ = context.settle(gold.sentences, prediction, gold.tag_set)
        return dev.score_tags(gold.tag_set.tag(spans, len(prediction.tags))).headline

    def better(choices: list[RowContext], best: RowContext | None) -> RowContext | None:
        choice = max(choices, key=score)
        needed = 100 * _LEAST_GAIN / max(1, len(gold.spans)) if best is inherited else 0
        return choice if score(choice) - score(best) > needed else best

    best = better([RowContext(weight, inherited.parts if inherited else ()) for weight in _WEIGHTS], inherited)
    for label in gold.tag_set.labels:
        wider = RowContext(0, tuple(sorted({label, *(best.parts if best else ())})))
        best = better([replace(wider, weight=weight) for weight in _WEIGHTS], best)
    return best
