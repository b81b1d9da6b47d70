"""Telling a table's folder from plain files. Its files also hold rows that were deleted or replaced."""

import re
from collections.abc import Collection
from contextlib import suppress

from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError

ICEBERG_METADATA = re.compile(r"\.metadata\.json(\.gz)?$")
MARK_FOLDERS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata": "Iceberg", "schema": "Paimon"}
# The names of these formats' folders are common, so the files in them decide.
_MARK_FILES = {
    "Iceberg": re.compile(rf"^(v\d+|\d+-[0-9a-f-]{{36}})(\.gz)?{ICEBERG_METADATA.pattern}"),
    "Paimon": re.compile(r"^schema-\d+$"),
}


def table_format(folder: Location) -> str | None:
    for mark, kind in MARK_FOLDERS.items():
        with suppress(OSError):
            if (folder / mark).may_be_seen() and (
                kind not in _MARK_FILES or any(map(_MARK_FILES[kind].search, (folder / mark).names()))
            ):
                return kind
    return None


def refuse_parts_of_tables(root: Location, listed: Collection[str], chosen: Collection[str]) -> None:
    """Raises if any of the chosen files lies in a table, whether that is above the root or among those listed."""
    marks = {name.rpartition("/")[0] for name in listed}
    below = {above for above, _, last in (mark.rpartition("/") for mark in marks) if above and last in MARK_FOLDERS}
    holding = [root / folder for folder in sorted(below) if any(name.startswith(f"{folder}/") for name in chosen)]
    folders = [root, *root.parents, *holding]
    for folder, kind in zip(folders, root.each(table_format, folders), strict=True):
        if kind:
            readable = kind in ("Delta", "Iceberg")
            advice = "Give that folder itself as INPUT." if readable else "Export its rows to Parquet first."
            raise TagbeamError(
                f"{folder} is a table in the {kind} format, and read as plain files it would give old and deleted "
                f"rows too. {advice}"
            )
