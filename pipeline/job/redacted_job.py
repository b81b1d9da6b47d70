"""What a job with --redact does so that nothing removed reaches its folder by another way than the text."""

import json
import re
from collections.abc import Iterable
from urllib.parse import unquote

import pyarrow as pa

from tagbeam.pipeline.job.options import JobOptions
from tagbeam.pipeline.sources.footer_keys import HUGGING_FACE, PANDAS, parsed
from tagbeam.pipeline.sources.formats import JSONL
from tagbeam.pipeline.sources.nested_types import changed
from tagbeam.pipeline.sources.source import Source
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError

NAMES_NOTE = "The input files' names are kept as they are, and not searched."

_NO_TEXT = re.compile(
    r"-?\d+(\.\d+)?|\d{4}-\d\d(-\d\d([ T-][\d:.+Z-]+)?)?|true|false|null|__hive_default_partition__|", re.I
)


def check_rules_stay_outside(options: JobOptions, output: Location, local: bool) -> None:
    for rules in map(Location.parse, options.rule_sources):
        if output.holds(rules):
            raise TagbeamError(f"The rules {rules} list what --redact removes. Keep them outside the output folder.")
        if output.scheme and not local and not rules.scheme:
            raise TagbeamError(
                f"Workers cannot reach {rules}, and under --redact no copy of it may go to the output folder. "
                "Put it in a bucket, and give that path to --rules."
            )


def check_partitions(paths: Iterable[str], keep: list[str] | None) -> None:
    """A folder such as `customer=Ana` is a column of text, and one that the job cannot drop."""
    for folder in sorted({folder for path in paths for folder in path.split("/")[:-1] if "=" in folder}):
        column, _, value = folder.partition("=")
        # Iceberg adds the transform to a column's name.
        if not _NO_TEXT.fullmatch(unquote(value)) and not {column, column.removesuffix("_trunc")} & {*(keep or ())}:
            raise TagbeamError(
                f"The input is partitioned by {column!r}, which holds text, and the folders' names would be in the "
                "output as they are. If they may be, name that column in --keep."
            )


def as_judged(source: Source, schema: pa.Schema) -> pa.Schema:
    """A JSON object holds text even if its values are numbers, since its keys may be data."""

    def as_text(field: pa.Field) -> pa.Field:
        return field.with_type(pa.string()) if pa.types.is_struct(field.type) else field

    return pa.schema(changed(field, as_text) for field in schema) if source.origin.format == JSONL else schema


def without_free_text(kept: pa.Schema, keep: list[str] | None) -> pa.Schema:
    """Drops a frame's attributes and, unless the user chose the columns, the names that their numbers stand for."""
    notes = dict(kept.metadata or {})
    if pandas := parsed(notes, PANDAS):
        notes[PANDAS] = json.dumps(pandas | {"attributes": {}})
    if keep is None:
        notes.pop(HUGGING_FACE, None)
    return kept.with_metadata(notes)
