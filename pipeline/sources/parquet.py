"""Plain Parquet files as a source."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from tagbeam.pipeline.sources import footer_keys
from tagbeam.pipeline.sources.finding import Pattern, find_files
from tagbeam.pipeline.sources.parquet_file import OpenFile, cut_units, read_footer
from tagbeam.pipeline.sources.parquet_types import true_schema
from tagbeam.pipeline.sources.source import Batch, Inputs, Origin, Source
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.listing import Entry, entry_of
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError

_PARQUET_NAME = re.compile(r"\.(parquet|parq|pq)$", re.IGNORECASE)


def find_parquet(pattern: Pattern, output: Location) -> Inputs:
    files, notes = find_files(pattern, output, _PARQUET_NAME.search, _starts_like_parquet)
    if not files:
        raise TagbeamError(" ".join([f"There are no Parquet files at {pattern}.", *notes]))
    return Inputs(ParquetSource(Origin(str(pattern.root), str(pattern))), files, notes)


def _starts_like_parquet(file: Location) -> bool:
    """Hive and Trino write files with no ending."""
    try:
        with file.open() if file.scheme else Path(file.path).open("rb") as opened:  # Arrow takes only UTF-8 names
            return opened.read(4) == b"PAR1"
    except OSError:
        return True  # planning reports it as unreadable


@dataclass(frozen=True)
class ParquetSource(Source):
    """A unit's range counts row groups, and its detail is the unit of its INT96 times."""

    def describe(self, path: str, file: Entry, used: Collection[str] | None) -> tuple[pa.Schema, list[Unit]]:
        place = self.place(path)
        opened, checksum = read_footer(place, file.size)
        schema, int96_unit = true_schema(opened, place, file.size, used)
        units = cut_units(path, (*file.stamp, checksum), opened.metadata, int96_unit)
        return footer_keys.shared_schema(schema, opened.metadata.num_rows), list(units)

    def read(self, unit: Unit, columns: Collection[str]) -> Iterator[Batch]:
        with OpenFile.of(self.place(unit.path), unit.size, unit.detail or None) as file:
            footer = file.parquet.metadata
            keys, index = footer.metadata, None
            if pandas := footer_keys.parsed(keys, footer_keys.PANDAS):
                index = footer_keys.RangeIndex.of(pandas, file.parquet.schema_arrow, footer.num_rows)
            own = footer_keys.own_keys(keys)
            for rows, numbers in file.batches(list(columns), range(unit.start, unit.end), unit.first_row):
                if index and index.column in columns:
                    rows = rows.append_column(index.column, pa.array(index.start + index.step * numbers))
                yield Batch(rows.replace_schema_metadata(own), numbers)

    def check_unchanged(self, unit: Unit) -> None:
        if entry_of(self.place(unit.path)).stamp != (unit.size, unit.modified):
            raise TagbeamError("it changed while the job ran")

    def folder_columns(self, paths: Collection[str]) -> set[str]:
        return {part.partition("=")[0] for path in paths for part in path.split("/")[:-1] if "=" in part}
