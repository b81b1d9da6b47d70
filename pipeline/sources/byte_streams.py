"""A file as UTF-8 bytes, whatever its compression and encoding, in blocks of whole lines."""

import codecs
import io
import lzma
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.sources.formats import codec_of
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.ragged import Ints, substrings

BLOCK_BYTES = 1 << 20
MOST_LINE_BYTES = 64 << 20  # a text at the limit for a row still fits when JSON escapes every letter
_MOST_SKIPPED_BYTES = 1 << 30
_OTHER_MARKS = {codecs.BOM_UTF32_LE: 32, codecs.BOM_UTF32_BE: 32, codecs.BOM_UTF16_LE: 16, codecs.BOM_UTF16_BE: 16}

TOO_LONG = f"is over the limit of {MOST_LINE_BYTES >> 20} MiB"

Read = Callable[[int], bytes]


class Block(NamedTuple):
    data: bytes  # whole lines, each with its line end; empty in place of one line that is too long
    line: int  # the number of its first line, from 1
    next_line: int
    end: int  # in the file's UTF-8 bytes


@contextmanager
def decompressed(place: Location) -> Iterator[IO[bytes]]:
    codec = codec_of(place.name)
    with place.open() as file:
        try:
            with lzma.open(file) if codec == "xz" else pa.input_stream(file, codec) as stream:
                yield stream
        except (lzma.LZMAError, EOFError) as error:
            raise TagbeamError(f"its compressed data is damaged or cut short: {error}") from None
        except OSError as error:
            if "too much memory" not in str(error):
                raise
            raise TagbeamError(
                "it was compressed with a window of over 128 MiB. Unpack it with: zstd -d --long=31"
            ) from None


@contextmanager
def utf8_stream(place: Location, encoding: str | None, start: int = 0) -> Iterator[Read]:
    """Bytes that `encoding` does not allow come out as invalid UTF-8, so that they spoil only their own row."""
    with decompressed(place) as stream:
        read: Read = stream.read
        if encoding:
            text = io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")
            read = lambda size: text.read(size).encode(errors="surrogatepass")  # noqa: E731
        try:
            if encoding or codec_of(place.name):
                while start > 0 and (skipped := read(max(1, min(BLOCK_BYTES, start // 4)))):  # up to 4 bytes a letter
                    start -= len(skipped)
            else:
                stream.seek(start)
            yield read
        except UnicodeError:
            raise TagbeamError(f"it is not in the encoding {encoding}") from None


def without_mark(start: bytes) -> bytes:
    """A file's first bytes, less the byte-order mark."""
    for mark, bits in _OTHER_MARKS.items():
        if start.startswith(mark):
            raise TagbeamError(f"it starts like UTF-{bits}. Pass --encoding utf-{bits}")
    return start.removeprefix(codecs.BOM_UTF8)


def line_blocks(read: Read, start: int, end: int | None, line: int, newline: bytes = b"\n") -> Iterator[Block]:
    """From `start`, where `read` stands and line number `line` begins, to the line end at `end`."""
    begun: list[bytes] = []  # of a line whose end is still to come
    begun_bytes, position = 0, start
    while end is None or position < end:
        fresh = read(BLOCK_BYTES)[: None if end is None else end - position]
        if not fresh and not begun_bytes:
            return
        is_first, position = position == 0, position + len(fresh)
        data = without_mark(fresh) if is_first else fresh or newline
        cut, first_end = data.rfind(newline) + 1, data.find(newline) + 1
        if cut and begun_bytes + first_end > MOST_LINE_BYTES:
            yield Block(b"", line, line + 1, position - len(data) + first_end + (not fresh))
            line, data, cut, begun = line + 1, data[first_end:], cut - first_end, []
            begun_bytes = 0
        if cut:
            lines = b"".join([*begun, memoryview(data)[:cut]])
            next_line = line + int(np.count_nonzero(np.frombuffer(lines, np.uint8) == newline[0]))
            yield Block(lines, line, next_line, position - len(data) + cut + (not fresh))
            line, begun, begun_bytes = next_line, [], 0
        begun_bytes += len(data) - cut
        begun = [*begun, data[cut:]] if begun_bytes <= MOST_LINE_BYTES else []
        if begun_bytes > _MOST_SKIPPED_BYTES:
            raise TagbeamError(f"line {line:,} {TOO_LONG}, and does not end within {_MOST_SKIPPED_BYTES >> 30} GiB")


def places_of(byte: bytes, data: bytes) -> Ints:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == byte[0])


def lines_of(data: bytes) -> pa.Array:
    """As binary, and without their ends.

    >>> lines_of(b"a\\r\\n\\nb\\n").to_pylist()
    [b'a', b'', b'b']
    """
    codes, ends = np.frombuffer(data, np.uint8), places_of(b"\n", data)
    return substrings(codes, np.append(0, ends + 1)[:-1], ends - (codes[ends - 1] == ord("\r"))).view(pa.binary())


def decoded(values: pa.Array) -> tuple[pa.Array, list[int]]:
    """Binary values as strings, and the places of those that are not UTF-8 and so became null."""
    try:
        return values.cast(pa.string()), []
    except pa.ArrowInvalid:
        raw = values.to_pylist()
        invalid = [at for at, value in enumerate(raw) if value and value.decode(errors="ignore").encode() != value]
        for at in invalid:
            raw[at] = None
        return pa.array(raw, pa.string()), invalid


def not_text(encoding: str | None) -> str:
    return f"is not valid {encoding}" if encoding else "is not UTF-8; another encoding takes --encoding"
