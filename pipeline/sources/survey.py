"""What the input files' footers say: their units of work, their columns, or why they cannot be read."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from tagbeam.pipeline.sources.finding import open_parquet, stamp
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.storage import Location, cause_of
from tagbeam.pipeline.text import text_column
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import InputKind

# These decide what a unit is, so a change would make stored output folders need --update.
UNIT_BYTES, UNIT_ROWS = 32 << 20, 1_000_000
_CHECKED_BYTES = 1 << 16
_FILES_AT_ONCE = 2000


@dataclass
class Survey:
    root: Location
    units: list[Unit] = field(default_factory=list)
    schemas: dict[str, pa.Schema] = field(default_factory=dict)  # files with equal schemas share one object
    unreadable: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, root: Location, files: Mapping[str, fs.FileInfo], limit: int | None) -> "Survey":
        """Read footers in parallel; with a limit, only until there are enough rows."""
        survey, names = cls(root), [name for name, info in files.items() if info.size]  # no bytes, no rows
        known: dict[bytes, pa.Schema] = {}
        wanted = limit or float("inf")
        step = 16 if limit else _FILES_AT_ONCE
        for start in range(0, len(names), step):
            batch = names[start : start + step]
            for name, found in zip(
                batch, root.each(lambda name: _read_footer(root, name, files[name]), batch), strict=True
            ):
                if isinstance(found, str):
                    survey.unreadable[name] = found
                    continue
                schema, units = found
                survey.schemas[name] = known.setdefault(schema.remove_metadata().serialize().to_pybytes(), schema)
                for unit in units:
                    survey.units.append(replace(unit, rows=int(wanted)) if unit.rows > wanted else unit)
                    wanted -= unit.rows
                    if wanted <= 0:
                        return survey
        return survey

    def distinct_schemas(self) -> dict[str, pa.Schema]:
        """Each schema, under the first file that has it."""
        first_files = {id(schema): name for name, schema in reversed(self.schemas.items())}
        return {name: self.schemas[name] for name in sorted(first_files.values())}

    def settle_column(self, column: str, given: str | None) -> InputKind:
        """What the column holds. A file with rows that lacks it, or holds another kind, counts as unreadable."""
        types, faults = {}, {}
        for name, schema in self.distinct_schemas().items():
            try:
                types[name] = text_column.find_column(schema, column)[1]
            except TagbeamError as error:
                faults[id(schema)] = str(error)
        if not types:
            causes = [*faults.values(), *(f"Cannot read {name}: {cause}" for name, cause in self.unreadable.items())]
            raise TagbeamError(causes[0] if causes else f"The files in {self.root} are all empty.")

        with_rows = {id(self.schemas[unit.path]) for unit in self.units if unit.rows}
        first = min(types, key=lambda name: (pa.types.is_null(types[name]), id(self.schemas[name]) not in with_rows))
        for name, kind in types.items():
            if not pa.types.is_null(kind) and text_column.text_depth(kind) != text_column.text_depth(types[first]):
                faults[id(self.schemas[name])] = f"Column {column!r} holds {kind}, but {types[first]} in {first}."
        for unit in self.units:
            if unit.rows and (cause := faults.get(id(self.schemas[unit.path]))):
                self.unreadable[unit.path] = cause
        self.units = [unit for unit in self.units if id(self.schemas[unit.path]) not in faults]
        self.schemas = {name: schema for name, schema in self.schemas.items() if id(schema) not in faults}

        def sample() -> pa.Array:
            step = max(1, len(self.units) // 4)
            parts = [self.sample(unit, column, 1) for unit in self.units[::step]]
            return pa.concat_arrays(parts)

        return text_column.input_kind(types[first], given, sample)

    def sample(self, unit: Unit, column: str, depth: int) -> pa.Array:
        """The unit's first rows, as `text_column.as_binary` gives them. Damage is left for the job to report."""
        path, _ = text_column.find_column(self.schemas[unit.path], column)
        rows = max(1, min(2000, (1 << 20) * unit.rows // max(1, unit.data_bytes)))
        try:
            file = open_parquet(self.root / unit.path)
            batch = next(file.iter_batches(rows, range(unit.first_group, unit.end_group), [path[0]], use_threads=False))
        except (OSError, pa.ArrowException, StopIteration):
            return pa.array([], text_column.binary_type(depth))
        return text_column.as_binary(text_column.select(batch, path), depth)


def _read_footer(root: Location, name: str, info: fs.FileInfo) -> tuple[pa.Schema, list[Unit]] | str:
    def read() -> tuple[pa.Schema, list[Unit]]:
        with (root / name).open() as opened:
            checksum = zlib.crc32(opened.read_at(min(info.size, _CHECKED_BYTES), max(0, info.size - _CHECKED_BYTES)))
        with open_parquet(root / name) as file:
            return file.schema_arrow, list(_units(name, (*stamp(info, root), checksum), file.metadata))

    try:
        return root.retrying(read)
    except (OSError, pa.ArrowException) as error:
        return cause_of(error)


def _units(name: str, file_stamp: tuple[int, int, int], footer: pq.FileMetaData) -> Iterator[Unit]:
    """A file with no rows still has one unit, so that its output has a schema."""
    first_group = first_row = rows = size = 0
    for group in range(footer.num_row_groups):
        rows, size = rows + footer.row_group(group).num_rows, size + footer.row_group(group).total_byte_size
        if rows and (size >= UNIT_BYTES or rows >= UNIT_ROWS):
            yield Unit(name, *file_stamp, first_group, group + 1, first_row, rows, size)
            first_group, first_row, rows, size = group + 1, first_row + rows, 0, 0
    if rows or not first_row:
        yield Unit(name, *file_stamp, first_group, footer.num_row_groups, first_row, rows, size)
