"""Reading in bounded memory, and a source that knows its rows only once it has read them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from helpers import planned, read_output, run_plan, write_parquet

from tagbeam.pipeline.job import plan as planning
from tagbeam.pipeline.job.estimate import estimate_tokens
from tagbeam.pipeline.sources import batches, parquet_file
from tagbeam.pipeline.sources.source import Batch, Inputs, Origin, Source
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.listing import files_below
from tagbeam.pipeline.system.storage import Location


def test_batches_stay_small_however_well_a_row_group_compresses(tmp_path, out):
    plan = planned(write_parquet(tmp_path / "a.parquet", {"text": ["word " * 2000] * 5000}), out)
    read = list(batches.read_batches(batches.Selection(plan.source, {"text": "text"}), plan.pending, 1 << 20))
    pieces = [piece for batch in read for piece in batch if isinstance(piece, batches.Rows)]
    assert max(piece.texts[0].get_total_buffer_size() for piece in pieces) < 3 << 20
    assert 48 <= len(read) < 70


@pytest.mark.parametrize("wrap", [lambda value: value, lambda value: value or None, lambda value: [{"a": value}]])
def test_a_huge_value_that_repeats_after_many_empty_ones(tmp_path, out, monkeypatch, wrap):
    monkeypatch.setattr(parquet_file, "_MOST_READ_BYTES", 2 << 20)
    rows = {"text": ["Hi"] * 2300, "blob": [wrap("")] * 2000 + [wrap("x" * 90_000)] * 300}
    plan = planned(write_parquet(tmp_path / "a.parquet", rows), out)
    sizes = [batch.rows.nbytes for batch in plan.source.read(plan.pending[0], rows)]
    assert (max(sizes) < 3 << 20, sum(sizes) > 27_000_000) == (True, True)


@dataclass(frozen=True)
class Lines(Source):
    def describe(self, path, file, used):
        return pa.schema({"text": pa.string()}), [Unit(path, *file.stamp, 0, 0, file.size, 0, None, file.size)]

    def read(self, unit, columns):
        for number, line in enumerate(Path(self.place(unit.path).path).read_text().splitlines()):
            yield Batch(pa.record_batch({"text": [line]}), np.array([number]))


def test_a_source_whose_rows_are_unknown_until_read(tmp_path, out, monkeypatch):
    (source := tmp_path / "in").mkdir()
    for name in "ab":
        (source / name).write_text("Maria left\nPeter left\nAnna left\n")
    inputs = Inputs(Lines(Origin(str(source))), dict(sorted(files_below(Location.parse(source)).items())))
    monkeypatch.setattr(planning, "open_inputs", lambda *_: inputs)
    assert estimate_tokens(planned(source, out)) == 12
    assert run_plan(planned(source, out, row_id=True)).rows == 6
    assert planned(source, out, row_id=True).finished
    run_plan(planned(source, out, row_id=True, limit=4, overwrite=True))
    assert read_output(out)["source_row"].to_pylist() == [0, 1, 2, 0]
