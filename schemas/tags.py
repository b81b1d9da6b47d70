"""Tag schemes: what a tag says about a span, which tags may follow each other, and tags to spans and back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from tagbeam.schemas.ragged import Bools, Floats, Ints, first_flags, offsets_of, ranges

Task = Literal["spans", "tokens", "errors"]

MAX_TAGS = 1000
OUTSIDE_TAGS = ("O", "_")
UNTYPED = "SPAN"  # the label of bare B, I, E and S tags
_PREFIXED = re.compile(r"([BIESLUM])(?:[-_](.+))?")
_SAME_PREFIX = {"L": "E", "U": "S", "M": "I"}


def is_prefixed(tag: str) -> bool:
    return _PREFIXED.fullmatch(tag) is not None


def is_typed(tag: str) -> bool:
    """True of `B-PER`, and not of a bare `B`, which may be a word or a part of speech."""
    return is_prefixed(tag) and len(tag) > 2


def guess_task(counts: Mapping[str, int]) -> Task:
    """The task that these tag counts most likely come from."""
    total = sum(counts.values())
    outside = sum(counts.get(tag, 0) for tag in OUTSIDE_TAGS)
    prefixed = sum(count for tag, count in counts.items() if is_prefixed(tag))
    if outside >= 0.4 * total or outside + prefixed > 0.9 * total:
        return "spans"
    return "errors" if len(counts) == 2 else "tokens"


@dataclass(frozen=True)
class Spans:
    """Runs of tokens, in order and never overlapping. `labels` indexes a `TagSet`'s labels."""

    starts: Ints
    ends: Ints  # exclusive
    labels: Ints

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: Ints | Bools) -> "Spans":
        return Spans(self.starts[chosen], self.ends[chosen], self.labels[chosen])


@dataclass(frozen=True)
class TagSet:
    """Tag names and their meaning. Every task is read as spans: a POS tag or an error mark is a span of one token."""

    task: Task
    names: tuple[str, ...]
    error_tag: str | None = None

    @classmethod
    def iobes(cls, labels: tuple[str, ...]) -> "TagSet":
        return cls("spans", ("O", *(f"{prefix}-{label}" for label in labels for prefix in "BIES")))

    def _parse(self, name: str) -> tuple[str, str]:
        if self.task == "tokens" or name == self.error_tag:
            return "S", name
        if self.task == "errors" or name in OUTSIDE_TAGS:
            return "O", ""
        if match := _PREFIXED.fullmatch(name):
            return _SAME_PREFIX.get(match[1], match[1]), match[2] or UNTYPED
        return "I", name

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({label for prefix, label in map(self._parse, self.names) if prefix != "O"}))

    @cached_property
    def label_of(self) -> Ints:
        """Each tag's label, or -1 outside spans."""
        index = {label: number for number, label in enumerate(self.labels)}
        return np.array([index.get(self._parse(name)[1], -1) for name in self.names], np.int32)

    def has_prefix(self, prefixes: str) -> Bools:
        return np.array([self._parse(name)[0] in prefixes for name in self.names], bool)

    @cached_property
    def continues(self) -> Bools:
        """`[previous, next]`: whether the two tags lie in one span, by conlleval's rules."""
        same_label = self.label_of[:, None] == self.label_of
        return self.has_prefix("BI")[:, None] & self.has_prefix("IE") & same_label

    def legal_transitions(self) -> Bools:
        """`[previous, next]` for IOBES, with one more state at the end for the sentence boundary."""
        closed, opening = np.append(self.has_prefix("OES"), True), np.append(self.has_prefix("OBS"), True)
        return closed[:, None] & opening | np.pad(self.continues, (0, 1))

    def spans(self, tags: Ints, sentence_offsets: Ints) -> Spans:
        """Read tags of any scheme; a stray `I-` opens a span.

        >>> TagSet("spans", ("O", "B-X", "I-X")).spans(np.array([1, 2, 0, 2, 2]), np.array([0, 4, 5]))
        Spans(starts=array([0, 3, 4]), ends=array([2, 4, 5]), labels=array([0, 0, 0], dtype=int32))
        """
        inside = np.flatnonzero((self.label_of >= 0)[tags])
        joined = self.continues[tags[inside - 1], tags[inside]] & ~first_flags(sentence_offsets)[inside]
        starts = inside[~joined]
        return Spans(starts, inside[~np.roll(joined, -1)] + 1, self.label_of[tags[starts]])

    def tag(self, spans: Spans, token_count: int) -> Ints:
        """The inverse of `spans`, with whichever of the B, I, E and S prefixes this set has."""
        tag_of = {prefix: np.full(len(self.labels), -1) for prefix in "BIES"}
        for prefix, found in tag_of.items():
            found[self.label_of[self.has_prefix(prefix)]] = np.flatnonzero(self.has_prefix(prefix))
        lengths = spans.ends - spans.starts
        tags = np.full(token_count, np.argmax(self.has_prefix("O")), np.int32)
        tags[ranges(spans.starts, lengths)] = np.repeat(tag_of["I"][spans.labels], lengths)
        for prefix, places, applies in (
            ("E", spans.ends - 1, lengths > 1),
            ("B", spans.starts, lengths > 0),
            ("S", spans.starts, lengths == 1),
        ):
            chosen = tag_of[prefix][spans.labels]
            applies = applies & (chosen >= 0)
            tags[places[applies]] = chosen[applies]
        return tags

    @cached_property
    def public(self) -> "TagSet":
        """The tags that users are shown: IOB2 for spans."""
        if self.task != "spans":
            return self
        return TagSet("spans", ("O", *(f"{prefix}-{label}" for label in self.labels for prefix in "BI")))


@dataclass(frozen=True)
class Prediction:
    """For each token: its best tag, that tag's probability, and its probability given the tag before."""

    tags: Ints
    marginals: Floats
    conditionals: Floats

    @classmethod
    def blank(cls, count: int) -> "Prediction":
        return cls(np.zeros(count, np.int32), np.zeros(count, np.float32), np.zeros(count, np.float32))

    @classmethod
    def join(cls, parts: list["Prediction"]) -> "Prediction":
        columns = zip(*((part.tags, part.marginals, part.conditionals) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def put(self, places: Ints, part: "Prediction") -> None:
        for name, column in vars(self).items():
            column[places] = getattr(part, name)

    def scored_spans(self, tag_set: TagSet, sentence_offsets: Ints) -> tuple[Spans, Floats]:
        spans = tag_set.spans(self.tags, sentence_offsets)
        return spans, self.probabilities(spans)

    def probabilities(self, spans: Spans) -> Floats:
        """The chance that each span's tags are all right. In a Markov chain this product is exact."""
        scores = self.marginals[spans.starts]
        longer = np.flatnonzero(spans.ends - spans.starts > 1)
        if len(longer):
            rest = (spans.ends - spans.starts)[longer] - 1
            links = self.conditionals[ranges(spans.starts[longer] + 1, rest)]
            scores[longer] *= np.multiply.reduceat(links, offsets_of(rest)[:-1])
        return np.minimum(scores, 1)
