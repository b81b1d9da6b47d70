"""Rows of any input file, in the schema that all share."""

import pyarrow as pa


def conform(table: pa.Table | pa.RecordBatch, schema: pa.Schema) -> list[pa.ChunkedArray | pa.Array]:
    """The table's columns as the schema wants them."""
    present = set(table.schema.names)
    columns = [table.column(f.name) if f.name in present else pa.nulls(len(table), f.type) for f in schema]
    return [
        column if column.type == kind else column.cast(kind) for column, kind in zip(columns, schema.types, strict=True)
    ]
