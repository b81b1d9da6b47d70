"""Text files as a source: a row for each file, or for each line."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.sources.byte_streams import TOO_LONG, decoded, lines_of, not_text, utf8_stream, without_mark
from tagbeam.pipeline.sources.scanned import Scan, ScannedSource, Stretch, stretch_of, until
from tagbeam.pipeline.sources.source import Batch, Enough, Fault, Refusal
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.text.text_column import MAX_ROW_BYTES

_SCHEMA = pa.schema({"text": pa.string()})
_READ_BYTES = 1 << 18


@dataclass(frozen=True)
class TextFileSource(ScannedSource):
    def scan(self, path: str, used: Collection[str] | None, enough: Enough) -> Scan:
        size = len(self._text(path))
        return Scan(_SCHEMA, [Stretch(1, size, size, 0)])

    def known_schema(self, unit: Unit) -> pa.Schema:
        return _SCHEMA

    def read(self, unit: Unit, columns: Collection[str]) -> Iterator[Batch]:
        text, invalid = decoded(pa.array([self._text(unit.path)], pa.binary()))
        faults = dict.fromkeys(invalid, Fault(f"the file {not_text(self.reading.encoding)}"))
        yield Batch(pa.record_batch([text], _SCHEMA), np.arange(1), faults)

    def _text(self, path: str) -> bytes:
        with utf8_stream(self.place(path), self.reading.encoding) as read:
            text = bytearray(without_mark(read(_READ_BYTES)))
            while len(text) <= MAX_ROW_BYTES and (more := read(_READ_BYTES)):
                text += more
        if len(text) > MAX_ROW_BYTES:
            raise Refusal(
                f"{self.place(path)} would be one row, and is over the limit of {MAX_ROW_BYTES >> 20} MiB a row. "
                "Pass --lines to make each line a row."
            )
        return bytes(text)


@dataclass(frozen=True)
class TextLinesSource(ScannedSource):
    """A unit's range counts bytes."""

    def scan(self, path: str, used: Collection[str] | None, enough: Enough) -> Scan:
        return Scan(_SCHEMA, until(enough, (stretch_of(b, b.next_line - b.line) for b in self.blocks(path))))

    def known_schema(self, unit: Unit) -> pa.Schema:
        return _SCHEMA

    def read(self, unit: Unit, columns: Collection[str]) -> Iterator[Batch]:
        for block in self.blocks(unit.path, unit):
            if block.data:
                (texts, bad), cause = decoded(lines_of(block.data)), not_text(self.reading.encoding)
            else:
                texts, bad, cause = pa.nulls(1, pa.string()), [0], TOO_LONG
            faults = {at: Fault(f"the line {cause}", block.line + at) for at in bad}
            yield Batch(pa.record_batch([texts], _SCHEMA), np.arange(block.line, block.next_line) - 1, faults)
