"""The input columns that pass through to the output."""

from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import ROW_ID_FIELDS, TOKENS_COLUMN

# Other writers' notes, such as Spark's, list the input's columns, and would hide the new ones from their readers.
_KEPT_METADATA = (b"pandas", b"geo")
_STRINGS = (pa.string(), pa.large_string(), pa.string_view())


def kept_schema(schema: pa.Schema, keep: Sequence[str] | None) -> pa.Schema:
    """The columns of `keep` that this schema has, or all of them."""
    names = schema.names if keep is None else [name for name in keep if name in schema.names]
    for name in names:
        if len(schema.get_all_field_indices(name)) > 1:
            raise TagbeamError(f"Two columns are called {name!r}. Choose others with --keep.")
    metadata = {key: value for key, value in (schema.metadata or {}).items() if key in _KEPT_METADATA and keep is None}
    return pa.schema([schema.field(name) for name in names], metadata or None)


def check_keep(keep: Sequence[str] | None, available: Collection[str]) -> None:
    if missing := [name for name in keep or () if name not in available]:
        raise TagbeamError(f"--keep names {missing[0]!r}, and the columns are {', '.join(map(repr, available))}.")


def _common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    if first == second or pa.types.is_null(second):
        return first
    if pa.types.is_null(first):
        return second
    plain = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in (first, second)]
    if all(kind in _STRINGS for kind in plain):
        return plain[0]
    return pa.unify_schemas([pa.schema([("x", kind)]) for kind in plain], promote_options="permissive").field(0).type


def common_schema(schemas: Mapping[str, pa.Schema]) -> pa.Schema:
    """One schema that holds the columns of all these files. A column that a file lacks is null there."""
    fields: dict[str, pa.Field] = {}
    origins: dict[str, str] = {}
    for source, schema in schemas.items():
        for field in schema:
            known = fields.get(field.name, field)
            origins.setdefault(field.name, source)
            try:
                kind = _common_type(known.type, field.type)
            except (pa.ArrowTypeError, pa.ArrowInvalid):
                raise TagbeamError(
                    f"Column {field.name!r} is {known.type} in {origins[field.name]} and {field.type} in {source}. "
                    "Leave it out with --keep, or label those files in separate jobs."
                ) from None
            always_there = all(field.name in other.names for other in schemas.values())
            fields[field.name] = known.with_type(kind).with_nullable(
                known.nullable or field.nullable or not always_there
            )
    first = next(iter(schemas.values()))
    return pa.schema(fields.values(), first.metadata)


def output_schema(kept: pa.Schema, added: Sequence[pa.Field]) -> pa.Schema:
    names = set(kept.names)
    for field in added:
        if field.name in names:
            fixed = field.name in (TOKENS_COLUMN, *(row_id.name for row_id in ROW_ID_FIELDS))
            rename = "" if fixed else "Name the model's column with -m NAME=MODEL. "
            raise TagbeamError(
                f"The output would have two columns called {field.name!r}. {rename}"
                "To leave the input's column out, list the others in --keep."
            )
        names.add(field.name)
    return pa.schema([*kept, *added], kept.metadata)
