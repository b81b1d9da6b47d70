"""The one labeller: columns of text or tokens in, columns of spans out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.annotators.marker import Marker
from tagbeam.pipeline.annotators.marks import Marks
from tagbeam.pipeline.system.processes import Processes, shared_here
from tagbeam.pipeline.tables.options import TableOptions
from tagbeam.pipeline.tables.span_columns import SpanColumns
from tagbeam.pipeline.tables.text_rows import TextRows
from tagbeam.pipeline.text.text_column import list_offsets
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import InputKind, added_fields
from tagbeam.schemas.ragged import Bools, Ints

if TYPE_CHECKING:
    from tagbeam.pipeline.tables.redaction import Redaction

_BYTES_PER_TOKEN = 4  # on the low side, so that a batch rarely needs two runs of the graph
_LEAST_BYTES_FOR_A_PROCESS = 200_000


@dataclass(frozen=True)
class Labelled:
    columns: list[pa.Array]  # in the order of `schemas.output.added_fields`
    row_tokens: Ints
    row_spans: Ints
    faults: dict[int, str]  # the rows that got null labels, with the cause

    def rows(self, start: int, end: int) -> "Labelled":
        faults = {row - start: cause for row, cause in self.faults.items() if start <= row < end}
        part = slice(start, end)
        return Labelled([column[part] for column in self.columns], self.row_tokens[part], self.row_spans[part], faults)


@dataclass(frozen=True)
class Labeller:
    """Safe to call from many threads."""

    markers: Mapping[str, Marker]  # by the name of the output column
    kinds: Mapping[str, InputKind]  # of the columns to label
    options: TableOptions
    processes: Processes | None = None  # where large batches go; they share the markers

    def __post_init__(self) -> None:
        tokenizers = {marker.tokenizer for marker in self.markers.values()}
        if self.options.tags and len(tokenizers) > 1 and {"text", "texts"} & set(self.kinds.values()):
            raise TagbeamError(
                "--tags writes one list of tokens, and these models tokenize differently. Run them in separate jobs."
            )
        if wanted := self.options.wanted:
            known = sorted({label for marker in self.markers.values() for label in marker.labels})
            if unknown := [label for label in wanted if label not in known]:
                raise TagbeamError(f"--labels names {unknown[0]!r}, and the labels are {', '.join(known[:50])}.")
        if self.options.redact:
            for name, marker in self.markers.items():
                if marker.tag_set.task == "tokens" and not wanted:
                    raise TagbeamError(
                        f"{name} labels every token, so --redact would remove all. Choose with --labels."
                    )

    @property
    def batch_bytes(self) -> int:
        """How much text one call should get."""
        return _BYTES_PER_TOKEN * min(marker.batch_tokens for marker in self.markers.values())

    @property
    def ids(self) -> bool:
        """Whether spans have the ids of their rules."""
        return self._ids is not None

    @property
    def fields(self) -> list[pa.Field]:
        return added_fields(list(self.markers), self.kinds, self.options.tags, self.ids, self.options.redact)

    def label(self, columns: Sequence[pa.Array]) -> Labelled:
        """Label arrays made by `text_column.as_binary`, one for each of `kinds`."""
        if self.processes and sum(rows.nbytes for rows in columns) > _LEAST_BYTES_FOR_A_PROCESS:
            # A slice would be pickled with all that it was cut from.
            return self.processes.call(_label_here, self.kinds, self.options, [pa.concat_arrays([c]) for c in columns])
        texts = self._texts(columns)
        if self.options.redact:
            parts = [self._describe(rows, placed) for rows, placed in self._redaction.apply(texts)]
        else:
            parts = list(map(self._describe, texts))
        faults = {  # a row that is bad in several columns is listed for the first
            row: f"in {name!r}, {cause}" if len(texts) > 1 else cause
            for name, text in reversed(list(zip(self.kinds, texts, strict=True)))
            for row, cause in text.faults.items()
        }
        added, span_counts = zip(*parts, strict=True)
        token_counts = np.sum(list(map(self._row_tokens, texts)), 0)
        return Labelled([column for own in added for column in own], token_counts, np.sum(span_counts, 0), faults)

    def count_tokens(self, columns: Sequence[pa.Array]) -> int:
        return sum(int(self._row_tokens(text).sum()) for text in self._texts(columns))

    def _texts(self, columns: Sequence[pa.Array]) -> list[TextRows]:
        return [TextRows.of(rows, kind) for rows, kind in zip(columns, self.kinds.values(), strict=True)]

    def _row_tokens(self, text: TextRows) -> Ints:
        return np.diff(text.passage(next(iter(self.markers.values())).tokenizer).tokens.row_offsets)

    @cached_property
    def _ids(self) -> pa.Array | None:
        """An id may say who was meant, so redacted text has none."""
        rules = next((marker.rules for marker in self.markers.values() if marker.rules), None)
        return rules.ids if rules and not self.options.redact else None

    @cached_property
    def _redaction(self) -> "Redaction":
        from tagbeam.pipeline.tables.redaction import Redaction

        options = self.options
        return Redaction(list(self.markers.values()), options.wanted, options.min_score, options.numbered)

    def _describe(self, text: TextRows, placeholders: Sequence[Marks] = ()) -> tuple[list[pa.Array], Ints]:
        """One column's results, and each row's count of spans. In redacted text, the spans are the placeholders."""
        spans, tags = [], []
        for at, marker in enumerate(self.markers.values()):
            passage = text.passage(marker.tokenizer)
            columns = SpanColumns(passage, text.missing, self._ids)
            if placeholders:
                column, tagged = self._of_marks(columns, marker, passage.fitted(placeholders[at]))
            elif marker.is_plain:
                column, tagged = self._of_model(columns, marker)
            else:
                column, tagged = self._of_marks(columns, marker, marker.marks(passage, self.options.min_score))
            spans.append(column)
            tags.append(tagged)
        added = [
            *([text.rows] if placeholders else []),
            *spans,
            *([columns.tokens(), *tags] if self.options.tags else []),
        ]
        return added, np.sum([np.diff(list_offsets(column)) for column in spans], 0)

    def _of_model(self, columns: SpanColumns, marker: Marker) -> tuple[pa.Array, pa.Array | None]:
        every, scores = marker.spans(columns.passage.tokens)
        spans = every
        if self.options.min_score or self.options.wanted:
            kept = (scores.astype(np.float64) >= self.options.min_score) & self._wanted(marker, every.labels)
            spans, scores = every[kept], scores[kept]
        tagged = every if marker.tag_set.task == "tokens" else spans  # parts of speech have no tag for "none"
        tags = columns.tags(tagged, marker.tag_set) if self.options.tags else None
        return columns.of_spans(spans, scores, marker.labels), tags

    def _of_marks(self, columns: SpanColumns, marker: Marker, marks: Marks) -> tuple[pa.Array, pa.Array | None]:
        marks = marks[self._wanted(marker, marks.labels)]
        tags = columns.tags(columns.passage.spans(marks), marker.span_tags) if self.options.tags else None
        return columns.of_marks(marks, marker.labels), tags

    def _wanted(self, marker: Marker, labels: Ints) -> Bools:
        wanted = self.options.wanted
        return np.isin(marker.labels, wanted)[labels] if wanted else np.ones(len(labels), bool)


def _label_here(kinds: Mapping[str, InputKind], options: TableOptions, columns: Sequence[pa.Array]) -> Labelled:
    return Labeller(shared_here(), kinds, options).label(columns)
