"""The files below a folder, with the faults and links that Arrow's own listing hides or trips on."""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from pyarrow import fs

from tagbeam.pipeline.system.storage import Location, cause_of


class Entry(NamedTuple):
    size: int = 0
    modified: int = 0  # in nanoseconds
    fault: str | None = None  # why it cannot be looked at; it may then be a folder
    target: str | None = None  # its real path, if a link leads to it

    @property
    def stamp(self) -> tuple[int, int]:
        """What tells that a file has changed."""
        return self.size, self.modified


def entry_of(place: Location) -> Entry:
    if place.scheme:
        return _stored_entry(place.info(), place)
    status = os.stat(place.path)  # noqa: PTH116
    return Entry(status.st_size, status.st_mtime_ns)


def files_below(folder: Location, enter: Callable[[str], bool] = lambda name: True) -> dict[str, Entry]:
    """By relative path. On a disk, only the folders that `enter` accepts are searched."""
    if not folder.scheme:
        return dict(_walk(folder.path, "", (folder.path,), False, enter)) if Path(folder.path).is_dir() else {}
    files = (info for info in folder.listing(recursive=True) if info.type == fs.FileType.File)
    return {info.path[len((folder / "").path) :]: _stored_entry(info, folder) for info in files}


def _stored_entry(info: fs.FileInfo, place: Location) -> Entry:
    modified = info.mtime_ns or 0
    # S3 gives only seconds in some of its answers.
    return Entry(info.size or 0, modified - modified % 10**9 if place.scheme == "s3" else modified)


def _walk(
    folder: str, prefix: str, above: tuple[str, ...], linked: bool, enter: Callable[[str], bool]
) -> Iterator[tuple[str, Entry]]:
    for child in list(os.scandir(folder)):
        name, is_link = prefix + child.name, child.is_symlink()
        real = os.path.realpath(child.path) if is_link else child.path
        try:
            status = child.stat()
            if stat.S_ISREG(status.st_mode):
                yield name, Entry(status.st_size, status.st_mtime_ns, None, real if linked or is_link else None)
            elif stat.S_ISDIR(status.st_mode) and enter(name) and not _leads_back(real, above):
                yield from _walk(real, f"{name}/", (*above, real), linked or is_link, enter)
        except OSError as error:
            if is_link:
                yield name, Entry(fault=f"its link to {real} fails: {cause_of(error)}")
            elif not isinstance(error, FileNotFoundError):  # or it has gone since it was listed
                yield name, Entry(fault=cause_of(error))


def _leads_back(folder: str, above: tuple[str, ...]) -> bool:
    return any(Path(earlier).is_relative_to(folder) for earlier in above)
