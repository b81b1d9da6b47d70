"""Records with a text and a list of character spans: doccano's, tagbeam's own, and most others."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.data.character_spans import AnnotatedTexts, Mark, annotated_texts
from tagbeam.training.data.options import ReadOptions
from tagbeam.training.data.records import Records

_SPAN_KEYS = ("spans", "entities", "ents", "label", "labels", "annotations")
_USUAL_FIELDS = itemgetter("start", "end", "label")
_FARTHEST = 2**40
_FIELD_NAMES = (("start", "start_offset", "begin"), ("end", "end_offset"), ("label", "labels", "type", "entity_group"))


class Entry(NamedTuple):
    """A record's number, its text, and the fields among which its spans are."""

    number: int
    text: str | None
    fields: Mapping[str, Any]


def text_of(fields: Mapping[str, Any], key: str, place: str) -> str | None:
    if key == "text" and key not in fields and isinstance(fields.get("data"), str):
        key = "data"  # as some versions of doccano call it
    text = fields.get(key, False)
    if isinstance(text, str | None):
        return text
    if text != text:  # a data frame's NaN
        return None
    raise TagbeamError(f"{place}: no text under {key!r}. Choose one of {list(fields)} with --column.")


def plain_entries(records: Records, options: ReadOptions) -> list[Entry]:
    return [Entry(at, text_of(record, options.text_column, records.place(at)), record) for at, record in records]


def span_keys(fields: Sequence[Mapping[str, Any]]) -> list[str]:
    keys: set[str] = set()
    for record in fields:
        keys.update(
            key
            for key, value in record.items()
            if key not in keys and isinstance(value, list | tuple) and value and _span_fields(value[0])
        )
    return sorted(keys)


def read_entries(records: Records, entries: list[Entry], options: ReadOptions) -> AnnotatedTexts:
    path = records.path
    key = str(options.tag_column or "") or _choose_key(span_keys([entry.fields for entry in entries]), records, options)
    if missing := [entry.number for entry in entries if entry.text is None]:
        options.doubt(
            f"{len(missing):,} records have no text and were left out; the first is {records.place(missing[0])}."
        )
    entries, marks = [entry for entry in entries if entry.text is not None], []
    for at, (number, _, fields) in enumerate(entries):
        spans = fields.get(key)
        if spans and spans == spans and not isinstance(spans, list | tuple):
            raise TagbeamError(f"{records.place(number)}: expected a list of spans under {key!r}, not {spans!r:.100}.")
        for span in spans if isinstance(spans, list | tuple) else ():
            if not (parsed := _span_fields(span)):
                raise TagbeamError(
                    f"{records.place(number)}: a span needs a start, an end and a label, and this is {span!r:.100}."
                )
            quote = span.get("text") if isinstance(span, dict) else None
            marks += [Mark(at, *parsed[:2], label, quote if isinstance(quote, str) else None) for label in parsed[2]]
    if not marks:
        raise TagbeamError(f"{path} has no spans under {key!r}.")
    texts, numbers = [entry.text or "" for entry in entries], [entry.number for entry in entries]
    return annotated_texts(path, texts, numbers, marks, lambda at: records.place(numbers[at]), options)


def _span_fields(span: Any) -> tuple[int, int, list[str]] | None:
    if isinstance(span, dict):
        try:
            span = _USUAL_FIELDS(span)
        except KeyError:
            span = [next((span[name] for name in names if name in span), None) for names in _FIELD_NAMES]
    match span:
        case [int(start), int(end), str(label)] if 0 <= start < end < _FARTHEST and label.strip():  # as most are
            return start, end, [label.strip()]
        case [start, end, label]:
            offsets = [str(offset).removesuffix(".0") for offset in (start, end)]  # dataframes write 3 as 3.0
            labels = label if isinstance(label, list) else [label]
            names = [str(name).strip() if isinstance(name, str | int) else "" for name in labels]
            if names and all(names) and all(offset.isdecimal() and float(offset) < _FARTHEST for offset in offsets):
                return int(offsets[0]), int(offsets[1]), names
    return None


def _choose_key(keys: list[str], records: Records, options: ReadOptions) -> str:
    chosen = [key for key in _SPAN_KEYS if key in keys] or keys
    if not chosen:
        raise TagbeamError(
            f"{records.path} has no spans. "
            'Each record needs a list such as "spans": [{"start": 0, "end": 3, "label": "PER"}].'
        )
    if len(chosen) > 1:
        listed = " and ".join(map(repr, chosen))
        raise TagbeamError(f"{records.path} has spans under {listed}. Choose one with --tag-column.")
    if others := [key for key in keys if key not in chosen]:
        options.say(f"{records.path}: spans from {chosen[0]!r}; --tag-column picks {' or '.join(map(repr, others))}.")
    return chosen[0]
