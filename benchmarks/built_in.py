"""The scores on the built-in models' cards: python -m benchmarks.built_in ner|entities|pos [MODEL] [--split dev]"""

import argparse
import subprocess
from itertools import chain, compress
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import tagbeam
from benchmarks.corpora import corpus_file, f1, model_labelled
from benchmarks.names import TestSet
from benchmarks.timing import WORK, save
from tagbeam.terminal import table
from tagbeam.training.data.renaming import Renaming
from tagbeam.training.data.text_files import read_lines

NER = [
    "worldwide-en",
    "uner-en-pud",
    "wikigold",
    "conll2003-en",
    "uner-en-ewt",
    "uner-de-pud",
    "germeval2014",
    "conll2002-nl",
    "winer-fr",
    "conll2002-es",
    "ancora-es",
    "uner-pt-pud",
    "uner-pt-bosque",
    "uner-sv-pud",
    "uner-sv-talbanken",
    "webnews-sv",
    "uner-da-ddt",
    "norne-nb",
    "turku-ner-fi",
    "uner-ru-pud",
    "factru-ru",
    "wikiner-ru",
    "kpwr-pl",
    "uner-sk-snk",
    "uner-hr-set",
    "uner-sr-set",
    "nerkor-hu",
    "ronec-ro",
    "wiki-ner-tr",
    "aqmar-ar",
    "uner-zh-gsdsimp",
    "uner-zh-pud",
    "gsd-ner-ja",
    "stockmark-ja",
    "klue-ko",
]
UNSPACED = ("uner-zh-gsdsimp", "uner-zh-pud", "gsd-ner-ja", "stockmark-ja", "klue-ko")
POS = ("ud-en-ewt", "ud-de-gsd", "ud-fr-gsd", "ud-pt-bosque", "ud-nl-lassysmall", "ud-fi-tdt", "ud-ja-gsd")
# The types that worldwide-en marks. It has no line between places of different kinds.
WORLDWIDE = Renaming(
    [
        "P[Ee][Rr]*[Nn]=PERSON",
        "O[Rr][Gg]*=ORG",
        "L[Oo][Cc]*=LOC",
        "GPE=LOC",
        "F[Aa][Cc]*=LOC",
        "NORP=NORP",
        "D[Aa][Tt]*=DATE",
        "M[Oo][Nn]*=MONEY",
        "P[Rr][Oo]*=PRODUCT",
        "*=O",
    ]
)


def has_text(name: str, split: str) -> bool:
    head = read_lines(corpus_file(name, split), "utf-8")[:50]
    return all(any(line.startswith(start) for line in head) for start in ("# text =", "# newdoc"))


def score_ner(model: tagbeam.Model, split: str) -> None:
    rows = [["", "given tokens", "a sentence a row", "raw text", "right at 0.9", "of"]]
    for name in NER:
        if not corpus_file(name, part := "dev" if name == "klue-ko" else split):
            continue
        test = TestSet.read(name, part, space="" if name in UNSPACED else " ")
        found = test.places(model.label(test.sentences), in_tokens=True)
        cells = [test.f1(found), test.f1(test.places(one_by_one(model, test), in_tokens=True))]
        raw = test.as_written(name, part) if name not in UNSPACED and has_text(name, part) else test
        from_text = raw.places(model.label(raw.texts), in_tokens=False)
        sure = raw.sure_and_right(from_text) if name in UNSPACED else test.sure_and_right(found)
        cells += [raw.f1(from_text), 100 * np.mean(sure or [np.nan])]
        rows.append([name, *(f"{cell:.1f}" for cell in cells), str(len(sure))])
    print(table(rows))


def one_by_one(model: tagbeam.Model, test: TestSet) -> list[list[dict]]:
    """Each document's spans, when each of its sentences is a row of its own."""
    found, rows = iter(model.label([[sentence] for sentence in chain(*test.sentences)])), []
    for document in test.sentences:
        firsts = np.cumsum([0, *map(len, document)])[:-1].tolist()
        rows.append([s | {"start": s["start"] + at, "end": s["end"] + at} for at in firsts for s in next(found)])
    return rows


def score_pos(model: tagbeam.Model, split: str) -> None:
    rows = [["", "given tokens", "raw text"]]
    for name in POS:
        test = TestSet.read(name, split, "tokens", "" if name == "ud-ja-gsd" else " ")
        raw = test.as_written(name, split) if has_text(name, split) and name == "ud-en-ewt" else None
        if name == "ud-fr-gsd":  # it has each contraction too, tagged _, before its parts
            test = without_contractions(test)
        gold = {(*place[:3], "CCONJ" if place[3] == "CONJ" else place[3]) for place in test.gold}
        scores = [f1(gold, set(test.places(model.label(test.sentences), in_tokens=True)))]
        scores += [f1(set(raw.gold), set(raw.places(model.label(raw.texts), in_tokens=False)))] if raw else []
        rows.append([name, *(f"{score:.2f}" for score in scores), *[""] * (2 - len(scores))])
    print(table(rows))


def without_contractions(test: TestSet) -> TestSet:
    tags = iter(place[3] for place in test.gold)
    kept = [[[next(tags) != "_" for _ in sentence] for sentence in document] for document in test.sentences]
    return TestSet(
        test.texts,
        [
            [list(compress(*pair)) for pair in zip(*rows, strict=True)]
            for rows in zip(test.sentences, kept, strict=True)
        ],
        [list(compress(tokens, chain(*flags))) for tokens, flags in zip(test.tokens, kept, strict=True)],
        [place for place in test.gold if place[3] != "_"],
    )


def score_entities(model: tagbeam.Model, split: str, spacy_python: str) -> None:
    """Beside spaCy's large model, against people's labels and against the teacher's on text that it never saw."""

    def spacy(rows: list) -> list[list[dict]]:
        peer, output = Path(__file__).with_name("spacy_peer.py"), WORK / "spacy-labelled.parquet"
        subprocess.run([spacy_python, peer, "en_core_web_lg", save("rows", {"text": rows}), output, "64"], check=True)
        return pq.read_table(output)["ner"].to_pylist()

    test = TestSet.read("worldwide-en", split, every=4)
    rows = [["", "entities", "en_core_web_lg"]]
    found = (model.label(test.sentences), spacy(test.sentences))
    rows.append(["worldwide-en", *(f"{test.f1(test.places(side, True), WORLDWIDE):.1f}" for side in found)])

    records = model_labelled(split)
    texts = [record["text"] for record in records]
    sides = [[record["spans"] for record in records], model.label(texts), spacy(texts)]
    teacher, *students = (set(test.places(side, in_tokens=False)) for side in sides)
    for labels in (model.labels, *((label,) for label in model.labels)):
        scores = [f1(*({p for p in side if p[3] in labels} for side in (teacher, found))) for found in students]
        rows.append([f"teacher, {'all' if labels[1:] else labels[0]}", *(f"{score:.1f}" for score in scores)])
    print(table(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=("ner", "entities", "pos"))
    parser.add_argument("model", nargs="?", help="to score in place of the built-in one")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--spacy-python", help="for entities: a Python that has pyarrow, spacy and en_core_web_lg")
    arguments = parser.parse_args()
    loaded = tagbeam.load(arguments.model or arguments.name, device="cpu")
    if arguments.name == "entities":
        score_entities(loaded, arguments.split, arguments.spacy_python)
    else:
        {"ner": score_ner, "pos": score_pos}[arguments.name](loaded, arguments.split)
