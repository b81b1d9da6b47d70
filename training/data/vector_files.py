"""Word vectors in the text formats of GloVe, word2vec and fastText, and in word2vec's binary one."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.ragged import Floats
from tagbeam.training.data.text_files import open_bytes

Block = tuple[pa.Array, Floats]

_BLOCK_BYTES = 1 << 23
_SAMPLE_BYTES = 1 << 16
_HEADER = re.compile(rb"(\d{1,12}) +([1-9]\d{0,5}) *\r?\n")
_ENDS_IN_NUMBER = re.compile(rb"\s[-+]?[\d.]+(e[-+]?\d+)?\s*$", re.IGNORECASE)
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")


def file_vectors(path: Path) -> Iterator[Block]:
    """Words and their vectors, a block at a time. Bytes that are not UTF-8 become U+FFFD."""
    with open_bytes(path) as file:
        head = (file.read(_SAMPLE_BYTES) + file.readline(_BLOCK_BYTES)).removeprefix(codecs.BOM_UTF8)
        if head.startswith(_FASTTEXT_MODEL):
            raise TagbeamError(f"{path} is a whole fastText model. Use the .vec file that comes with it.")
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise TagbeamError(f"{path} is UTF-16. Save it as UTF-8.")
        header = _HEADER.match(head)
        if header and _is_binary(body := head[header.end() :]):
            yield from _binary_blocks(file, body, int(header[1]), int(header[2]), path)
        else:
            yield from _text_blocks(file, head, path)


def _is_binary(body: bytes) -> bool:
    lines = [line for line in body.splitlines() if line.strip()]
    return 2 * sum(bool(_ENDS_IN_NUMBER.search(line[-60:])) for line in lines) < len(lines)


def _binary_blocks(file: IO[bytes], data: bytes, count: int, size: int, path: Path) -> Iterator[Block]:
    """Each word is followed by a space and its floats, and by a line break in some writers' files."""
    done, width = 0, 4 * size
    while done < count:
        more = file.read(_BLOCK_BYTES)
        data, start, words, rows = data + more, 0, [], []
        while done < count and (space := data.find(b" ", start)) >= 0 and space + width < len(data):
            words.append(data[start:space].strip().decode(errors="replace"))
            start = space + 1 + width
            rows.append(data[space + 1 : start])
            done += 1
        values, data = np.frombuffer(b"".join(rows), "<f4").reshape(-1, size), data[start:]
        if not np.isfinite(values).all() or (done < count and (not more or len(data) > _BLOCK_BYTES)):
            raise TagbeamError(f"{path} is cut short or damaged: it should hold {count:,} vectors of {size} numbers.")
        yield pa.array(words, pa.string()), values


def _text_blocks(file: IO[bytes], head: bytes, path: Path) -> Iterator[Block]:
    size, first_line = 0, 1
    while block := head + file.read(_BLOCK_BYTES) + file.readline():
        text, head = block.decode(errors="replace").removesuffix("\n"), b""
        lines = pc.ascii_rtrim_whitespace(pc.split_pattern(pa.array([text]), "\n" if "\n" in text else "\r").flatten())
        numbers = np.flatnonzero(pc.binary_length(lines).to_numpy())
        lines, numbers, first_line = lines.take(numbers), numbers + first_line, first_line + len(lines)
        if not size and len(lines):
            size, has_header = _vector_size(lines[:100].to_pylist(), path)
            lines, numbers = lines[int(has_header) :], numbers[int(has_header) :]
        if len(lines):
            yield _parse(lines, numbers.tolist(), size, path)


def _vector_size(lines: list[str], path: Path) -> tuple[int, bool]:
    """The vectors' length, and whether the first line is a `count size` header."""
    widths = [len(line.encode().split()) - 1 for line in lines]
    first = lines[0].split()
    if len(first) == 2 and all(field.isdecimal() for field in first) and int(first[1]) in widths[1:]:
        return int(first[1]), True
    # Words with spaces make some lines wider, and a damaged line may be narrower.
    size = min(widths, key=lambda width: (-widths.count(width), width))
    if size < 1:
        raise TagbeamError(f"{path}, line 1: expected a word and its numbers, separated by spaces.")
    return size, False


def _parse(lines: pa.Array, numbers: list[int], size: int, path: Path) -> Block:
    fields = pc.ascii_split_whitespace(lines, max_splits=size, reverse=True)
    try:
        values = pc.list_slice(fields, 1).flatten().cast(pa.float32()).to_numpy().reshape(len(lines), size)
        if np.isfinite(values).all():
            return pc.ascii_trim_whitespace(pc.list_element(fields, 0)), values
    except ValueError:
        pass
    if len(lines) > 1:  # halve the block until the faulty line is alone
        half = len(lines) // 2
        _parse(lines[:half], numbers[:half], size, path)
        _parse(lines[half:], numbers[half:], size, path)
    raise TagbeamError(f"{path}, line {numbers[0]}: expected a word and {size} numbers: {lines[0].as_py()[:60]!r}.")
