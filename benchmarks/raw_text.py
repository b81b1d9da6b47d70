"""A model's F1 from raw text and from given tokens: python -m benchmarks.raw_text [MODEL] [SPLIT]

On the corpora of Universal NER, which keep each sentence's text. Each row is one sentence.
"""

import sys

import numpy as np

import tagbeam
from benchmarks.corpora import Paragraph, f1
from benchmarks.tokenizer_scores import rows_of
from tagbeam.schemas.tags import TagSet
from tagbeam.terminal import table

CORPORA = ["en-ewt", "pt-bosque", "sv-talbanken", "da-ddt", "hr-set", "sr-set", "sk-snk", "zh-gsdsimp"]
ONLY_TEST = ["en-pud", "de-pud", "pt-pud", "ru-pud", "sv-pud", "zh-pud"]
_TAGS = TagSet.iobes(("LOC", "ORG", "PER")).public


def gold_spans(row: Paragraph) -> list[dict]:
    tags = np.array([_TAGS.names.index(tag) if tag in _TAGS.names else 0 for tag in row.tags], int)
    spans = _TAGS.spans(tags, np.array([0, len(tags)]))
    each = zip(spans.starts, spans.ends, spans.labels, strict=True)
    return [{"start": start, "end": end, "label": _TAGS.labels[label]} for start, end, label in each]


def in_characters(rows: list[Paragraph], spans: list[list[dict]]) -> set:
    return {
        (number, row.tokens[span["start"]][0], row.tokens[span["end"] - 1][1], span["label"])
        for number, row in enumerate(rows)
        for span in spans[number]
    }


def main(name: str = "ner", split: str = "test") -> None:
    model, lines = tagbeam.load(name, device="cpu"), [["corpus", "given tokens", "raw text"]]
    for corpus in CORPORA + ONLY_TEST * (split == "test"):
        rows = rows_of(f"uner-{corpus}", split, sentences=1)
        tokens = [[row.text[start:end] for start, end in row.tokens] for row in rows]
        gold = in_characters(rows, list(map(gold_spans, rows)))
        given = in_characters(rows, model.label(tokens, input="tokens"))
        raw = {
            (number, span["start"], span["end"], span["label"])
            for number, spans in enumerate(model.label([row.text for row in rows]))
            for span in spans
        }
        lines.append([corpus, f"{f1(gold, given):.1f}", f"{f1(gold, raw):.1f}"])
    print(table(lines))


if __name__ == "__main__":
    main(*sys.argv[1:3])
