"""Parquet types that Arrow reads as something else."""

import re
from collections.abc import Collection
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tagbeam.pipeline.sources.parquet_file import OpenFile
from tagbeam.pipeline.sources.source import UNFIT
from tagbeam.pipeline.system.storage import Location

# In the printed schema, the only place where pyarrow shows the annotations of groups.
_COLUMN = re.compile(r"^  (?:required|optional|repeated) .*\n(?:   .*\n)*", re.MULTILINE)
_NOT_WRITTEN = re.compile(
    r" \((Interval|Variant|Geometry|Geography|BSON|Enum|Time\(isAdjustedToUTC=true)\b.*[;{]$", re.M
)
_INT96 = re.compile(r"^ +\w+ int96 ", re.MULTILINE)
_MOST_MICROSECONDS = 2**63 // 1000  # that nanoseconds can count: the years 1677 to 2262


@lru_cache(256)
def _oddities(printed: str, from_arrow: bool) -> tuple[dict[int, str], list[int]]:
    """By the number of the column: the types that Arrow cannot write back, and where INT96 times are."""
    unfit, int96 = {}, []
    for number, column in enumerate(_COLUMN.findall(printed)):
        if _INT96.search(column):
            int96.append(number)
        for kind in _NOT_WRITTEN.findall(column):
            if kind == "Enum" and column.count("\n") == 1:
                unfit[number] = kind
            elif not kind.startswith("Time"):
                unfit[number] = f"Parquet's {kind.upper()} type"
            elif not from_arrow:  # which used to mark every time so
                unfit[number] = "times with a zone"
    return unfit, int96


def true_schema(
    file: pq.ParquetFile, place: Location, size: int, used: Collection[str] | None
) -> tuple[pa.Schema, str]:
    """The schema, with `UNFIT` marks, and the unit in which to read INT96 times if there are any."""
    schema, keys = file.schema_arrow, file.metadata.metadata or {}
    unfit, int96 = _oddities(str(file.schema).partition("\n")[2], b"ARROW:schema" in keys)
    unit = ""
    if int96:
        names = [schema.names[at] for at in int96 if used is None or schema.names[at] in used]
        from_spark = any(key.startswith(b"org.apache.spark") for key in keys)  # it has nothing finer
        fine, far = ([], []) if from_spark or not names else _scan_int96(place, size, names)
        unit = "ns" if fine else "us"
        with OpenFile.of(place, size, unit) as opened:
            schema = opened.parquet.schema_arrow
        if fine:
            both = "times outside the years 1677 to 2262, in a file that also has nanoseconds"
            unfit = unfit | {schema.names.index(name): both for name in far}
    for number, kind in unfit.items():
        field = schema.field(number)
        marked = field.with_type(pa.string()) if kind == "Enum" else field.with_metadata({UNFIT: kind})
        schema = schema.set(number, marked)
    return schema, unit


def _scan_int96(place: Location, size: int, names: list[str]) -> tuple[list[str], list[str]]:
    """The columns with digits below a microsecond, and those too far off for nanoseconds. Footers tell neither."""
    fine, far = [], []
    for name in names:
        with OpenFile.of(place, size, "us") as coarse, OpenFile.of(place, size, "ns") as exact:
            for rounded, whole in zip(coarse.batches([name]), exact.batches([name]), strict=True):
                micro, nano = _times(rounded.rows.column(0)), _times(whole.rows.column(0))
                if (micro * 1000 != nano).any():  # far times wrap around alike on both sides
                    fine.append(name)
                if (np.abs(micro) >= _MOST_MICROSECONDS).any():
                    far.append(name)
    return fine, far


def _times(values: pa.Array) -> np.typing.NDArray[np.int64]:
    if pa.types.is_timestamp(values.type):
        return values.drop_null().view(pa.int64()).to_numpy()
    inner = (
        values.flatten() if isinstance(values, pa.StructArray) else [values.values] if values.type.num_fields else []
    )
    return np.concatenate([np.zeros(0, np.int64), *map(_times, inner)])
