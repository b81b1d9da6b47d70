import pytest

from tagbeam.pipeline.sources.opening import open_inputs
from tagbeam.pipeline.sources.scanned import Reading
from tagbeam.pipeline.sources.survey import Survey
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError


@pytest.fixture
def read(tmp_path):
    """Write a file and read it back: its rows, and the faults by row. An unreadable file raises."""

    def write_and_read(name, data, used=None, **options):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        inputs = open_inputs(str(tmp_path / name), Location.parse(tmp_path / "out"), reading=Reading(**options))
        survey, rows, faults = Survey.of(inputs, None, used), [], {}
        if survey.unreadable:
            raise TagbeamError(survey.unreadable[name])
        for unit in survey.units:
            assert unit.first_row == len(rows)
            for batch in survey.source.read(unit, used or survey.schemas[name].names):
                assert batch.numbers.tolist() == list(range(len(rows), len(rows) + len(batch.rows)))
                faults |= {len(rows) + at: cause for at, cause in batch.faults.items()}
                rows += batch.rows.to_pylist()
            assert unit.first_row + unit.rows == len(rows)
        return rows, faults

    return write_and_read


@pytest.fixture
def small_blocks(monkeypatch):
    """So that short files have many blocks and units."""
    monkeypatch.setattr("tagbeam.pipeline.sources.byte_streams.BLOCK_BYTES", 23)
    monkeypatch.setattr("tagbeam.pipeline.sources.unit.UNIT_ROWS", 3)
