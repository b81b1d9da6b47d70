"""One unit's output file, which appears whole or not at all."""

import json
import uuid
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tagbeam.pipeline.job.encodings import Encodings
from tagbeam.pipeline.job.manifest import Job
from tagbeam.pipeline.job.output_file import RECEIPT_KEY, OutputFile, Receipt
from tagbeam.pipeline.job.ownership import Claim
from tagbeam.pipeline.sources.batches import Rows
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.storage import Draft
from tagbeam.pipeline.tables.labeller import Labelled


class UnitWriter:
    def __init__(self, job: Job, encodings: Encodings, claim: Claim, unit: Unit) -> None:
        self._job, self._encodings, self._claim, self._unit = job, encodings, claim, unit
        self._receipt = Receipt(unit.name, job.terms.seal(unit))
        self._draft = Draft(claim.folder.place / self._receipt.name, claim.folder.scratch)
        self._writer: pq.ParquetWriter | None = None

    def _open(self, first_rows: pa.Table, own_keys: dict[bytes, bytes] | None) -> pq.ParquetWriter:
        schema = self._job.schema
        if own_keys and not self._job.terms.redact:
            schema = schema.with_metadata(own_keys | (schema.metadata or {}))
        return pq.ParquetWriter(self._draft.stream, schema, **self._encodings.options(first_rows))

    def write(self, pieces: Sequence[Rows], labelled: Labelled) -> None:
        receipt, count = self._receipt, len(labelled.row_tokens)
        kept = pieces[0].kept if len(pieces) == 1 else pa.Table.from_batches([piece.kept for piece in pieces])
        numbers = np.concatenate([piece.numbers for piece in pieces])
        row_ids = [pa.repeat(self._unit.path, count), numbers] if self._job.terms.row_id else []
        table = pa.Table.from_arrays([*kept.columns, *row_ids, *labelled.columns], schema=self._job.schema)
        self._writer = self._writer or self._open(table, kept.schema.metadata)
        self._writer.write_table(table)
        receipt.rows += count
        receipt.tokens += int(labelled.row_tokens.sum())
        receipt.spans += int(labelled.row_spans.sum())
        for piece in pieces:
            for at, (cause, line) in piece.faults.items():
                receipt.bad_rows.setdefault(cause, []).append(row := int(piece.numbers[at]))
                receipt.bad_lines += [[row, line]] if line else []
        for row, cause in labelled.faults.items():
            receipt.bad_rows.setdefault(cause, []).append(int(numbers[row]))

    def commit(self) -> OutputFile:
        keys = {RECEIPT_KEY: json.dumps(vars(self._receipt))}
        if self._claim.folder.place.scheme == "s3":  # where a conditional delete tells objects apart by their bytes
            keys[RECEIPT_KEY + b".nonce"] = uuid.uuid4().hex
        self._writer = self._writer or self._open(pa.Table.from_batches([], self._job.schema), None)
        self._writer.add_key_value_metadata(keys)
        self._writer.close()
        size = self._draft.stream.tell()
        self._draft.commit(self._claim.check)
        return OutputFile(size, 0, self._receipt, self._job.layout)

    def discard(self) -> None:
        if self._writer:
            with suppress(OSError):
                self._writer.close()
            self._writer.is_open = False  # or it would fail again when it is collected
        self._draft.discard()
