"""JSONL and Parquet files with a text and character spans, as annotation tools and tagbeam itself write them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tagbeam.pipeline.sources.table_marks import table_format
from tagbeam.pipeline.system.storage import Location
from tagbeam.pipeline.text.tokenizer import TextTokens, tokenize
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.schemas.ragged import Ints, owners, ranges
from tagbeam.schemas.tags import Spans, TagSet
from tagbeam.training.data.corpus import Corpus, check_tag_count
from tagbeam.training.data.text_files import format_suffix, read_lines

SUFFIXES = (".jsonl", ".ndjson", ".json", ".parquet")
_SPAN_KEYS = ("spans", "entities", "ents", "label", "labels")
_FIELD_NAMES = (("start", "start_offset"), ("end", "end_offset"), ("label", "labels", "type", "entity_group"))


@dataclass(frozen=True)
class AnnotatedTexts:
    """Span offsets count code points through all the texts, and the spans are in order, longest first."""

    texts: pa.Array
    rows: Ints  # each text's line or row in its file, from 1
    starts: Ints
    ends: Ints
    labels: list[str]

    def _token_edges(self, settings: TokenizerSettings) -> tuple[TextTokens, Ints, Ints]:
        tokens = tokenize(self.texts, settings)
        return tokens, tokens.text.characters(tokens.starts), tokens.text.characters(tokens.ends)

    def misaligned(self, settings: TokenizerSettings) -> int:
        """How many spans start or end inside a token."""
        _, starts, ends = self._token_edges(settings)
        return int(np.sum(~np.isin(self.starts, starts) | ~np.isin(self.ends, ends)))

    def corpus(self, settings: TokenizerSettings) -> tuple[Corpus, int]:
        """Tokens with tags, and how many spans were dropped as overlaps. A span covers each token it touches."""
        tokens, token_starts, token_ends = self._token_edges(settings)
        starts, ends = np.searchsorted(token_ends, self.starts, side="right"), np.searchsorted(token_starts, self.ends)
        kept, reached = [], 0
        for number, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
            if reached <= start < end:
                kept.append(number)
                reached = end

        names, labels = np.unique(np.array(self.labels, str), return_inverse=True)
        check_tag_count(len(names))
        spans, count = Spans(starts, ends, labels)[np.array(kept, int)], len(token_starts)
        if len(spans) == count:  # every token is a span: parts of speech
            tags = pa.array(names.tolist(), pa.string()).take(spans.labels)
        else:
            tag_set = TagSet.iobes(tuple(names.tolist())).public
            tags = pa.array(tag_set.names).take(tag_set.tag(spans, count))
        inside = ranges(spans.starts + 1, spans.ends - spans.starts - 1)
        offsets = np.setdiff1d(tokens.sentences.offsets, inside)  # no sentence ends within a span
        words = tokens.sentences.words.take(tokens.sentences.tokens)
        return Corpus(words, tags, self.rows[owners(np.diff(tokens.row_offsets))], offsets), len(starts) - len(kept)


def read_annotated(path: Path, encoding: str, text_key: str = "text", span_key: str | None = None) -> AnnotatedTexts:
    records = _records(path, encoding)
    span_key = span_key or _find_span_key([record for _, record in records], path)
    texts, rows, found = [], [], []
    total = 0
    for row, record in records:
        place = f"{path}, {'line' if format_suffix(path).startswith(('.j', '.n')) else 'row'} {row}"
        if text_key not in record or not isinstance(record[text_key], str | None):
            raise TagbeamError(f"{place}: no text under {text_key!r}. Choose one of {list(record)} with --column.")
        text = record[text_key]
        if text is None or record.get("answer", "accept") != "accept":  # Prodigy keeps rejected examples
            continue
        for span in record.get(span_key) or []:
            start, end, label = _read_span(span, text, place)
            found.append((total + start, -(total + end), label))
        texts.append(text)
        rows.append(row)
        total += len(text)
    if not found:
        raise TagbeamError(f"{path} has no spans under {span_key!r}.")
    starts, ends, labels = zip(*sorted(set(found)), strict=True)
    try:
        return AnnotatedTexts(pa.array(texts), np.array(rows), np.array(starts), -np.array(ends), list(labels))
    except UnicodeEncodeError:
        raise TagbeamError(f"{path} has a text with half of a surrogate pair, which is not Unicode.") from None


def _records(path: Path, encoding: str) -> list[tuple[int, dict[str, Any]]]:
    if path.is_dir() and (kind := table_format(Location.parse(path))):
        raise TagbeamError(f"{path} is a table in the {kind} format. Export its live rows to Parquet or JSONL first.")
    if path.is_dir() or format_suffix(path) == ".parquet":
        try:
            return list(enumerate(pq.read_table(path).to_pylist(), 1))
        except (OSError, ValueError) as error:
            raise TagbeamError(f"Cannot read {path} as Parquet: {error}") from None
    lines = read_lines(path, encoding)
    whole = "\n".join(lines)
    is_array = whole.lstrip().startswith("[")
    records = []
    for number, line in [(1, whole)] if is_array else enumerate(lines, 1):
        try:
            if line.strip():
                records += list(enumerate(json.loads(line), 1)) if is_array else [(number, json.loads(line))]
        except json.JSONDecodeError as error:
            raise TagbeamError(f"{path}, line {number + error.lineno - 1}: this is not JSON: {error.msg}.") from None
    for number, record in records:
        if not isinstance(record, dict):
            raise TagbeamError(f"{path}, line {number}: expected an object with a text and its spans.")
    return records


def _span_fields(span: Any) -> tuple[int, int, str] | None:
    if isinstance(span, dict):
        span = [next((span[name] for name in names if name in span), None) for names in _FIELD_NAMES]
    match span:
        case [start, end, str(label) | [str(label)]] if label.strip():
            offsets = [str(offset).removesuffix(".0") for offset in (start, end)]  # dataframes write 3 as 3.0
            if all(offset.isdecimal() for offset in offsets):
                return int(offsets[0]), int(offsets[1]), label.strip()
    return None


def _find_span_key(records: list[dict[str, Any]], path: Path) -> str:
    keys = {
        key
        for record in records
        for key, value in record.items()
        if isinstance(value, list) and value and _span_fields(value[0])
    }
    chosen = [key for key in _SPAN_KEYS if key in keys] or sorted(keys)
    if len(chosen) == 1:
        return chosen[0]
    if chosen:
        raise TagbeamError(f"{path} has spans under {' and '.join(map(repr, chosen))}. Choose one with --tag-column.")
    raise TagbeamError(
        f'{path} has no spans. Each record needs a list such as "spans": [{{"start": 0, "end": 3, "label": "PER"}}].'
    )


def _read_span(span: Any, text: str, place: str) -> tuple[int, int, str]:
    parsed = _span_fields(span)
    if parsed is None:
        raise TagbeamError(f"{place}: a span needs a start, an end and a label, and this is {span!r:.100}.")
    start, end, label = parsed
    if not 0 <= start < end <= len(text):
        raise TagbeamError(f"{place}: the span {start}-{end} does not lie in a text of {len(text)} characters.")
    covered = text[start:end]
    if isinstance(span, dict) and span.get("text") not in (None, covered, covered.strip()):
        raise TagbeamError(
            f"{place}: the span says {span['text']!r}, but characters {start}-{end} are {covered!r}. "
            "Offsets must count Unicode code points."
        )
    return end - len(covered.lstrip()), start + len(covered.rstrip()), label
