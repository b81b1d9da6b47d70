"""Labelled files of any kind, as corpora."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.training.data.character_spans import SUFFIXES, AnnotatedTexts, read_annotated
from tagbeam.training.data.conll import read_columns
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.data.text_files import format_suffix

Say = Callable[[str], None]
Source = Corpus | AnnotatedTexts

_CONLLU_COLUMNS = {"upos": 4, "xpos": 5}


@dataclass(frozen=True)
class Reader:
    encoding: str = "utf-8"
    tag_column: int | str | None = None  # a number from 1, upos or xpos; for character spans, their key
    text_column: str = "text"
    say: Say = lambda message: None

    def read(self, path: Path) -> Source:
        if path.is_dir() or format_suffix(path) in SUFFIXES:
            return read_annotated(path, self.encoding, self.text_column, str(self.tag_column or "") or None)
        columns = read_columns(path, self.encoding)
        number = _CONLLU_COLUMNS.get(str(self.tag_column).lower(), self.tag_column)
        if number is not None and not str(number).isdecimal():
            raise TagbeamError(f"For {path}, --tag-column is a number from 1, upos or xpos, not {number!r}.")
        column = columns.default_tag_column() if number is None else int(number) - 1
        corpus = columns.corpus(column)
        if columns.width - columns.numbered > 2:
            examples = ", ".join(tag for tag, _ in corpus.tag_counts().most_common(4))
            self.say(
                f"{path}: tags from column {column + 1} of {columns.width} ({examples}); --tag-column picks another."
            )
        return corpus

    def tokenized(self, source: Source, path: Path, settings: TokenizerSettings) -> Corpus:
        if isinstance(source, Corpus):
            return source
        corpus, dropped = source.corpus(settings)
        self.say(
            f"{path}: {source.misaligned(settings):,} of {len(source.starts):,} spans miss the token boundaries and "
            f"were widened to whole tokens; {dropped:,} overlap another and were dropped."
        )
        return corpus

    def corpus(self, path: Path, settings: TokenizerSettings) -> Corpus:
        return self.tokenized(self.read(path), path, settings)
