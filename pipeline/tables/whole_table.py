"""Labelling a table that is in memory."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.sources.conforming import conform
from tagbeam.pipeline.tables import kept_columns
from tagbeam.pipeline.tables.labeller import check_tokenizers
from tagbeam.pipeline.tables.loaded_models import LoadedModels
from tagbeam.pipeline.tables.options import TableOptions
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
    path, column_type = text_column.find_column(table.schema, options.column)
    values = text_column.select(table, path)
    kind = text_column.input_kind(column_type, options.input, lambda: values.drop_null()[:1000].combine_chunks())
    check_tokenizers(loaded.models.values(), kind, options.tags)
    kept_columns.check_keep(options.kept, table.schema.names)
    kept, added = (
        kept_columns.kept_schema(table.schema, options.kept),
        added_fields(list(loaded.models), kind, options.tags),
    )
    schema = kept_columns.output_schema(kept, added)

    labeller = loaded.labeller(kind, options.tags, options.min_score)
    depth = text_column.DEPTHS[kind]
    rows = pa.chunked_array([text_column.as_binary(c, depth) for c in values.chunks], text_column.binary_type(depth))
    sizes = np.concatenate([np.zeros(0, np.int64), *map(text_column.row_bytes, rows.chunks)])
    parts = even_parts(sizes, labeller.batch_bytes, loaded.pool.workers)
    results = list(loaded.pool.map(lambda part: labeller.label(rows[part].combine_chunks()), parts))

    labels = [pa.chunked_array([done.columns[at] for _, done in results], new.type) for at, new in enumerate(added)]
    counts = TableCounts(
        sum(int(done.row_tokens.sum()) for _, done in results),
        sum(int(done.row_spans.sum()) for _, done in results),
        {part.start + row: cause for part, done in results for row, cause in done.faults.items()},
    )
    return pa.Table.from_arrays([*conform(table, kept), *labels], schema=schema), counts
