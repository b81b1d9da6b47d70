"""Reading in bounded memory, and a source that knows its rows only once it has read them."""

import pytest
from helpers import planned, write_parquet

from tagbeam.pipeline.sources import batches, parquet_file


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
