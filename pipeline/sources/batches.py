"""Units of work as a stream of batches, each about the size that the labeller wants."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.sources.conforming import conform
from tagbeam.pipeline.sources.source import READ_ERRORS, Fault, Source
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.text import text_column
from tagbeam.schemas.output import InputKind
from tagbeam.schemas.ragged import Ints, even_parts

_BATCH_BYTES = 32 << 20  # with the columns that only pass through
_NO_COLUMNS = pa.schema([])


@dataclass(frozen=True)
class Selection:
    """What to read."""

    source: Source
    kinds: Mapping[str, InputKind]  # of the columns to label
    kept: pa.Schema = _NO_COLUMNS

    @cached_property
    def names(self) -> set[str]:
        return {*self.kept.names, *text_column.top_level_names(self.kinds)}


@dataclass(frozen=True)
class Rows:
    """Some rows of one unit."""

    unit: Unit
    texts: list[pa.Array]  # for each column to label, as `text_column.as_binary` gives it
    kept: pa.RecordBatch
    numbers: Ints  # each row's place in its file
    load: float  # their share of a batch
    faults: Mapping[int, Fault]  # by the row's place among these; its texts are null


@dataclass(frozen=True)
class End:
    """Follows a unit's last rows."""

    unit: Unit
    error: Exception | None = None
    load: float = 0.0


def read_batches(selection: Selection, units: Iterable[Unit], text_bytes: int) -> Iterator[list[Rows | End]]:
    """Small units share a batch, since a run of the graph needs many sentences to be fast."""
    batch: list[Rows | End] = []
    load = 0.0
    for unit in units:
        for piece in _pieces(selection, unit, text_bytes):
            if batch and load + piece.load > 1:
                yield batch
                batch, load = [], 0.0
            batch.append(piece)
            load += piece.load
    if batch:
        yield batch


def _pieces(selection: Selection, unit: Unit, text_bytes: int) -> Iterator[Rows | End]:
    try:
        yield from read_rows(selection, unit, text_bytes)
        selection.source.check_unchanged(unit)
    except READ_ERRORS as error:
        yield End(unit, error)
    else:
        yield End(unit)


def read_rows(selection: Selection, unit: Unit, text_bytes: int) -> Iterator[Rows]:
    """Each piece has about an eighth of `text_bytes` at most, unless one row has more."""
    if (remaining := unit.rows) == 0:
        return
    for rows, numbers, faults in selection.source.read(unit, selection.names):
        if len(rows) > remaining:
            rows, numbers = rows[:remaining], numbers[:remaining]
        remaining -= len(rows)
        texts = [_text(rows, column, kind) for column, kind in selection.kinds.items()]
        if faults:
            places = np.arange(len(rows))
            texts = [text.take(pa.array(places, mask=np.isin(places, list(faults)))) for text in texts]
        kept, stored = conform(rows, selection.kept), rows.get_total_buffer_size()
        if stored < text_bytes // 64 and (total := sum(text.get_total_buffer_size() for text in texts)) <= 2 * stored:
            parts = [
                Rows(unit, texts, kept, numbers, total / text_bytes, _within(slice(0, len(rows)), faults))
            ]  # too small to be worth measuring
        else:
            sizes = sum(map(text_column.row_bytes, texts[1:]), text_column.row_bytes(texts[0]))
            weight = max(1 / text_bytes, stored / _BATCH_BYTES / max(1, sizes.sum()))
            parts = [
                Rows(
                    unit,
                    [text[part] for text in texts],
                    kept[part],
                    numbers[part],
                    weight * sizes[part].sum(),
                    _within(part, faults),
                )
                for part in even_parts(sizes, max(1, text_bytes // 8))
            ]
        yield from parts
        if remaining == 0:
            return


def _within(part: slice, faults: Mapping[int, Fault]) -> dict[int, Fault]:
    return {at - part.start: cause for at, cause in faults.items() if part.start <= at < part.stop}


def _text(rows: pa.RecordBatch, column: str, kind: InputKind) -> pa.Array:
    path, _ = text_column.find_column(rows.schema, column)
    return text_column.as_binary(text_column.select(rows, path), text_column.DEPTHS[kind])
