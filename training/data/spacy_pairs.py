"""spaCy's pairs of a text and `{"entities": [...]}`, alone or as NER Annotator wraps them."""

from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.data.records import Records
from tagbeam.training.data.span_records import Entry


def pair_entries(records: Records) -> tuple[Records, list[Entry]] | None:
    """None if the records are not pairs."""
    match records.values:
        case [{"classes": _, "annotations": list(pairs)}]:
            records = Records.counted(records.path, "record", pairs)
    if not any(isinstance(value, list | tuple) for value in records.values):
        return None
    entries = []
    for number, pair in records:
        match pair:
            case None:  # NER Annotator's skipped text
                continue
            case [str() | None as text, dict(fields)]:
                entries.append(Entry(number, text, fields))
            case [str() | None as text, [*spans]]:
                entries.append(Entry(number, text, {"entities": spans}))
            case _:
                raise TagbeamError(f"{records.place(number)}: expected a text and its spans, not {pair!r:.100}.")
    return records, entries
