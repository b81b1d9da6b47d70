"""The input columns that pass through to the output."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa

from tagbeam.pipeline.sources.nested_types import changed
from tagbeam.pipeline.sources.source import IMPLIED, UNFIT
from tagbeam.pipeline.tables.column_notes import conflict, joined_notes
from tagbeam.pipeline.tables.common_types import common_type, with_wide_indices
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import ROW_ID_FIELDS, TOKENS_COLUMN


def kept_schema(schema: pa.Schema, keep: Sequence[str] | None) -> pa.Schema:
    """The columns of `keep` that this schema has, or all of them."""
    counts = Counter(schema.names)
    names = schema.names if keep is None else [name for name in keep if name in counts]
    for name in names:
        if counts[name] > 1:
            raise TagbeamError(f"Two columns are called {name!r}. Choose others with --keep.")
        if held := (schema.field(name).metadata or {}).get(UNFIT):
            raise TagbeamError(
                f"Column {name!r} holds {held.decode()}, which tagbeam cannot write back unchanged. "
                "To leave it out, list the others in --keep."
            )
    return pa.schema([schema.field(name) for name in names], schema.metadata)


def check_keep(keep: Sequence[str] | None, available: Collection[str]) -> None:
    if missing := [name for name in keep or () if name not in available]:
        raise TagbeamError(f"--keep names {missing[0]!r}, and the columns are {', '.join(map(repr, available))}.")


def common_schema(schemas: Mapping[str, pa.Schema]) -> pa.Schema:
    """One schema that holds the columns of all these files. A column that a file lacks is null there."""
    versions: dict[str, dict[str, pa.Field]] = {}
    for file, schema in schemas.items():
        for field in schema:
            versions.setdefault(field.name, {})[file] = changed(field, with_wide_indices)
    common = pa.schema(
        _common_field(fields, always_there=len(fields) == len(schemas))
        for fields in versions.values()
        if not all(IMPLIED in (field.metadata or {}) for field in fields.values())
    )
    return common.with_metadata(joined_notes(schemas, common))


def _common_field(fields: Mapping[str, pa.Field], always_there: bool) -> pa.Field:
    origin, first = next(iter(fields.items()))
    kind = first.type
    for file, field in fields.items():
        if (wider := common_type(kind, field.type)) is None:
            raise conflict(first.name, f"is {kind} in {origin} and {field.type} in {file}")
        kind = wider
    notes = [field.metadata for field in fields.values() if field.metadata and field.type == kind]
    agreed = {k: v for own in notes for k, v in own.items() if k != IMPLIED and all(o.get(k, v) == v for o in notes)}
    nullable = not always_there or any(field.nullable for field in fields.values())
    return pa.field(first.name, kind, nullable, agreed or None)


def output_schema(kept: pa.Schema, added: Sequence[pa.Field]) -> pa.Schema:
    taken = {name.lower(): name for name in kept.names}  # SQL engines ignore case
    for field in added:
        if other := taken.get(field.name.lower()):
            fixed = field.name in (TOKENS_COLUMN, *(row_id.name for row_id in ROW_ID_FIELDS))
            rename = "" if fixed else "Name the model's column with -m NAME=MODEL. "
            names = repr(other) if other == field.name else f"{other!r} and {field.name!r}"
            raise TagbeamError(
                f"The output would have two columns called {names}. {rename}"
                "To leave the input's column out, list the others in --keep."
            )
        taken[field.name.lower()] = field.name
    return pa.schema([*kept, *added], kept.metadata)
