"""Raw text to tokens and sentences, for a whole column at once.

The text is split into chunks: a run of visible bytes with the ASCII white space after it. The rules see each
distinct chunk once, and their answers are spread over the text by index.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tagbeam.pipeline.text import sentence_rules
from tagbeam.pipeline.text.character_classes import PARAGRAPH, classes_of
from tagbeam.pipeline.text.token_rules import find_tokens
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import (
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
    sentences: Sentences
    row_offsets: Ints  # each row's first token, then the end
    text: Utf8Rows
    starts: Ints  # in bytes
    ends: Ints

    def locate(self, starts: Ints, ends: Ints, per_row: Ints) -> tuple[pa.Array, Ints, Ints]:
        """The text of runs of tokens, and their offsets in code points within their rows."""
        starts, ends = self.starts[starts], self.ends[ends - 1]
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
        classes, byte_of = classes_of(chunks, settings.split_unspaced)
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
    text = Utf8Rows(*string_bytes(texts.fill_null("")))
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
    stream = sentence_rules.TokenStream(
        sentence_rules.WordKinds(distinct.words),
        distinct.tokens[pieces],
        starts,
        starts + distinct.sizes[pieces],
        first_tokens[np.searchsorted(chunk_offsets, text.offsets)],
    )

    starts_sentence = np.zeros(len(pieces) + 1, bool)
    starts_sentence[stream.row_offsets] = True
    starts_sentence[sentence_rules.after_punctuation(stream)] = True
    if len(distinct.tokens_before_break) and len(pieces):
        broken = np.flatnonzero((distinct.break_counts > 0)[chunks])
        break_counts = distinct.break_counts[chunks[broken]]
        breaks = distinct.tokens_before_break[ranges(distinct.break_offsets[chunks[broken]], break_counts)]
        breaks += repeated(first_tokens[broken], break_counts)
        starts_sentence[sentence_rules.after_line_breaks(stream, *_lines(stream, text, breaks))] = True
    offsets = sentence_rules.cut_long_sentences(stream.kinds, stream.tokens, np.flatnonzero(starts_sentence))
    return TextTokens(Sentences(distinct.words, stream.tokens, offsets), stream.row_offsets, text, starts, stream.ends)


def _lines(stream: sentence_rules.TokenStream, text: Utf8Rows, breaks: Ints) -> tuple[Ints, Ints, Ints]:
    """Each line's first token, the line breaks before it and its width, from the token after every line break."""
    edges, gaps = np.unique(np.concatenate([breaks, stream.row_offsets]), return_counts=True)
    gaps[np.searchsorted(edges, stream.row_offsets)] = 0
    widths = text.characters(stream.ends[edges[1:] - 1]) - text.characters(stream.starts[edges[:-1]])
    return edges[:-1], gaps[:-1], widths
