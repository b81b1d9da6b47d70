"""What the input files say of themselves: their units of work, their columns, or why they cannot be read."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from tagbeam.pipeline.sources.batches import Selection, read_rows
from tagbeam.pipeline.sources.source import READ_ERRORS, Enough, Inputs, Refusal, Source
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.storage import cause_of
from tagbeam.pipeline.text import text_column
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import InputKind

_FILES_AT_ONCE = 2000
_SAMPLED_UNITS, _SAMPLE_BYTES = 4, 1 << 20


@dataclass
class Survey:
    source: Source
    units: list[Unit] = field(default_factory=list)
    schemas: dict[str, pa.Schema] = field(default_factory=dict)  # files with equal schemas share one object
    unreadable: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, inputs: Inputs, limit: int | None, used: Collection[str] | None = None, most_bytes: int | None = None
    ) -> "Survey":
        """Describe the files, or only enough of them for `limit` rows or about `most_bytes`."""
        survey = cls(inputs.source)
        survey._describe(inputs.files, used, Enough(limit, most_bytes))
        survey.source, schemas = survey.source.settled(survey.schemas)
        survey.schemas = dict(schemas)
        return survey

    def _describe(self, files: Mapping[str, Any], used: Collection[str] | None, enough: Enough) -> None:
        source = self.source
        known: dict[bytes, pa.Schema] = {}

        def describe(name: str) -> tuple[pa.Schema, list[Unit]] | str:
            if fault := files[name].fault:
                return fault
            try:
                schema, units = source.root.retrying(lambda: source.describe(name, files[name], used, enough))
            except Refusal:
                raise
            except READ_ERRORS as error:
                return cause_of(error)
            return known.setdefault(schema.serialize().to_pybytes(), schema), units

        names = [name for name, file in files.items() if file.size or file.fault]  # no bytes, no rows
        start = rows = size = 0
        while start < len(names):
            step = _FILES_AT_ONCE if enough == Enough() else min(start + 1, _FILES_AT_ONCE)
            batch, start = {name: files[name] for name in names[start : start + step]}, start + step
            for name, found in zip(batch, source.each(describe, batch), strict=True):
                if isinstance(found, str):
                    self.unreadable[name] = found
                    continue
                self.schemas[name], units = found
                for unit in units:
                    self.units.append(replace(unit, rows=min(unit.rows, enough.rows - rows)) if enough.rows else unit)
                    if enough.reached(rows := rows + unit.rows, size := size + unit.data_bytes):
                        return

    def distinct_schemas(self) -> dict[str, pa.Schema]:
        """Each schema, under the first file that has it."""
        first_files = {id(schema): name for name, schema in reversed(self.schemas.items())}
        return {name: self.schemas[name] for name in sorted(first_files.values())}

    def settle_columns(self, columns: Sequence[str], given: str | None, discreet: bool = False) -> dict[str, InputKind]:
        """What each holds. A file with rows that lacks one, or holds another kind, counts as unreadable.

        If `discreet`, the cause names none of the file's columns: in a CSV without a header they are its first row.
        """
        types = {column: self._settle_type(column, discreet) for column in columns}
        return text_column.input_kinds(types, given, self._sample)

    def _settle_type(self, column: str, discreet: bool) -> pa.DataType:
        types, faults = {}, {}
        for name, schema in self.distinct_schemas().items():
            try:
                types[name] = text_column.find_column(schema, column)[1]
            except TagbeamError as error:
                faults[id(schema)] = (
                    f"{name} has no column {column!r} of text. Name one with --column." if discreet else str(error)
                )
        if not types:
            causes = [*faults.values(), *(f"Cannot read {name}: {cause}" for name, cause in self.unreadable.items())]
            raise TagbeamError(causes[0] if causes else f"The files in {self.source.root} are all empty.")

        with_rows = {id(self.schemas[unit.path]) for unit in self.units if unit.rows != 0}
        first = min(types, key=lambda name: (pa.types.is_null(types[name]), id(self.schemas[name]) not in with_rows))
        for name, kind in types.items():
            if not pa.types.is_null(kind) and text_column.text_depth(kind) != text_column.text_depth(types[first]):
                faults[id(self.schemas[name])] = f"Column {column!r} holds {kind}, but {types[first]} in {first}."
        for unit in self.units:
            if unit.rows != 0 and (cause := faults.get(id(self.schemas[unit.path]))):
                self.unreadable[unit.path] = cause
        self.units = [unit for unit in self.units if id(self.schemas[unit.path]) not in faults]
        self.schemas = {name: schema for name, schema in self.schemas.items() if id(schema) not in faults}
        return types[first]

    def _sample(self, column: str) -> pa.Array:
        """The first rows of a few units of a list column. Damage is left for the job to report."""
        parts = [pa.array([], text_column.binary_type(1))]
        for unit in self.units[:: max(1, len(self.units) // _SAMPLED_UNITS)]:
            with suppress(*READ_ERRORS, StopIteration):
                parts += next(read_rows(Selection(self.source, {column: "tokens"}), unit, _SAMPLE_BYTES)).texts
        return pa.concat_arrays(parts)
