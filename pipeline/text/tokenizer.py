"""Raw text to tokens and sentences, for a whole column at once.

The cleaned text is split into chunks: a run of visible bytes with the ASCII white space after it. The rules see each
distinct chunk once, and their answers are spread over the text by index.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tagbeam.pipeline.text import joining, sentence_rules
from tagbeam.pipeline.text.character_classes import PARAGRAPH, classes_of
from tagbeam.pipeline.text.cleaning import Cleaned, Stretches, clean
from tagbeam.pipeline.text.token_rules import find_tokens
from tagbeam.pipeline.text.word_kinds import TokenStream, WordKinds
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import (
    Bools,
    Ints,
    as_strings,
    first_flags,
    offsets_of,
    owners,
    ranges,
    repeated,
    string_bytes,
    substrings,
)
from tagbeam.schemas.tokenizer_settings import TokenizerSettings

_TOKENS_IN_A_WORD = 6  # as far as a line's first word is measured
_COLUMN_GAP = 3


@dataclass(frozen=True)
class Utf8Rows:
    """Rows of text, end to end."""

    data: NDArray[np.uint8]
    offsets: Ints

    @cached_property
    def _continuation_bytes(self) -> Ints:
        return np.flatnonzero(self.data.view(np.int8) < -64)

    def characters(self, places: Ints) -> Ints:
        """Byte offsets as code point offsets, both from the start of the first row."""
        if len(self._continuation_bytes) == 0:
            return places
        return places - np.searchsorted(self._continuation_bytes, places)


@dataclass(frozen=True)
class TextTokens:
    """The words are cleaned ones. Every offset and text that comes out is the original's."""

    sentences: Sentences
    row_offsets: Ints  # each row's first token, then the end
    text: Utf8Rows
    _cleaned: Cleaned
    _cleaned_starts: Ints
    _cleaned_ends: Ints

    @cached_property
    def _edges(self) -> tuple[Ints, Ints]:
        return self._cleaned.original(self._cleaned_starts, self._cleaned_ends)

    @property
    def starts(self) -> Ints:
        """In bytes of `text`."""
        return self._edges[0]

    @property
    def ends(self) -> Ints:
        return self._edges[1]

    def _bytes(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        return self._cleaned.original(self._cleaned_starts[starts], self._cleaned_ends[ends - 1])

    def in_code(self, starts: Ints, ends: Ints) -> Bools:
        """Which runs of tokens reach into program code."""
        if len(self._cleaned.code.starts) == 0:
            return np.zeros(len(starts), bool)
        return self._cleaned.code.overlap(*self._bytes(starts, ends))

    def locate(self, starts: Ints, ends: Ints, per_row: Ints) -> tuple[pa.Array, Ints, Ints]:
        """The text of runs of tokens, and their offsets in code points within their rows."""
        starts, ends = self._bytes(starts, ends)
        row_starts = repeated(self.text.characters(self.text.offsets[:-1]), per_row)
        texts = substrings(self.text.data, starts, ends)
        return texts, self.text.characters(starts) - row_starts, self.text.characters(ends) - row_starts

    def sentence_numbers(self) -> Ints:
        """Each token's sentence, counted from the start of its row."""
        first_of_row = np.searchsorted(self.sentences.offsets, self.row_offsets[:-1])
        return owners(self.sentences.lengths) - repeated(first_of_row, np.diff(self.row_offsets))


class _DistinctChunks:
    """The tokens and line breaks of each distinct chunk."""

    def __init__(self, chunks: pa.Array, settings: TokenizerSettings) -> None:
        data, byte_offsets = string_bytes(chunks)
        classes, byte_of = classes_of(chunks, settings)
        codes, offsets = string_bytes(classes)
        starts, ends = find_tokens(classes, settings)
        self.token_offsets = np.searchsorted(starts, offsets)
        self.token_counts = np.diff(self.token_offsets)

        starts_in_bytes, ends_in_bytes = byte_of[starts], byte_of[ends]
        encoded = pc.dictionary_encode(substrings(data, starts_in_bytes, ends_in_bytes))
        self.words, self.tokens = encoded.dictionary, encoded.indices.to_numpy()
        self.starts = (starts_in_bytes - repeated(byte_offsets[:-1], self.token_counts)).astype(np.int32)
        self.sizes = (ends_in_bytes - starts_in_bytes).astype(np.int32)

        breaks = (codes == ord("\n")) | (codes == ord("\r")) | (codes == ord(PARAGRAPH))
        windows = np.flatnonzero((codes[:-1] == ord("\r")) & (codes[1:] == ord("\n")))
        breaks[windows[~first_flags(offsets)[windows + 1]]] = False
        places: Ints = np.flatnonzero(breaks)
        places = repeated(places, 1 + (codes[places] == ord(PARAGRAPH)))
        self.break_offsets = np.searchsorted(places, offsets)
        self.break_counts = np.diff(self.break_offsets)
        self.tokens_before_break = np.searchsorted(starts, places) - repeated(
            self.token_offsets[:-1], self.break_counts
        )


def tokenize(texts: pa.Array, settings: TokenizerSettings) -> TextTokens:
    """Split a `string` array of valid UTF-8. A null has no tokens."""
    texts = texts.fill_null("")
    cleaned = clean(texts) if settings.clean_text else Cleaned(texts)
    if settings.spans_in_code:
        cleaned = replace(cleaned, code=Stretches())
    text = Utf8Rows(*string_bytes(cleaned.texts))
    stream, breaks = _split_chunks(text, settings)
    if settings.many_languages and len(joined := joining.joined_to_previous(stream, settings)):
        stream, breaks = joining.join(stream, joined, text.data, settings), breaks - np.searchsorted(joined, breaks)

    starts_sentence = np.zeros(len(stream.tokens) + 1, bool)
    starts_sentence[stream.row_offsets] = True
    starts_sentence[sentence_rules.after_punctuation(stream)] = True
    if len(breaks) and len(stream.tokens):
        starts_sentence[sentence_rules.after_line_breaks(stream, _lines(stream, text, breaks), settings)] = True
    offsets = sentence_rules.cut_long_sentences(stream.kinds, stream.tokens, np.flatnonzero(starts_sentence))

    original = Utf8Rows(*string_bytes(texts)) if cleaned.edits else text
    sentences = Sentences(stream.words, stream.tokens, offsets)
    return TextTokens(sentences, stream.row_offsets, original, cleaned, stream.starts, stream.ends)


def _split_chunks(text: Utf8Rows, settings: TokenizerSettings) -> tuple[TokenStream, Ints]:
    """The tokens, and the token after every line break."""
    visible = text.data > ord(" ")
    starts_chunk = np.ones(len(visible) + 1, bool)
    np.greater(visible[1:], visible[:-1], out=starts_chunk[1:-1])
    starts_chunk[text.offsets] = True
    chunk_offsets = np.flatnonzero(starts_chunk).astype(np.int32)

    encoded = pc.dictionary_encode(as_strings(text.data, chunk_offsets))
    chunks, distinct = encoded.indices.to_numpy().astype(np.intp), _DistinctChunks(encoded.dictionary, settings)
    counts = distinct.token_counts[chunks]
    first_tokens, chunk_of = offsets_of(counts), owners(counts)
    pieces = (distinct.token_offsets[chunks] - first_tokens[:-1])[chunk_of] + np.arange(len(chunk_of))
    starts = chunk_offsets[chunk_of] + distinct.starts[pieces]
    stream = TokenStream(
        distinct.words,
        WordKinds(distinct.words, settings),
        distinct.tokens[pieces],
        starts,
        starts + distinct.sizes[pieces],
        first_tokens[np.searchsorted(chunk_offsets, text.offsets)],
    )
    if len(distinct.tokens_before_break) == 0:
        return stream, distinct.tokens_before_break
    broken = np.flatnonzero((distinct.break_counts > 0)[chunks])
    break_counts = distinct.break_counts[chunks[broken]]
    breaks = distinct.tokens_before_break[ranges(distinct.break_offsets[chunks[broken]], break_counts)]
    return stream, breaks + repeated(first_tokens[broken], break_counts)


def _lines(stream: TokenStream, text: Utf8Rows, breaks: Ints) -> sentence_rules.Lines:
    edges, gaps = np.unique(np.concatenate([breaks, stream.row_offsets]), return_counts=True)
    gaps[np.searchsorted(edges, stream.row_offsets)] = 0
    firsts, lasts = edges[:-1], edges[1:] - 1
    spaces = np.append(stream.starts[1:] - stream.ends[:-1], 0)  # after each token

    word_ends = firsts
    for _ in range(_TOKENS_IN_A_WORD - 1):
        word_ends = word_ends + ((word_ends < lasts) & (spaces[word_ends] == 0))
    line_starts = text.characters(stream.starts[firsts])
    widths, first_widths = (text.characters(stream.ends[tokens]) - line_starts for tokens in (lasts, word_ends))

    wide = np.flatnonzero(spaces >= _COLUMN_GAP)
    wide = wide[text.data[stream.ends[wide] + 1] == ord(" ")]  # not one space of several bytes
    has_columns = np.searchsorted(wide, firsts) < np.searchsorted(wide, lasts)
    return sentence_rules.Lines(edges, gaps[:-1], widths, first_widths, has_columns)
