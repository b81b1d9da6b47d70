"""Which columns are worth a dictionary and statistics. On long text both cost time and gain nothing."""

from collections.abc import Collection
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tagbeam.pipeline.text.text_column import TEXT_TYPES
from tagbeam.schemas.output import ROW_ID_FIELDS

_LONG_TEXT = 64  # bytes a row


class Encodings:
    def __init__(self, schema: pa.Schema, kept: Collection[str]) -> None:
        pq.ParquetWriter(written := pa.BufferOutputStream(), schema).close()
        file = pq.ParquetFile(written.getvalue())
        searched = {*kept, *(field.name for field in ROW_ID_FIELDS)}
        self._texts = [at for at, field in enumerate(schema) if field.type in TEXT_TYPES]
        self._coded, self._measured = [], []
        for column, path in zip(file.schema, file.reader.column_paths, strict=True):
            if path[0] in searched:
                self._measured.append(column.path)
                if column.physical_type not in ("FLOAT", "DOUBLE") or len(path) == 1:  # an embedding never repeats
                    self._coded.append(column.path)
            elif path[-1] in ("label", "element"):  # of spans and of tags
                self._coded.append(column.path)

    def options(self, first_rows: pa.Table) -> dict[str, Any]:
        """For `ParquetWriter`."""
        most, names = _LONG_TEXT * len(first_rows), first_rows.schema.names
        long = {names[at] for at in self._texts if first_rows.column(at).nbytes > most}
        return {
            "compression": "zstd",
            "write_page_checksum": True,
            "use_dictionary": [path for path in self._coded if path not in long],
            "write_statistics": [path for path in self._measured if path not in long],
        }
