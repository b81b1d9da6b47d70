"""Finding a table's columns in its files, which may be older than a rename, a new column or a wider type."""

import json
from collections.abc import Iterable, Sequence

import pyarrow as pa

from tagbeam.pipeline.sources.nested_types import changed, children

FIELD_ID = b"PARQUET:field_id"
_STORED_NAMES = b"tagbeam:stored_names"
_COMMENTS = (b"comment", b"doc")


def marked(field: pa.Field, number: int | None, names: Sequence[str]) -> pa.Field:
    """The field, to be found by its id in files that have ids, and otherwise under the first of these names."""
    comments = {key: value for key, value in (field.metadata or {}).items() if key in _COMMENTS}
    marks = {_STORED_NAMES: json.dumps(list(names))} | ({} if number is None else {FIELD_ID: str(number)})
    return field.with_metadata(comments | marks)


def unmarked(schema: pa.Schema) -> pa.Schema:
    def plain(field: pa.Field) -> pa.Field:
        comments = {key: value for key, value in (field.metadata or {}).items() if key in _COMMENTS}
        return field.with_metadata(comments) if comments else field.remove_metadata()

    return pa.schema([changed(field, plain) for field in schema])


def identity(field: pa.Field) -> list[object]:
    """Differs whenever the same file would give this column other values."""
    marks = field.metadata or {}
    return [field.name, marks.get(FIELD_ID) or marks.get(_STORED_NAMES), *map(identity, children(field.type))]


def find(wanted: pa.Field, stored: Iterable[pa.Field]) -> pa.Field | None:
    number, names = wanted.metadata.get(FIELD_ID), json.loads(wanted.metadata[_STORED_NAMES])
    by_name = {}
    for field in stored:
        if not (number and (own := (field.metadata or {}).get(FIELD_ID))):
            by_name[field.name] = field
        elif own == number:
            return field
    return next((by_name[name] for name in names if name in by_name), None)


def project(values: pa.Array, wanted: pa.DataType, plain: pa.DataType) -> pa.Array:
    """Stored values as the type `plain`, which is `wanted` without its marks."""
    if not plain.num_fields or not values.type.num_fields:
        return values if values.type == plain else values.cast(plain)
    missing = values.is_null() if values.null_count else None
    pairs = list(zip(children(wanted), children(plain), strict=True))
    if pa.types.is_struct(plain):
        fields = [
            pa.nulls(len(values), result.type)
            if (stored := find(field, values.type)) is None
            else project(values.field(stored.name), field.type, result.type)
            for field, result in pairs
        ]
        return pa.StructArray.from_arrays(fields, type=plain, mask=missing)
    values = pa.concat_arrays([values if pa.types.is_map(plain) else values.cast(pa.list_(values.type.value_field))])
    parts = [values.keys, values.items] if pa.types.is_map(plain) else [values.values]
    inner = [project(part, field.type, result.type) for part, (field, result) in zip(parts, pairs, strict=True)]
    kind = (
        pa.MapArray if pa.types.is_map(plain) else pa.LargeListArray if pa.types.is_large_list(plain) else pa.ListArray
    )
    return kind.from_arrays(values.offsets, *inner, type=plain, mask=missing)
