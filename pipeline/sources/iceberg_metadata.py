"""From a folder, a metadata file or a name in a catalogue to an Iceberg table's metadata."""

import re

from pyiceberg.catalog import load_catalog
from pyiceberg.io.pyarrow import PyArrowFile, PyArrowFileIO
from pyiceberg.serializers import FromInputFile
from pyiceberg.table.metadata import TableMetadata

from tagbeam.pipeline.sources.table import CATALOGUE_SCHEME
from tagbeam.pipeline.sources.table_marks import ICEBERG_METADATA
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError

_NUMBER = re.compile(r"v?(\d+)[-.]")


def place_of(uri: str) -> Location:
    """Hadoop's tools spell some schemes their own way."""
    return Location.parse(re.sub(r"^s3[an]:", "s3:", re.sub(r"^file:/+", "/", uri)))


class OwnStorage(PyArrowFileIO):
    """Has pyiceberg read with the same servers and credentials as the rest of the job."""

    def new_input(self, location: str) -> PyArrowFile:
        place = place_of(location)
        return PyArrowFile(location, place.path, place.filesystem)


def find_metadata(given: str) -> tuple[TableMetadata, list[str]]:
    """The metadata, and notes for the user."""
    if given.startswith(CATALOGUE_SCHEME):
        catalogue, _, name = given.removeprefix(CATALOGUE_SCHEME).partition("/")
        if not catalogue or not name:
            raise TagbeamError(f"{given}: name a table as {CATALOGUE_SCHEME}CATALOGUE/NAMESPACE.TABLE.")
        return load_catalog(catalogue).load_table(name).metadata, []

    place, notes = Location.parse(given), []
    if ICEBERG_METADATA.search(given):
        file = place
    elif not (file := _hinted(place / "metadata")):  # type: ignore[assignment]
        file = _only_candidate(place / "metadata")
        notes.append(f"The table has no version-hint.text, so this reads its last metadata file, {file.name}.")
    metadata = _read(file)
    home = place_of(metadata.properties.get("write.metadata.path") or f"{metadata.location.rstrip('/')}/metadata")
    if home != file.parent:
        raise TagbeamError(
            f"The Iceberg table at {file.parent.parent} was copied or moved: its metadata names the files under "
            f"{metadata.location}. Give that place, or rewrite the table's paths."
        )
    return metadata, notes


def _read(file: Location) -> TableMetadata:
    return FromInputFile.table_metadata(OwnStorage().new_input(str(file)))


def _hinted(folder: Location) -> Location | None:
    if not (folder / "version-hint.text").is_file():
        return None
    hint = (folder / "version-hint.text").read().decode().strip()
    if not hint.isdecimal():
        return folder / (hint if ICEBERG_METADATA.search(hint) else f"{hint}.metadata.json")
    names = filter(ICEBERG_METADATA.search, folder.names())
    numbered = {int(found[1]): name for name in names if (found := re.match(r"v(\d+)\.", name))}
    number = int(hint)
    while number + 1 in numbered:  # the hint is written after the commit, and may lag
        number += 1
    return folder / numbered[number] if number in numbered else None


def _only_candidate(folder: Location) -> Location:
    """The file with the highest number, if all the others are earlier versions of the same table."""
    names = filter(ICEBERG_METADATA.search, folder.names())
    numbers = {name: int(found[1]) if (found := _NUMBER.match(name)) else -1 for name in names}
    last = max(numbers, key=numbers.__getitem__)
    metadata = _read(folder / last)
    logged = {entry.metadata_file.rpartition("/")[2] for entry in metadata.metadata_log}
    oldest_logged = min((numbers[name] for name in logged & numbers.keys()), default=numbers[last])
    for name in sorted(numbers.keys() - logged - {last}):
        if numbers[name] >= oldest_logged or _read(folder / name).table_uuid != metadata.table_uuid:
            raise TagbeamError(
                f"{folder} has no version-hint.text, and {name} and {last} are not versions in one history. "
                f"Give the current metadata file as INPUT, or the table as {CATALOGUE_SCHEME}CATALOGUE/NAMESPACE.TABLE."
            )
    return folder / last
