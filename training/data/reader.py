"""Labelled files of any kind, as corpora. The format is chosen by what a file holds."""

from dataclasses import dataclass
from pathlib import Path

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.training.data import brat, label_studio, prodigy, webanno
from tagbeam.training.data.character_spans import AnnotatedTexts
from tagbeam.training.data.columns import Columns, is_header
from tagbeam.training.data.conll import read_conll
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.data.delimited import read_delimited
from tagbeam.training.data.options import ReadOptions
from tagbeam.training.data.records import Records, arrow_records, is_json, json_records, table_records
from tagbeam.training.data.spacy_pairs import pair_entries
from tagbeam.training.data.span_records import plain_entries, read_entries, span_keys
from tagbeam.training.data.text_files import format_suffix, read_text
from tagbeam.training.data.token_lists import read_token_lists
from tagbeam.training.data.token_table import token_columns

Source = Corpus | AnnotatedTexts

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_OTHER_WAYS = dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), "Save the sheet as CSV.")
_OTHER_WAYS |= {".spacy": "Write each document's `to_json()` as a line of JSONL.", ".xmi": "Export WebAnno TSV 3."}


@dataclass(frozen=True)
class Reader(ReadOptions):
    def read(self, path: Path) -> Source:
        try:
            return self._read(path)
        except UnicodeEncodeError:
            raise TagbeamError(f"{path} has a text with half of a surrogate pair, which is not Unicode.") from None

    def tokenized(self, source: Source, path: Path, settings: TokenizerSettings) -> Corpus:
        return source if isinstance(source, Corpus) else source.corpus(settings, path, self)

    def corpus(self, path: Path, settings: TokenizerSettings) -> Corpus:
        return self.tokenized(self.read(path), path, settings)

    def columns(self, path: Path) -> Columns:
        """A file with a token a line."""
        text = read_text(path, self.encoding)
        table = read_delimited(path, text, self.text_column)
        return token_columns(table) if table else read_conll(path, text)

    def _read(self, path: Path) -> Source:
        suffix = format_suffix(path)
        if files := brat.brat_files(path):
            return brat.read_brat(path, files, self)
        if path.is_dir() or suffix in (".parquet", ".arrow"):
            return self._from_records(arrow_records(path))
        if suffix in _OTHER_WAYS:
            raise TagbeamError(f"{path}: tagbeam does not read {suffix} files. {_OTHER_WAYS[suffix]}")
        text = read_text(path, self.encoding)
        if webanno.is_webanno(text):
            return webanno.read_webanno(path, text, self)
        if is_json(text) or (suffix in _JSON_SUFFIXES and text.lstrip().startswith(("[", "{"))):
            return self._from_records(json_records(path, text))
        if table := read_delimited(path, text, self.text_column):
            records = table_records(table, self.text_column)
            return self._from_records(records) if records else token_columns(table).corpus(self)
        return read_conll(path, text).corpus(self)

    def _from_records(self, records: Records) -> Source:
        if pairs := pair_entries(records):
            return read_entries(*pairs, self)
        if not records.values:
            raise TagbeamError(f"{records.path} has no records.")
        for number, record in records:
            if not isinstance(record, dict):
                raise TagbeamError(f"{records.place(number)}: expected an object with a text and its spans.")
        first = records.values[0]
        if label_studio.is_export(first):
            return read_entries(records, label_studio.label_studio_entries(records, self), self)
        if prodigy.has_answers(records.values):
            return read_entries(records, prodigy.prodigy_entries(records, self), self)
        with_spans = span_keys(records.values)
        wants_spans = with_spans and self.text_column in first and self.tag_column in (None, *with_spans)
        if not wants_spans and (corpus := read_token_lists(records, self)):
            return corpus
        if is_header(list(first), []) and all(map(_is_token_row, records.values)):
            return token_columns(records.as_table()).corpus(self)
        return read_entries(records, plain_entries(records, self), self)


def _is_token_row(record: dict[str, object]) -> bool:
    return not any(isinstance(value, list | dict) for value in record.values())
