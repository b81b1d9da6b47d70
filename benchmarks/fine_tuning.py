"""Fine-tuning `ner` on a few sentences: python -m benchmarks.fine_tuning [--split dev]

It gives the F1 on the new corpus, and what is left of the old labels on text that the new corpus is not like.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import tagbeam
from benchmarks.corpora import corpus_file
from benchmarks.names import TestSet
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.terminal import table
from tagbeam.training.data.reader import Reader
from tagbeam.training.data.renaming import Renaming

WORK = Path("build/fine-tuning")


def sample_file(name: str, count: int, split: str = "train") -> Path:
    """Sentences drawn at random from the corpus."""
    corpus = Reader().corpus(corpus_file(name, split), TokenizerSettings())
    corpus = corpus.take(np.sort(np.random.default_rng(0).permutation(len(corpus))[:count]))
    lines = [f"{word}\t{tag}\n" for word, tag in zip(corpus.tokens.to_pylist(), corpus.tags.to_pylist(), strict=True)]
    WORK.mkdir(parents=True, exist_ok=True)
    path = WORK / f"{name}-{split}-{count}.tsv"
    path.write_text("\n".join("".join(part) for part in np.split(lines, corpus.offsets[1:-1])), encoding="utf-8")
    return path


def f1_of(model: str | Path, test: TestSet, own_labels: bool = False) -> float:
    found = test.places(tagbeam.load(model, device="cpu").label(test.sentences), in_tokens=True)
    kept = Renaming([*(f"{label}={label}" for label in {place[3] for place in test.gold}), "*=O"])
    return test.f1(found, kept) if own_labels else test.f1(found)


def main(init: str, split: str, **options: object) -> None:
    old = TestSet.read("wikigold") if split == "test" else TestSet.read("worldwide-en", "dev", every=4)
    train, started = sample_file("bc5cdr-chem", 600), time.perf_counter()
    tuned = tagbeam.train(train, WORK / "tuned", init=init, overwrite=True, **options)
    seconds = time.perf_counter() - started
    chemicals = f1_of(tuned, TestSet.read("bc5cdr-chem", split), own_labels=True)
    scores = (chemicals, f1_of(init, old), f1_of(tuned, old), seconds)
    print(table([["chemicals", "names before", "names after", "seconds"], [f"{score:.1f}" for score in scores]]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--init", default="ner")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    main(**vars(parser.parse_args()))
