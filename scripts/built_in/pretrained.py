"""Each language's published word vectors, by words in lower case."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import wordfreq

from tagbeam.pipeline.text.character_classes import UNSPACED_LETTERS
from tagbeam.schemas.model_input import normalise
from tagbeam.schemas.ragged import Floats, Ints
from tagbeam.training.data.spacy_models import spacy_vocabulary
from tagbeam.training.data.vectors import read_vectors

_MOST_WORDS = 300_000
_UNORDERED = {"sv": "sv", "fi": "fi", "hr": "sh", "ru": "ru"}  # with their word lists' names
_SCRIPTS = {"ru": r"\p{Cyrillic}", "zh": UNSPACED_LETTERS, "ja": UNSPACED_LETTERS}
_MOST_CAPITAL_ODDS = 4.0


@dataclass(frozen=True)
class Pretrained:
    """The commonest words come first."""

    words: pa.Array
    values: Floats  # of each word's commonest form, centred and of length 1
    capitals: Floats  # about the log-odds that the word is written with a capital; 0 where the source cannot say

    @classmethod
    def of(cls, written: pa.Array, values: Floats) -> "Pretrained":
        lower = pc.dictionary_encode(pc.utf8_lower(written))
        numbers, is_lower = lower.indices.to_numpy(), pc.equal(written, pc.utf8_lower(written)).to_numpy(False)
        uses = [np.bincount(numbers, kind / np.arange(1, len(written) + 1)) for kind in (~is_lower, is_lower)]
        odds = np.log((uses[0] + 0.3 / len(written)) / (uses[1] + 0.3 / len(written))) * (not is_lower.all())
        values = unit(values[np.unique(numbers, return_index=True)[1]])
        values = unit(values - values[:100_000].mean(axis=0))
        return cls(lower.dictionary, values, (odds / _MOST_CAPITAL_ODDS).clip(-1, 1).astype(np.float32))

    @classmethod
    def read(cls, source: object, most: int | None = None) -> "Pretrained":
        vectors = read_vectors(source, most)
        return cls.of(vectors.words, vectors.codes.astype(np.float32))

    def places(self, words: pa.Array) -> Ints:
        """-1 for a word that it lacks."""
        return pc.index_in(pc.utf8_lower(words), self.words).fill_null(-1).to_numpy()

    def take(self, chosen: Ints) -> "Pretrained":
        return Pretrained(self.words.take(chosen), self.values[chosen], self.capitals[chosen])


def unit(values: Floats) -> Floats:
    return values / (np.linalg.norm(values, axis=1, keepdims=True) + np.float32(1e-9))


def of_spacy_model(name: str) -> Pretrained:
    """Without words in other scripts than the language's own."""
    if (language := name[:2]) in _UNORDERED:
        table, words = spacy_vocabulary(name).vectors, wordfreq.top_n_list(_UNORDERED[language], 2 * _MOST_WORDS)
        if table.mode == "floret":  # it has a vector for any string
            words = words[: _MOST_WORDS // 2]
            values = table.get_batch(words) + table.get_batch([word.capitalize() for word in words])
        else:
            words = [word for word, row in zip(words, table.find(keys=words), strict=True) if row >= 0]
            values = table.get_batch(words)
        found = Pretrained.of(normalise(pa.array(words)), values)
    else:
        found = Pretrained.read(name, _MOST_WORDS)
    letters = _SCRIPTS.get(language, r"\p{Latin}")
    return found.take(np.flatnonzero(pc.match_substring_regex(found.words, f"^[{letters}]+$").to_numpy(False)))
