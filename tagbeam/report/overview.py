"""What an output folder holds, from all of it or from a sample."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.api.model import Span
from tagbeam.pipeline.job.manifest import Job
from tagbeam.pipeline.job.output_folder import Summary
from tagbeam.pipeline.sources.finding import some_of
from tagbeam.report.labelled_rows import LabelledRows, read_sample

_COMMONEST, _FAULTS = 12, 10
_EXAMPLES, _EXAMPLES_A_LABEL, _DOUBTFUL_A_LABEL = 150, 15, 10
_EXAMPLE_REACH, _DOUBTFUL_REACH = 150, 50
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
    ids: list[tuple[str, int]]  # the commonest, of the rules that matched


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
    job: Job
    faults: list[str]  # the first unreadable files and bad rows
    models: list[ModelOverview]

    def notes(self) -> list[str]:
        summary, notes = self.summary, []
        if summary:
            notes.append(f"{summary.rows:,} rows, {summary.tokens:,} tokens and {summary.spans:,} spans.")
        if not summary or not summary.complete:
            notes.append(f"The job is unfinished; {self.rows:,} rows are written.")
        if summary and summary.bad_rows:
            notes.append(f"{summary.bad_rows:,} of the rows could not be labelled.")
        if self.rows_read < self.rows:
            notes.append(f"The figures below come from a sample of {self.rows_read:,} rows.")
        if not self.has_text:
            notes.append("The text column was not kept, so spans are shown without their context.")
        if self.job.terms.redact:
            notes.append("The text is redacted, and spans are its placeholders. That is no guarantee of anonymity.")
        return notes

    def facts(self) -> dict[str, str]:
        """How the output was made."""
        origin, terms = self.job.origin, self.job.terms
        reading = [origin.format, "a row a line" * terms.lines, terms.encoding]
        facts = {
            "Input": f"{origin} ({', '.join(filter(None, reading))})",
            "Redacted" if terms.redact else "Labelled": ", ".join(terms.kinds),
            "Models": ", ".join(terms.names),
            "Rules (SHA-256)": ", ".join(digest[:12] for digest in terms.rules or ()),
            "Only the labels": ", ".join(terms.labels or ()),
            "Least score": str(terms.min_score or ""),
            "Kept unsearched": some_of(self.job.kept.names) * terms.redact,
        }
        return {name: value for name, value in facts.items() if value}


def read_overview(output: str) -> Overview:
    sample = read_sample(output)
    folder, summary = sample.folder, sample.summary
    faults = [f"{path}: {cause}" for path, cause in summary.failures.items()][:_FAULTS] if summary else []
    with suppress(FileNotFoundError, ValueError):  # only a finished run lists them
        faults += folder.bad_rows(_FAULTS)
    has_text = all(rows.texts is not None for rows in sample.labelled.values())
    models = [_model_overview(name, rows) for name, rows in sample.labelled.items()]
    return Overview(folder.place.name, summary, sample.rows, sample.rows_read, has_text, sample.job, faults, models)


def _length(rows: LabelledRows, characters: int) -> int:
    """In what the offsets count."""
    return characters // 6 if rows.counts_tokens else characters


def _excerpt(rows: LabelledRows, row: int, spans: Sequence[Span], centre: Span, reach: int) -> Excerpt:
    """The text for `reach` characters around one of the spans, with those that lie in it."""
    reached, stop = max(0, centre["start"] - _length(rows, reach)), centre["end"] + _length(rows, reach)
    if rows.texts is None:
        near = (span for span in spans if reached <= span["start"] < stop)
        return Excerpt([piece for span in near for piece in ((span["text"], span), (" ", None))])
    items, gap = rows.items(row), " " * rows.counts_tokens
    if isinstance(items, str):  # cut between words where there are any
        reached = reached and max(reached, items.find(" ", reached, centre["start"]) + 1)
        stop = space if (space := items.find(" ", stop, stop + 20)) > 0 else stop
    pieces: list[tuple[str, Span | None]] = [("… ", None)] * (reached > 0)
    for span in spans:
        if reached <= span["start"] and span["end"] <= stop:
            pieces += [(gap + gap.join(items[reached : span["start"]]) + gap, None), (span["text"], span)]
            reached = span["end"]
    return Excerpt([*pieces, (gap + gap.join(items[reached:stop]) + " …" * (stop < len(items)), None)])


def _commonest(spans: pa.Table, field: str) -> list[tuple[str, int]]:
    if field not in spans.column_names:
        return []
    counts = spans.select([field]).drop_null().group_by(field).aggregate([([], "count_all")])
    top = counts.sort_by([("count_all", "descending"), (field, "ascending")])[:_COMMONEST]
    return [(entry[field], entry["count_all"]) for entry in top.to_pylist()]


def _model_overview(name: str, rows: LabelledRows) -> ModelOverview:
    spans, owners = rows.spans.flatten(), pc.list_parent_indices(rows.spans).to_numpy()
    scores, chance = spans.field("score").to_numpy(), np.random.default_rng(0)
    # Each label adds its own picks, so that the page has something to show for a rare one.
    labels, picks, doubtful = [], chance.permutation(len(spans))[:_EXAMPLES].tolist(), []
    for label in spans.field("label").unique():
        places = np.flatnonzero(pc.equal(spans.field("label"), label))
        own = pa.Table.from_struct_array(spans.take(places))
        counts = _commonest(own, "text"), _commonest(own, "id")
        labels.append(LabelOverview(label.as_py(), len(places), float(scores[places].mean()), *counts))
        picks += chance.permutation(places)[:_EXAMPLES_A_LABEL].tolist()
        doubtful += [at for at in places[np.argsort(scores[places])[:_DOUBTFUL_A_LABEL]].tolist() if scores[at] < 1]

    def example(at: int) -> Excerpt:
        first, end = np.searchsorted(owners, [owners[at], owners[at] + 1])
        near = spans[max(first, at - 100) : min(end, at + 200)].to_pylist()
        return _excerpt(rows, int(owners[at]), near, spans[at].as_py(), _EXAMPLE_REACH)

    def alone(at: int) -> Excerpt:
        return _excerpt(rows, int(owners[at]), [span := spans[at].as_py()], span, _DOUBTFUL_REACH)

    # Picks that lie close together in one row would show the same words.
    examples = {(owners[at], spans[at]["start"].as_py() // _length(rows, _EXAMPLE_REACH)): at for at in picks}
    return ModelOverview(
        name,
        sorted(labels, key=lambda entry: (-entry.count, entry.label)),
        np.histogram(scores, _SCORE_BINS, (0, 1))[0].tolist(),
        [example(at) for at in examples.values()],
        [alone(at) for at in sorted(doubtful, key=scores.item)],
    )
