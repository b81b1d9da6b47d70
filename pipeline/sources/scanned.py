"""Formats without a footer. Planning reads each file once, to learn its columns and to cut it into units."""

import codecs
import json
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from tagbeam.pipeline.sources.byte_streams import BLOCK_BYTES, Block, line_blocks, utf8_stream
from tagbeam.pipeline.sources.formats import codec_of
from tagbeam.pipeline.sources.source import Enough, FileSource, Source
from tagbeam.pipeline.sources.unit import Unit, is_full, read_end
from tagbeam.pipeline.system.hardware import usable_cores
from tagbeam.pipeline.system.listing import Entry
from tagbeam.pipeline.system.threads import Pool
from tagbeam.schemas.errors import TagbeamError

R = TypeVar("R")

# Reading a unit of such a file decodes all that lies before it, so the slower that is, the fewer units it gets.
_MOST_UNITS = {"zstd": 16, "gzip": 4, "xz": 1, "bz2": 1}
_MOST_ENCODED_UNITS = 4


@dataclass(frozen=True)
class Reading:
    """What the user says of the files, and what an earlier run that said the same has learned."""

    texts: Sequence[str] = ("text",)  # the columns to label
    lines: bool = False
    encoding: str | None = None
    workers: int | None = None
    known: Mapping[str, list[Unit]] = field(default_factory=dict, repr=False)  # by file
    known_shape: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "encoding", encoding_name(self.encoding))


def encoding_name(given: str | None) -> str | None:
    """One spelling for each encoding, and None for UTF-8."""
    try:
        "".encode(given or "utf-8")  # refuses codecs such as base64 too
    except (LookupError, ValueError):
        raise TagbeamError(f"There is no encoding {given!r}. Some common ones: cp1252, latin-1, utf-16.") from None
    name = codecs.lookup(given or "utf-8").name
    return None if name.startswith("utf-8") else name


class Stretch(NamedTuple):
    """Rows after which a unit may end."""

    rows: int
    size: int  # in bytes
    end: int
    mark: int  # what else it takes to read on from there, such as the line's number


class Scan(NamedTuple):
    schema: pa.Schema
    stretches: list[Stretch]
    detail: Mapping[str, Any] = {}


def until(enough: Enough, stretches: Iterable[Stretch]) -> list[Stretch]:
    taken, rows, size = [], 0, 0
    for stretch in stretches:
        taken.append(stretch)
        if enough.reached(rows := rows + stretch.rows, size := size + stretch.size):
            break
    return taken


def stretch_of(block: Block, rows: int) -> Stretch:
    return Stretch(rows, len(block.data), block.end, block.next_line)


@dataclass(frozen=True)
class ScannedSource(FileSource):
    """A unit's detail is JSON: the scan's, and the `mark` of the stretch before it."""

    reading: Reading

    @cached_property
    def pool(self) -> Pool:
        """For scanning."""
        return Pool(self.reading.workers or usable_cores())

    @abstractmethod
    def scan(self, path: str, used: Collection[str] | None, enough: Enough) -> Scan: ...

    @abstractmethod
    def known_schema(self, unit: Unit) -> pa.Schema:
        """Of a file that an earlier run scanned."""

    def describe(
        self, path: str, file: Entry, used: Collection[str] | None, enough: Enough
    ) -> tuple[pa.Schema, list[Unit]]:
        with self.place(path).open() as opened:
            stamp = (*file.stamp, read_end(opened, file.size)[1])
        if (known := self.reading.known.get(path)) and (known[0].size, known[0].modified, known[0].checksum) == stamp:
            return self.known_schema(known[0]), known
        scan = self.scan(path, used, enough)
        return scan.schema, list(self._cut(path, stamp, scan))

    def _cut(self, path: str, stamp: tuple[int, int, int], scan: Scan) -> Iterator[Unit]:
        """A file with no rows still has one unit, so that its output has a schema."""
        most = _MOST_UNITS.get(codec_of(path) or "", _MOST_ENCODED_UNITS if self.reading.encoding else None)
        least_bytes = sum(stretch.size for stretch in scan.stretches) / most if most else 0
        start = end = first_row = rows = size = 0
        detail = dict(scan.detail)
        for stretch in scan.stretches:
            rows, size, end = rows + stretch.rows, size + stretch.size, stretch.end
            if is_full(rows, size) and size >= least_bytes:
                yield Unit(path, *stamp, start, end, first_row, rows, size, json.dumps(detail))
                start, first_row, rows, size, detail["mark"] = end, first_row + rows, 0, 0, stretch.mark
        if rows or not first_row:
            yield Unit(path, *stamp, start, end, first_row, rows, size, json.dumps(detail))

    def blocks(self, path: str, unit: Unit | None = None, newline: bytes = b"\n") -> Iterator[Block]:
        """Of the whole file, or of one unit."""
        start, end, line = (unit.start, unit.end, json.loads(unit.detail).get("mark", 1)) if unit else (0, None, 1)
        with utf8_stream(self.place(path), self.reading.encoding, start) as read:
            yield from line_blocks(read, start, end, line, newline)

    def each(self, action: Callable[[str], R], files: Mapping[str, Entry]) -> list[R]:
        if self.root.scheme or len(files) == 1 or sum(f.size for f in files.values()) < len(files) * BLOCK_BYTES // 8:
            return super().each(action, files)
        # Not on `pool`, which these actions may wait for.
        return [result for _, result in Pool(self.pool.workers).map(action, files)]

    def settled(self, schemas: Mapping[str, pa.Schema]) -> tuple[Source, Mapping[str, pa.Schema]]:
        """A copy without what only planning needs."""
        return replace(self, reading=replace(self.reading, known={}, known_shape="")), schemas
