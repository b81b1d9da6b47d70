"""Plain Parquet files as a source."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import pyarrow as pa

from tagbeam.pipeline.sources import footer_keys
from tagbeam.pipeline.sources.parquet_file import OpenFile, cut_units, read_footer
from tagbeam.pipeline.sources.parquet_types import true_schema
from tagbeam.pipeline.sources.source import Batch, Enough, FileSource
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.listing import Entry


@dataclass(frozen=True)
class ParquetSource(FileSource):
    """A unit's range counts row groups, and its detail is the unit of its INT96 times."""

    def describe(
        self, path: str, file: Entry, used: Collection[str] | None, enough: Enough
    ) -> tuple[pa.Schema, list[Unit]]:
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
            for rows, numbers, _ in file.batches(list(columns), range(unit.start, unit.end), unit.first_row):
                rows = index.added_to(rows, numbers, columns) if index else rows
                yield Batch(rows.replace_schema_metadata(own), numbers)
