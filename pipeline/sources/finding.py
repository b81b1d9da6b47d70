"""The Parquet files that a file name, a folder or a glob stands for."""

import re
from fnmatch import fnmatchcase

import pyarrow.parquet as pq
from pyarrow import fs

from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError

_WILDCARD = re.compile(r"[*?\[]")
_PARQUET_NAME = re.compile(r"\.(parquet|parq|pq)$", re.IGNORECASE)
_READ_BUFFERS = 32 << 20  # bytes for all the columns of one open file


def find_inputs(source: str, output: Location) -> tuple[Location, dict[str, fs.FileInfo]]:
    """The folder that relative paths start from, and the files in order. Refuses an output among them."""
    root, pattern = _split(source)
    an_output = [*output.path.removeprefix((root / "").path).split("/"), "part.parquet"]
    if output.holds(root) or (root.holds(output) and (not pattern or _matches(an_output, pattern))):
        raise TagbeamError(f"The output {output} overlaps the input {source}. Choose a separate folder.")

    if len(pattern) == 1 and (root / pattern[0]).is_file():
        return root, {pattern[0]: (root / pattern[0]).info()}
    listed = root.files() if root.info().type == fs.FileType.Directory else {}
    names = sorted(name for name in listed if _matches(name.split("/"), pattern))
    names = [
        name
        for name, wanted in zip(names, root.each(lambda name: _is_parquet(root / name), names), strict=True)
        if wanted
    ]
    if not names:
        raise TagbeamError(f"There are no Parquet files at {source}.")
    return root, {name: listed[name] for name in names}


def _split(source: str) -> tuple[Location, list[str]]:
    """The fixed folder, and the names or wildcards below it. A path that exists is never a glob."""
    whole = Location.parse(source)
    kind = whole.info().type
    if kind == fs.FileType.File:
        return whole.parent, [whole.name]
    wildcard = _WILDCARD.search(source)
    if kind == fs.FileType.Directory or not wildcard:
        return whole, []
    cut = source.rfind("/", 0, wildcard.start()) + 1
    return Location.parse(source[:cut] or "."), source[cut:].rstrip("/").split("/")


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _matches(path: list[str], pattern: list[str]) -> bool:
    """Whether the pattern names this file or a folder above it. `**` stands for any number of folders."""
    if not pattern:
        return not any(map(_is_hidden, path))
    if not path:
        return False
    if pattern[0] == "**":
        return _matches(path, pattern[1:]) or (not _is_hidden(path[0]) and _matches(path[1:], pattern))
    asked_for = not _is_hidden(path[0]) or pattern[0][0] in "._"
    return asked_for and fnmatchcase(path[0], pattern[0]) and _matches(path[1:], pattern[1:])


def _is_parquet(file: Location) -> bool:
    """Hive and Trino write files with no ending, so those are told by their first bytes."""
    if _PARQUET_NAME.search(file.name):
        return True
    try:
        with file.open() as opened:
            return opened.read(4) == b"PAR1"
    except OSError:
        return True  # planning reports it as unreadable


def open_parquet(file: Location) -> pq.ParquetFile:
    """A reader that streams pages, so that memory does not follow the size of a row group."""
    opened = file.open()
    footer = pq.read_metadata(opened)
    # Spark's INT96 times are microseconds, and often outside the years that nanoseconds can hold.
    from_spark = any(key.startswith(b"org.apache.spark") for key in footer.metadata or ())
    return pq.ParquetFile(
        opened,
        metadata=footer,
        pre_buffer=False,
        buffer_size=max(1 << 16, min(8 << 20 if file.scheme else 1 << 18, _READ_BUFFERS // max(1, footer.num_columns))),
        coerce_int96_timestamp_unit="us" if from_spark else None,
        page_checksum_verification=True,
    )


def stamp(info: fs.FileInfo, place: Location) -> tuple[int, int]:
    """Size and modification time: what tells that a file has changed."""
    modified = info.mtime_ns or 0
    return info.size, modified - modified % 10**9 if place.scheme == "s3" else modified  # S3 gives seconds in places
