"""Labelling a table that is in memory."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.sources.footer_keys import own_keys
from tagbeam.pipeline.tables import kept_columns
from tagbeam.pipeline.tables.column_notes import joined_notes
from tagbeam.pipeline.tables.labeller import Labelled, check_tokenizers
from tagbeam.pipeline.tables.loaded_models import LoadedModels
from tagbeam.pipeline.tables.options import TableOptions
from tagbeam.pipeline.tables.several_columns import side_by_side
from tagbeam.pipeline.text import text_column
from tagbeam.schemas.output import added_fields
from tagbeam.schemas.ragged import even_parts


@dataclass(frozen=True)
class TableCounts:
    tokens: int
    spans: int
    bad_rows: dict[int, str]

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
    for kind in kinds.values():
        check_tokenizers(loaded.models.values(), kind, options.tags)
    kept, added = _kept(table.schema, options.kept), added_fields(list(loaded.models), kinds, options.tags)
    schema = kept_columns.output_schema(kept, added)

    labellers = {name: loaded.labeller(kind, options.tags, options.min_score) for name, kind in kinds.items()}
    rows = {name: _as_binary(values[name], text_column.DEPTHS[kind]) for name, kind in kinds.items()}
    sizes = np.sum(
        [np.concatenate([np.zeros(0, np.int64), *map(text_column.row_bytes, c.chunks)]) for c in rows.values()], 0
    )
    parts = even_parts(sizes, min(labeller.batch_bytes for labeller in labellers.values()), loaded.pool.workers)

    def label(part: slice) -> Labelled:
        return side_by_side({name: labellers[name].label(rows[name][part].combine_chunks()) for name in kinds})

    results = list(loaded.pool.map(label, parts))
    labels = [pa.chunked_array([done.columns[at] for _, done in results], new.type) for at, new in enumerate(added)]
    counts = TableCounts(
        sum(int(done.row_tokens.sum()) for _, done in results),
        sum(int(done.row_spans.sum()) for _, done in results),
        {part.start + row: cause for part, done in results for row, cause in done.faults.items()},
    )
    return pa.Table.from_arrays([*map(table.column, kept.names), *labels], schema=schema), counts


def _kept(schema: pa.Schema, keep: list[str] | None) -> pa.Schema:
    kept_columns.check_keep(keep, schema.names)
    kept = kept_columns.kept_schema(schema, keep)
    if not schema.metadata:
        return kept
    return kept.with_metadata(own_keys(schema.metadata) | joined_notes({"the table": schema}, kept))


def _as_binary(values: pa.ChunkedArray, depth: int) -> pa.ChunkedArray:
    chunks = [text_column.as_binary(chunk, depth) for chunk in values.chunks]
    return pa.chunked_array(chunks, text_column.binary_type(depth))
