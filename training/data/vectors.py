"""Pretrained word vectors, from a file or a spaCy model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_input import UNKNOWN_WORD, Lookup, Sentences, Vocabulary, normalise
from tagbeam.schemas.ragged import Floats
from tagbeam.training.data.spacy_models import is_spacy_model, spacy_vectors
from tagbeam.training.data.vector_files import file_vectors

_LEAST_COVERAGE = 0.7
_FEW_DAMAGED = 5


@dataclass(frozen=True)
class Vectors:
    """Distinct words in the file's order. A word's vector is `codes * scale`.

    Rounding to 8 bits before training makes the model file a quarter of the size, and the export still exact.
    """

    words: pa.Array
    codes: NDArray[np.int8]
    scales: NDArray[np.float32]

    @classmethod
    def rounded(cls, words: pa.Array, values: Floats) -> "Vectors":
        scales = (np.abs(values).max(axis=1, initial=0) / 127).astype(np.float32)
        return cls(words, np.rint(values / np.maximum(scales, 1e-30)[:, None]).astype(np.int8), scales)

    def lookup(self, lower_fallback: bool = True) -> Lookup:
        """How words are found in these vectors. A few marks such as <UNK> do not make a file cased."""
        cased = pc.sum(pc.not_equal(self.words, pc.utf8_lower(self.words))).as_py() > 0.01 * len(self.words)
        return "lower" if not cased else "exact-then-lower" if lower_fallback else "exact"

    def vocabulary(self, lookup: Lookup) -> Vocabulary:
        return Vocabulary(self.words.sort(), lookup)


def coverage_note(vectors: Vectors, sentences: Sentences) -> str:
    ids = vectors.vocabulary(vectors.lookup()).ids(normalise(sentences.words))
    share = np.mean(ids[sentences.tokens] != UNKNOWN_WORD)
    note = f"{len(vectors.words):,} vectors cover {share:.1%} of the tokens."
    return note if share >= _LEAST_COVERAGE else f"Warning: {note} Are they for this language?"


def check_vectors_source(source: str | Path) -> None:
    """A quick look, for use before any long work."""
    if not Path(source).is_file() and not is_spacy_model(source):
        raise TagbeamError(f"There is no vectors file {source}, and no spaCy model of that name is installed.")


def read_vectors(source: str | Path, limit: int | None = None) -> Vectors:
    """The first `limit` vectors of a file, or of a spaCy model or its folder. A repeated word keeps its first."""
    check_vectors_source(source)
    parts: list[Vectors] = []
    for words, values in file_vectors(Path(source)) if Path(source).is_file() else spacy_vectors(source):
        parts.append(Vectors.rounded(words, values))
        if limit and sum(len(part.words) for part in parts) >= limit:
            break
    if not any(len(part.words) for part in parts):
        raise TagbeamError(f"{source} holds no vectors.")

    words = normalise(pa.concat_arrays([part.words for part in parts])[:limit])
    kept = np.sort(np.unique(pc.dictionary_encode(words).indices.to_numpy(), return_index=True)[1])
    # word2vec cuts long words in the middle of a character. Many such words mean another encoding.
    damaged = pc.match_substring(words, "\ufffd").to_numpy(zero_copy_only=False)
    if Path(source).is_file() and (damaged.all() or damaged.sum() > max(_FEW_DAMAGED, 0.01 * len(words))):
        example = words.filter(damaged)[0].as_py()
        raise TagbeamError(
            f"{source} is not UTF-8: {damaged.sum():,} words are like {example!r}. Convert it, as with iconv."
        )
    kept = kept[~damaged[kept]]
    codes, scales = np.concatenate([part.codes for part in parts]), np.concatenate([part.scales for part in parts])
    return Vectors(words.take(kept), codes[kept], scales[kept])
