"""What an output folder holds, from all of it or from a sample."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.api.model import Span
from tagbeam.pipeline.job.manifest import Manifest
from tagbeam.pipeline.job.output_folder import OutputFolder, Summary
from tagbeam.pipeline.sources.finding import open_parquet
from tagbeam.pipeline.system.storage import Location
from tagbeam.pipeline.text import text_column
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import InputKind

SAMPLE_ROWS, SAMPLE_BYTES, SAMPLE_FILES = 200_000, 64 << 20, 500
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
    terms, present = manifest.job.terms, folder.parquet_files()
    names = [unit.name for unit in manifest.units if unit.name in present]
    if not names:
        raise TagbeamError(f"{output} has no labelled files yet.")
    rows = sum(unit.rows for unit in manifest.units if unit.name in present)
    table = _sample(folder, manifest, names)
    texts = _Texts(table.column("") if "" in table.schema.names else None, terms.input)
    models = [_model_overview(name, table.column(name).combine_chunks(), texts) for name in terms.names]
    return Overview(folder.place.name, folder.summary(), rows, len(table), texts.rows is not None, models)


def _sample(folder: OutputFolder, manifest: Manifest, names: list[str]) -> pa.Table:
    """Random row groups of random files. The text, if it was kept, is the column with no name."""
    terms, chance = manifest.job.terms, random.Random(0)
    try:
        path = text_column.find_column(manifest.job.kept, terms.column)[0]
    except TagbeamError:
        path = ()
    names = chance.sample(names, min(len(names), SAMPLE_FILES))
    counts = folder.place.each(lambda name: open_parquet(folder.place / name).num_row_groups, names)
    groups = [(name, group) for name, count in zip(names, counts, strict=True) for group in range(count)]
    tables: list[pa.Table] = []
    for name, group in chance.sample(groups, len(groups)):
        with open_parquet(folder.place / name) as file:
            read = file.read_row_group(group, [*terms.names, *path[:1]])
        part = read.select(terms.names)
        if path:
            text = text_column.select(read, path).combine_chunks()
            part = part.append_column("", text_column.as_binary(text, text_column.DEPTHS[terms.input]))
        tables.append(part)
        if sum(map(len, tables)) >= SAMPLE_ROWS or sum(table.nbytes for table in tables) >= SAMPLE_BYTES:
            break
    return pa.concat_tables(tables) if tables else manifest.job.schema.empty_table()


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
