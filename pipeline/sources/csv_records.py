"""Where the records of CSV or TSV end. Arrow parses their cells, but would pass over a quote that never closes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tagbeam.pipeline.sources.byte_streams import MOST_LINE_BYTES, TOO_LONG, Block, places_of
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.ragged import Bools, Ints, string_bytes, substrings

_IN_QUOTES = rb'[^"]*+(?:""[^"]*+)*+'
_WELL_QUOTED = re.compile(rb'"%s"' % _IN_QUOTES)


class OpenQuote(TagbeamError):
    def __init__(self, line: int) -> None:
        super().__init__(f"the quote that opens on line {line:,} never closes, so its rows cannot be told apart")


@dataclass(frozen=True)
class Dialect:
    delimiter: bytes
    newline: bytes
    quoted: bool  # or a quote is a character like any other

    @cached_property
    def quoted_cell(self) -> re.Pattern[bytes]:
        """A quote opens only at the start of a cell."""
        return re.compile(rb'"(?<![^%s%s]")%s"?' % (re.escape(self.delimiter), self.newline, _IN_QUOTES))


class Records:
    """The whole records at the start of some lines.

    >>> records = Records(b'a,"b\\nc"\\nd\\n"e\\n', 1, Dialect(b",", b"\\n", True))
    >>> records.lines.tolist(), records.widths.tolist(), records.rest
    ([1, 3], [2, 1], b'"e\\n')
    """

    def __init__(self, data: bytes, line: int, dialect: Dialect) -> None:
        self.data, self.dialect, self._codes = data, dialect, np.frombuffer(data, np.uint8)
        found = dialect.quoted_cell.finditer(data) if dialect.quoted else ()
        self._quotes = np.fromiter((edge for cell in found for edge in cell.span()), np.int64)
        breaks = places_of(dialect.newline, data)
        ending = np.flatnonzero(self._is_outside(breaks))
        bounds, numbers = np.append(0, breaks[ending] + 1), line + np.append(0, ending + 1)
        self.starts, self.lines, self.next_line, self.rest = bounds[:-1], numbers[:-1], numbers[-1], data[bounds[-1] :]
        self.ends = bounds[1:] - 1
        for _ in range(2):  # Python's csv module writes "\r\r\n" to a text file on Windows
            self.ends -= (self.starts < self.ends) & (self._codes[self.ends - 1] == ord("\r"))
        self._delimiters = self._outside(dialect.delimiter)
        self.widths = np.diff(np.searchsorted(self._delimiters, bounds)) + 1

        opens, closes = self._quotes[::2], self._quotes[1::2]
        follower = self._codes[np.minimum(closes, len(data) - 1)]
        loose = (
            (follower != dialect.delimiter[0]) & (follower != ord("\r")) & (follower != ord("\n"))
        )  # "Yes," said Ana
        first, last = np.searchsorted(breaks, [opens[loose], closes[loose]])
        self.has_loose_quotes = bool(loose.any())
        # Over a line break, such a quote is more likely the one that opens a later cell.
        self.open_quote = line + int(first[first < last][0]) if (first < last).any() else None
        self.last_quote = line + int(np.searchsorted(breaks, opens[-1])) if len(opens) else line

    def _is_outside(self, places: Ints) -> Bools:
        return np.searchsorted(self._quotes, places, "right") % 2 == 0

    def _outside(self, byte: bytes) -> Ints:
        places = places_of(byte, self.data)
        return places[self._is_outside(places)] if len(self._quotes) else places

    @property
    def is_strictly_quoted(self) -> bool:
        return not self.has_loose_quotes and not len(self._outside(b'"'))

    def cells(self, chosen: Ints, width: int, columns: Sequence[int]) -> list[pa.Array]:
        """As binary, of the chosen records, which all have that width."""
        if not len(chosen):
            return [pa.array([], pa.binary())] * len(columns)
        dialect, starts, ends = self.dialect, self.starts[chosen], self.ends[chosen]
        breaks = self._outside(b"\r" if dialect.newline == b"\n" else b"\n")
        # Arrow would drop the loose quotes, and end a record at either kind of line break.
        is_odd = self.has_loose_quotes or (np.searchsorted(breaks, starts) < np.searchsorted(breaks, ends)).any()
        is_odd = is_odd or self.data.startswith(b"\xef\xbb\xbf", starts[0]) or (starts == ends).any()
        if is_odd:
            data = b"".join(map(self._strictly_quoted, starts.tolist(), ends.tolist()))
        else:
            data = pa.py_buffer(string_bytes(substrings(self._codes, starts, ends + 1))[0])
        names = list(map(str, range(width)))
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            # In one block, since Arrow drops a quoted "\n" that follows a block's last "\r".
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter.decode(),
                quote_char='"' if dialect.quoted or is_odd else False,
                newlines_in_values=True,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.binary()), include_columns=[names[at] for at in columns]
            ),
        )
        return [column.combine_chunks() for column in table.columns]

    def _strictly_quoted(self, start: int, end: int) -> bytes:
        cuts = self._delimiters[slice(*self._delimiters.searchsorted([start, end]))].tolist()
        cells = (self.data[before + 1 : after] for before, after in zip([start - 1, *cuts], [*cuts, end], strict=True))
        quoted = (
            cell if self.dialect.quoted and _WELL_QUOTED.fullmatch(cell) else b'"%s"' % cell.replace(b'"', b'""')
            for cell in cells
        )
        return self.dialect.delimiter.join(quoted) + b"\n"


def records_in(blocks: Iterable[Block], dialect: Dialect) -> Iterator[tuple[Records, Block]]:
    """Each comes with the block as far as its records reach."""
    rest, line, opened = b"", 0, 0
    for block in blocks:
        if not block.data:
            raise TagbeamError(f"line {block.line:,} {TOO_LONG}")
        if len(rest) > MOST_LINE_BYTES:
            raise OpenQuote(opened)
        if rest and b'"' not in block.data.replace(b'""', b""):  # the cell goes on
            rest += block.data
            continue
        records = Records(rest + block.data, line if rest else block.line, dialect)
        if records.open_quote:
            raise OpenQuote(records.open_quote)
        rest, line, opened = records.rest, int(records.next_line), records.last_quote
        whole = records.data[: len(records.data) - len(rest)]
        yield records, Block(whole, block.line, line, block.end - len(rest))
    if rest:
        raise OpenQuote(opened)
