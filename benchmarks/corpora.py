"""The corpora in the folder that TAGBEAM_DATA names."""

import json
import os
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from tagbeam.training.data.text_files import read_lines


def data_folder() -> Path:
    if "TAGBEAM_DATA" not in os.environ:
        sys.exit("Set TAGBEAM_DATA to the folder of corpora that docs/benchmarks.md describes.")
    return Path(os.environ["TAGBEAM_DATA"])


def corpus_file(corpus: str, split: str) -> Path | None:
    return next((data_folder() / "data" / corpus).glob(f"{split}.*"), None)


def vectors_file(language: str) -> Path:
    return next((data_folder() / "vectors").glob(f"{language}.*d.txt.*"))


@cache
def model_labelled(split: str | None = None) -> list[dict]:
    """The teacher's paragraphs with their spans. Of each 32 blocks of 24, one is for dev and two for test."""
    lines = read_lines(data_folder() / "model-labelled/en-18-types.jsonl.xz", "utf-8")
    splits = {0: "dev", 10: "test", 21: "test"}
    kept = (line for at, line in enumerate(lines) if line and split in (None, splits.get(at // 24 % 32, "train")))
    return [json.loads(line) for line in kept]


@dataclass
class Paragraph:
    """Raw text with its gold tokens and sentences, as code point offsets."""

    text: str = ""
    tokens: list[tuple[int, int]] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    sentences: list[tuple[int, int]] = field(default_factory=list)


def paragraphs(path: Path, tag_column: int = 3) -> list[Paragraph]:
    """The `# text` lines of a CoNLL-U-like file, joined at `# newpar` or `# newdoc`."""
    found = [Paragraph()]
    place = 0
    for line in read_lines(path, "utf-8"):
        fields = line.split("\t")
        if line.startswith(("# newpar", "# newdoc")) and found[-1].text:
            found.append(Paragraph())
        elif line.startswith("# text = "):
            last = found[-1]
            last.text += " " * bool(last.text)
            place = len(last.text)
            last.text += line.removeprefix("# text = ")
            last.sentences.append((place, len(last.text)))
        elif fields[0].isdigit():
            start = found[-1].text.find(fields[1], place)
            start = place if start < 0 else start  # a word that is not spelt as in the text
            place = start + len(fields[1])
            found[-1].tokens.append((start, place))
            found[-1].tags.append(fields[tag_column])
    return found


def f1(gold: set, found: set) -> float:
    return 200 * len(gold & found) / (len(gold) + len(found))
