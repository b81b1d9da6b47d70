"""One Parquet file: its footer, its units, and its rows in pieces of bounded size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tagbeam.pipeline.sources.source import Batch
from tagbeam.pipeline.sources.unit import Unit, is_full, read_end
from tagbeam.pipeline.system.storage import Location, cause_of
from tagbeam.schemas.errors import TagbeamError

_READ_BUFFERS = 32 << 20  # for all the columns of one open file
_SMALL_FILE = 1 << 20  # is fetched in one request
_READ_BYTES, _READ_BYTES_PER_COLUMN, _MOST_READ_BYTES = 1 << 20, 32 << 10, 64 << 20


class NotParquet(TagbeamError):
    """The bytes were fetched, and make no sense."""


def read_footer(place: Location, size: int) -> tuple[pq.ParquetFile, int]:
    """A reader that serves only for its metadata, and the checksum of the file's end."""
    with place.open() as opened:
        end, checksum = read_end(opened, size)
        footer = end
        if end.endswith(b"PAR1") and len(end) < (length := int.from_bytes(end[-8:-4], "little") + 12) <= size:
            footer = opened.read_at(length, size - length)
    try:
        return pq.ParquetFile(pa.BufferReader(footer), pre_buffer=False), checksum
    except (OSError, ValueError, pa.ArrowException) as error:
        raise NotParquet(cause_of(error)) from None


def cut_units(path: str, stamp: tuple[int, int, int], footer: pq.FileMetaData, detail: str = "") -> Iterator[Unit]:
    """Whole row groups. A file with no rows still has one unit, so that its output has a schema."""
    first_group = first_row = rows = size = 0
    for number in range(footer.num_row_groups):
        group = footer.row_group(number)
        rows, size = rows + group.num_rows, size + group.total_byte_size
        if is_full(rows, size):
            yield Unit(path, *stamp, first_group, number + 1, first_row, rows, size, detail)
            first_group, first_row, rows, size = number + 1, first_row + rows, 0, 0
    if rows or not first_row:
        yield Unit(path, *stamp, first_group, footer.num_row_groups, first_row, rows, size, detail)


@dataclass(frozen=True)
class OpenFile:
    """Streams pages and checks their checksums. Memory does not follow the size of a row group."""

    stream: pa.NativeFile
    parquet: pq.ParquetFile

    @classmethod
    def of(cls, place: Location, size: int, int96_unit: str | None = None) -> "OpenFile":
        stream, footer, buffer = place.open(), None, 0
        if size <= _SMALL_FILE:
            with stream:
                stream = pa.BufferReader(stream.read_buffer())
        else:
            footer = pq.read_metadata(stream)
            buffer = max(
                1 << 16, min(8 << 20 if place.scheme else 1 << 18, _READ_BUFFERS // max(1, footer.num_columns))
            )
        options = {"coerce_int96_timestamp_unit": int96_unit, "page_checksum_verification": True}
        return cls(stream, pq.ParquetFile(stream, metadata=footer, pre_buffer=False, buffer_size=buffer, **options))

    def __enter__(self) -> "OpenFile":
        return self

    def __exit__(self, *_: object) -> None:
        self.stream.close()

    def batches(self, names: Sequence[str] | None, groups: range | None = None, first_row: int = 0) -> Iterator[Batch]:
        """The top-level columns `names`, or all."""
        reader, footer = self.parquet.reader, self.parquet.metadata
        chosen = None if names is None else set(names)
        leaves = [at for at, path in enumerate(reader.column_paths) if chosen is None or path[0] in chosen]
        for number in range(footer.num_row_groups) if groups is None else groups:
            end = first_row + footer.row_group(number).num_rows
            for rows in self._read_group(number, leaves):
                yield Batch(rows, np.arange(first_row, first_row + len(rows)))
                first_row += len(rows)
            if first_row < end:
                raise TagbeamError(f"its footer promises {end - first_row:,} more rows than it has")

    def _read_group(self, number: int, leaves: list[int]) -> Iterator[pa.RecordBatch]:
        reader, group = self.parquet.reader, self.parquet.metadata.row_group(number)
        rows, stored = group.num_rows, max(1, group.total_byte_size)
        if rows * stored <= 2 * _READ_BYTES:  # even if every row repeats the largest value
            yield from reader.read_row_group(number, leaves, use_threads=False).to_batches()
            return
        # Encodings hide how large rows are, so each read is sized by the one before, within two bounds.
        wanted = min(_MOST_READ_BYTES // 2, _READ_BYTES + _READ_BYTES_PER_COLUMN * len(leaves))
        repeated = self._repeated_bytes(number, leaves)
        most = max(1, min(8 * wanted * rows // stored, _MOST_READ_BYTES // repeated))
        size = max(1, wanted // (repeated + stored // rows))
        for batch in reader.iter_batches(size, [number], leaves, use_threads=False):
            yield batch
            size = max(1, min(most, 8 * size, len(batch) * wanted // max(1, batch.get_total_buffer_size())))
            reader.set_batch_size(size)

    def _repeated_bytes(self, number: int, leaves: list[int]) -> int:
        """The most that dictionaries, which store a value once however often it occurs, can give one row."""
        footer = self.parquet.metadata
        group, total = footer.row_group(number), 1
        for leaf in leaves:
            chunk = group.column(leaf)
            if chunk.physical_type == "BYTE_ARRAY" and any("DICTIONARY" in name for name in chunk.encodings):
                longest = chunk.total_uncompressed_size
                if longest > _READ_BYTES_PER_COLUMN // 8:
                    coded = pq.ParquetFile(
                        self.stream, metadata=footer, read_dictionary=[leaf], pre_buffer=False, buffer_size=1 << 16
                    )
                    first = next(coded.reader.iter_batches(1, [number], [leaf], use_threads=False))
                    longest = _longest_entry(first.column(0)) or _READ_BYTES_PER_COLUMN // 8
                total += longest * -(-chunk.num_values // group.num_rows)
        return total


def _longest_entry(values: pa.Array) -> int | None:
    """In the dictionary of a column with one leaf."""
    if isinstance(values, pa.DictionaryArray):
        return pc.max(pc.binary_length(values.dictionary)).as_py()
    if isinstance(values, pa.ExtensionArray):
        return _longest_entry(values.storage)
    if not values.type.num_fields:
        return None
    return _longest_entry(values.field(0) if isinstance(values, pa.StructArray) else values.values)
