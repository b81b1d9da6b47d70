"""One unit's output file, which appears whole or not at all."""

import json
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tagbeam.pipeline.job.manifest import Job
from tagbeam.pipeline.job.output_folder import RECEIPT_KEY, OutputFolder, Receipt
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.storage import Draft
from tagbeam.pipeline.tables.labeller import Labelled


class UnitWriter:
    def __init__(self, job: Job, schema: pa.Schema, folder: OutputFolder, unit: Unit) -> None:
        self.unit, self.receipt = unit, Receipt(unit.name, job.terms.seal(unit))
        self._row_id, self._schema = job.terms.row_id, schema
        self._draft = Draft(folder.place / unit.name, folder.scratch)
        self._writer: pq.ParquetWriter | None = None

    def _parquet(self) -> pq.ParquetWriter:
        self._writer = self._writer or pq.ParquetWriter(self._draft.stream, self._schema, compression="zstd")
        return self._writer

    def write(self, kept: list[pa.ChunkedArray], labelled: Labelled) -> None:
        receipt, count = self.receipt, len(labelled.row_tokens)
        first_row = self.unit.first_row + receipt.rows
        row_ids = [pa.repeat(self.unit.path, count), np.arange(first_row, first_row + count)] if self._row_id else []
        self._parquet().write_table(pa.Table.from_arrays([*kept, *row_ids, *labelled.columns], schema=self._schema))
        receipt.rows += count
        receipt.tokens += int(labelled.row_tokens.sum())
        receipt.spans += int(labelled.row_spans.sum())
        for row, cause in labelled.faults.items():
            receipt.bad_rows.setdefault(cause, []).append(first_row + row)

    def commit(self) -> Receipt:
        self._parquet().add_key_value_metadata({RECEIPT_KEY: json.dumps(vars(self.receipt))})
        self._parquet().close()
        self._draft.commit()
        return self.receipt

    def discard(self) -> None:
        if self._writer:
            with suppress(OSError):
                self._writer.close()
            self._writer.is_open = False  # or it would fail again when it is collected
        self._draft.discard()
