"""Rows of any input file, in the schema that all share."""

import pyarrow as pa

from tagbeam.schemas.errors import TagbeamError


def conform(rows: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """The columns as the schema wants them, under the rows' own metadata. No value changes on the way."""
    if rows.schema.equals(schema):
        return rows
    present, columns = set(rows.schema.names), []
    for field in schema:
        column = rows.column(field.name) if field.name in present else pa.nulls(len(rows), field.type)
        try:
            columns.append(column if column.type == field.type else column.cast(field.type))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise TagbeamError(f"column {field.name!r} does not fit {field.type}: {error}") from None
    if not columns:
        return rows.select([])
    return pa.RecordBatch.from_arrays(columns, schema=schema.with_metadata(rows.schema.metadata or {}))
