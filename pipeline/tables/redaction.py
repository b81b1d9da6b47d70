"""Removing spans from the columns of some rows. What it returns holds nothing of what it removed."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagbeam.pipeline.annotators.marker import Marker
from tagbeam.pipeline.annotators.marks import Marks
from tagbeam.pipeline.annotators.passage import rows_of, texts_of
from tagbeam.pipeline.annotators.recurrences import loosely, recurrences
from tagbeam.pipeline.tables.placeholders import numbers_in_rows, put_placeholders
from tagbeam.pipeline.tables.text_rows import TextRows

_PERSON_LABELS = ("PER", "PERSON")


@dataclass(frozen=True)
class Redaction:
    """Marks here number the labels of all the markers in turn."""

    markers: Sequence[Marker]
    wanted: Collection[str] | None
    min_score: float
    numbered: bool

    @cached_property
    def _labels(self) -> list[str]:
        return [label for marker in self.markers for label in marker.labels]

    @cached_property
    def _first_labels(self) -> list[int]:
        return np.cumsum([0, *(len(marker.labels) for marker in self.markers)]).tolist()

    def apply(self, columns: Sequence[TextRows]) -> list[tuple[TextRows, list[Marks]]]:
        """Each column's new rows, and where each marker's placeholders lie in them."""
        found, ruled = zip(*map(self._find, columns), strict=True)
        passages = [column.passage(self.markers[0].tokenizer) for column in columns]
        repeats = recurrences(passages, found, np.isin(self._labels, _PERSON_LABELS))
        hidden = [
            Marks.join([marks, again[~again.lie_in(final, or_equal=True)]]).united()
            for marks, again, final in zip(found, repeats, ruled, strict=True)
        ]
        results = []
        for column, marks, placeholders in zip(columns, hidden, self._placeholders(columns, hidden), strict=True):
            rows, placed = put_placeholders(column.rows, column.gap, marks, placeholders)
            by_marker = [
                replace(placed, labels=placed.labels - first)[(placed.labels >= first) & (placed.labels < after)]
                for first, after in zip(self._first_labels, self._first_labels[1:], strict=False)
            ]
            results.append((TextRows(rows, column.kind, column.faults), by_marker))
        return results

    def _find(self, column: TextRows) -> tuple[Marks, Marks]:
        found, ruled = [], []
        for marker, first in zip(self.markers, self._first_labels, strict=False):
            marks, final = marker.marks_to_hide(column.passage(marker.tokenizer), self.min_score)
            found.append(replace(marks, labels=marks.labels + first))
            ruled.append(final)
        marks = Marks.join(found)
        if self.wanted is not None:
            marks = marks[np.isin(self._labels, list(self.wanted))[marks.labels]]
        return marks, max(ruled, key=len)  # markers that have rules share them

    def _placeholders(self, columns: Sequence[TextRows], hidden: Sequence[Marks]) -> list[pa.Array]:
        names = pa.array(self._labels, pa.string()).take(np.concatenate([marks.labels for marks in hidden]))
        if self.numbered:
            rows, values = [], []
            for column, marks in zip(columns, hidden, strict=True):
                text = column.passage(self.markers[0].tokenizer).text
                rows += rows_of(text, marks.starts).tolist()
                values += loosely(pc.utf8_slice_codeunits(texts_of(text, marks.starts, marks.ends), 0, 300)).to_pylist()
            labels = names.to_pylist()
            words = [
                re.findall(r"\w+", value) if label in _PERSON_LABELS else [re.sub(r"[\s()-]", "", value)]
                for label, value in zip(labels, values, strict=True)
            ]
            numbers = pa.array(numbers_in_rows(rows, labels, words), pa.int64()).cast(pa.string())
            names = pc.binary_join_element_wise(names, numbers, "_")
        every, ends = pc.binary_join_element_wise("[", names, "]", ""), np.cumsum(list(map(len, hidden)))
        return [every[end - len(marks) : end] for marks, end in zip(hidden, ends, strict=True)]
