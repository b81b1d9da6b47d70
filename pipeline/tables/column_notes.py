"""What pandas, Hugging Face and GeoParquet note about columns, narrowed to those kept and joined across files."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa

from tagbeam.pipeline.sources.footer_keys import GEO, HUGGING_FACE, PANDAS, UNNAMED_INDEX, parsed
from tagbeam.schemas.errors import TagbeamError

Notes = dict[str, dict[str, Any]]  # by file


def named_indexes(schema: pa.Schema) -> list[str]:
    """The columns that pandas reads as the rows' ids."""
    pandas = parsed(schema.metadata, PANDAS)
    named = {column.get("field_name") for column in pandas.get("columns", ()) if column.get("name") is not None}
    return [name for name in pandas.get("index_columns", ()) if isinstance(name, str) and name in named]


def joined_notes(schemas: Mapping[str, pa.Schema], kept: pa.Schema) -> dict[bytes, str]:
    """Schema metadata that is true of `kept`, whichever of the files its rows come from."""

    def has_kept_type(file: str, name: str) -> bool:
        own, common = (schema.field(name).type if name in schema.names else None for schema in (schemas[file], kept))
        return common is not None and (own == common or (own is not None and pa.types.is_dictionary(common)))

    joiners = {PANDAS: _pandas, HUGGING_FACE: _hugging_face, GEO: _geo}
    found = {key: {file: notes for file, s in schemas.items() if (notes := parsed(s.metadata, key))} for key in joiners}
    joined = {key: join(found[key], kept, has_kept_type) for key, join in joiners.items() if found[key]}
    return {key: json.dumps(notes) for key, notes in joined.items() if notes}


def _pandas(notes: Notes, kept: pa.Schema, has_kept_type: Callable[[str, str], bool]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for file, own in notes.items():
        for column in own.get("columns", ()):
            name = column.get("field_name", column.get("name"))
            # A type such as Int64 holds all that int64 does, and nulls too.
            if has_kept_type(file, name) and (name not in columns or str(column.get("numpy_type"))[0].isupper()):
                columns[name] = column
    indexes = [
        [at for at in own.get("index_columns", ()) if not isinstance(at, str) or at in columns]
        for own in notes.values()
    ]
    index = next(filter(None, indexes), [])
    if any(own and own != index for own in indexes):
        index = []  # each stays an ordinary column
        columns.pop(UNNAMED_INDEX, None)
    first = next(iter(notes.values()))
    attributes = first.get("attributes", {})
    agreed = attributes if all(own.get("attributes", {}) == attributes for own in notes.values()) else {}
    return first | {"index_columns": index, "columns": list(columns.values()), "attributes": agreed}


def _hugging_face(notes: Notes, kept: pa.Schema, has_kept_type: Callable[[str, str], bool]) -> dict[str, Any]:
    features = {file: own.get("info", {}).get("features") or {} for file, own in notes.items()}
    fitting = {file: {n: kind for n, kind in own.items() if has_kept_type(file, n)} for file, own in features.items()}
    return {"info": {"features": _agreed(fitting, "Hugging Face feature", lambda feature: feature)}}


def _geo(notes: Notes, kept: pa.Schema, _: object) -> dict[str, Any]:
    described = {
        file: {n: c for n, c in own.get("columns", {}).items() if n in kept.names} for file, own in notes.items()
    }
    meaning = ("encoding", "crs", "edges", "epoch")
    columns = _agreed(described, "coordinate system", lambda column: [column.get(key, ...) for key in meaning])
    for name, column in columns.items():
        every = [own[name] for own in described.values() if name in own]
        types = [own.get("geometry_types", []) for own in every]
        shared = {key: value for key, value in column.items() if all(own.get(key, ...) == value for own in every)}
        if any(path[0] not in kept.names for path in shared.get("covering", {}).get("bbox", {}).values()):
            del shared["covering"]
        columns[name] = shared | {"geometry_types": sorted(set().union(*types)) if all(types) else []}
    if not columns:
        return {}
    first = next(iter(notes.values()))
    primary = first.get("primary_column")
    return first | {"columns": columns, "primary_column": primary if primary in columns else next(iter(columns))}


def _agreed(described: Notes, what: str, meaning: Callable[[Any], object]) -> dict[str, Any]:
    """Each column's description, which says what its values mean, and so must be the same in all files."""
    first: dict[str, tuple[str, Any]] = {}
    for file, columns in described.items():
        for name, description in columns.items():
            origin, known = first.setdefault(name, (file, description))
            if meaning(known) != meaning(description):
                raise conflict(name, f"has one {what} in {origin} and another in {file}")
    return {name: description for name, (_, description) in first.items()}


def conflict(column: str, how: str) -> TagbeamError:
    return TagbeamError(f"Column {column!r} {how}. Leave it out with --keep, or label those files in separate jobs.")
