"""All that a job knows of its input's format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.listing import Entry, entry_of
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.ragged import Ints

R = TypeVar("R")

READ_ERRORS = (OSError, pa.ArrowException, TagbeamError)  # these make one file unreadable, and stop no other

# Marks that a source may put in a field's metadata.
UNFIT = b"tagbeam:unfit"  # what the column holds, if the output could not hold the same
IMPLIED = b"tagbeam:implied"  # it only counts rows, so it is kept only if another file's says more


class Refusal(TagbeamError):
    """What one file shows to be wrong with the whole job."""


@dataclass(frozen=True)
class Origin:
    """What an output folder records of its input."""

    root: str  # the folder that units' paths start from
    given: str = ""  # INPUT, made absolute
    format: str = "Parquet"
    table: str | None = None  # a table's own id, which stays when it moves
    version: int | None = None  # of a table
    schema_version: int | None = None  # where a table counts that apart
    shape: str = ""  # what a scan has learned of all the files together

    def __str__(self) -> str:
        return self.given or self.root


class Fault(NamedTuple):
    """Why a row must not be labelled."""

    cause: str  # it never quotes the row, which may be personal data
    line: int | None = None  # from 1


class Batch(NamedTuple):
    rows: pa.RecordBatch  # its schema's metadata is what the file says of itself alone
    numbers: Ints  # each row's place in its file
    faults: Mapping[int, Fault] = {}  # by the row's place in this batch


class Enough(NamedTuple):
    """How much of its input a job wants."""

    rows: int | None = None
    data_bytes: int | None = None

    def reached(self, rows: int, data_bytes: int) -> bool:
        return rows >= (self.rows or rows + 1) or data_bytes >= (self.data_bytes or data_bytes + 1)


@dataclass(frozen=True)
class Source(ABC):
    """Small, since it is pickled for the workers, and safe to use from many threads."""

    origin: Origin

    def place(self, path: str) -> Location:
        return Location.parse(path) if path.startswith("/") or "://" in path else self.root / path

    @cached_property
    def root(self) -> Location:
        scheme, _, path = self.origin.root.rpartition("://")
        return Location(scheme, path)

    @abstractmethod
    def describe(
        self, path: str, file: Any, used: Collection[str] | None, enough: Enough
    ) -> tuple[pa.Schema, list[Unit]]:
        """The columns and units of one of the `Inputs`. The job uses only the columns `used`, or all of them."""

    def each(self, action: Callable[[str], R], files: Mapping[str, Any]) -> list[R]:
        """Describe many files, as many at a time as pays."""
        return self.root.each(action, files)

    def settled(self, schemas: Mapping[str, pa.Schema]) -> tuple["Source", Mapping[str, pa.Schema]]:
        """The source to read with, and each file's schema, once all files are described."""
        return self, schemas

    def discreet_origin(self, kept: Collection[str]) -> Origin:
        """For the record of a job that must say nothing of the other columns' contents."""
        return self.origin

    @abstractmethod
    def read(self, unit: Unit, columns: Collection[str]) -> Iterator[Batch]:
        """Those of the columns that the file has, a few megabytes at a time and in the same order every time."""

    def check_unchanged(self, unit: Unit) -> None:  # noqa: B027
        """Called once a unit is read. Raises if its file is no longer the one that was described."""

    def folder_columns(self, paths: Collection[str]) -> set[str]:
        """The columns that readers will take from the names of the output's folders."""
        return set()


@dataclass(frozen=True)
class FileSource(Source):
    """Files that are no table: they may change in place, and their folders carry over to the output."""

    def check_unchanged(self, unit: Unit) -> None:
        if entry_of(self.place(unit.path)).stamp != (unit.size, unit.modified):
            raise TagbeamError("it changed while the job ran")

    def folder_columns(self, paths: Collection[str]) -> set[str]:
        return {part.partition("=")[0] for path in paths for part in path.split("/")[:-1] if "=" in part}


@dataclass(frozen=True)
class Inputs:
    """What INPUT stands for just now."""

    source: Source
    files: Mapping[str, Entry | Any]  # in order, by path; each has at least an entry's `size`, `stamp` and `fault`
    notes: list[str] = field(default_factory=list)  # for the user
    bytes_to_scan: int = 0  # that describing the files will read
