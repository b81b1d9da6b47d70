"""Loaded models and the threads that run them."""

import hashlib
import threading
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tagbeam.pipeline import columns, text_column
from tagbeam.pipeline.labeller import Labeller, check_tokenizers
from tagbeam.pipeline.machine import usable_cores
from tagbeam.pipeline.model_files import locate_model, name_models
from tagbeam.pipeline.onnx_model import OnnxModel
from tagbeam.pipeline.options import TableOptions
from tagbeam.pipeline.runtime import Device, resolve_device
from tagbeam.pipeline.threads import Pool
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import added_fields
from tagbeam.schemas.ragged import even_parts

# The launcher and a local runner's workers are one process, and share what is loaded.
_loaded: "weakref.WeakValueDictionary[tuple[str, Device], OnnxModel]" = weakref.WeakValueDictionary()
_loading = threading.Lock()


@dataclass(frozen=True)
class ModelFile:
    source: str  # a built-in name, a path or a URI
    digest: str


def _load(source: str, device: Device, expected_digest: str | None = None) -> tuple[ModelFile, OnnxModel]:
    with _loading:
        if expected_digest and (model := _loaded.get((expected_digest, device))):
            return ModelFile(source, expected_digest), model
        serialised = locate_model(source).read()
        digest = hashlib.sha256(serialised).hexdigest()
        if expected_digest not in (None, digest):
            raise TagbeamError(f"The model {source} has changed since the job started.")
        model = _loaded[digest, device] = _loaded.get((digest, device)) or OnnxModel(serialised, source, device)
        return ModelFile(source, digest), model


@dataclass(frozen=True, eq=False)
class Engine:
    files: Mapping[str, ModelFile]  # by the name of the output column
    models: Mapping[str, OnnxModel]
    pool: Pool = field(repr=False)

    @classmethod
    def load(cls, options: TableOptions, files: Mapping[str, ModelFile] | None = None) -> "Engine":
        """Load the options' models or, on a worker, the very files that the launcher saw."""
        device = resolve_device(options.device)
        if files is None:
            loaded = {name: _load(source, device) for name, source in name_models(options.model_specs).items()}
        else:
            loaded = {name: _load(file.source, device, file.digest) for name, file in files.items()}
        return cls(
            {name: file for name, (file, _) in loaded.items()},
            {name: model for name, (_, model) in loaded.items()},
            Pool(options.workers or usable_cores()),
        )

    @property
    def device(self) -> Device:
        return next(iter(self.models.values())).device

    def label_table(self, table: pa.Table, options: TableOptions) -> tuple[pa.Table, "TableCounts"]:
        """The table's kept columns and the labels."""
        path, column_type = text_column.find_column(table.schema, options.column)
        values = text_column.select(table, path)
        kind = text_column.input_kind(column_type, options.input, lambda: values.drop_null()[:1000].combine_chunks())
        check_tokenizers(self.models.values(), kind, options.tags)
        columns.check_keep(options.kept, table.schema.names)
        kept, added = (
            columns.kept_schema(table.schema, options.kept),
            added_fields(list(self.models), kind, options.tags),
        )
        schema = columns.output_schema(kept, added)

        labeller = Labeller(self.models, kind, options.tags, options.min_score)
        depth = text_column.DEPTHS[kind]
        rows = pa.chunked_array(
            [text_column.as_binary(c, depth) for c in values.chunks], text_column.binary_type(depth)
        )
        sizes = np.concatenate([np.zeros(0, np.int64), *map(text_column.row_bytes, rows.chunks)])
        parts = even_parts(sizes, labeller.batch_bytes, self.pool.workers)
        results = list(self.pool.map(lambda part: labeller.label(rows[part].combine_chunks()), parts))

        labels = [pa.chunked_array([done.columns[at] for _, done in results], new.type) for at, new in enumerate(added)]
        counts = TableCounts(
            sum(int(done.row_tokens.sum()) for _, done in results),
            sum(int(done.row_spans.sum()) for _, done in results),
            {part.start + row: cause for part, done in results for row, cause in done.faults.items()},
        )
        return pa.Table.from_arrays([*columns.conform(table, kept), *labels], schema=schema), counts


@dataclass(frozen=True)
class TableCounts:
    tokens: int
    spans: int
    bad_rows: dict[int, str]

    def warning(self) -> str:
        row, cause = min(self.bad_rows.items())
        return f"{len(self.bad_rows):,} rows got null labels. The first is row {row}: {cause}."
