"""Arrow files as a source: the streams that Hugging Face saves, and files with a footer."""

import itertools
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tagbeam.pipeline.sources import footer_keys
from tagbeam.pipeline.sources.byte_streams import decompressed
from tagbeam.pipeline.sources.conforming import conform
from tagbeam.pipeline.sources.formats import codec_of
from tagbeam.pipeline.sources.nested_types import changed, leaves
from tagbeam.pipeline.sources.scanned import Scan, ScannedSource, Stretch, until
from tagbeam.pipeline.sources.source import UNFIT, Batch, Enough
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.schemas.errors import TagbeamError

_READ_BYTES = 1 << 20


@dataclass(frozen=True)
class ArrowSource(ScannedSource):
    """A unit's range counts record batches. Its mark is a byte offset, in a stream that can be entered there."""

    @contextmanager
    def _open(
        self, path: str, first: int = 0, offset: int = 0
    ) -> Iterator[tuple[pa.Schema, Iterator[tuple[pa.RecordBatch, int]]]]:
        """The schema, and the batches from the `first` on, each with the mark that follows it."""
        with decompressed(self.place(path)) as stream:
            is_plain = not codec_of(path)
            if is_plain and stream.read_at(6, 0) == b"ARROW1":  # type: ignore[attr-defined]
                file = pa.ipc.open_file(stream)
                yield file.schema, ((file.get_batch(at), 0) for at in range(first, file.num_record_batches))
                return
            if is_plain:
                stream.seek(0)
            try:
                reader = pa.ipc.open_stream(stream)
            except pa.ArrowInvalid:
                raise TagbeamError(
                    "it is not Arrow" if is_plain else "it is no Arrow stream. If it is an Arrow file, unpack it"
                ) from None
            coded = any(pa.types.is_dictionary(leaf) for kind in reader.schema.types for leaf in leaves(kind))
            if offset:
                stream.seek(offset)
            batches = itertools.islice(reader, 0 if offset else first, None)
            yield reader.schema, ((batch, stream.tell() if is_plain and not coded else 0) for batch in batches)

    def scan(self, path: str, used: Collection[str] | None, enough: Enough) -> Scan:
        with self._open(path) as (schema, batches):
            if footer_keys.parsed(schema.metadata, footer_keys.PANDAS):
                enough = Enough()  # its index is believed only if it counts all the rows
            numbered = enumerate(batches, 1)
            stretches = until(enough, (Stretch(len(b), b.nbytes, at, mark) for at, (b, mark) in numbered))
        rows = sum(stretch.rows for stretch in stretches)
        return Scan(_shared_schema(schema, rows), stretches, {"rows": rows})

    def known_schema(self, unit: Unit) -> pa.Schema:
        with self._open(unit.path) as (schema, _):
            return _shared_schema(schema, json.loads(unit.detail)["rows"])

    def read(self, unit: Unit, columns: Collection[str]) -> Iterator[Batch]:
        detail = json.loads(unit.detail)
        with self._open(unit.path, unit.start, detail.get("mark", 0)) as (schema, batches):
            row, own = unit.first_row, footer_keys.own_keys(schema.metadata)
            index = footer_keys.RangeIndex.of(
                footer_keys.parsed(schema.metadata, footer_keys.PANDAS), schema, detail["rows"]
            )
            chosen = [at for at, name in enumerate(schema.names) if name in columns]
            wanted = _writable(pa.schema(map(schema.field, chosen)))
            for batch, _ in itertools.islice(batches, unit.end - unit.start):
                batch = batch.select(chosen)
                batch.validate(full=True)  # reading takes every offset on trust
                batch = conform(batch, wanted)
                step = max(1, len(batch) * _READ_BYTES // max(1, batch.nbytes))
                for start in range(0, len(batch), step):
                    rows = batch if step >= len(batch) else pa.concat_batches([batch[start : start + step]])
                    numbers, row = np.arange(row, row + len(rows)), row + len(rows)
                    rows = index.added_to(rows, numbers, columns) if index else rows
                    yield Batch(rows.replace_schema_metadata(own), numbers)


def _writable(schema: pa.Schema) -> pa.Schema:
    """Arrow cannot write Polars' categories, which are views, to Parquet."""

    def plain(field: pa.Field) -> pa.Field:
        if pa.types.is_dictionary(kind := field.type) and kind.value_type == pa.string_view():
            return field.with_type(pa.dictionary(kind.index_type, pa.string(), kind.ordered))
        return field

    return pa.schema([changed(field, plain) for field in schema], schema.metadata)


def _shared_schema(schema: pa.Schema, rows: int) -> pa.Schema:
    schema = _writable(schema)
    if not _fits_parquet(schema):
        for at, field in enumerate(schema):
            if not _fits_parquet(pa.schema([field])):
                schema = schema.set(at, field.with_metadata({UNFIT: f"Arrow's type {field.type}"}))
    return footer_keys.shared_schema(schema, rows)


def _fits_parquet(schema: pa.Schema) -> bool:
    try:
        pq.ParquetWriter(pa.BufferOutputStream(), schema).close()
    except pa.ArrowException:
        return False
    return True
