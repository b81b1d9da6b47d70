"""The labelled files that `ner` and `entities` learn from."""

import random
import re
import string
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pyarrow as pa

from benchmarks.corpora import model_labelled
from benchmarks.names import BARE_NAME, NAMES
from scripts.built_in.sentences import (
    Document,
    Piece,
    Sentence,
    changed,
    contracting,
    outside,
    read,
    split_hyphens,
    write_records,
    write_tokens,
)
from tagbeam.pipeline.text.tokenizer import tokenize
from tagbeam.schemas.model_info import TokenizerSettings

# Each corpus's share of an epoch, in tokens. A small one is repeated to fill it.
ENGLISH = {"uner-en-ewt": 410_000, "few-nerd-en": 355_000, "docred-en": 300_000, "masc-en": 190_000, "btc": 100_000}
ENGLISH |= {"gum-en": 77_000, "wnut17": 63_000, "crossner-en": 27_000}
OTHERS = {"germeval2014": 453_000, "ancora-es": 300_000, "winer-fr": 254_000, "uner-pt-bosque": 172_000}
OTHERS |= {"wikiner-ru": 170_000, "factru-ru": 93_000, "webnews-sv": 114_000, "uner-sv-talbanken": 30_000}
OTHERS |= {"uner-da-ddt": 81_000, "norne-nb": 120_000, "turku-ner-fi": 326_000, "nerkor-hu": 150_000}
OTHERS |= {"wiki-ner-tr": 304_000, "uner-hr-set": 153_000, "uner-sr-set": 40_000, "uner-sk-snk": 81_000}
OTHERS |= {"aqmar-ar": 145_000}
UNSPACED = {"uner-zh-gsdsimp": 197_000, "gsd-ner-ja": 337_000, "stockmark-ja": 246_000}
_SEGMENTED = {"uner-zh-gsdsimp": 99_000, "gsd-ner-ja": 50_000}  # also as words, for users who give tokens
_NO_DEV = ("masc-en", "factru-ru", "webnews-sv", "wnut17", "crossner-en")
_DEV_TOKENS = {"uner-en-ewt": 25_000, "docred-en": 20_000, "winer-fr": 15_000, "ancora-es": 15_000}


@cache
def _nationalities() -> set[str]:
    """What the teacher mostly calls a nationality or a language. Some corpora call these places."""
    votes: Counter[str] = Counter()
    for record in model_labelled():
        for span in record["spans"]:
            votes[record["text"][span["start"] : span["end"]]] += 1 if span["label"] in ("NORP", "LANGUAGE") else -1
    return {
        text for text, count in votes.items() if count > 0 and re.search("(an|ese|sh|ch|[aeqlmn]i|ic|ss|ek)s?$", text)
    }


def _tidy_english(sentence: Sentence) -> Iterator[Piece]:
    """No article, possessive, nationality, handle or hashtag is part of a name."""
    mark = ""
    for words, label in sentence:
        words = [mark + words[0], *words[1:]]
        mark = words.pop() if words[-1] in ("@", "#") else ""  # the tokenizer keeps it with its word
        words = re.sub("``|''", '"', re.sub(r"(^|\t)([@#])\t", r"\1\2", "\t".join(words))).split("\t") if words else []
        if not words or words[0][0] in "@#" or " ".join(words) in _nationalities():
            yield from outside(words)
            continue
        start = int(len(words) > 1 and words[0].lower() == "the")
        end = len(words) - (len(words) > start + 1 and words[-1] in ("'s", "’s", "'", "’"))
        yield from [*outside(words[:start]), (words[start:end], label), *outside(words[end:])]


def _with_coined_firms(sentence: Sentence) -> Iterator[Piece]:
    """The corpora are older than the fashion for names such as BrightPath or CloudXP."""
    chance = random.Random(repr(sentence))
    stems = [words[0].title() for words, _ in sentence if re.fullmatch("[a-z]{4,7}", words[0])]
    for words, label in sentence:
        if len(words) == 1 and stems and NAMES.name("", label) == "ORG":
            endings = [chance.choice(stems), "".join(chance.choices(string.ascii_uppercase, k=2))]
            words = [chance.choice(stems) + chance.choice(endings)]
        yield words, label


def _as_raw_text(sentence: Sentence) -> Iterator[Piece]:
    """Chinese or Japanese, with the tokenizer's tokens in place of the corpus's."""
    runs: list[list] = []
    for words, label in sentence:
        if label == "O" and runs and runs[-1][1] == "O":
            runs[-1][0] += words[0]
        else:
            runs.append(["".join(words), label])
    tokens = tokenize(pa.array([text.replace("␣", " ") for text, _ in runs]), TokenizerSettings())
    found = tokens.sentences.words.take(tokens.sentences.tokens).to_pylist()
    for (_, label), start, end in zip(runs, tokens.row_offsets, tokens.row_offsets[1:], strict=False):
        yield from outside(found[start:end]) if label == "O" or start == end else [(found[start:end], label)]


def _prepared(name: str, split: str, tokens: int) -> list[Document]:
    documents = read(name, split, most_tokens=tokens)
    size = sum(len(words) for document in documents for sentence in document for words, _ in sentence)
    if name in UNSPACED:
        documents = changed(documents, _as_raw_text)
    if name in ENGLISH:
        documents = changed(documents, _tidy_english)
    if name in ENGLISH and split == "train":
        documents = changed(documents, _with_coined_firms, every=4)
    if name == "uner-pt-bosque":
        documents = changed(documents, contracting("pt"), every=2)
    times = max(1, round(tokens / size)) if split == "train" else 1
    return changed(documents * times, split_hyphens, every=2 if name in ENGLISH else 4)


def write_ner_files(folder: Path) -> None:
    """With each corpus's own labels."""
    corpora = ENGLISH | OTHERS | UNSPACED
    for name, size in corpora.items():
        write_tokens(_prepared(name, "train", size), folder / f"{name}.tsv")
    for name, size in _SEGMENTED.items():
        write_tokens(read(name, "train", most_tokens=size), folder / f"{name}-words.tsv")
    records = (
        (
            record["text"],
            [(*BARE_NAME.fullmatch(record["text"], s["start"], s["end"]).span(1), s["label"]) for s in record["spans"]],
        )
        for record in model_labelled("train")  # `entities` starts from `ner`, and is scored on the rest
        if record["source"] != "ewt-train"  # people have labelled that text
    )
    write_records(records, folder / "model-labelled.jsonl")
    dev = [_prepared(name, "dev", _DEV_TOKENS.get(name, 6000)) for name in corpora if name not in _NO_DEV]
    write_tokens([document for part in dev for document in part], folder / "dev.tsv")


def write_entities_files(folder: Path) -> None:
    """The teacher's labels as it gave them."""
    for split in ("train", "dev"):
        records = ((r["text"], [(s["start"], s["end"], s["label"]) for s in r["spans"]]) for r in model_labelled(split))
        write_records(records, folder / f"{split}.jsonl")
