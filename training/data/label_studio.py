"""Label Studio's exports: JSON, which nests its annotations, and JSON-MIN and CSV, which have a record for each."""

from collections import defaultdict
from typing import Any

from tagbeam.schemas.errors import TagbeamError
from tagbeam.training.data.options import ReadOptions
from tagbeam.training.data.records import Records
from tagbeam.training.data.span_records import Entry, text_of

_ANNOTATIONS = ("annotations", "completions")


def is_export(first: dict[str, Any]) -> bool:
    nested = isinstance(first.get("data"), dict) and any(key in first for key in (*_ANNOTATIONS, "predictions"))
    return nested or {"id", "annotator", "annotation_id"} <= first.keys()


def label_studio_entries(records: Records, options: ReadOptions) -> list[Entry]:
    """One entry for each task that somebody has annotated. A model's predictions are never gold."""
    tasks: dict[str, list[tuple[tuple[bool, str], Entry]]] = defaultdict(list)
    for number, record in records:
        place = records.place(number)
        if isinstance(data := record.get("data"), dict):
            texts = [key for key, value in data.items() if isinstance(value, str)]
            text = text_of(data, texts[0] if len(texts) == 1 else options.text_column, place)
            found = tasks[place]
            for annotation in _objects(next(filter(None, map(record.get, _ANNOTATIONS)), [])):
                if not (annotation.get("was_cancelled") or annotation.get("skipped")):
                    found.append((_rank(annotation), Entry(number, text, _spans_by_control(annotation))))
        else:
            found = tasks[str(record.get("id"))]
            if record.get("annotation_id") not in (None, ""):
                found.append((_rank(record), Entry(number, text_of(record, options.text_column, place), record)))

    if not any(tasks.values()):
        raise TagbeamError(
            f"{records.path} has no submitted annotations. Export the project after labelling its tasks."
        )
    if unlabelled := sum(not found for found in tasks.values()):
        options.say(f"{records.path}: {unlabelled:,} tasks were skipped or have no annotation yet, and are left out.")
    if several := sum(len(found) > 1 for found in tasks.values()):
        options.say(
            f"{records.path}: {several:,} tasks have several annotations; the ground truth or the latest is used."
        )
    return [max(reversed(found), key=lambda pair: pair[0])[1] for found in tasks.values() if found]


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _rank(annotation: dict[str, Any]) -> tuple[bool, str]:
    return bool(annotation.get("ground_truth")), str(annotation.get("updated_at") or annotation.get("created_at") or "")


def _spans_by_control(annotation: dict[str, Any]) -> dict[str, list[Any]]:
    """As JSON-MIN has them. Relations, choices and notes are results too."""
    spans = defaultdict(list)
    for result in _objects(annotation.get("result")):
        if result.get("type", "labels") == "labels":
            spans[str(result.get("from_name", "label"))].append(result.get("value"))
    return spans
