"""What a Parquet file in an output folder proves to be, from the receipt in its footer."""

import base64
import json
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa

from tagbeam.pipeline.job.manifest import Job, layout_of
from tagbeam.pipeline.sources.parquet_file import NotParquet, OpenFile, read_footer
from tagbeam.pipeline.sources.source import READ_ERRORS
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.listing import Entry
from tagbeam.pipeline.system.storage import Location, is_utf8

RECEIPT_KEY = b"tagbeam"


@dataclass
class Receipt:
    """Stored in an output file's own footer, so that data and counts are committed in one step."""

    name: str
    seal: str
    rows: int = 0
    tokens: int = 0
    spans: int = 0
    bad_rows: dict[str, list[int]] = field(default_factory=dict)  # rows of the input file, by cause
    bad_lines: list[list[int]] = field(default_factory=list)  # pairs of a bad row and its line, where there are lines


class OutputFile(NamedTuple):
    size: int
    modified: int
    receipt: Receipt | None = None  # None unless tagbeam wrote it under this name, and it is whole
    layout: str = ""
    damaged: bool = False

    def has_rows_of(self, unit: Unit, job: Job) -> bool:
        receipt = self.receipt
        return bool(receipt and unit.rows == receipt.rows and receipt.seal == job.terms.seal(unit))

    def completes(self, unit: Unit, job: Job) -> bool:
        return self.layout == job.layout and self.has_rows_of(unit, job)

    def to_list(self) -> list[Any]:
        return [self.size, self.modified, self.receipt and vars(self.receipt), self.layout, self.damaged]

    @classmethod
    def from_list(cls, stored: list[Any]) -> "OutputFile":
        size, modified, receipt, layout, damaged = stored
        return cls(size, modified, receipt and Receipt(**receipt), layout, damaged)


def examine(folder: Location, name: str, entry: Entry, every_page: bool = False) -> OutputFile | None:
    """None if the file has gone."""
    place = folder / name
    if entry.fault or not is_utf8(name):
        return OutputFile(*entry.stamp)
    try:
        footer = place.retrying(lambda: read_footer(place, entry.size))[0].metadata
        keys = footer.metadata or {}
        receipt = Receipt(**json.loads(keys[RECEIPT_KEY])) if RECEIPT_KEY in keys else None
        if not receipt or receipt.name != name:
            return OutputFile(*entry.stamp)
        if receipt.rows == footer.num_rows and (not every_page or _pages_are_whole(place, entry.size)):
            return OutputFile(*entry.stamp, receipt, _layout(keys[b"ARROW:schema"]))
    except FileNotFoundError:
        return None
    except (NotParquet, ValueError, TypeError, KeyError):
        pass
    return OutputFile(*entry.stamp, damaged=True)


@lru_cache(16)
def _layout(stored_schema: bytes) -> str:
    return layout_of(pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored_schema))))


def _pages_are_whole(place: Location, size: int) -> bool:
    def read_all() -> None:
        with OpenFile.of(place, size) as file:
            for _ in file.batches(None):
                pass

    try:
        place.retrying(read_all)
    except READ_ERRORS:
        return False
    return True
