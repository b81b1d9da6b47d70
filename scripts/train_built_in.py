"""Train a built-in model from the openly licensed corpora: python -m scripts.train_built_in ner|pos

The model folder stays in build/, and the ONNX file goes into the package.
"""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import tagbeam
from benchmarks.corpora import corpus_file, data_folder, vectors_file
from tagbeam.schemas.model_info import ONNX_FILE, TokenizerSettings
from tagbeam.training.data.reader import Reader
from tagbeam.training.data.text_files import read_lines

# Both models share the default tokenizer, and so one pass over the text. The vectors are most of each file.
SHARED = {"preset": "fast", "fit_tokenizer": False, "new_words": 600, "tuned_words": 0}
NER = {"word_units": 24, "max_vectors": 120_000, "epochs": 8, "consistency": 0.0, "recase_rate": 0.1}
POS = {"word_units": 32, "byte_units": 32, "tanh_size": 64, "max_vectors": 51_000, "epochs": 20}

# CoNLL-2003 and wikigold are for testing alone, as is each test split of the English Web Treebank.
NER_TRAIN = [("uner-en-ewt", "train"), ("btc", "train"), ("btc", "test"), ("wnut17", "train"), ("wnut17", "test")]
NER_DEV = [("uner-en-ewt", "dev"), ("btc", "dev"), ("wnut17", "dev")]
NER_TYPES = {"PER": "PER", "ORG": "ORG", "LOC": "LOC", "person": "PER", "location": "LOC"}
NER_TYPES |= {"corporation": "ORG", "group": "ORG", "PERSON": "PER", "GPE": "LOC", "FAC": "LOC"}
NAME = re.compile(r"(?:[Tt]he\s+)?(.+?)(?:['’]s?)?", re.DOTALL)


def ner_sentences(corpus_name: str, split: str) -> Iterator[list[tuple[str, str]]]:
    """Sentences in the three types. A handle or hashtag is one token, as in the tokenizer, and no name."""
    corpus = Reader().corpus(corpus_file(corpus_name, split), TokenizerSettings())
    pairs = list(zip(corpus.tokens.to_pylist(), corpus.tags.to_pylist(), strict=True))
    for start, end in pairwise(corpus.offsets):
        sentence: list[tuple[str, str]] = []
        for word, tag in pairs[start:end]:
            if corpus_name == "btc" and sentence and sentence[-1][0] in ("@", "#"):
                word = sentence.pop()[0] + word
            kind = None if word.startswith(("@", "#")) else NER_TYPES.get(tag[2:])
            if word.strip():
                sentence.append((word.strip(), tag[:2] + kind if kind else "O"))
        yield sentence


def write_ner(parts: list[tuple[str, str]], path: Path) -> Path:
    blocks = ("".join(f"{word}\t{tag}\n" for word, tag in found) for part in parts for found in ner_sentences(*part))
    path.write_text("\n".join(blocks), encoding="utf-8")
    return path


def write_model_labelled(path: Path, every: int) -> Path:
    """The teacher's labels in the three types, without a leading "the" or a closing possessive."""
    with path.open("w", encoding="utf-8") as file:
        for line in read_lines(data_folder() / "model-labelled/en-18-types.jsonl.xz", "utf-8")[::every]:
            if not line or (record := json.loads(line))["source"] == "ewt-train":  # people have labelled that text
                continue
            spans = [
                [*NAME.fullmatch(record["text"], span["start"], span["end"]).span(1), NER_TYPES[span["label"]]]
                for span in record["spans"]
                if span["label"] in NER_TYPES
            ]
            print(json.dumps({"text": record["text"], "label": spans}), file=file)
    return path


def train_ner(work: Path) -> Path:
    """On everything, and then briefly on people's labels, with a little of the teacher's so that they are not lost."""
    people, dev = write_ner(NER_TRAIN, work / "train.tsv"), write_ner(NER_DEV, work / "dev.tsv")
    everything = [people, people, write_model_labelled(work / "model-labelled.jsonl", every=1)]
    first = tagbeam.train(everything, work / "ner", dev=dev, vectors=vectors_file("en"), **SHARED, **NER)
    last = [people, write_ner(NER_TRAIN[:1], work / "web.tsv"), write_model_labelled(work / "some.jsonl", every=5)]
    return tagbeam.train(last, work / "ner-finished", dev=dev, init=first, epochs=3)


def train_pos(work: Path) -> Path:
    train, dev = (corpus_file("ud-en-ewt", split) for split in ("train", "dev"))
    return tagbeam.train(train, work / "pos", dev=dev, vectors=vectors_file("en"), **SHARED, **POS)


def main(name: str) -> None:
    work = Path("build/built-in")
    work.mkdir(parents=True, exist_ok=True)
    folder = {"ner": train_ner, "pos": train_pos}[name](work)
    shutil.copyfile(folder / ONNX_FILE, Path(tagbeam.__file__).parent / "models" / f"{name}.onnx")


if __name__ == "__main__":
    main(sys.argv[1])
