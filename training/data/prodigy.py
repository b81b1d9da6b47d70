"""Prodigy's answers: a record or a span may be rejected, and one text may be asked about many times."""

from typing import Any

from tagbeam.training.data.options import ReadOptions
from tagbeam.training.data.records import Records
from tagbeam.training.data.span_records import Entry, plain_entries

_ANSWERS = ("accept", "reject", "ignore")


def has_answers(records: list[dict[str, Any]]) -> bool:
    return any(record.get("answer") in _ANSWERS for record in records)


def prodigy_entries(records: Records, options: ReadOptions) -> list[Entry]:
    """One entry for each text, with all the spans that were accepted in it."""
    key = str(options.tag_column or "spans")
    accepted = [entry for entry in plain_entries(records, options) if _is_accepted(entry.fields)]
    by_text: dict[str | int, Entry] = {}
    for number, text, fields in accepted:
        merged = by_text.setdefault(number if text is None else text, Entry(number, text, {**fields, key: []}))
        spans = fields.get(key) or []
        merged.fields[key].extend(filter(_is_accepted, spans if isinstance(spans, list) else [spans]))
    if len(by_text) < len(records.values):
        options.say(
            f"{records.path}: {len(records.values) - len(accepted):,} records were rejected or ignored, "
            f"and the other {len(accepted):,} are about {len(by_text):,} texts."
        )
    if any(fields.get("_view_id") == "ner" for _, _, fields in accepted):
        options.doubt(f"{records.path} has yes-or-no answers, so a name that nobody was asked about counts as none.")
    return list(by_text.values())


def _is_accepted(item: Any) -> bool:
    return not isinstance(item, dict) or item.get("answer") not in _ANSWERS[1:]
