"""CSV and TSV files as a source. Every cell stays text."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.sources.byte_streams import BLOCK_BYTES, decoded, not_text, utf8_stream, without_mark
from tagbeam.pipeline.sources.csv_records import Dialect, OpenQuote, Records, records_in
from tagbeam.pipeline.sources.formats import TSV
from tagbeam.pipeline.sources.scanned import Scan, ScannedSource, Stretch, stretch_of, until
from tagbeam.pipeline.sources.source import Batch, Enough, Fault
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.ragged import Ints

_DELIMITERS = (b",", b";", b"\t", b"|")
_NO_DELIMITER = b"\x1f"  # where the header has one name, a comma is part of the cell
_MOST_CELLS = 1 << 22  # in a batch, where even a short, broken line has a null in every column
_FIRST_RECORD = re.compile(rb'[\r\n]*+(?:[^\r\n"]++|"[^"]*+"|")*+')
_EXCELS_HINT = re.compile(rb"sep=([,;\t|])[\r\n]")


class _Header(NamedTuple):
    dialect: Dialect
    names: list[str]
    line: int
    is_quoted: bool

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(dict.fromkeys(self.names, pa.string()))

    def rows_in(self, records: Records) -> Ints:
        """A blank line is a row only where it can be an empty cell."""
        return np.flatnonzero((records.lines > self.line) & ((records.starts < records.ends) | (len(self.names) == 1)))


@dataclass
class _Signs:
    """What a scan has met."""

    uneven_rows: int = 0
    quotes: bool = False
    doubled_quotes: bool = False


class _NotQuoted(Exception):
    pass


def _split_evenly(start: bytes, delimiter: bytes | None, quoted: bool) -> Records:
    """A file's first records. Unless the delimiter is given, it is the header's that gives most of them its width."""
    header = _FIRST_RECORD.match(start)
    assert header
    newline = b"\r" if re.match(rb"\r+[^\r\n]", start[header.end() : header.end() + 8]) else b"\n"
    unquoted = re.sub(rb'"[^"]*"', b"", header[0])
    delimiters = [delimiter] if delimiter else [each for each in _DELIMITERS if each in unquoted] or [_NO_DELIMITER]

    def evenness(records: Records) -> tuple[int, int]:
        widths = records.widths[records.starts < records.ends].tolist() or [0]
        return widths.count(widths[0]), widths[0]

    return max((Records(start + newline, 1, Dialect(each, newline, quoted)) for each in delimiters), key=evenness)


@dataclass(frozen=True)
class DelimitedSource(ScannedSource):
    """A unit's range counts bytes, and its detail says whether cells are quoted."""

    def scan(self, path: str, used: Collection[str] | None, enough: Enough) -> Scan:
        """TSV comes with and without quoting. Its quotes are text, unless the whole file shows otherwise."""
        quoted, plain = _Signs(), _Signs()
        if self.origin.format != TSV:
            return self._scan(path, enough, True, quoted)
        try:
            scan = self._scan(path, enough, True, quoted)
        except (_NotQuoted, OpenQuote):
            if quoted.doubled_quotes:
                raise
            return self._scan(path, enough, False, plain)
        if quoted.doubled_quotes or not quoted.quotes:
            return scan
        unquoted = self._scan(path, enough, False, plain)
        return scan if quoted.uneven_rows < plain.uneven_rows else unquoted

    def _scan(self, path: str, enough: Enough, quoted: bool, signs: _Signs) -> Scan:
        header = self._header(path, quoted)

        def stretches() -> Iterator[Stretch]:
            for records, block in records_in(self.blocks(path, None, header.dialect.newline), header.dialect):
                rows = header.rows_in(records)
                if self.origin.format == TSV and quoted and b'"' in block.data:
                    if not records.is_strictly_quoted:
                        signs.doubled_quotes = False
                        raise _NotQuoted
                    signs.quotes = True
                    signs.doubled_quotes |= header.is_quoted or b'""' in block.data
                signs.uneven_rows += int((records.widths[rows] != len(header.names)).sum())
                yield stretch_of(block, len(rows))

        return Scan(header.schema, until(enough, stretches()), {"quoted": quoted})

    def known_schema(self, unit: Unit) -> pa.Schema:
        return self._header(unit.path, json.loads(unit.detail)["quoted"]).schema

    def _header(self, path: str, quoted: bool) -> _Header:
        with utf8_stream(self.place(path), self.reading.encoding) as read:
            start = without_mark(read(BLOCK_BYTES))
        hint = _EXCELS_HINT.match(start)
        records = _split_evenly(start, hint[1] if hint else b"\t" if self.origin.format == TSV else None, quoted)
        filled = np.flatnonzero(records.starts < records.ends)[bool(hint) :]
        if not len(filled):
            if records.rest:
                raise OpenQuote(records.last_quote)
            return _Header(records.dialect, [], int(records.next_line), False)
        at, names = filled[0], dict[str, None]()
        width = int(records.widths[at])
        for number, name in enumerate(
            decoded(pa.concat_arrays(records.cells(filled[:1], width, range(width))))[0].to_pylist(), 1
        ):
            if name is None:
                raise TagbeamError(f"its header {not_text(self.reading.encoding)}")
            while not name or name in names:
                name = f"{name or 'column'}_{number}"
            names[name] = None
        return _Header(records.dialect, list(names), int(records.lines[at]), start[records.starts[at]] == ord('"'))

    def read(self, unit: Unit, columns: Collection[str]) -> Iterator[Batch]:
        header, row = self._header(unit.path, json.loads(unit.detail)["quoted"]), unit.first_row
        wanted, width = {name: at for at, name in enumerate(header.names) if name in columns}, len(header.names)
        for records, _ in records_in(self.blocks(unit.path, unit, header.dialect.newline), header.dialect):
            rows, step = header.rows_in(records), max(1, _MOST_CELLS // width)
            for start in range(0, len(rows), step):
                yield self._batch(records, part := rows[start : start + step], width, wanted, row)
                row += len(part)

    def _batch(self, records: Records, rows: Ints, width: int, wanted: dict[str, int], first_row: int) -> Batch:
        widths, arrays = records.widths[rows], []
        even = widths == width
        causes = {at: f"has {widths[at]:,} cells, and the header {width:,}" for at in np.flatnonzero(~even).tolist()}
        for cells in records.cells(rows[even], width, list(wanted.values())):
            texts, invalid = decoded(cells if even.all() else cells.take(pa.array(even.cumsum() - 1, mask=~even)))
            causes |= dict.fromkeys(invalid, not_text(self.reading.encoding))
            arrays.append(texts)
        faults = {at: Fault(f"the row {cause}", int(records.lines[rows[at]])) for at, cause in causes.items()}
        return Batch(pa.record_batch(arrays, list(wanted)), np.arange(first_row, first_row + len(rows)), faults)
