"""An output folder's texts with their spans, from all of it or from a sample."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa

from tagbeam.pipeline.job.manifest import Job
from tagbeam.pipeline.job.output_folder import OutputFolder, Summary
from tagbeam.pipeline.system.storage import Location
from tagbeam.pipeline.text import text_column
from tagbeam.report.sampling import sample_rows
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import ROW_ID_FIELDS, InputKind, column_prefixes, redacted_name


@dataclass(frozen=True)
class LabelledRows:
    """One column of spans, and the rows that they lie in, unless those were not kept."""

    spans: pa.ListArray
    texts: pa.ChunkedArray | None
    kind: InputKind

    @property
    def counts_tokens(self) -> bool:
        return self.kind in ("tokens", "document")

    def items(self, row: int) -> Sequence[str]:
        """What a row's offsets count: characters or tokens."""
        assert self.texts is not None
        value = self.texts[row].as_py()
        if self.kind == "text":
            return value.decode()
        if self.kind == "document":
            value = [token for sentence in value for token in sentence or ()]
        items = [(item or b"").decode() for item in value]
        return "\n".join(items) if self.kind == "texts" else items


@dataclass(frozen=True)
class Sample:
    folder: OutputFolder
    job: Job
    summary: Summary | None
    rows: int  # in the whole folder
    rows_read: int
    labelled: dict[str, LabelledRows]  # by the name of the spans' column
    row_ids: pa.Table  # with no columns unless the job had --row-id


def read_sample(output: str) -> Sample:
    folder = OutputFolder(Location.parse(output))
    manifest = folder.manifest()
    job, summary, files = manifest.job, folder.summary(), folder.parquet_files()
    written = {name: unit for name, unit in manifest.by_output_name().items() if name in files}
    if not written:
        raise TagbeamError(f"{output} has no labelled files yet.")
    rows = summary.rows if summary and summary.complete else sum(unit.rows for unit in written.values())
    kinds, paths = job.terms.kinds, {}
    for column in kinds:
        with suppress(TagbeamError):  # it was not kept
            paths[column] = text_column.find_column(job.schema, redacted_name(column) if job.terms.redact else column)[
                0
            ]
    prefixes = dict(zip(kinds, column_prefixes(list(kinds)), strict=True))
    labels = {prefix + name: column for column, prefix in prefixes.items() for name in job.terms.names}
    ids = [field.name for field in ROW_ID_FIELDS] * job.terms.row_id
    wanted = [*labels, *{path[0] for path in paths.values()}, *ids]
    parts = sample_rows(folder.place, {name: files[name] for name in written}, wanted)

    def whole(name: str) -> pa.Array:
        return pa.chunked_array([part.column(name) for part in parts], job.schema.field(name).type).combine_chunks()

    def texts(column: str) -> pa.ChunkedArray | None:
        if column not in paths:
            return None
        depth = text_column.DEPTHS[kinds[column]]
        chunks = [text_column.as_binary(text_column.select(part, paths[column]), depth) for part in parts]
        return pa.chunked_array(chunks, text_column.binary_type(depth))

    labelled = {name: LabelledRows(whole(name), texts(column), kinds[column]) for name, column in labels.items()}
    row_ids = pa.table({name: whole(name) for name in ids})
    return Sample(folder, job, summary, rows, sum(map(len, parts)), labelled, row_ids)
