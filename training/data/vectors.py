"""Pretrained word vectors in the text formats of GloVe, word2vec and fastText."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_input import UNKNOWN_WORD, Lookup, Sentences, Vocabulary, normalise
from tagbeam.schemas.ragged import Floats
from tagbeam.training.data.text_files import read_blocks

_LEAST_COVERAGE = 0.7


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


def read_vectors(path: Path, encoding: str = "utf-8", limit: int | None = None) -> Vectors:
    """The file's first `limit` vectors. A repeated word keeps its first."""
    parts: list[Vectors] = []
    size, first_line, count = 0, 1, 0
    for block in read_blocks(path, encoding):
        lines = pc.ascii_rtrim_whitespace(pc.split_pattern(pa.array([block.removesuffix("\n")]), "\n").flatten())
        numbers = np.flatnonzero(pc.binary_length(lines).to_numpy())
        lines, numbers, first_line = lines.take(numbers), numbers + first_line, first_line + len(lines)
        if not size and len(lines):
            size, has_header = _vector_size(lines[:100].to_pylist(), path)
            lines, numbers = lines[int(has_header) :], numbers[int(has_header) :]
        if len(lines):
            parts.append(_parse(lines, numbers.tolist(), size, path))
        count += len(lines)
        if limit and count >= limit:
            break
    if not parts:
        raise TagbeamError(f"{path} holds no vectors.")

    written = pa.concat_arrays([part.words for part in parts])[:limit]
    words = normalise(written)
    kept = np.sort(np.unique(pc.dictionary_encode(words).indices.to_numpy(), return_index=True)[1])
    codes, scales = np.concatenate([part.codes for part in parts]), np.concatenate([part.scales for part in parts])
    return Vectors(words.take(kept), codes[kept], scales[kept])


def _vector_size(lines: list[str], path: Path) -> tuple[int, bool]:
    """The vectors' length, and whether the first line is a `count size` header."""
    widths = [len(line.encode().split()) - 1 for line in lines]
    first = lines[0].split()
    if len(first) == 2 and all(field.isdecimal() for field in first) and int(first[1]) in widths[1:]:
        return int(first[1]), True
    # Words with spaces make some lines wider, and a damaged line may be narrower.
    size = min(widths, key=lambda width: (-widths.count(width), width))
    if size < 1:
        raise TagbeamError(f"{path}, line 1: expected a word and its numbers, separated by spaces.")
    return size, False


def _parse(lines: pa.Array, numbers: list[int], size: int, path: Path) -> Vectors:
    fields = pc.ascii_split_whitespace(lines, max_splits=size, reverse=True)
    try:
        values = pc.list_slice(fields, 1).flatten().cast(pa.float32()).to_numpy().reshape(len(lines), size)
        if np.isfinite(values).all():
            return Vectors.rounded(pc.ascii_trim_whitespace(pc.list_element(fields, 0)), values)
    except ValueError:
        pass
    if len(lines) > 1:  # halve the block until the faulty line is alone
        half = len(lines) // 2
        _parse(lines[:half], numbers[:half], size, path)
        _parse(lines[half:], numbers[half:], size, path)
    raise TagbeamError(f"{path}, line {numbers[0]}: expected a word and {size} numbers: {lines[0].as_py()[:60]!r}.")
