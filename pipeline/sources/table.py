"""One version of a Delta or Iceberg table as a source.

The table's library says which files are live, which of their rows are deleted and what the columns are called. The
files are then read like any Parquet, so workers need neither library, and rows come in the same order every time.
"""

import base64
import hashlib
import json
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.sources import field_matching
from tagbeam.pipeline.sources.parquet_file import OpenFile, cut_units, read_footer
from tagbeam.pipeline.sources.source import Batch, Enough, Inputs, Origin, Source
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.ragged import Ints

CATALOGUE_SCHEME = "iceberg://"
_NO_FILES = "empty"


@dataclass(frozen=True)
class Wanted:
    """Which version to open."""

    version: int | None
    pinned: Origin | None

    def pin_for(self, table: str) -> Origin | None:
        pinned = self.pinned
        return pinned if pinned and pinned.table == table and self.version in (None, pinned.version) else None


@dataclass(frozen=True)
class TableFile:
    size: int
    partition: Mapping[str, object]  # the values of columns that the file need not hold
    deleted: Callable[[], Ints] | None = None  # gives the rows' places in the file
    fault: None = None

    @property
    def stamp(self) -> tuple[int, int]:
        return self.size, 0  # a table never changes a file, and copying the table changes every time


def table_inputs(
    origin: Origin, schema: pa.Schema, files: Mapping[Location, TableFile], behind: bool, notes: list[str]
) -> Inputs:
    """`schema` has the marks of `field_matching`. `behind` says that a pinned version is no longer the newest."""
    source = TableSource(origin, schema, field_matching.unmarked(schema))
    paths = {str(place).removeprefix(str(source.root / "")): file for place, file in files.items()}
    if behind:
        notes = [
            *notes,
            f"The table has changed since version {origin.version}, which this job reads. --update moves on.",
        ]
    return Inputs(source, dict(sorted(paths.items())) or {_NO_FILES: TableFile(1, {})}, notes)


@dataclass(frozen=True)
class TableSource(Source):
    """A unit's range counts row groups, and its detail holds its partition values and deleted rows."""

    marked: pa.Schema
    schema: pa.Schema

    def describe(
        self, path: str, file: TableFile, used: Collection[str] | None, enough: Enough
    ) -> tuple[pa.Schema, list[Unit]]:
        if path == _NO_FILES:  # the output still gets a file, to hold the schema
            return self.schema, [Unit(path, *file.stamp, 0, 0, 0, 0, 0, 0)]
        opened, checksum = read_footer(self.place(path), file.size)
        fields = [field for field in self.marked if used is None or field.name in used]
        values = {
            field.name: file.partition[field.name] for field in fields if file.partition.get(field.name) is not None
        }
        checksum = zlib.crc32(repr([values, *map(field_matching.identity, fields)]).encode(), checksum)
        partition = pa.record_batch({name: pa.array([v], self.schema.field(name).type) for name, v in values.items()})
        detail = {"names": list(values), "values": _packed(partition.serialize())} if values else {}
        deleted = np.unique(file.deleted()) if file.deleted else np.zeros(0, np.int64)
        # The output is flat: readers would take other values, or other types, from partition folders.
        stem = f"{path.rpartition('/')[2].removesuffix('.parquet')}-{hashlib.sha256(path.encode()).hexdigest()[:8]}"

        units = []
        for unit in cut_units(path, (*file.stamp, checksum), opened.metadata):
            rows = unit.rows
            own = deleted[(deleted >= unit.first_row) & (deleted < unit.first_row + rows)]
            gaps = np.diff(own, prepend=0).astype("<i8").tobytes()
            text = json.dumps(detail | ({"deleted": _packed(gaps)} if len(own) else {}))
            units.append(
                replace(unit, rows=rows - len(own), checksum=zlib.crc32(gaps, checksum), detail=text, stem=stem)
            )
        return self.schema, units

    def read(self, unit: Unit, columns: Collection[str]) -> Iterator[Batch]:
        detail, constants = json.loads(unit.detail), {}
        if names := detail.get("names"):
            types = pa.schema([self.schema.field(name) for name in names])
            values = pa.ipc.read_record_batch(pa.py_buffer(_unpacked(detail["values"])), types)
            constants = dict(zip(names, values.columns, strict=True))
        deleted = np.frombuffer(_unpacked(detail["deleted"]), "<i8").cumsum() if "deleted" in detail else None
        wanted = [(field, self.schema.field(field.name)) for field in self.marked if field.name in columns]

        with OpenFile.of(self.place(unit.path), unit.size, "us") as file:
            stored = file.parquet.schema_arrow
            found = {marked.name: field_matching.find(marked, stored) for marked, _ in wanted}
            needed = [field.name for name, field in found.items() if field is not None and name not in constants]
            for rows, numbers, _ in file.batches(
                needed or stored.names[:1], range(unit.start, unit.end), unit.first_row
            ):
                arrays = []
                for marked, plain in wanted:
                    if marked.name in constants:
                        arrays.append(constants[marked.name].take(np.zeros(len(rows), np.int32)))
                    elif (field := found[marked.name]) is None:
                        arrays.append(pa.nulls(len(rows), plain.type))
                    else:
                        arrays.append(field_matching.project(rows.column(field.name), marked.type, plain.type))
                rows = pa.RecordBatch.from_arrays(arrays, schema=pa.schema([plain for _, plain in wanted]))
                if deleted is not None:
                    first, end = np.searchsorted(deleted, [numbers[0], numbers[-1] + 1])
                    live = ~np.isin(numbers, deleted[first:end])
                    rows, numbers = rows.filter(live), numbers[live]
                if len(rows):
                    yield Batch(rows, numbers)


def _packed(data: bytes | pa.Buffer) -> str:
    return base64.b64encode(zlib.compress(data)).decode()


def _unpacked(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))
