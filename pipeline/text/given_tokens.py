"""Rows that are already tokens: a sentence, or a list of sentences, each."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.text.sentence_rules import cut_long_sentences
from tagbeam.pipeline.text.text_column import list_offsets
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import Ints, offsets_of, owners, ranges, repeated


@dataclass(frozen=True)
class GivenTokens:
    """The counterpart of `tokenizer.TextTokens`. A null token is read as an empty one."""

    sentences: Sentences
    row_offsets: Ints
    given_offsets: Ints  # the sentences as given: not cut, and perhaps empty
    row_sentences: Ints  # each row's first given sentence, then the end

    @classmethod
    def from_rows(cls, rows: pa.Array) -> "GivenTokens":
        row_sentences: Ints = np.arange(len(rows) + 1)
        if pa.types.is_list(rows.type.value_type):
            rows, row_sentences = rows.flatten(), list_offsets(rows)
        offsets = list_offsets(rows)
        whole = Sentences.encode(rows.flatten().fill_null(""), offsets[np.append(True, np.diff(offsets) > 0)])
        cut = Sentences(whole.words, whole.tokens, cut_long_sentences(whole.words, whole.tokens, whole.offsets))
        return cls(cut, offsets[row_sentences], offsets, row_sentences)

    def locate(self, starts: Ints, ends: Ints, per_row: Ints) -> tuple[pa.Array, Ints, Ints]:
        """Runs of tokens joined by spaces, and their offsets in tokens within their rows."""
        texts = self.sentences.words.take(self.sentences.tokens[ranges(starts, ends - starts)])
        if len(texts) > len(starts):
            texts = pc.binary_join(pa.ListArray.from_arrays(offsets_of(ends - starts).astype(np.int32), texts), " ")
        row_starts = repeated(self.row_offsets[:-1], per_row)
        return texts, starts - row_starts, ends - row_starts

    def sentence_numbers(self) -> Ints:
        return owners(np.diff(self.given_offsets)) - repeated(self.row_sentences[:-1], np.diff(self.row_offsets))
