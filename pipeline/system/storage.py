"""Files on local disks and object stores."""

import errno
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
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
_GCS_PATIENCE = timedelta(seconds=15)  # for one request; Arrow's own is 15 minutes
_NO_GOOGLE_TOKEN = "OAuth2 access token"


def own_endpoint(scheme: str) -> str | None:
    """The server that the user has put in place of Google's or Amazon's."""
    if scheme == "gs" and (emulator := os.environ.get("STORAGE_EMULATOR_HOST")):
        return emulator if "://" in emulator else f"http://{emulator}"
    return os.environ.get("AWS_ENDPOINT_URL") if scheme == "s3" else None


@cache
def _filesystem(scheme: str, bucket: str) -> fs.FileSystem:
    if not scheme:
        return fs.LocalFileSystem()
    endpoint = own_endpoint(scheme)
    if scheme == "gs" and endpoint:
        protocol, _, host = endpoint.partition("://")
        return fs.GcsFileSystem(anonymous=True, endpoint_override=host, scheme=protocol, retry_time_limit=_GCS_PATIENCE)
    if scheme == "gs":
        return fs.GcsFileSystem(retry_time_limit=_GCS_PATIENCE)
    if endpoint:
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
            path = os.path.realpath(Path(rest or text).expanduser())
            if not is_utf8(path):
                raise TagbeamError(f"{path}: the name is not UTF-8. Rename it.")
            return cls("", Path(path).as_posix())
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
    def parents(self) -> list["Location"]:
        """Nearest first, up to the bucket or the root."""
        return [self.parent, *self.parent.parents] if "/" in self.path.rstrip("/") else []

    @property
    def filesystem(self) -> fs.FileSystem:
        return _filesystem(self.scheme, self.path.partition("/")[0])

    def holds(self, other: "Location") -> bool:
        return self == other or str(other).startswith(str(self / ""))

    def info(self) -> fs.FileInfo:
        return self.retrying(lambda: self.filesystem.get_file_info(self.path))

    def is_file(self) -> bool:
        return self.info().type == fs.FileType.File

    def may_be_seen(self) -> bool:
        """Whether something is here, for places that the user need not have the right to look at."""
        try:
            return self.filesystem.get_file_info(self.path).type != fs.FileType.NotFound
        except OSError:
            return False

    def listing(self, recursive: bool) -> list[fs.FileInfo]:
        selector = fs.FileSelector(self.path, allow_not_found=True, recursive=recursive)
        return self.retrying(lambda: self.filesystem.get_file_info(selector))

    def names(self) -> list[str]:
        """Of the files and folders directly in this folder."""
        if self.scheme:
            return [info.base_name for info in self.listing(recursive=False)]
        try:
            return os.listdir(self.path)  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return []

    def open(self) -> pa.NativeFile:
        return self.filesystem.open_input_file(self.path)

    def read(self) -> bytes:
        def read_once() -> bytes:
            with self.open() as file:
                return file.read()

        return self.retrying(read_once)

    def write(self, data: bytes, scratch: "Location | None" = None, check: Callable[[], object] = bool) -> None:
        """Replace the file in one step, by way of a draft in `scratch` or beside it. See `Draft.commit`."""

        def write_once() -> None:
            draft = Draft(self, scratch or self.parent)
            try:
                draft.stream.write(data)
                draft.commit(check)
            finally:
                draft.discard()

        self.retrying(write_once)

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            self.retrying(lambda: self.filesystem.delete_file(self.path))

    def empty(self) -> None:
        """Delete all that is in this folder now, though others may be adding to it."""

        def remove(name: str) -> None:
            entry = self / name
            while not self.scheme and Path(entry.path).is_dir():
                with suppress(FileNotFoundError):
                    try:
                        shutil.rmtree(entry.path)
                    except OSError as error:
                        if error.errno != errno.ENOTEMPTY:
                            raise
            entry.delete()

        self.each(remove, self.names())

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
                if _NO_GOOGLE_TOKEN in str(error):
                    raise no_google_credentials(self) from None
                if not self.may_pass(error):
                    raise
            time.sleep(pause)
        return action()

    def each(self, action: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Do one small storage action per item, many at a time."""
        if not self.scheme:  # threads would spend longer passing the GIL around than a disk takes
            return list(map(action, items))
        threads = ThreadPoolExecutor(_STORE_THREADS)
        try:
            return list(threads.map(action, items))
        finally:
            threads.shutdown(cancel_futures=True)


class Draft:
    """A file that takes its final name only once it is whole.

    Object stores need this too: closing a half-written stream publishes it.
    """

    def __init__(self, final: Location, scratch: Location) -> None:
        draft = scratch / f".{uuid.uuid4().hex}.tmp"
        self._final = final
        self._draft: Location | None = draft
        self.stream = _in_folder(draft, lambda: final.filesystem.open_output_stream(draft.path, None, 1 << 16))

    def commit(self, check: Callable[[], object] = bool) -> None:
        """`check` runs once others can see the draft, and may raise. Whoever deletes the draft stops the commit."""
        draft, final = self._draft, self._final
        assert draft
        self.stream.close()
        if not final.scheme:
            written = os.open(draft.path, os.O_RDWR)
            try:
                os.fsync(written)  # or a power cut could leave the name without the data
            finally:
                os.close(written)
        check()
        _in_folder(final, lambda: final.filesystem.move(draft.path, final.path))
        self._draft = None

    def discard(self) -> None:
        """Remove the draft, unless it was committed."""
        if self._draft:
            with suppress(OSError):
                self.stream.close()
            with suppress(OSError):
                self._draft.filesystem.delete_file(self._draft.path)


def _in_folder(file: Location, make: Callable[[], T]) -> T:
    """Make the file, and its folder only if that proves to be missing."""
    try:
        return make()
    except FileNotFoundError:
        file.parent.make_folder()
        return make()


def is_utf8(name: str) -> bool:
    return name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name)


def no_google_credentials(place: Location) -> TagbeamError:
    return TagbeamError(f"Google accepted no credentials for {place}. Run: gcloud auth application-default login")


def cause_of(error: Exception) -> str:
    """One line that says what went wrong."""
    number = getattr(error, "errno", None)
    return os.strerror(number) if number else " ".join(str(error).split())[:400] or type(error).__name__
