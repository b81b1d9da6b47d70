"""The Arrow columns of spans, tokens and tags that describe some rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.annotators.marks import NO_RULE, Marks
from tagbeam.pipeline.annotators.passage import Passage
from tagbeam.schemas.output import SPAN, SPAN_WITH_ID, TOKEN
from tagbeam.schemas.ragged import Floats, Ints, repeated, substrings
from tagbeam.schemas.tags import Spans, TagSet


@dataclass(frozen=True)
class SpanColumns:
    passage: Passage
    missing: pa.Array | None  # the null rows
    ids: pa.Array | None = None  # of the rules, if spans have that field

    def of_spans(self, spans: Spans, scores: Floats, labels: Sequence[str]) -> pa.Array:
        offsets = np.searchsorted(spans.starts, self.passage.tokens.row_offsets)
        places = self.passage.tokens.locate(spans.starts, spans.ends, np.diff(offsets))
        return self._spans(offsets, pa.array(labels, pa.string()).take(spans.labels), places, scores)

    def of_marks(self, marks: Marks, labels: Sequence[str]) -> pa.Array:
        """They are apart, and have been fitted to the passage."""
        text = self.passage.text
        offsets = np.searchsorted(marks.starts, text.offsets)
        places: tuple[pa.Array, Ints, Ints]
        if self.passage.is_raw:
            row_starts = repeated(text.characters(text.offsets[:-1]), np.diff(offsets))
            starts, ends = text.characters(marks.starts) - row_starts, text.characters(marks.ends) - row_starts
            places = substrings(text.data, marks.starts, marks.ends), starts, ends
        else:
            places = self.passage.tokens.locate(*self.passage.words.touched(marks), np.diff(offsets))
        return self._spans(offsets, pa.array(labels, pa.string()).take(marks.labels), places, marks.scores, marks.rules)

    def tokens(self) -> pa.Array:
        tokens = self.passage.tokens
        each = np.arange(tokens.row_offsets[-1])
        texts, *numbers = *tokens.locate(each, each + 1, np.diff(tokens.row_offsets)), tokens.sentence_numbers()
        fields = [texts, *(values.astype(np.int32) for values in numbers)]
        return self._by_row(pa.StructArray.from_arrays(fields, type=TOKEN), tokens.row_offsets)

    def tags(self, spans: Spans, tag_set: TagSet) -> pa.Array:
        offsets, shown = self.passage.tokens.row_offsets, tag_set.public
        return self._by_row(pa.array(shown.names).take(shown.tag(spans, offsets[-1])), offsets)

    def _spans(
        self,
        offsets: Ints,
        labels: pa.Array,
        places: tuple[pa.Array, Ints, Ints],
        scores: Floats,
        rules: Ints | None = None,
    ) -> pa.Array:
        texts, starts, ends = places
        fields = [labels, texts, starts.astype(np.int32), ends.astype(np.int32), scores]
        if self.ids is None:
            return self._by_row(pa.StructArray.from_arrays(fields, type=SPAN), offsets)
        rules = np.full(len(scores), NO_RULE) if rules is None else rules
        ids = self.ids.take(pa.array(rules, mask=rules == NO_RULE))
        return self._by_row(pa.StructArray.from_arrays([*fields, ids], type=SPAN_WITH_ID), offsets)

    def _by_row(self, items: pa.Array, offsets: Ints) -> pa.Array:
        return pa.ListArray.from_arrays(offsets.astype(np.int32), items, mask=self.missing)
