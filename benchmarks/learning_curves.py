"""F1 from a few labelled sentences, beside spaCy: python -m benchmarks.learning_curves --spacy-python PATH [CORPUS...]

Both get the same training and dev sentences, and label a sentence at a time. Times are CPU seconds for the whole
training, with loading and saving. spaCy's runs take minutes each, and are kept in build/fine-tuning.
"""

import argparse
import json
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

import tagbeam
from benchmarks.corpora import corpus_file, f1
from benchmarks.fine_tuning import WORK, sample_file
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.terminal import table
from tagbeam.training.data.reader import Reader

# With the names that each corpus has for the labels of `ner`.
CORPORA = {
    "bc5cdr-chem": [],
    "wnut17": ["ner:PER=person", "ner:LOC=location", "ner:ORG=group"],
    "litbank-en": ["ner:LOC=GPE"],
}
SIZES, DEV_SENTENCES = (100, 500, 2000), 200

Labelled = list[tuple[list[str], list[tuple[int, int, str]]]]  # each sentence's words and spans


def read(path: Path) -> Labelled:
    corpus = Reader().corpus(path, TokenizerSettings())
    tag_set, tags = corpus.written_tags("spans")
    words, sentences = corpus.tokens.to_pylist(), []
    for start, end in pairwise(corpus.offsets):
        spans = tag_set.spans(tags[start:end], np.array([0, end - start]))
        labels = [tag_set.labels[label] for label in spans.labels]
        sentences.append((words[start:end], list(zip(spans.starts.tolist(), spans.ends.tolist(), labels, strict=True))))
    return sentences


def score(test: Labelled, found: list[list]) -> float:
    """On the corpus's own labels."""
    gold = {(number, *span) for number, (_, spans) in enumerate(test) for span in spans}
    labels = {span[-1] for span in gold}
    return f1(gold, {(number, *span) for number, spans in enumerate(found) for span in spans if span[-1] in labels})


def with_tagbeam(train: Path, dev: Path, test: Labelled, **options: object) -> tuple[float, float]:
    started = time.process_time()
    folder = tagbeam.train(train, WORK / "curve", dev=dev, overwrite=True, **{"init": "ner"} | options)
    seconds = time.process_time() - started
    rows = tagbeam.load(folder, device="cpu").label([words for words, _ in test], input="tokens")
    return score(test, [[(span["start"], span["end"], span["label"]) for span in row] for row in rows]), seconds


def with_spacy(train: Path, dev: Path, test: Labelled, python: str) -> tuple[float, float]:
    task, result = train.with_suffix(".json"), train.with_suffix(".spacy.json")
    if not result.exists():
        task.write_text(json.dumps({"train": read(train), "dev": read(dev), "test": test}))
        subprocess.run([python, Path(__file__).with_name("spacy_learner.py"), task, result], check=True)
    found = json.loads(result.read_text())
    return score(test, found["spans"]), found["seconds"]


def main(names: list[str], spacy_python: str) -> None:
    rows = [["corpus", "sentences", "tagbeam", "seconds", "spaCy", "seconds"]]
    for name in names or CORPORA:
        dev, test = sample_file(name, DEV_SENTENCES, "dev"), read(corpus_file(name, "test"))
        for size in SIZES:
            train = sample_file(name, size)
            cells = *with_tagbeam(train, dev, test, rename=CORPORA[name]), *with_spacy(train, dev, test, spacy_python)
            rows.append([name, str(size), *(f"{cell:.1f}" for cell in cells)])
    print(table(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CORPUS", help=", ".join(CORPORA))
    parser.add_argument("--spacy-python", required=True, help="a Python that has spacy and en_core_web_lg")
    main(**vars(parser.parse_args()))
