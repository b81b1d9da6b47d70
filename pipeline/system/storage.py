"""Files on local disks and object stores."""

import errno
import os
import time
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
from pyarrow import fs

from tagbeam.schemas.errors import TagbeamError

T = TypeVar("T")
R = TypeVar("R")

RETRY_PAUSES = (0.2, 1.0, 4.0)  # seconds; the store clients also retry single requests
_PASSING_ERRNOS = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.ECONNRESET, errno.EAGAIN, errno.EBUSY)
_STORE_THREADS = 64


@cache
def _filesystem(scheme: str, bucket: str) -> fs.FileSystem:
    if not scheme:
        return fs.LocalFileSystem()
    if scheme == "gs" and (emulator := os.environ.get("STORAGE_EMULATOR_HOST")):
        protocol, _, host = emulator.rpartition("://")
        return fs.GcsFileSystem(anonymous=True, endpoint_override=host, scheme=protocol or "http")
    if scheme == "s3" and (endpoint := os.environ.get("AWS_ENDPOINT_URL")):
        return fs.S3FileSystem(endpoint_override=endpoint)  # from_uri would ask Amazon for the bucket's region
    return fs.FileSystem.from_uri(f"{scheme}://{bucket}")[0]


@dataclass(frozen=True)
class Location:
    """An absolute local path, or an object's or folder's place in a bucket."""

    scheme: str  # "", "gs" or "s3"
    path: str

    @classmethod
    def parse(cls, text: str | Path) -> "Location":
        scheme, separator, rest = str(text).partition("://")
        if not separator or scheme == "file":
            return cls("", Path(rest or text).expanduser().resolve().as_posix())
        if scheme not in ("gs", "s3"):
            raise TagbeamError(f"{text}: use a local path, gs:// or s3://.")
        return cls(scheme, rest.rstrip("/"))

    def __str__(self) -> str:
        return f"{self.scheme}://{self.path}" if self.scheme else self.path

    def __truediv__(self, name: str) -> "Location":
        return Location(self.scheme, f"{self.path.rstrip('/')}/{name}")

    @property
    def parent(self) -> "Location":
        return Location(self.scheme, self.path.rpartition("/")[0] or "/")

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def filesystem(self) -> fs.FileSystem:
        return _filesystem(self.scheme, self.path.partition("/")[0])

    def holds(self, other: "Location") -> bool:
        return self == other or str(other).startswith(str(self / ""))

    def info(self) -> fs.FileInfo:
        return self.retrying(lambda: self.filesystem.get_file_info(self.path))

    def is_file(self) -> bool:
        return self.info().type == fs.FileType.File

    def files(self, recursive: bool = True) -> dict[str, fs.FileInfo]:
        """The files below this folder, by relative path."""
        selector = fs.FileSelector(self.path, allow_not_found=True, recursive=recursive)
        found = self.retrying(lambda: self.filesystem.get_file_info(selector))
        return {info.path[len((self / "").path) :]: info for info in found if info.type == fs.FileType.File}

    def open(self) -> pa.NativeFile:
        return self.filesystem.open_input_file(self.path)

    def read(self) -> bytes:
        def read_once() -> bytes:
            with self.open() as file:
                return file.read()

        return self.retrying(read_once)

    def write(self, data: bytes, scratch: "Location | None" = None) -> None:
        """Replace the file in one step, by way of a draft in `scratch` or beside it."""

        def write_once() -> None:
            draft = Draft(self, scratch or self.parent)
            try:
                draft.stream.write(data)
                draft.commit()
            finally:
                draft.discard()

        self.retrying(write_once)

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            self.retrying(lambda: self.filesystem.delete_file(self.path))

    def make_folder(self) -> None:
        if not self.scheme:
            Path(self.path).mkdir(parents=True, exist_ok=True)

    def may_pass(self, error: Exception) -> bool:
        """Whether trying again could help."""
        if not isinstance(error, OSError) or isinstance(error, FileNotFoundError | PermissionError):
            return False
        return bool(self.scheme) or error.errno in _PASSING_ERRNOS

    def retrying(self, action: Callable[[], T]) -> T:
        for pause in RETRY_PAUSES:
            try:
                return action()
            except OSError as error:
                if not self.may_pass(error):
                    raise
            time.sleep(pause)
        return action()

    def each(self, action: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Do one small storage action per item, many at a time."""
        with ThreadPoolExecutor(_STORE_THREADS if self.scheme else min(8, os.cpu_count() or 1)) as threads:
            return list(threads.map(action, items))


class Draft:
    """A file that takes its final name only once it is whole.

    Object stores need this too: closing a half-written stream publishes it.
    """

    def __init__(self, final: Location, scratch: Location) -> None:
        scratch.make_folder()
        self._final = final
        self._draft: Location | None = scratch / f".{uuid.uuid4().hex}.tmp"
        self.stream = final.filesystem.open_output_stream(self._draft.path, compression=None)

    def commit(self) -> None:
        assert self._draft
        self.stream.close()
        if not self._final.scheme:
            with Path(self._draft.path).open("rb+") as written:
                os.fsync(written.fileno())  # or a power cut could leave the name without the data
        self._final.parent.make_folder()
        self._final.filesystem.move(self._draft.path, self._final.path)
        self._draft = None

    def discard(self) -> None:
        """Remove the draft, unless it was committed."""
        if self._draft:
            with suppress(OSError):
                self.stream.close()
            with suppress(OSError):
                self._draft.filesystem.delete_file(self._draft.path)


def cause_of(error: Exception) -> str:
    """One line that says what went wrong."""
    number = getattr(error, "errno", None)
    return os.strerror(number) if number else " ".join(str(error).split())[:400] or type(error).__name__
