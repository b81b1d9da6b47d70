"""Files, plain or compressed, as bytes, text or lines."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from tagbeam.schemas.errors import TagbeamError

_BLOCK_CHARACTERS = 1 << 23
BYTE_ORDER_MARK = "\ufeff"


def _open_only_member(path: Path, _: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise TagbeamError(f"{path} holds {len(names)} files, {names[:5]}. Unpack it and name those to read.")
        try:
            return archive.open(names[0])
        except RuntimeError as error:  # a password, or an unknown compression
            raise OSError(error) from None


_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".xz": lzma.open,
    ".bz2": bz2.open,
    ".zip": _open_only_member,
}


def format_suffix(path: Path) -> str:
    """The file's ending, looking through compression."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield file
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise TagbeamError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def read_blocks(path: Path, encoding: str) -> Iterator[str]:
    """The file's text in whole lines, as it was written, but for a byte-order mark."""
    line = 1
    try:
        with open_bytes(path) as raw, io.TextIOWrapper(raw, encoding, "surrogateescape", newline="") as file:
            while block := file.read(_BLOCK_CHARACTERS) + file.readline():
                block.encode()  # fails at the first byte that did not decode
                yield block.removeprefix(BYTE_ORDER_MARK) if line == 1 else block
                line += block.count("\n")
    except UnicodeError as error:
        if isinstance(error, UnicodeEncodeError):
            line += error.object.count("\n", 0, error.start)
        raise TagbeamError(
            f"{path}, line {line}: this is not {encoding} text. Name the file's encoding with --encoding, "
            "such as latin-1 or utf-16."
        ) from None
    except LookupError:
        raise TagbeamError(f"{encoding!r} is not a known encoding. Try utf-8, latin-1 or utf-16.") from None


def read_text(path: Path, encoding: str) -> str:
    return "".join(read_blocks(path, encoding))


def split_lines(text: str) -> list[str]:
    """At any line end. Joined files leave byte-order marks within, so this is not for text that offsets count."""
    return text.replace(BYTE_ORDER_MARK, "").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def read_lines(path: Path, encoding: str) -> list[str]:
    return split_lines(read_text(path, encoding))
