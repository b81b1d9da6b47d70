"""Files with a token a line: CoNLL-style columns, CoNLL-X and CoNLL-U."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.ragged import Ints
from tagbeam.schemas.tags import is_typed
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.data.text_files import read_lines

_CONLLU_WIDTH, _CONLLU_TAG = 10, 3
_INDEX = re.compile(r"\d+([-.]\d+)?")
_COMMENT = re.compile(r"#(\s|#|$)")
_METADATA = re.compile(r"# ?[\w.]+( id)? = ")
_HEADING = re.compile(r"#+ +\S")  # where tabs part the columns, it opens a comment before a sentence
_DOCUMENT_START = re.compile(r"\s*-DOCSTART\b")
_QUOTED_FIELD = re.compile(r'(?<!\S)"((?:[^"\t]|"")*)"(?!\S)')
_HEADER_WORDS = {"word", "words", "token", "tokens", "form", "text"}
_HEADER_TAGS = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags", "pos", "upos", "predicted"}


@dataclass(frozen=True)
class Columns:
    """A file's token lines, split into fields."""

    path: Path
    rows: list[list[str]]
    lines: Ints
    offsets: Ints
    numbered: bool  # the first column counts the tokens of each sentence

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def _holds_spans(self, column: int) -> bool:
        tags = Counter(row[column].strip() for row in self.rows)
        marked = sum(count for tag, count in tags.items() if tag == "O" or is_typed(tag))
        return marked > 0.9 * len(self.rows)

    def default_tag_column(self) -> int:
        """UPOS in CoNLL-U. Elsewhere spans if there are any: the first such column if numbered, else the last."""
        if self.numbered and self.width == _CONLLU_WIDTH:
            return _CONLLU_TAG
        order = range(2, self.width) if self.numbered else reversed(range(self.width))
        return next(filter(self._holds_spans, order), self.width - 1)

    def corpus(self, tag_column: int) -> Corpus:
        word_column = int(self.numbered or tag_column == 0)
        if tag_column == word_column or not self.numbered <= tag_column < self.width:
            raise TagbeamError(
                f"{self.path} has its words in column {word_column + 1} of {self.width}, "
                f"so column {tag_column + 1} cannot hold the tags."
            )
        return self._corpus(word_column, tag_column)

    def tag_pair(self) -> tuple[Corpus, Corpus]:
        """The last two columns, each as the tags."""
        return self._corpus(0, self.width - 2), self._corpus(0, self.width - 1)

    def _corpus(self, word_column: int, tag_column: int) -> Corpus:
        tags = [row[tag_column].strip() for row in self.rows]
        if "" in tags:
            raise TagbeamError(f"{self.path}, line {self.lines[tags.index('')]}: the tag is missing.")
        words = [row[word_column].strip(" ") for row in self.rows]
        return Corpus(pa.array(words, pa.string()), pa.array(tags, pa.string()), self.lines, self.offsets)


def read_columns(path: Path, encoding: str = "utf-8") -> Columns:
    lines = [line.rstrip() for line in read_lines(path, encoding)]
    if _is_quoted(lines):
        lines = [_QUOTED_FIELD.sub(lambda field: field[1].replace('""', '"'), line) for line in lines]
    sample = [line for line in lines if line and not line.startswith(("#", "-DOCSTART"))][:10_000]
    sample = sample or [line for line in lines if line]
    if not sample:
        raise TagbeamError(f"{path} holds no tokens.")
    tabbed = 2 * sum("\t" in line.lstrip() for line in sample) > len(sample)
    sample_rows = [_split(line, tabbed) for line in sample]
    width = Counter(map(len, sample_rows)).most_common(1)[0][0]
    if width < 2:
        raise TagbeamError(
            f"{path} has one column. Each line needs a token and its tag, separated by a tab or by spaces."
        )
    numbered = width > 2 and sum(bool(_INDEX.fullmatch(row[0])) for row in sample_rows) > 0.9 * len(sample)

    rows: list[list[str]] = []
    numbers, starts = [], {0}
    for number, line in enumerate(lines, 1):
        if not line or _DOCUMENT_START.match(line):
            starts.add(len(rows))
            continue
        row = _split(line, tabbed)
        if tabbed and len(rows) in starts and _HEADING.match(line):
            continue
        if line[0] == "#" and (numbered or _METADATA.match(line) or (len(row) != width and _COMMENT.match(line))):
            continue
        if len(row) != width:
            row = _mend(row, line, width, f"{path}, line {number}")
        if not rows and _is_header(row):
            continue
        if numbered and not row[0].isdigit():
            if _INDEX.fullmatch(row[0]):
                continue  # a multiword range or an empty node
            raise TagbeamError(f"{path}, line {number}: expected a token number, and found {row[0][:40]!r}.")
        rows.append(row)
        numbers.append(number)
    if not rows:
        raise TagbeamError(f"{path} holds no tokens.")
    return Columns(path, rows, np.array(numbers), np.array(sorted(starts | {len(rows)})), numbered)


def _is_quoted(lines: list[str]) -> bool:
    """Whether a spreadsheet or CSV writer saved this: it quotes every tag, or at least the token that is a quote."""
    firsts = {line.partition("\t")[0] for line in lines}
    return all(line.endswith('"') for line in lines if line) or ('""""' in firsts and '"' not in firsts)


def _split(line: str, tabbed: bool) -> list[str]:
    # Not str.split(): a no-break space belongs to its token.
    return line.split("\t") if tabbed else [field for field in line.replace("\t", " ").split(" ") if field]


def _mend(row: list[str], line: str, width: int, place: str) -> list[str]:
    """Accept a line typed with spaces, or extra tabs, in a file of tabs."""
    loose = _split(line, tabbed=False)
    if len(loose) == width and (len(row) > width or len(row) == 1):
        return loose
    raise TagbeamError(f"{place}: expected {width} columns like the other lines, and found {len(row)}: {line[:80]!r}.")


def _is_header(row: list[str]) -> bool:
    names = {field.lower() for field in row}
    return bool(names & _HEADER_WORDS) and bool(names & _HEADER_TAGS)
