"""Word vectors for `ner`: GloVe, and words of other languages that it lacks, carried into its space.

Each language's map is a ridge regression on the words that it shares with GloVe, which are mostly names and loans.
"""

from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from benchmarks.corpora import vectors_file
from tagbeam.training.data.text_files import read_lines
from tagbeam.training.data.vectors import read_vectors

_MOST_WORDS = {"fi": 70_000, "de": 35_000, "nl": 20_000, "es": 10_000}
_ANCHORS = 60_000  # of GloVe's commonest; its rarer words include many foreign ones, with vectors that say only that


def write_words(path: Path) -> Path:
    glove = read_vectors(vectors_file("en"))
    lines, known = list(filter(None, read_lines(vectors_file("en"), "utf-8"))), set(glove.words.to_pylist())
    targets = (glove.codes * glove.scales[:, None])[:_ANCHORS]
    for language, most in _MOST_WORDS.items():
        vectors = read_vectors(vectors_file(language))
        words, values = pc.utf8_lower(vectors.words), vectors.codes * vectors.scales[:, None]
        values = np.pad(values, ((0, 0), (0, 1)), constant_values=1)
        anchors = pc.index_in(words, glove.words[:_ANCHORS]).fill_null(-1).to_numpy()
        shared, wanted = values[anchors >= 0], targets[anchors[anchors >= 0]]
        mapped = values @ np.linalg.solve(shared.T @ shared + 10 * np.eye(values.shape[1]), shared.T @ wanted)
        mapped *= np.linalg.norm(wanted, axis=1).mean() / np.linalg.norm(mapped, axis=1).mean()
        end = len(lines) + most
        for word, row in zip(words.to_pylist(), mapped, strict=True):
            if word not in known and word.isalpha() and len(lines) < end:
                known.add(word)
                lines.append(word + " %.2f" * len(row) % tuple(row))
    path.write_text("\n".join(lines), "utf-8")
    return path
