"""Units of work as a stream of batches, each about the size that the labeller wants."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from tagbeam.pipeline.sources.conforming import conform
from tagbeam.pipeline.sources.finding import open_parquet, stamp
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.storage import Location
from tagbeam.pipeline.text import text_column
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import InputKind
from tagbeam.schemas.ragged import even_parts

_BATCH_BYTES = 32 << 20  # with the columns that only pass through
_READS_PER_BATCH = 8
_FIRST_READ_ROWS = 64


@dataclass(frozen=True)
class Selection:
    """What to read."""

    root: Location
    column: str
    kind: InputKind
    kept: pa.Schema


@dataclass(frozen=True)
class Rows:
    """Some rows of one unit."""

    unit: Unit
    text: pa.Array
    kept: list[pa.Array]
    load: float  # their share of a batch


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
    place = selection.root / unit.path
    try:
        yield from _read(selection, unit, place, text_bytes)
        if stamp(place.info(), place) != (unit.size, unit.modified):
            raise TagbeamError("it changed while the job ran")
    except (OSError, pa.ArrowException, TagbeamError) as error:
        yield End(unit, error)
    else:
        yield End(unit)


def _read(selection: Selection, unit: Unit, place: Location, text_bytes: int) -> Iterator[Rows]:
    depth, remaining = text_column.DEPTHS[selection.kind], unit.rows
    with open_parquet(place) as file:
        schema = file.schema_arrow
        path, _ = text_column.find_column(schema, selection.column)
        wanted = {path[0], *selection.kept.names}
        names = None if wanted.issuperset(schema.names) else [name for name in schema.names if name in wanted]
        # Encodings hide how large rows are, so each read is sized by the one before.
        most_rows = max(1, text_bytes * unit.rows // max(1, unit.data_bytes))
        read_rows = min(_FIRST_READ_ROWS, most_rows)
        for group in range(unit.first_group, unit.end_group):
            for batch in file.iter_batches(read_rows, [group], names, use_threads=False):
                batch = batch[:remaining]
                text = text_column.as_binary(text_column.select(batch, path), depth)
                sizes, kept = text_column.row_bytes(text), conform(batch, selection.kept)
                total = int(sizes.sum())
                load = max(total / text_bytes, batch.get_total_buffer_size() / _BATCH_BYTES)
                for part in even_parts(sizes, text_bytes // 4):
                    yield Rows(unit, text[part], [column[part] for column in kept], load * sizes[part].sum() / total)
                remaining -= len(batch)
                if not remaining:
                    return
                read_rows = max(1, min(8 * read_rows, 8 * most_rows, int(len(batch) / load / _READS_PER_BATCH)))
                file.reader.set_batch_size(read_rows)
    if remaining:
        raise TagbeamError(f"its footer promises {remaining:,} more rows than it has")
