"""Output folders as each format's releases wrote them. Add to tests/stored, and never rewrite it."""

import os
import shutil

import pandas
import pytest
from helpers import REPOSITORY, found, read_output, write_inputs, written

import tagbeam
from tagbeam.pipeline.job.manifest import OUTPUT_FORMAT
from tagbeam.pipeline.job.output_folder import OutputFolder
from tagbeam.pipeline.system.storage import Location

STORED = REPOSITORY / "tests/stored"
MODEL = STORED / "format-1/model/model.onnx"


def restore(name, tmp_path):
    """The stored output, and its inputs with the times that they had."""
    out = shutil.copytree(STORED / name, tmp_path / "out")
    (source := tmp_path / "in").mkdir()
    for unit in OutputFolder(Location.parse(out)).manifest().units:
        os.utime(shutil.copy(STORED / "format-1/inputs" / unit.path, source), ns=(unit.modified, unit.modified))
    return source, out


@pytest.mark.parametrize("number", range(1, OUTPUT_FORMAT + 1))
def test_every_format_opens_whole(cli, number, tmp_path):
    out = shutil.copytree(STORED / f"format-{number}/output", tmp_path / "out")
    folder = OutputFolder(Location.parse(out))
    manifest, files = folder.manifest(), folder.examine(folder.parquet_files(), lambda _: True)
    assert all(files[unit.name].completes(unit, manifest.job) for unit in manifest.units)
    assert "3 rows" in cli("report", out).out
    assert "is gone" in cli("label", write_inputs(tmp_path / "new"), out, "-m", f"model={MODEL}").err


@pytest.mark.parametrize(("name", "options"), [("format-1/begun", ["--row-id"]), ("format-2/output", [])])
def test_a_stored_job_resumes(cli, tmp_path, name, options):
    source, out = restore(name, tmp_path)
    (out / "b-000000000000.parquet").unlink(missing_ok=True)
    before = written(out)
    assert "2 rows are done and 1 are left" in cli("label", source, out, "-m", f"model={MODEL}", *options).err
    assert (written(out).items() > before.items(), (out / "_SUCCESS").exists()) == (True, True)
    table = read_output(out)
    stored, fresh = table["model"].to_pylist(), tagbeam.load(MODEL).label(table["text"])
    assert [row and found(row) for row in stored] == [row and found(row) for row in fresh]


def test_files_that_format_1_wrote_badly_are_written_again(cli, tmp_path):
    """This one had a hidden name, categories that could overflow, and its ids in the footer alone."""
    source, out = restore("format-1/hidden", tmp_path)
    assert cli("report", out).status == 0
    assert cli("label", source / "_a.parquet", out, "-m", f"model={MODEL}").status == 0
    assert (list(written(out)), pandas.read_parquet(out).index.tolist()) == (["%5Fa-000000000000.parquet"], [7, 8])


def test_a_job_that_began_with_an_older_built_in_model_can_be_finished(cli, tmp_path, out, monkeypatch):
    source = write_inputs(tmp_path / "in")
    (models := tmp_path / "old/tagbeam/models").mkdir(parents=True)
    shutil.copy(MODEL, models / "ner.onnx")
    with monkeypatch.context() as old_release:
        old_release.setattr(tagbeam, "__version__", "0.1.0")
        old_release.setattr(tagbeam, "__file__", str(models.with_name("__init__.py")))
        cli("label", source, out)
    for _ in range(2):
        (out / "part1-000000000000.parquet").unlink()
        message = cli("label", source, out).err
        assert "--overwrite" in message
        assert "pass -m ner=PATH/ner.onnx, where PATH is the folder tagbeam/models of release 0.1.0" in message
        assert "40 rows are done" in cli("label", source, out, "-m", f"ner={models}/ner.onnx").err
