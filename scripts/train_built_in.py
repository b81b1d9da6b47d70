"""Train built-in models from the openly licensed corpora: python -m scripts.train_built_in [ner] [entities] [pos]

It resumes. The data and the model folders stay in build/, and the ONNX files go into the package.
"""

import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import tagbeam
from benchmarks.corpora import vectors_file
from benchmarks.names import THREE_TYPES
from scripts.built_in.name_data import write_entities_files, write_ner_files
from scripts.built_in.pieces import write_pieces, write_served_pieces
from scripts.built_in.pos_data import write_pos_files
from scripts.built_in.words import with_english_words, write_words
from tagbeam.schemas.model_info import ONNX_FILE, TokenizerSettings
from tagbeam.training.data.dataset import DataOptions, load_dataset
from tagbeam.training.data.reader import Reader
from tagbeam.training.data.renaming import Renaming

WORK = Path("build/built-in")
# All keep the default tokenizer, and so share one pass over the text.
SHARED = {"preset": "fast", "fit_tokenizer": False, "new_words": 0, "tuned_words": 0, "vector_bytes": 24}
SHARED |= {"word_units": 32, "byte_units": 16, "mixer_size": 320, "summary_size": 64, "tanh_size": 64}
SHARED |= {"weight_decay": 0.0, "batch_sentences": 128, "mention_swap": 0.1}
SHARED |= {"byte_dropout": 0.3, "input_dropout": 0.1, "mixer_dropout": 0.1, "output_dropout": 0.05}
SHARED |= {"recurrent_dropout": 0.0, "unknown_rate": 0.05, "spelling_dropout": 0.12}
NER = {"affixes": 14_000, "epochs": 7, "recase_rate": 0.05, "rename": THREE_TYPES}
ENGLISH_NER = "english-ner"  # the model that `entities` starts from
ENTITIES = {"epochs": 10, "batch_sentences": 64, "rename": [f"{ENGLISH_NER}:PER=PERSON", f"{ENGLISH_NER}:LOC=GPE"]}
POS = {"affixes": 20_000, "byte_units": 24, "max_vectors": 100_000, "epochs": 8, "recase_rate": 0.03}
POS |= {"word_units": 40, "summary_size": 96, "vector_bytes": 32}
_FOR_ENGLISH_WORDS = ("model-labelled", "few-nerd-en", "uner-en-ewt", "docred-en", "btc")


def data(name: str) -> tuple[list[Path], Path]:
    """The training files and the dev file."""
    folder, draft = WORK / f"{name}-data", WORK / f"{name}-draft"
    if not folder.exists():
        draft.mkdir(parents=True, exist_ok=True)
        {"ner": write_ner_files, "entities": write_entities_files, "pos": write_pos_files}[name](draft)
        draft.rename(folder)
    [dev] = folder.glob("dev.*")
    return sorted(set(folder.iterdir()) - {dev}), dev


def kept(name: str, write: Callable[[Path], Path]) -> Path:
    if not (path := WORK / name).exists():
        write(path.with_suffix(".draft")).rename(path)
    return path


def all_pieces(path: Path) -> Path:
    rules = {"ner": THREE_TYPES, "entities": [], "pos": []}
    options = {name: DataOptions(Reader(), Renaming(rules[name]), tokenizer=TokenizerSettings()) for name in rules}
    return write_pieces([load_dataset(*data(name), options[name]).train for name in rules], path)


def all_words(path: Path) -> Path:
    return write_words([file for file in data("ner")[0] if file.stem in _FOR_ENGLISH_WORDS], path)


def train(name: str) -> Path:
    pieces = kept("pieces.txt", all_pieces)
    if name == "ner":
        served = kept("served-pieces.txt", partial(write_served_pieces, pieces))
        options = {"vectors": kept("words.bin", all_words), "pieces": served, **SHARED, **NER}
    elif name == "pos":
        options = {"vectors": vectors_file("en"), "pieces": pieces, **SHARED, **POS}
    else:
        options = {"init": kept(ENGLISH_NER, partial(with_english_words, train("ner"), WORK / "words.bin")), **ENTITIES}
    files, dev = data(name)
    return tagbeam.train(files, WORK / name, dev=dev, **options)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("ner", "entities", "pos"):
        shutil.copyfile(train(name) / ONNX_FILE, Path(tagbeam.__file__).parent / "models" / f"{name}.onnx")
