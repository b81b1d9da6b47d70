"""Labelling a table that is in memory."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.sources.footer_keys import own_keys
from tagbeam.pipeline.system.threads import Pool
from tagbeam.pipeline.tables import kept_columns
from tagbeam.pipeline.tables.column_notes import joined_notes
from tagbeam.pipeline.tables.labeller import Labelled, Labeller
from tagbeam.pipeline.tables.loaded_models import LoadedModels
from tagbeam.pipeline.tables.options import TableOptions
from tagbeam.pipeline.tables.safe_columns import safe_columns
from tagbeam.pipeline.text import text_column
from tagbeam.schemas.ragged import even_parts

_FEW_BYTES = 100_000


@dataclass(frozen=True)
class TableCounts:
    tokens: int
    spans: int
    bad_rows: dict[int, str]
    notes: list[str]  # on columns that were left out, or not searched

    def warning(self) -> str:
        row, cause = min(self.bad_rows.items())
        return f"{len(self.bad_rows):,} rows got null labels. The first is row {row}: {cause}."


def label_table(loaded: LoadedModels, table: pa.Table, options: TableOptions) -> tuple[pa.Table, TableCounts]:
    """The table's kept columns and the labels."""
    values = {
        name: text_column.select(table, text_column.find_column(table.schema, name)[0]) for name in options.columns
    }
    kinds = text_column.input_kinds(
        {name: column.type for name, column in values.items()},
        options.input,
        lambda name: values[name].drop_null()[:1000].combine_chunks(),
    )
    labeller = loaded.table_labeller(kinds, options)
    (kept, notes), added = _kept(table.schema, options), labeller.fields
    schema = kept_columns.output_schema(kept, added)

    columns = [_as_binary(values[name], text_column.DEPTHS[kind]) for name, kind in kinds.items()]
    results = _label_in_parts(labeller, columns, loaded.pool)
    labels = [pa.chunked_array([done.columns[at] for _, done in results], new.type) for at, new in enumerate(added)]
    counts = TableCounts(
        sum(int(done.row_tokens.sum()) for _, done in results),
        sum(int(done.row_spans.sum()) for _, done in results),
        {part.start + row: cause for part, done in results for row, cause in done.faults.items()},
        notes,
    )
    return pa.Table.from_arrays([*map(table.column, kept.names), *labels], schema=schema), counts


def _label_in_parts(labeller: Labeller, columns: list[pa.ChunkedArray], pool: Pool) -> list[tuple[slice, Labelled]]:
    def label(part: slice) -> Labelled:
        return labeller.label([column[part].combine_chunks() for column in columns])

    if sum(column.nbytes for column in columns) < _FEW_BYTES:  # handing it to a thread would take longer
        return [(part, label(part)) for part in [slice(0, len(columns[0]))] if part.stop]
    sizes = np.sum([np.concatenate([np.zeros(0, np.int64), *map(text_column.row_bytes, c.chunks)]) for c in columns], 0)
    return list(pool.map(label, even_parts(sizes, labeller.batch_bytes, pool.workers)))


def _kept(schema: pa.Schema, options: TableOptions) -> tuple[pa.Schema, list[str]]:
    """With what the user should be told about them."""
    kept_columns.check_keep(options.kept, schema.names)
    keep, notes = safe_columns([schema], options.columns, options.kept) if options.redact else (options.kept, [])
    kept = kept_columns.kept_schema(schema, keep)
    if not schema.metadata:
        return kept, notes
    others = {} if options.redact else own_keys(schema.metadata)
    return kept.with_metadata(others | joined_notes({"the table": schema}, kept)), notes


def _as_binary(values: pa.ChunkedArray, depth: int) -> pa.ChunkedArray:
    chunks = [text_column.as_binary(chunk, depth) for chunk in values.chunks]
    return pa.chunked_array(chunks, text_column.binary_type(depth))
