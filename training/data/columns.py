"""Rows of a token and its tags, and which of their columns is which."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.ragged import Ints
from tagbeam.schemas.tags import is_typed
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.data.options import ReadOptions
from tagbeam.training.data.tag_spelling import standard_tags

# Each in order of preference, as `plain_name` spells them.
WORD_NAMES = ("tokens", "token", "words", "word", "form", "tokentext", "chars", "char", "text")
_PREDICTED_NAMES = ("predicted", "prediction", "pred")
_GOLD_NAMES = (
    "nertags",
    "nertag",
    "ner",
    "tags",
    "tag",
    "labels",
    "label",
    "wordlabels",
    "entity",
    "bio",
    "iob",
    "gold",
)
TAG_NAMES = (*_GOLD_NAMES, "upos", "pos", "postags", *_PREDICTED_NAMES)

_CONLLU_WIDTH = 10
_CONLLU_COLUMNS = {"upos": 3, "xpos": 4}
_SAMPLE_ROWS = 20_000


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def find_name(names: Sequence[str], wanted: Collection[str]) -> int | None:
    """The place of the first wanted name that is there, whatever its case and marks."""
    plain = list(map(plain_name, names))
    return next((plain.index(name) for name in wanted if name in plain), None)


def is_header(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a first row names the columns: by usual names, or by having no tag where all the others do."""
    tags = {other[-1].strip() for other in below[:_SAMPLE_ROWS] if other != row} - {""}
    if row[-1] in tags:
        return False
    if find_name(row, [*WORD_NAMES, "sentence"]) is not None and find_name(row, TAG_NAMES) is not None:
        return True
    spelt = set(standard_tags(list(tags)).to_pylist()) - {"O"}
    is_tag = len(row[-1]) < 3 or is_typed(standard_tags(row[-1:])[0].as_py())
    has_no_tag = bool(spelt) and all(map(is_typed, spelt)) and not is_tag
    return has_no_tag or plain_name(row[-1]) in _PREDICTED_NAMES


@dataclass(frozen=True)
class Columns:
    path: Path
    rows: list[list[str]]
    lines: Ints
    offsets: Ints
    documents: Ints | None = None
    numbered: bool = False  # the first column counts tokens or sentences
    names: Sequence[str] = ()  # the header, if there is one
    ids: Collection[int] = ()  # the columns that tell sentences and documents apart

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def corpus(self, options: ReadOptions) -> Corpus:
        word_column = find_name(self.names, [plain_name(options.text_column)] * (options.text_column != "text"))
        word_column = find_name(self.names, WORD_NAMES) if word_column is None else word_column
        usable = [column for column in range(int(self.numbered), self.width) if column not in {*self.ids, word_column}]
        if options.tag_column is not None:
            column = self._chosen_column(str(options.tag_column))
        else:
            column = self._default_column(usable)
        if word_column is None:
            word_column = next((other for other in usable if self.numbered or other != column), 0)
        if column == word_column or column not in usable:
            raise TagbeamError(
                f"{self.path} has its words in column {word_column + 1} of {self.width}, "
                f"so column {column + 1} cannot hold the tags."
            )
        corpus = self._corpus(word_column, standard_tags(self._tags(column), options.tag_names))
        if {*usable} - {word_column, column}:
            examples = ", ".join(tag for tag, _ in corpus.tag_counts().most_common(4))
            options.say(
                f"{self.path}: tags from column {column + 1} of {self.width} ({examples}); --tag-column picks another."
            )
        return corpus

    def tag_pair(self) -> tuple[Corpus, Corpus]:
        """The last two columns, each as the tags."""
        tags = standard_tags(self._tags(self.width - 2) + self._tags(self.width - 1))
        return self._corpus(0, tags[: len(self.rows)]), self._corpus(0, tags[len(self.rows) :])

    def _chosen_column(self, choice: str) -> int:
        if choice.isdecimal():
            return int(choice) - 1
        named = find_name(self.names, [plain_name(choice)]) if self.names else _CONLLU_COLUMNS.get(choice.lower())
        if named is None:
            names = " or ".join(map(repr, self.names or _CONLLU_COLUMNS))
            raise TagbeamError(f"For {self.path}, --tag-column is a number from 1, {names}, not {choice!r}.")
        return named

    def _default_column(self, usable: list[int]) -> int:
        """UPOS in CoNLL-U. Elsewhere spans if there are any, by the header, or the first if numbered, or the last."""
        if self.numbered and self.width == _CONLLU_WIDTH:
            return _CONLLU_COLUMNS["upos"]
        with_spans = list(filter(self._holds_spans, usable[1:] if self.numbered else usable))
        candidates = with_spans or usable or [self.width - 1]
        named = find_name([self.names[column] for column in candidates], TAG_NAMES) if self.names else None
        return candidates[named if named is not None else 0 if self.numbered and with_spans else -1]

    def _holds_spans(self, column: int) -> bool:
        sample = self.rows[:: -(-len(self.rows) // _SAMPLE_ROWS)]
        tags = Counter(standard_tags([row[column].strip() for row in sample]).to_pylist())
        return sum(count for tag, count in tags.items() if tag == "O" or is_typed(tag)) > 0.9 * len(sample)

    def _tags(self, column: int) -> list[str]:
        tags = [row[column].strip() for row in self.rows]
        if "" in tags:
            raise TagbeamError(f"{self.path}, line {self.lines[tags.index('')]}: the tag is missing.")
        return tags

    def _corpus(self, word_column: int, tags: pa.Array) -> Corpus:
        words = pa.array([row[word_column].strip(" ") for row in self.rows], pa.string())
        return Corpus(words, tags, self.lines, self.offsets, self.documents)


def sentences_and_documents(
    count: int, starts: Collection[int], documents: Collection[int]
) -> tuple[Ints, Ints | None]:
    """Sentence offsets and each sentence's document, from the rows at which they start.

    >>> sentences_and_documents(6, [2], [0, 4])
    (array([0, 2, 4, 6]), array([0, 0, 1]))
    """
    offsets = np.array(sorted({0, *starts, *documents, count}))
    inner = sorted({*documents} - {0, count})  # a lone mark at the top, as Label Studio writes, parts nothing
    return offsets, np.searchsorted(inner, offsets[:-1], side="right") if inner else None
