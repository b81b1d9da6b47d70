"""Token and sentence F1 on the paragraphs of UD English EWT: python -m benchmarks.tokenizer_scores [SPLIT]"""

import sys

import numpy as np
import pyarrow as pa

from benchmarks.corpora import Paragraph, corpus_file, f1, paragraphs
from tagbeam.pipeline.text.tokenizer import tokenize
from tagbeam.schemas.ragged import owners
from tagbeam.schemas.tokenizer_settings import TokenizerSettings


def gold_and_found(gold: list[Paragraph]) -> dict[str, tuple[set, set]]:
    tokens = tokenize(pa.array([paragraph.text for paragraph in gold]), TokenizerSettings())
    runs = {"tokens": np.arange(len(tokens.starts) + 1), "sentences": tokens.sentences.offsets}
    pairs = {}
    for name, offsets in runs.items():
        per_row = np.diff(np.searchsorted(offsets, tokens.row_offsets))
        _, starts, ends = tokens.locate(offsets[:-1], offsets[1:], per_row)
        expected = {(row, *span) for row, paragraph in enumerate(gold) for span in getattr(paragraph, name)}
        pairs[name] = expected, set(zip(owners(per_row).tolist(), starts.tolist(), ends.tolist(), strict=True))
    return pairs


def scores(split: str) -> dict[str, float]:
    return {name: f1(*pair) for name, pair in gold_and_found(paragraphs(corpus_file("ud-en-ewt", split))).items()}


if __name__ == "__main__":
    for name, score in scores(sys.argv[1] if len(sys.argv) > 1 else "test").items():
        print(f"{name}: F1 {score:.2f}")
