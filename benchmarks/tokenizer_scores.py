"""Token and sentence F1 on raw text in each language: python -m benchmarks.tokenizer_scores [SPLIT]"""

import itertools
import sys

import numpy as np
import pyarrow as pa

from benchmarks.corpora import Paragraph, corpus_file, f1, paragraphs
from tagbeam.pipeline.text.tokenizer import tokenize
from tagbeam.schemas.ragged import owners
from tagbeam.schemas.tokenizer_settings import TokenizerSettings
from tagbeam.terminal import table
from tagbeam.training.data.text_files import read_lines

ENGLISH = "ud-en-ewt"
OTHERS = [
    *("ud-de-gsd", "ud-nl-lassysmall", "ud-es-gsd", "ud-pt-bosque", "ud-it-markit", "ud-ru-gsd"),
    *("uner-sv-talbanken", "uner-da-ddt", "uner-hr-set", "uner-sr-set", "uner-sk-snk"),
]
UNSPACED = ["ud-zh-gsdsimp", "ud-ja-gsd"]  # their words are not our tokens, so only sentences are scored


def _is_unspaced(corpus: str) -> bool:
    return "-zh-" in corpus or "-ja-" in corpus


def rows_of(corpus: str, split: str, sentences: int = 5) -> list[Paragraph]:
    """Several sentences to a row. A contraction such as `zum` is one token, as it is written.

    The tags are the third column, where Universal NER has its names.
    """
    rows: list[Paragraph] = []
    place = last_part = 0
    for line in read_lines(corpus_file(corpus, split), "utf-8"):
        number, word, tag, *_ = [*line.split("\t"), "", ""]
        if line.startswith("# text = "):
            if not rows or len(rows[-1].sentences) == sentences:
                rows.append(Paragraph())
            row, last_part = rows[-1], 0
            row.text += " " * (bool(row.text) and not _is_unspaced(corpus))
            place = len(row.text)
            row.text += line.removeprefix("# text = ")
            row.sentences.append((place, len(row.text)))
        elif number.replace("-", "").isdigit() and int(number.split("-")[0]) > last_part:
            last_part, start = int(number.split("-")[-1]), row.text.find(word, place)
            if start >= 0:
                place = start + len(word)
                row.tokens.append((start, place))
                row.tags.append(tag)
    return rows


def gold_and_found(gold: list[Paragraph], settings: TokenizerSettings) -> dict[str, tuple[set, set]]:
    tokens = tokenize(pa.array([row.text for row in gold]), settings)
    runs = {"tokens": np.arange(len(tokens.starts) + 1), "sentences": tokens.sentences.offsets}
    pairs = {}
    for name, offsets in runs.items():
        per_row = np.diff(np.searchsorted(offsets, tokens.row_offsets))
        _, starts, ends = tokens.locate(offsets[:-1], offsets[1:], per_row)
        expected = {(number, *span) for number, row in enumerate(gold) for span in getattr(row, name)}
        pairs[name] = expected, set(zip(owners(per_row).tolist(), starts.tolist(), ends.tolist(), strict=True))
    return pairs


def scores(split: str, corpus: str = ENGLISH, settings: TokenizerSettings | None = None) -> dict[str, float]:
    gold = paragraphs(corpus_file(corpus, split)) if corpus == ENGLISH else rows_of(corpus, split)
    pairs = gold_and_found(gold, settings or TokenizerSettings())
    return {name: f1(*pair) for name, pair in pairs.items() if name == "sentences" or not _is_unspaced(corpus)}


def main(split: str = "test") -> None:
    """With the defaults, and with the English rules alone, as in a model that was stored without the others."""
    variants = {"": TokenizerSettings(), ", English rules": TokenizerSettings.from_json({})}
    header = [name + variant for variant, name in itertools.product(variants, ("tokens", "sentences"))]
    rows = []
    for corpus in (ENGLISH, *OTHERS, *UNSPACED):
        found = [scores(split, corpus, settings) for settings in variants.values()]
        cells = [f"{each[name]:.1f}" if name in each else "" for each in found for name in ("tokens", "sentences")]
        rows.append([corpus, *cells])
    print(table([["corpus", *header], *rows]))


if __name__ == "__main__":
    main(*sys.argv[1:2])
