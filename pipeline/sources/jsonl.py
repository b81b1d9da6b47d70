"""JSONL files as a source. All files of a job get the one schema that holds every value of them all."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.sources import json_shapes as shapes
from tagbeam.pipeline.sources.byte_streams import BLOCK_BYTES, TOO_LONG, Block
from tagbeam.pipeline.sources.json_lines import Fields, Lines, lines_in, parse_carefully, parse_plainly, widened
from tagbeam.pipeline.sources.scanned import Scan, ScannedSource, Stretch, stretch_of, until
from tagbeam.pipeline.sources.source import Batch, Enough, Fault, Origin, Source
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.text.text_column import find_column, top_level_names
from tagbeam.schemas.errors import TagbeamError

_SHAPE = b"tagbeam:shape"
_ONE_DOCUMENT = re.compile(rb'\s*(\[\s*\{|[\[{][ \t\r]*\n\s*["\[\]])')


def _schema(fields: Fields, noted: bool = False) -> pa.Schema:
    types = {key: shapes.arrow_type(shape) for key, shape in fields.items()}
    return pa.schema(types, {_SHAPE: json.dumps(fields)} if noted else None)


@dataclass(frozen=True)
class JsonlSource(ScannedSource):
    """A unit's range counts bytes, and its detail has the scanner's `subtle`. The origin has all files' shape."""

    def scan(self, path: str, used: Collection[str] | None, enough: Enough) -> Scan:
        scanner = _Scanner(self, used)
        stretches = until(enough, scanner.stretches(self.blocks(path)))
        # A column that never held text keeps its type, for the message that refuses it.
        unfit = {key: shape for key, shape in scanner.unfit.items() if scanner.fields.get(key) is None}
        if not scanner.fields and not unfit and scanner.first_fault:
            raise TagbeamError(f"no line is a record, and {scanner.first_fault}")
        return Scan(_schema(scanner.fields | unfit, noted=True), stretches, {"subtle": scanner.subtle})

    def known_schema(self, unit: Unit) -> pa.Schema:
        return self._known_schema

    @cached_property
    def _known_schema(self) -> pa.Schema:
        return _schema(json.loads(self.reading.known_shape), noted=True)

    def settled(self, schemas: Mapping[str, pa.Schema]) -> tuple[Source, Mapping[str, pa.Schema]]:
        """A file that lacks a column to label, or has another kind of it, keeps its schema and counts as unreadable."""
        fields: Fields = {}
        distinct, joined = {id(schema): schema for schema in schemas.values()}, set()
        known = self.reading.known_shape.encode()  # it comes first, to keep the order of finished files' columns
        for key, schema in sorted(distinct.items(), key=lambda pair: pair[1].metadata[_SHAPE] != known):
            try:
                for column in self.reading.texts:
                    find_column(schema, column)
            except TagbeamError:
                continue
            wider, unfit = widened(fields, json.loads(schema.metadata[_SHAPE]), self.reading.texts)
            if not unfit:
                fields = wider
                joined.add(key)
        source, common = replace(self, origin=replace(self.origin, shape=json.dumps(fields))), _schema(fields)
        shared = {path: common if id(schema) in joined else schema for path, schema in schemas.items()}
        return ScannedSource.settled(source, shared)

    def discreet_origin(self, kept: Collection[str]) -> Origin:
        """The keys inside an object may be data."""
        fields = shapes.only(self._fields, [*kept, *self.reading.texts])
        return replace(self.origin, shape=json.dumps(fields))

    @cached_property
    def _fields(self) -> Fields:
        return json.loads(self.origin.shape)

    def read(self, unit: Unit, columns: Collection[str]) -> Iterator[Batch]:
        fields = {key: shape for key, shape in self._fields.items() if key in columns}
        schema, row = _schema(fields), unit.first_row
        subtle = json.loads(unit.detail)["subtle"]
        for block in self.blocks(unit.path, unit):
            if not block.data:
                nulls = pa.record_batch([pa.nulls(1, kind) for kind in schema.types], schema)
                yield Batch(nulls, np.array([row]), {0: Fault(f"the line {TOO_LONG}", block.line)})
                row += 1
            for lines in lines_in(block):
                table, faults = self._parse(lines, fields, subtle)
                yield Batch(table.combine_chunks().to_batches()[0], np.arange(row, row + len(table)), faults)
                row += len(table)

    def _parse(self, lines: Lines, fields: Fields, subtle: list[int]) -> tuple[pa.Table, dict[int, Fault]]:
        """In parts if need be, so that one odd line slows only its neighbours."""
        if not (subtle and lines.overlap(*subtle)) and (table := parse_plainly(lines, fields, True)):
            return table, {}
        if len(parts := list(lines.parts())) == 1:
            return self._parse_carefully(lines, fields)
        tables, faults, start = [], dict[int, Fault](), 0
        for table, own in (self._parse(part, fields, subtle) for part in parts):
            tables.append(table)
            faults |= {start + at: fault for at, fault in own.items()}
            start += len(table)
        return pa.concat_tables(tables), faults

    def _parse_carefully(self, lines: Lines, fields: Fields) -> tuple[pa.Table, dict[int, Fault]]:
        rows, faults, texts = [], {}, self.reading.texts
        holding_text = fields.keys() & top_level_names(texts)
        for at, (values, own, fault) in enumerate(parse_carefully(lines, fields, self.reading.encoding)):
            for key in widened(fields, {key: own.get(key) for key in holding_text}, texts)[1]:
                fault = f"has {key!r} with another kind of value than the text of the other lines"
                del values[key]
            if fault:
                faults[at] = Fault(f"the line {fault}", int(lines.numbers[at]))
            rows.append(values)
        return pa.table({k: shapes.to_array([row.get(k) for row in rows], s) for k, s in fields.items()}), faults


