"""What fills one column of spans: a model, the patterns of `pii` and the user's rules, and which of them wins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from tagbeam.pipeline.annotators.annotator import BATCH_TOKENS, Annotator
from tagbeam.pipeline.annotators.marks import Marks
from tagbeam.pipeline.annotators.passage import Passage
from tagbeam.pipeline.text.splitting import Tokens
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.schemas.ragged import Floats, Ints
from tagbeam.schemas.tags import Spans, TagSet

if TYPE_CHECKING:  # they bring libraries that a plain model does without
    from tagbeam.pipeline.annotators.pii import PersonalData
    from tagbeam.pipeline.annotators.rules import Rules

NO_SPAN = "O"  # the label of a rule that only removes


@dataclass(frozen=True)
class Marker:
    """Safe to call from many threads."""

    model: Annotator | None
    personal: "PersonalData | None" = None  # stands in for the model, whose people it takes
    rules: "Rules | None" = None
    spare_tokenizer: TokenizerSettings = Annotator.tokenizer  # where there is no model

    @property
    def is_plain(self) -> bool:
        """Whether the model's spans are the result, which then never needs to leave tokens for bytes."""
        return not (self.personal or self.rules)

    @property
    def tokenizer(self) -> TokenizerSettings:
        return self.model.tokenizer if self.model else self.spare_tokenizer

    @property
    def batch_tokens(self) -> int:
        return self.model.batch_tokens if self.model else BATCH_TOKENS

    @cached_property
    def labels(self) -> tuple[str, ...]:
        ruled = set(self.rules.labels if self.rules else ()) - {NO_SPAN}
        return tuple(sorted(ruled.union(self._own_labels)))

    @cached_property
    def span_tags(self) -> TagSet:
        return TagSet.iobes(self.labels)

    @property
    def tag_set(self) -> TagSet:
        return self.model.tag_set if self.model and self.is_plain else self.span_tags

    def spans(self, tokens: Tokens, even_in_code: bool = False) -> tuple[Spans, Floats]:
        """The model's own. What looks like a name in program code seldom is one."""
        assert self.model
        spans, scores = self.model.annotate(replace(tokens.sentences, row_offsets=tokens.row_offsets))
        if even_in_code or self.model.tag_set.task != "spans":
            return spans, scores
        kept = ~tokens.in_code(spans.starts, spans.ends)
        return spans[kept], scores[kept]

    def marks(self, passage: Passage, min_score: float) -> Marks:
        """Marks that are apart. A rule beats what the model found, unless it lies inside something longer."""
        own = self._own_marks(passage, min_score, to_hide=False)
        if not self.rules:
            return own
        matches = self._matches(passage, inside_tokens=False)
        winners = matches[~matches.lie_in(own, or_equal=False)].winners()
        return Marks.join([winners[winners.labels >= 0], own[~own.touch(winners)]]).in_order()

    def marks_to_hide(self, passage: Passage, min_score: float) -> tuple[Marks, Marks]:
        """Marks that may overlap, so that none loses a byte to another. Also the rules' matches that are final."""
        find = partial(self._own_marks, min_score=min_score, to_hide=True)
        matches = self._matches(passage, inside_tokens=True)
        winners, others = matches.winners(), Marks.join([matches, find(passage), passage.in_markup(find)])
        marks = Marks.join([winners, others[~others.lie_in(winners, or_equal=True)]])
        return marks[marks.labels >= 0], winners

    @property
    def _own_labels(self) -> tuple[str, ...]:
        return self.personal.labels if self.personal else self.model.tag_set.labels if self.model else ()

    def _own_marks(self, passage: Passage, min_score: float, to_hide: bool) -> Marks:
        if not self.model:
            return Marks.join([])
        if self.personal:
            marks = self.personal.find(passage, apart=not to_hide)
        else:
            marks = passage.marks(*self.spans(passage.tokens, even_in_code=to_hide))
        marks = marks[marks.scores.astype(np.float64) >= min_score]
        return replace(marks, labels=self._renumbered(self._own_labels)[marks.labels])

    def _matches(self, passage: Passage, inside_tokens: bool) -> Marks:
        if not self.rules:
            return Marks.join([])
        matches = self.rules.find(passage, [passage.words, passage.pieces] if inside_tokens else [passage.words])
        return replace(matches, labels=self._rule_labels[matches.labels])

    @cached_property
    def _rule_labels(self) -> Ints:
        return self._renumbered(self.rules.labels if self.rules else ())

    def _renumbered(self, labels: Sequence[str]) -> Ints:
        number = {label: at for at, label in enumerate(self.labels)}
        return np.array([number.get(label, -1) for label in labels], np.int64)
