"""Text files, plain or compressed, as blocks of whole lines."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from tagbeam.schemas.errors import TagbeamError

_OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_BLOCK_CHARACTERS = 1 << 23


def format_suffix(path: Path) -> str:
    """The file's ending, looking through compression."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


def read_blocks(path: Path, encoding: str) -> Iterator[str]:
    """The file's text with `\\n` line ends and no byte-order mark."""
    opener = _OPENERS.get(path.suffix.lower(), open)
    line = 1
    try:
        with opener(path, "rt", encoding=encoding, errors="surrogateescape") as file:
            while block := file.read(_BLOCK_CHARACTERS) + file.readline():
                block.encode()  # fails at the first byte that did not decode
                yield block.replace("\ufeff", "")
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
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise TagbeamError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def read_lines(path: Path, encoding: str) -> list[str]:
    return "".join(read_blocks(path, encoding)).split("\n")
