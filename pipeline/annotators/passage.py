"""Rows as bytes and as tokens at once, so that what is found in either can be placed in the other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.annotators.marks import Marks
from tagbeam.pipeline.annotators.stand_ins import PlainText, among, stand_ins
from tagbeam.pipeline.text.splitting import Tokens, split_rows
from tagbeam.pipeline.text.tokenizer import TextTokens, Utf8Rows
from tagbeam.schemas.output import InputKind
from tagbeam.schemas.ragged import (
    Floats,
    Ints,
    as_strings,
    distinct,
    offsets_of,
    ranges,
    repeated,
    string_bytes,
    substrings,
)
from tagbeam.schemas.tags import Spans
from tagbeam.schemas.tokenizer_settings import TokenizerSettings

_SHORTEST_MARKUP = 4  # bytes; the usual gap between tokens is white space


@dataclass(frozen=True)
class Words:
    """Tokens with their places among the bytes of `text`."""

    text: Utf8Rows
    distinct: pa.Array
    tokens: Ints  # indices into `distinct`
    starts: Ints
    ends: Ints

    @cached_property
    def row_offsets(self) -> Ints:
        return np.searchsorted(self.starts, self.text.offsets)

    def touched(self, marks: Marks) -> tuple[Ints, Ints]:
        """The first token that each mark shares a byte with, and the one after the last."""
        return np.searchsorted(self.ends, marks.starts, "right"), np.searchsorted(self.starts, marks.ends)

    def of_cleaned_rows(self) -> "Words":
        """Only the rows in which some word is not as it was written."""
        cleaned = pc.binary_length(self.distinct).to_numpy()[self.tokens] != self.ends - self.starts
        rows = np.unique(rows_of(self.text, self.starts[cleaned]))
        chosen = ranges(self.row_offsets[rows], np.diff(self.row_offsets)[rows])
        used, tokens = distinct(self.tokens[chosen], len(self.distinct))
        return Words(self.text, self.distinct.take(used), tokens, self.starts[chosen], self.ends[chosen])

    def covered(self, marks: Marks) -> tuple[Ints, Ints]:
        """Likewise, of the tokens that lie wholly in each."""
        first = np.searchsorted(self.starts, marks.starts)
        return first, np.maximum(first, np.searchsorted(self.ends, marks.ends, "right"))


def joined_starts(lengths: Ints, row_offsets: Ints, gap: int) -> Ints:
    """Where each item starts, once each row's items are joined with `gap` bytes between them.

    >>> joined_starts(np.array([2, 3, 1]), np.array([0, 2, 2, 3]), 1)
    array([0, 3, 6])
    """
    counts = np.diff(row_offsets)
    return offsets_of(lengths + gap)[:-1] - gap * repeated(offsets_of(counts > 0)[:-1], counts)


def rows_of(text: Utf8Rows, places: Ints) -> Ints:
    return np.searchsorted(text.offsets, places, "right") - 1


def texts_of(text: Utf8Rows, starts: Ints, ends: Ints) -> pa.Array:
    """Of ranges in any order."""
    return as_strings(text.data[ranges(starts, ends - starts)], offsets_of(ends - starts))


@dataclass(frozen=True)
class Passage:
    """Given tokens are read as a text with a space between them. Each view is made when it is first needed."""

    rows: pa.Array
    kind: InputKind
    settings: TokenizerSettings

    @property
    def is_raw(self) -> bool:
        return self.kind in ("text", "texts")

    @cached_property
    def tokens(self) -> Tokens:
        return split_rows(self.rows, self.kind, self.settings)

    @cached_property
    def words(self) -> Words:
        tokens, words, indices = self.tokens, self.tokens.sentences.words, self.tokens.sentences.tokens
        if isinstance(tokens, TextTokens):
            return Words(tokens.text, words, indices, tokens.starts, tokens.ends)
        each = words.take(indices)
        rows = pc.binary_join(pa.ListArray.from_arrays(tokens.row_offsets.astype(np.int32), each), " ")
        lengths = pc.binary_length(each).to_numpy()
        starts = joined_starts(lengths, tokens.row_offsets, 1)
        return Words(Utf8Rows(*string_bytes(rows)), words, indices, starts, starts + lengths)

    @cached_property
    def text(self) -> Utf8Rows:
        return Utf8Rows(*string_bytes(self.rows.fill_null(""))) if self.kind == "text" else self.words.text

    @cached_property
    def plain(self) -> PlainText:
        return PlainText(self.text)

    @cached_property
    def pieces(self) -> Words:
        """Every run of letters or digits, and every other mark, even in a tag or a URL. `NoraQuist_2` has four."""
        codes = self.plain.codes
        lower, upper, digit = among(codes, "a-z"), among(codes, "A-Z"), among(codes, "0-9")
        goes_on = np.zeros(len(codes) + 1, bool)
        goes_on[1:-1] = lower[1:] & lower[:-1] | (lower[1:] | upper[1:]) & upper[:-1] | digit[1:] & digit[:-1]
        shown = ~among(codes, r"\s\0")
        places = np.flatnonzero(shown & ~goes_on[:-1]), np.flatnonzero(shown & ~goes_on[1:]) + 1
        starts, ends = self.plain.original(*places)
        encoded = pc.dictionary_encode(substrings(self.text.data, starts, ends))
        return Words(self.text, encoded.dictionary, encoded.indices.to_numpy(), starts, ends)

    def in_markup(self, find: Callable[["Passage"], Marks]) -> Marks:
        """What `find` makes of the text that is in no token, as that of a tag or a comment, read as it stands.

        Most of it is not prose, so only what starts with a capital counts.
        """
        words, offsets = self.words, self.text.offsets
        starts, ends = np.sort(np.append(words.ends, offsets[:-1])), np.sort(np.append(words.starts, offsets[1:]))
        starts, ends = starts[ends - starts > _SHORTEST_MARKUP], ends[ends - starts > _SHORTEST_MARKUP]
        texts = substrings(self.text.data, starts, ends)
        chosen = pc.match_substring_regex(texts, r"\p{Lu}\pL").to_numpy(zero_copy_only=False) if len(texts) else []
        if not any(chosen):
            return Marks.join([])
        markup = Passage(texts.filter(chosen), "text", replace(self.settings, clean_text=False))
        marks = find(markup)
        marks = marks[among(stand_ins(markup.text.data)[marks.starts], "A-Z")]
        shift = (starts[chosen] - markup.text.offsets[:-1])[rows_of(markup.text, marks.starts)]
        return replace(marks, starts=marks.starts + shift, ends=marks.ends + shift)

    def marks(self, spans: Spans, scores: Floats) -> Marks:
        marks = Marks.of(self.words.starts[spans.starts], self.words.ends[spans.ends - 1], spans.labels, scores)
        return marks[marks.ends > marks.starts]  # a given token may be empty

    def fitted(self, marks: Marks) -> Marks:
        """Offsets among given tokens cannot point into one, so there a mark grows to whole tokens."""
        if self.is_raw:
            return marks
        first, after = self.words.touched(marks)
        some = first < after
        return replace(marks[some], starts=self.words.starts[first[some]], ends=self.words.ends[after[some] - 1])

    def spans(self, apart: Marks) -> Spans:
        """The tokens that marks touch. A token that two of them share goes to the first."""
        first, after = self.words.touched(apart)
        first[1:] = np.maximum(first[1:], after[:-1])
        return Spans(first, after, apart.labels)[first < after]
