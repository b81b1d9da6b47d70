"""A name that is clear once settles its doubtful mentions in the same row."""

from dataclasses import dataclass

import numpy as np

from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import Floats, Ints
from tagbeam.schemas.tags import Prediction, Spans, TagSet

_SUREST = 0.97  # one mention's vote counts for no more than this
_PART_SHARE = 0.2  # of a vote, for one word of a longer name
_LEAST_DOUBT = 0.005  # of a token outside spans, for it to be asked about


@dataclass(frozen=True)
class RowContext:
    """Each span votes for its label with its odds. A name is known by its row, its first word and its last."""

    weight: float  # of a vote, against what the model made of the mention alone
    parts: tuple[str, ...] = ()  # the labels whose spans also vote on their first and last words alone

    def settle(self, sentences: Sentences, prediction: Prediction, tag_set: TagSet) -> tuple[Spans, Floats]:
        """The scored spans. One that the vote made or changed is at most as likely as the votes for it."""
        spans, scores = prediction.scored_spans(tag_set, sentences.offsets)
        if len(spans) == 0:
            return spans, scores
        # A token that was skimmed over has a marginal of 0.
        doubted = np.flatnonzero((prediction.marginals < 1 - _LEAST_DOUBT) & (prediction.tags == 0))
        doubted = doubted[prediction.marginals[doubted] > 0]
        edges = np.concatenate([spans.starts, doubted, spans.ends[spans.ends - spans.starts > 1] - 1])
        if np.bincount(sentences.tokens[edges]).max() == 1:  # no two mentions share a word, as in most short texts
            return spans, scores
        starts, ends = np.append(spans.starts, doubted), np.append(spans.ends, doubted + 1)
        labels = np.append(spans.labels, np.full(len(doubted), -1, np.int32))
        scores = np.append(scores, prediction.marginals[doubted])

        has_parts = np.isin(tag_set.labels, self.parts)[spans.labels] & (spans.ends - spans.starts > 1)
        whole = np.flatnonzero(has_parts)
        firsts, lasts = spans.starts[whole], spans.ends[whole] - 1
        names = _name_numbers(
            sentences, np.concatenate([starts, firsts, lasts]), np.concatenate([ends - 1, firsts, lasts])
        )
        voters = np.concatenate([np.arange(len(spans)), whole, whole])
        sure = np.minimum(scores[voters], _SUREST).astype(np.float64)
        odds, width = sure / (1 - sure), len(tag_set.labels)
        odds[len(spans) :] *= _PART_SHARE
        cells = np.delete(names, slice(len(spans), len(starts))) * width + labels[voters]
        votes = np.bincount(cells, odds, (names.max() + 1) * width).reshape(-1, width)

        asked = np.flatnonzero(votes.argmax(axis=1)[names[: len(starts)]] != labels)
        ballots, own = votes[names[asked]], scores[asked]
        support = ballots.max(axis=1)
        alone = np.minimum(own, _SUREST) / (1 - np.minimum(own, _SUREST))
        others = np.where(labels[asked] < 0, 0, ballots[np.arange(len(asked)), labels[asked]] - alone)
        change, stay = (1 - own) * self.weight * support, own * (1 + self.weight * others)
        moved = change > stay
        labels[asked[moved]] = ballots.argmax(axis=1)[moved]
        scores[asked[moved]] = (change * support / (1 + support))[moved] / (change + stay)[moved]

        kept = np.flatnonzero(labels >= 0)
        kept = kept[np.argsort(starts[kept], kind="stable")]
        return Spans(starts[kept], ends[kept], labels[kept]), scores[kept]


def _name_numbers(sentences: Sentences, firsts: Ints, lasts: Ints) -> Ints:
    """Equal for runs of tokens that are in one row and have the same words at both ends."""
    rows = sentences.offsets if sentences.row_offsets is None else sentences.row_offsets
    keys = np.searchsorted(rows, firsts, side="right")
    for places in (firsts, lasts):
        keys = keys * len(sentences.words) + sentences.tokens[places]
    return np.unique(2 * keys + (firsts == lasts), return_inverse=True)[1]
