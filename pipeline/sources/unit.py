"""The piece of an input that becomes one output file."""

import zlib
from dataclasses import dataclass, field

import pyarrow as pa

# These decide what a unit is, so a change would make stored output folders need --update.
UNIT_BYTES, UNIT_ROWS = 32 << 20, 1_000_000
_CHECKED_BYTES = 1 << 16


def is_full(rows: int, size: int) -> bool:
    return bool(rows) and (size >= UNIT_BYTES or rows >= UNIT_ROWS)


def read_end(file: pa.NativeFile, size: int) -> tuple[bytes, int]:
    """A file's last bytes, and their checksum."""
    end = file.read_at(min(size, _CHECKED_BYTES), max(0, size - _CHECKED_BYTES))
    return end, zlib.crc32(end)


@dataclass(frozen=True)
class Unit:
    """Part of one input file. With --limit the last unit may stop early."""

    path: str  # relative to the input folder
    size: int
    modified: int  # in nanoseconds
    checksum: int  # of whatever else decides the rows: some tools keep times when contents change
    start: int  # with `end`, a range in the source's own terms, such as row groups or bytes
    end: int
    first_row: int
    rows: int
    data_bytes: int  # before compression
    detail: str = field(default="", compare=False)  # what else the source needs to read it
    stem: str = field(default="", compare=False)  # of the output's name, if not the path's

    @property
    def name(self) -> str:
        """Readers skip names that start with a dot or an underscore, so those are escaped as in a URL."""
        stem = self.stem or self.path.removesuffix(".parquet")
        shown = f"/{stem}".replace("/_", "/%5F").replace("/.", "/%2E")[1:]
        return f"{shown}-{self.first_row:012}.parquet"
