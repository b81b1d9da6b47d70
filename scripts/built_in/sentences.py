"""Labelled sentences as plain lists, and the changes that make corpora agree with each other and with raw text."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise
from pathlib import Path

from benchmarks.corpora import corpus_file
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.training.data.reader import Reader

Piece = tuple[list[str], str]  # a span's words and its label; or one word outside spans, and O
Sentence = list[Piece]
Document = list[Sentence]

# Treebanks split these, and raw text does not.
CONTRACTIONS = {
    "de": {"in dem": "im", "an dem": "am", "zu dem": "zum", "zu der": "zur", "von dem": "vom", "bei dem": "beim"}
    | {"in das": "ins", "an das": "ans"},
    "fr": {"de le": "du", "de les": "des", "à le": "au", "à les": "aux"},
    "pt": {
        f"{preposition} {word}": start + word
        for preposition, start in (("de", "d"), ("em", "n"))
        for word in ("o", "a", "os", "as", "este", "esta", "esse", "essa", "ele", "ela", "isso")
    }
    | {f"por {word}": f"pel{word}" for word in ("o", "a", "os", "as")}
    | {"a o": "ao", "a os": "aos", "a a": "à", "a as": "às"},
}


def read(name: str, split: str, task: str = "spans", most_tokens: int = 0) -> list[Document]:
    """A corpus's documents. With a limit, they are spread evenly through it."""
    corpus = Reader().corpus(corpus_file(name, split), TokenizerSettings())
    tag_set, tags = corpus.written_tags(task)
    spans, words = tag_set.spans(tags, corpus.offsets), corpus.tokens.to_pylist()
    opening = dict(
        zip(spans.starts.tolist(), zip(spans.ends.tolist(), spans.labels.tolist(), strict=True), strict=True)
    )

    def sentence(place: int, end: int) -> Iterator[Piece]:
        while place < end:
            after, label = opening.get(place, (place + 1, None))
            if kept := [word.strip() for word in words[place:after] if word.strip()]:
                yield kept, "O" if label is None else tag_set.labels[label]
            place = after

    numbered = zip(corpus.document_numbers.tolist(), pairwise(corpus.offsets.tolist()), strict=True)
    documents = [
        [found for _, bounds in group if (found := list(sentence(*bounds)))]
        for _, group in groupby(numbered, key=lambda pair: pair[0])
    ]
    share = min(1, most_tokens / len(words)) if most_tokens else 1
    return [document for at, document in enumerate(documents) if at * share % 1 < share - 1e-9]


def changed(documents: list[Document], change: Callable[[Sentence], Iterable[Piece]], every: int = 1) -> list[Document]:
    """With the change made to every nth sentence."""
    return [
        [list(change(sentence)) if (number + at) % every == 0 else sentence for at, sentence in enumerate(document)]
        for number, document in enumerate(documents)
    ]


def outside(words: Iterable[str]) -> list[Piece]:
    return [([word], "O") for word in words]


def split_hyphens(sentence: Sentence) -> Iterator[Piece]:
    """As the tokenizer does. A word such as Paris-based stays whole, since its first part's label is unknown."""
    for words, label in sentence:
        parts = [part for word in words for part in re.split(r"(?<=\w)(-)(?=\w)", word)]
        if label.endswith("part") and len(parts) > len(words) == 1:  # German: BMW-Chef
            yield from [(parts[:1], label.removesuffix("part")), *outside(parts[1:])]
        elif label != "O":
            yield parts, label
        else:
            yield from outside(parts if words[0].islower() else words)


def contracting(language: str) -> Callable[[Sentence], Sentence]:
    """A contraction takes the label of its first word, which is the preposition."""

    def contract(sentence: Sentence) -> Sentence:
        pieces: Sentence = []
        for words, label in sentence:
            pieces.append(([], label))
            for word in words:
                before = next((piece[0] for piece in reversed(pieces) if piece[0]), [""])
                if joined := CONTRACTIONS[language].get(f"{before[-1]} {word}".lower()):
                    before[-1] = joined.capitalize() if before[-1][0].isupper() else joined
                else:
                    pieces[-1][0].append(word)
        return [piece for piece in pieces if piece[0]]

    return contract


def write_tokens(documents: list[Document], path: Path, task: str = "spans") -> None:
    with path.open("w", encoding="utf-8") as file:
        for document in documents:
            file.write("-DOCSTART-\tO\n\n")
            for sentence in document:
                for words, label in sentence:
                    for at, word in enumerate(words):
                        prefix = "" if label == "O" or task != "spans" else "I-" if at else "B-"
                        file.write(f"{word}\t{prefix}{label}\n")
                file.write("\n")


def write_records(records: Iterable[tuple[str, list[tuple[int, int, str]]]], path: Path) -> None:
    """Texts with their character spans."""
    lines = (json.dumps({"text": text, "label": spans}) + "\n" for text, spans in records)
    path.write_text("".join(lines), encoding="utf-8")
