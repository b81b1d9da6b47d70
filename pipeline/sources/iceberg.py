"""The live files of an Iceberg table."""

import uuid
from collections.abc import Iterable
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.schema import Schema, index_by_id
from pyiceberg.table import DataScan, FileScanTask
from pyiceberg.table.deletion_vector import deletion_vectors_from_puffin_file
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.name_mapping import MappedField
from pyiceberg.table.puffin import PuffinFile
from pyiceberg.transforms import IdentityTransform

from tagbeam.pipeline.sources import field_matching
from tagbeam.pipeline.sources.iceberg_metadata import OwnStorage, find_metadata, place_of
from tagbeam.pipeline.sources.nested_types import changed
from tagbeam.pipeline.sources.source import Inputs, Origin
from tagbeam.pipeline.sources.table import CATALOGUE_SCHEME, TableFile, Wanted, table_inputs
from tagbeam.pipeline.sources.table_marks import ICEBERG_METADATA
from tagbeam.pipeline.system.storage import Location, cause_of
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.ragged import Ints


def open_iceberg(given: str, wanted: Wanted) -> Inputs:
    try:
        metadata, notes = find_metadata(given)
        table = str(metadata.table_uuid)
        pin = None if ICEBERG_METADATA.search(given) else wanted.pin_for(table)  # a metadata file names its version
        newest = metadata.current_snapshot_id, metadata.current_schema_id
        snapshot, schema_id = _version(metadata, wanted.version, pin)
        schema = next(schema for schema in metadata.schemas if schema.schema_id == schema_id)
        tasks = [] if snapshot is None else DataScan(metadata, OwnStorage(), snapshot_id=snapshot).plan_files()
        whole = given if given.startswith(CATALOGUE_SCHEME) else str(Location.parse(given))
        origin = Origin(str(place_of(metadata.location)), whole, "Iceberg", table, snapshot, schema_id)
        behind = wanted.version is None and (snapshot, schema_id) != newest
        return table_inputs(origin, _schema(metadata, schema), _files(metadata, schema, tasks), behind, notes)
    except (TagbeamError, ModuleNotFoundError):
        raise
    except Exception as error:  # pyiceberg's errors, and its catalogues', share no narrower base
        raise TagbeamError(f"Cannot read the Iceberg table {given}: {cause_of(error)}") from None


def _version(metadata: TableMetadata, named: int | None, pin: Origin | None) -> tuple[int | None, int | None]:
    """The ids of the snapshot and of the schema. Renaming a column makes no snapshot."""
    number = pin.version if pin else named
    snapshot = None if number is None else metadata.snapshot_by_id(number)
    if number is not None and snapshot is None:
        advice = "--update moves to the newest" if pin else f"the newest is {metadata.current_snapshot_id}"
        raise ValueError(f"it has no snapshot {number}; {advice}.")
    if pin:
        return number, pin.schema_version
    if snapshot is None or number == metadata.current_snapshot_id:
        return metadata.current_snapshot_id, metadata.current_schema_id
    return number, metadata.current_schema_id if snapshot.schema_id is None else snapshot.schema_id


def _schema(metadata: TableMetadata, schema: Schema) -> pa.Schema:
    for column in index_by_id(schema).values():
        if column.initial_default is not None:
            raise ValueError(f"column {column.name!r} has an initial default, which tagbeam cannot read.")
    names: dict[int | None, list[str]] = {}

    def collect(fields: Iterable[MappedField]) -> None:
        taken: set[str] = set()  # a dropped column keeps its name, though a later one was given the same
        for field in fields:
            names[field.field_id] = [name for name in field.names if name not in taken]
            taken.update(field.names)
            collect(field.fields)

    def mark(field: pa.Field) -> pa.Field:
        number = int(field.metadata[field_matching.FIELD_ID])
        return field_matching.marked(field, number, names.get(number, []) if mapping else [field.name])

    collect(mapping := metadata.name_mapping() or ())  # for files that were added without ids
    return pa.schema([changed(field, mark) for field in schema_to_pyarrow(schema)])


def _files(metadata: TableMetadata, schema: Schema, tasks: Iterable[FileScanTask]) -> dict[Location, TableFile]:
    columns, specs, files = {field.field_id: field.name for field in schema.fields}, metadata.specs(), {}
    read_deletes = lru_cache(16)(_read_deletes)

    def deleted_rows(task: FileScanTask) -> Ints:
        tables = (read_deletes(file) for file in task.delete_files)
        own = (table.filter(pc.field("file_path") == task.file.file_path)["pos"].to_numpy() for table in tables)
        return np.concatenate(list(own))

    for task in tasks:
        file = task.file
        if file.file_format != FileFormat.PARQUET:
            raise ValueError(f"it has {file.file_format.name} files, and tagbeam reads only Parquet.")
        partition = {
            columns[field.source_id]: value.bytes if isinstance(value := file.partition[at], uuid.UUID) else value
            for at, field in enumerate(specs[file.spec_id].fields)
            if isinstance(field.transform, IdentityTransform) and field.source_id in columns
        }
        deleted = partial(deleted_rows, task) if task.delete_files else None
        files[place_of(file.file_path)] = TableFile(file.file_size_in_bytes, partition, deleted)
    return files


def _read_deletes(file: DataFile) -> pa.Table:
    content = place_of(file.file_path).read()
    if file.file_format == FileFormat.PARQUET:
        return pq.ParquetFile(pa.BufferReader(content), read_dictionary=["file_path"]).read(["file_path", "pos"])
    if file.file_format != FileFormat.PUFFIN:
        raise TagbeamError(f"its deleted rows are listed in {file.file_format.name}, which tagbeam cannot read")
    vectors = [
        (found.referenced_data_file, found.to_vector())
        for found in deletion_vectors_from_puffin_file(PuffinFile(content))
    ]
    return pa.concat_tables(pa.table({"file_path": pa.repeat(path, len(rows)), "pos": rows}) for path, rows in vectors)
