"""The live files of a Delta table."""

from functools import cache, partial
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from tagbeam.pipeline.sources import field_matching
from tagbeam.pipeline.sources.nested_types import changed
from tagbeam.pipeline.sources.source import Inputs, Origin
from tagbeam.pipeline.sources.table import TableFile, Wanted, table_inputs
from tagbeam.pipeline.system.storage import Location, cause_of, own_endpoint
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.ragged import Ints

_NEWEST_READER = 3
_FEATURES = {"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint", "vacuumProtocolCheck"}


def open_delta(root: Location, wanted: Wanted) -> Inputs:
    advice = ""
    try:
        table = DeltaTable(str(root), storage_options=_storage_options(root))
        newest, pin = table.version(), wanted.pin_for(str(table.metadata().id))
        if (version := pin.version if pin else wanted.version) not in (None, newest):
            advice = f" Its newest version is {newest}" + (", and --update moves to that." if pin else ".")
            table = DeltaTable(str(root), version, _storage_options(root))
        _check_features(table, root)
        origin = Origin(str(root), str(root), "Delta", str(table.metadata().id), table.version())
        behind = wanted.version is None and origin.version != newest
        return table_inputs(origin, _schema(table), _files(table, root), behind, [])
    except (DeltaError, OSError, ValueError, OverflowError) as error:
        raise TagbeamError(f"Cannot read the Delta table {root}: {cause_of(error)}.{advice}") from None


def _storage_options(root: Location) -> dict[str, str]:
    if not (endpoint := own_endpoint(root.scheme)):
        return {}
    server = {"google_base_url": endpoint, "google_skip_signature": "true"} if root.scheme == "gs" else {}
    return server | {"allow_http": str(endpoint.startswith("http:")).lower()}


def _check_features(table: DeltaTable, root: Location) -> None:
    protocol = table.protocol()
    unknown = sorted(set(protocol.reader_features or ()) - _FEATURES)
    if "variantType" in unknown and '"type":"variant"' not in table.schema().to_json():
        unknown.remove("variantType")  # some writers turn it on for every table
    if protocol.min_reader_version > _NEWEST_READER:
        unknown.append(f"reader version {protocol.min_reader_version}")
    if unknown:
        raise TagbeamError(f"The Delta table {root} uses {', '.join(unknown)}, which tagbeam cannot read.")


def _schema(table: DeltaTable) -> pa.Schema:
    mode = table.metadata().configuration.get("delta.columnMapping.mode", "none")

    def mark(field: pa.Field) -> pa.Field:
        mapping = field.metadata or {} if mode != "none" else {}
        number = mapping.get(b"delta.columnMapping.id") if mode == "id" else None
        name = mapping.get(b"delta.columnMapping.physicalName", field.name.encode()).decode()
        return field_matching.marked(field, number and int(number), [name])

    return pa.schema([changed(field, mark) for field in pa.schema(table.schema().to_arrow())])


def _files(table: DeltaTable, root: Location) -> dict[Location, TableFile]:
    def place(uri: str) -> Location:
        """The log holds URIs, relative or whole."""
        path = unquote(uri)
        return Location.parse(path.replace("s3a://", "s3://", 1)) if "://" in path or path[0] == "/" else root / path

    def real(file: Location) -> Location:
        return Location.parse(str(file))

    def deleted_rows(kept: pa.Array) -> Ints:
        return np.flatnonzero(~kept.to_numpy(zero_copy_only=False))

    @cache
    def with_empty(column: str) -> set[str]:
        """The files whose value is the empty string, which the add actions show as null."""
        if actions["partition"].type.field(column).type not in (pa.string(), pa.large_string(), pa.string_view()):
            return set()
        quoted = column.replace('"', '""')
        return set(table.file_uris(file_pruning_predicate=f"\"{quoted}\" = ''"))

    actions = pa.table(table.get_add_actions(flatten=False))
    masks = {}
    if "deletion_vector" in actions.column_names:
        masks = {
            place(uri.as_py()): kept.values
            for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors())
            for uri, kept in zip(batch["filepath"], batch["selection_vector"], strict=True)
        }
    files = {}
    needed = [name for name in ("path", "size_bytes", "partition", "deletion_vector") if name in actions.column_names]
    for action in actions.select(needed).to_pylist():
        file, deleted = place(action["path"]), None
        if action.get("deletion_vector"):
            if real(file) not in masks:
                raise ValueError(f"the deletion vector of {file.name} was not found")
            deleted = partial(deleted_rows, masks[real(file)])
        partition = action.get("partition") or {}
        partition |= {name: "" for name, value in partition.items() if value is None and str(file) in with_empty(name)}
        files[file] = TableFile(action["size_bytes"], partition, deleted)
    return files
