"""The keys in a Parquet footer: those that describe columns, and those that speak of one file alone."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from tagbeam.pipeline.sources.source import IMPLIED
from tagbeam.schemas.ragged import Ints

PANDAS, GEO, HUGGING_FACE = b"pandas", b"geo", b"huggingface"
COLUMN_KEYS = (PANDAS, GEO, HUGGING_FACE)
UNNAMED_INDEX = "__index_level_0__"

# These list the input's columns, and would hide the new ones from their readers, or say how the input was encoded.
_OTHER_WRITERS = (
    *(b"ARROW:", b"org.apache.spark", b"com.databricks", b"parquet.", b"avro.", b"thrift.", b"iceberg.", b"duckdb."),
    *(b"writer.", b"hoodie", b"drill.", b"content_defined_chunking", b"tagbeam"),
)


def own_keys(metadata: Mapping[bytes, bytes] | None) -> dict[bytes, bytes]:
    """Such as a licence. They go to this file's output, and to no other."""
    return {
        key: value
        for key, value in (metadata or {}).items()
        if key not in COLUMN_KEYS and key != b"r" and not key.startswith(_OTHER_WRITERS)
    }


def parsed(metadata: Mapping[bytes, bytes] | None, key: bytes) -> dict[str, Any]:
    """Empty if the key is missing or is not in the shape that its writer gives it."""
    try:
        value: Any = json.loads(metadata[key]) if metadata and key in metadata else None
    except ValueError:
        return {}
    match value:
        case {"index_columns": list(), "columns": list(columns)} if key == PANDAS:
            pass
        case {"columns": dict(by_name)} if key == GEO:
            columns = list(by_name.values())
        case {"info": {"features": dict()}} if key == HUGGING_FACE:
            columns = []
        case _:
            return {}
    return value if all(isinstance(column, dict) for column in columns) else {}


@dataclass(frozen=True)
class RangeIndex:
    """Consecutive row ids, which pandas stores in the footer alone."""

    name: Any
    column: str
    start: int
    step: int

    @classmethod
    def of(cls, pandas: dict[str, Any], schema: pa.Schema, rows: int) -> "RangeIndex | None":
        match pandas.get("index_columns"):
            case [{"kind": "range", "name": name, "start": int(start), "stop": int(stop), "step": int(step)}] if (
                step and len(range(start, stop, step)) == rows
            ):
                return cls(name, UNNAMED_INDEX if name is None or name in schema.names else str(name), start, step)
        return None

    def added_to(self, rows: pa.RecordBatch, numbers: Ints, wanted: Collection[str]) -> pa.RecordBatch:
        return (
            rows.append_column(self.column, pa.array(self.start + self.step * numbers))
            if self.column in wanted
            else rows
        )


def shared_schema(schema: pa.Schema, rows: int) -> pa.Schema:
    """The schema without what holds for this file alone. A range index becomes a column."""
    metadata = schema.metadata
    if not metadata:
        return schema
    keys = {key: value for key in COLUMN_KEYS if (value := parsed(metadata, key))}
    if pandas := keys.get(PANDAS):
        index = RangeIndex.of(pandas, schema, rows)
        pandas["index_columns"] = [name for name in pandas.get("index_columns", ()) if isinstance(name, str)]
        if index:
            plain = (index.name, index.start, index.step) == (None, 0, 1)
            schema = schema.append(pa.field(index.column, pa.int64(), metadata={IMPLIED: ""} if plain else None))
            entry = {"name": index.name, "field_name": index.column, "pandas_type": "int64", "numpy_type": "int64"}
            pandas["index_columns"] = [index.column]
            pandas["columns"] = [*pandas.get("columns", ()), entry | {"metadata": None}]
    for column in keys.get(GEO, {}).get("columns", {}).values():
        column.pop("bbox", None)
    keys.get(HUGGING_FACE, {}).pop("fingerprint", None)
    return schema.with_metadata({key: json.dumps(value) for key, value in keys.items()})