class _Scanner:
    """Learns the fields of one file. Threads pass over the blocks that add nothing, which is nearly all of them."""

    def __init__(self, source: JsonlSource, used: Collection[str] | None) -> None:
        self._reading, self._pool, self._used = source.reading, source.pool, used
        self.fields: Fields = {}
        self.unfit: Fields = {}
        self.first_fault: str | None = None
        self.subtle: list[int] = []  # the first and last bad line that Arrow would pass if it skipped a key

    def stretches(self, blocks: Iterator[Block]) -> Iterator[Stretch]:
        if (first := next(blocks, None)) is None:
            return
        if _ONE_DOCUMENT.match(first.data, 0, BLOCK_BYTES):
            raise TagbeamError(
                "it is one JSON document, and tagbeam reads a record a line. Convert a list with: jq -c '.[]'. "
                "If it is no input, leave it out with a glob"
            )
        yield self._learn(first, [(lines, False) for lines in lines_in(first)])
        for block, checked in self._pool.map(self._check, blocks):
            yield self._learn(block, checked)

    def _check(self, block: Block) -> list[tuple[Lines, bool]]:
        return [(lines, self._adds_nothing(lines)) for lines in lines_in(block)]

    def _adds_nothing(self, lines: Lines) -> bool:
        if self._used is None or not self.fields:
            return parse_plainly(lines, self.fields, False) is not None
        fields = {key: self.fields.get(key) for key in self._used}
        # Where Arrow passes over unused keys, it also passes over new keys inside the used ones.
        is_flat = not any("{" in json.dumps(shape) for shape in fields.values())
        return parse_plainly(lines, fields if is_flat else self.fields, is_flat) is not None

    def _learn(self, block: Block, checked: list[tuple[Lines, bool]]) -> Stretch:
        if not block.data:
            self.first_fault = self.first_fault or f"line {block.line:,} {TOO_LONG}"
        for part in (part for lines, is_known in checked if not is_known for part in lines.parts()):
            if not self._adds_nothing(part):
                self._widen(part)
        return stretch_of(block, sum(len(lines.numbers) for lines, _ in checked) if block.data else 1)

    def _note(self, line: Lines, fault: str) -> None:
        [number] = line.numbers.tolist()
        self.first_fault = self.first_fault or f"line {number:,} {fault}"
        if parse_plainly(line, {"\0": None}, True):
            self.subtle = [*(self.subtle[:1] or [number]), number]

    def _widen(self, lines: Lines) -> None:
        used, records = self._used, parse_carefully(lines, self._used, self._reading.encoding)
        seen: list[Fields] = []
        for at, (_, fields, fault) in enumerate(records):
            if fault:
                self._note(Lines(lines.texts[at : at + 1], lines.numbers[at : at + 1]), fault)
            if fields in seen:
                continue
            seen.append(fields)
            if used is not None and len(self.fields) + len(fields) > shapes.MOST_KEYS:
                fields = {key: shape for key, shape in fields.items() if key in used}
            self.fields, unfit = widened(self.fields, fields, self._reading.texts)
            self.unfit |= unfit
            if used is None and len(self.fields) > shapes.MOST_KEYS:
                raise TagbeamError(f"its records have over {shapes.MOST_KEYS:,} keys. Name those to keep in --keep")
