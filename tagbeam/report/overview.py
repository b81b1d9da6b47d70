"""What an output folder holds, from all of it or from a sample."""

import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.api.model import Span
from tagbeam.pipeline.job.output_folder import OutputFolder, Summary
from tagbeam.pipeline.system.storage import Location
from tagbeam.pipeline.text import text_column
from tagbeam.report.sampling import sample_rows
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import SPAN, InputKind, column_prefixes

_COMMONEST, _EXAMPLES, _DOUBTFUL = 12, 10, 15
_SCORE_BINS = 20


@dataclass(frozen=True)
class Excerpt:
    """Part of a row: plain stretches, which have no span, and labelled ones."""

    pieces: list[tuple[str, Span | None]]


@dataclass(frozen=True)
class LabelOverview:
    label: str
    count: int
    mean_score: float
    commonest: list[tuple[str, int]]


@dataclass(frozen=True)
class ModelOverview:
    name: str
    labels: list[LabelOverview]  # commonest first
    score_counts: list[int]  # in equal bins from 0 to 1
    examples: list[Excerpt]
    doubtful: list[Excerpt]


@dataclass(frozen=True)
class Overview:
    name: str
    summary: Summary | None
    rows: int
    rows_read: int
    has_text: bool
    models: list[ModelOverview]

    def notes(self) -> list[str]:
        summary, notes = self.summary, []
        if summary:
            notes.append(f"{summary.rows:,} rows, {summary.tokens:,} tokens and {summary.spans:,} spans.")
        if not summary or not summary.complete:
            notes.append(f"The job is unfinished; {self.rows:,} rows are written.")
        if summary and summary.bad_rows:
            notes.append(f"{summary.bad_rows:,} rows could not be labelled.")
        if self.rows_read < self.rows:
            notes.append(f"The figures below come from a sample of {self.rows_read:,} rows.")
        if not self.has_text:
            notes.append("The text column was not kept, so spans are shown without their context.")
        return notes


def read_overview(output: str) -> Overview:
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
            paths[column] = text_column.find_column(job.kept, column)[0]
    prefixes = dict(zip(kinds, column_prefixes(list(kinds)), strict=True))
    labels = {prefix + name: column for column, prefix in prefixes.items() for name in job.terms.names}
    wanted = [*labels, *{path[0] for path in paths.values()}]
    parts = sample_rows(folder.place, {name: files[name] for name in written}, wanted)

    def texts(column: str) -> _Texts:
        if column not in paths:
            return _Texts(None, kinds[column])
        depth = text_column.DEPTHS[kinds[column]]
        chunks = [text_column.as_binary(text_column.select(part, paths[column]), depth) for part in parts]
        return _Texts(pa.chunked_array(chunks, text_column.binary_type(depth)), kinds[column])

    def spans(name: str) -> pa.Array:
        return pa.chunked_array([part.column(name) for part in parts], pa.list_(SPAN)).combine_chunks()

    models = [_model_overview(name, spans(name), texts(column)) for name, column in labels.items()]
    return Overview(folder.place.name, summary, rows, sum(map(len, parts)), len(paths) == len(kinds), models)


@dataclass(frozen=True)
class _Texts:
    rows: pa.ChunkedArray | None
    kind: InputKind

    def excerpt(self, row: int, spans: Sequence[Span], before: int, after: int) -> Excerpt:
        """The first span and those that follow within `after` characters, in their text."""
        if self.rows is None:
            return Excerpt([piece for span in spans[:_COMMONEST] for piece in ((span["text"], span), (" ", None))])
        items, gap = self._items(self.rows[row].as_py()), " " * (self.kind in ("tokens", "document"))
        scale = 6 if gap else 1  # about the characters in a token
        reached = max(0, spans[0]["start"] - before // scale)
        stop = spans[0]["end"] + after // scale
        if isinstance(items, str):  # cut between words where there are any
            reached = reached and max(reached, items.find(" ", reached, spans[0]["start"]) + 1)
            stop = space if (space := items.find(" ", stop, stop + 20)) > 0 else stop
        pieces: list[tuple[str, Span | None]] = [("… ", None)] * (reached > 0)
        for span in spans:
            if span["end"] <= stop:
                pieces += [(gap + gap.join(items[reached : span["start"]]) + gap, None), (span["text"], span)]
                reached = span["end"]
        return Excerpt([*pieces, (gap + gap.join(items[reached:stop]) + " …" * (stop < len(items)), None)])

    def _items(self, value: Any) -> Sequence[str]:
        """What the offsets count: characters or tokens."""
        if self.kind == "text":
            return value.decode()
        if self.kind == "document":
            value = [token for sentence in value for token in sentence or ()]
        items = [(item or b"").decode() for item in value]
        return "\n".join(items) if self.kind == "texts" else items


def _model_overview(name: str, rows: pa.ListArray, texts: _Texts) -> ModelOverview:
    spans, owners = rows.flatten(), pc.list_parent_indices(rows).to_numpy()
    table, scores = pa.Table.from_struct_array(spans), spans.field("score").to_numpy()
    by_text = table.group_by(["label", "text"]).aggregate([([], "count_all")])
    by_text = by_text.sort_by([("count_all", "descending"), ("text", "ascending")])
    by_label = table.group_by("label").aggregate([([], "count_all"), ("score", "mean")])
    labels = []
    for row in by_label.sort_by([("count_all", "descending"), ("label", "ascending")]).to_pylist():
        top = by_text.filter(pc.field("label") == row["label"])[:_COMMONEST].to_pylist()
        commonest = [(entry["text"], entry["count_all"]) for entry in top]
        labels.append(LabelOverview(row["label"], row["count_all"], row["score_mean"], commonest))

    with_spans = np.unique(owners).tolist()
    examples = random.Random(0).sample(with_spans, min(len(with_spans), _EXAMPLES))
    return ModelOverview(
        name,
        labels,
        np.histogram(scores, _SCORE_BINS, (0, 1))[0].tolist(),
        [texts.excerpt(row, rows[row].values[:200].to_pylist(), 80, 300) for row in examples],
        [texts.excerpt(int(owners[at]), [spans[at].as_py()], 50, 50) for at in np.argsort(scores)[:_DOUBTFUL].tolist()],
    )
