"""Rows that are already tokens: a sentence, or a list of sentences, each."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.text.character_classes import UNSPACED_LETTERS
from tagbeam.pipeline.text.sentence_rules import cut_long_sentences
from tagbeam.pipeline.text.text_column import list_offsets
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
)
from tagbeam.schemas.tokenizer_settings import TokenizerSettings


def unspaced_joints(tokens: pa.Array) -> Bools:
    """Whether each token touches the one before, because one of the two is in a script without spaces."""
    if string_bytes(tokens)[0].max(initial=0) < 0xE0:
        return np.zeros(len(tokens), bool)
    starts, ends = (
        pc.match_substring_regex(tokens, pattern).to_numpy(zero_copy_only=False)
        for pattern in (f"^[{UNSPACED_LETTERS}]", rf"[{UNSPACED_LETTERS}]\pM*$")
    )
    return starts | np.roll(ends, 1)


def written(tokens: pa.Array, offsets: Ints, touches: Bools) -> tuple[pa.Array, Ints]:
    """Runs of tokens as texts, spaced except where a token touches the one before, and where the tokens end.

    >>> written(pa.array(["So", "long", "!", "Bye"]), np.array([0, 3, 4]), np.array([0, 0, 1, 0], bool))[0].to_pylist()
    ['So long!', 'Bye']
    """
    spaces = pc.if_else(pa.array(touches | first_flags(offsets)), "", " ")
    data, token_offsets = string_bytes(pc.binary_join_element_wise(spaces, tokens, ""))
    return as_strings(data, token_offsets[offsets]), token_offsets[1:]


@dataclass(frozen=True)
class GivenTokens:
    """The counterpart of `tokenizer.TextTokens`. A null token is read as an empty one."""

    sentences: Sentences
    row_offsets: Ints
    given_offsets: Ints  # the sentences as given: not cut, and perhaps empty
    row_sentences: Ints  # each row's first given sentence, then the end
    settings: TokenizerSettings

    @classmethod
    def from_rows(cls, rows: pa.Array, settings: TokenizerSettings) -> "GivenTokens":
        row_sentences: Ints = np.arange(len(rows) + 1)
        if pa.types.is_list(rows.type.value_type):
            rows, row_sentences = rows.flatten(), list_offsets(rows)
        offsets = list_offsets(rows)
        whole = Sentences.encode(rows.flatten().fill_null(""), offsets[np.append(True, np.diff(offsets) > 0)])
        cut = Sentences(whole.words, whole.tokens, cut_long_sentences(whole.words, whole.tokens, whole.offsets))
        return cls(cut, offsets[row_sentences], offsets, row_sentences, settings)

    def in_code(self, starts: Ints, ends: Ints) -> Bools:
        return np.zeros(len(starts), bool)

    def locate(self, starts: Ints, ends: Ints, per_row: Ints) -> tuple[pa.Array, Ints, Ints]:
        """Runs of tokens as they would be written, and their offsets in tokens within their rows."""
        texts = self.sentences.words.take(self.sentences.tokens[ranges(starts, ends - starts)])
        if len(texts) > len(starts):
            texts, _ = written(texts, offsets_of(ends - starts), unspaced_joints(texts) & self.settings.split_unspaced)
        row_starts = repeated(self.row_offsets[:-1], per_row)
        return texts, starts - row_starts, ends - row_starts

    def sentence_numbers(self) -> Ints:
        return owners(np.diff(self.given_offsets)) - repeated(self.row_sentences[:-1], np.diff(self.row_offsets))
