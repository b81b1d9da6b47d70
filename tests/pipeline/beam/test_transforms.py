"""The public transforms, and the same job on a Dask cluster."""

import subprocess
import sys
from contextlib import ExitStack

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from apache_beam.testing.util import assert_that, equal_to
from helpers import COMMAND, free_port, read_output, serving, wait_for, write_inputs, written

import tagbeam
from tagbeam.pipeline.beam import transforms
from tagbeam.pipeline.tables.loaded_models import LoadedModels, ModelFile
from tagbeam.pipeline.tables.options import TableOptions


def counters(result):
    return {counter.key.metric.name: counter.committed for counter in result.metrics().query()["counters"]}


def test_label_parquet_counts_its_work(tmp_path):
    source = write_inputs(tmp_path / "in")
    (source / "broken.parquet").write_text("junk")
    pipeline = beam.Pipeline("FnApiRunner")
    summaries = pipeline | tagbeam.LabelParquet(source, tmp_path / "out", models=["ner"], tags=True)
    assert_that(summaries | beam.Map(lambda summary: (summary.rows, summary.complete)), equal_to([(60, False)]))
    counted, table = counters(pipeline.run()), read_output(tmp_path / "out")
    tokens, spans = (len(table[name].combine_chunks().flatten()) for name in ("tokens", "ner"))
    assert counted.items() >= {"rows": 60, "tokens": tokens, "spans": spans, "bad_rows": 0, "failed_files": 1}.items()


def test_label_tables_in_a_users_pipeline(tmp_path, ner):
    source = write_inputs(tmp_path / "in")
    expected = ner.label_table(pq.read_table(source), keep=["id"]).to_pylist()
    pipeline = beam.Pipeline("FnApiRunner")
    tables = pipeline | beam.io.ReadFromParquetBatched(str(source / "*")) | tagbeam.LabelTables(keep=["id"])
    assert_that(tables | beam.FlatMap(lambda table: table.to_pylist()), equal_to(expected))
    assert counters(pipeline.run())["rows"] == 60


def test_a_worker_refuses_another_version_or_model(monkeypatch):
    with pytest.raises(tagbeam.TagbeamError, match="has changed since the job started"):
        LoadedModels.load(TableOptions(), {"ner": ModelFile("ner", "0" * 64)})
    handler = transforms._Handler(TableOptions(), {})
    monkeypatch.setattr(tagbeam, "__version__", "0.0.1")
    with pytest.raises(tagbeam.TagbeamError, match=r"This worker has tagbeam 0\.0\.1"):
        handler.load_model()


def test_dask_with_a_worker_killed_midway(cli, tmp_path):
    pytest.importorskip("distributed")
    source, out = write_inputs(tmp_path / "in", files=800, rows=10), tmp_path / "dask"
    assert cli("label", source, tmp_path / "local").status == 0
    dask, port = [sys.executable, "-m", "dask"], free_port()
    address, private = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )

    with ExitStack() as running:

        def worker():
            own = free_port()
            command = [*dask, "worker", address, *private, "--worker-port", str(own), "--nthreads", "1", "--no-nanny"]
            return running.enter_context(serving(command, own, cwd=tmp_path))

        running.enter_context(serving([*dask, "scheduler", "--port", str(port), *private], port, cwd=tmp_path))
        doomed = worker()
        runner = ["--runner", "apache_beam.runners.dask.dask_runner.DaskRunner", "--dask_client_address", address]
        job = subprocess.Popen([*COMMAND, "label", source, out, *runner, "--dask_npartitions", "4"])
        running.callback(job.kill)
        wait_for(lambda: job.poll() is not None or list(out.glob("*.parquet")))
        doomed.kill()
        assert 0 < len(list(out.glob("*.parquet"))) < 800
        worker()
        assert job.wait(300) == 0
    assert (out / "_SUCCESS").exists()
    assert read_output(out).equals(read_output(tmp_path / "local"))


def test_nothing_is_removed_until_the_pipeline_runs(cli, tmp_path, out):
    source = write_inputs(tmp_path / "in")
    cli("label", source, out)
    before, pipeline = written(out), beam.Pipeline("FnApiRunner")
    pipeline | tagbeam.LabelParquet(source, out, models="pos", overwrite=True)
    assert (written(out), "Nothing to do" in cli("label", source, out).err) == (before, True)
    pipeline.run()
    assert read_output(out).column_names == ["id", "text", "pos"]


def test_two_transforms_cannot_share_a_folder(tmp_path, out):
    source, pipeline = write_inputs(tmp_path / "in"), beam.Pipeline("FnApiRunner")
    for name in ("part0.parquet", "part1.parquet"):
        pipeline | name >> tagbeam.LabelParquet(source / name, out)
    with pytest.raises(Exception, match=r"Another job has taken .*: ner on .*part\d\.parquet"):
        pipeline.run()


def test_both_transforms_take_several_columns(tmp_path, out):
    source, columns = tmp_path / "in.parquet", ["title", "text"]
    pq.write_table(pa.table({"title": ["Maria left"], "text": ["We love Paris."]}), source)
    with beam.Pipeline("FnApiRunner") as pipeline:
        pipeline | tagbeam.LabelParquet(source, out, column=columns, keep=[])
        tables = pipeline | beam.io.ReadFromParquetBatched(str(source)) | tagbeam.LabelTables(column=columns, keep=[])
        assert_that(tables | beam.FlatMap(lambda table: table.column_names), equal_to(["title_ner", "text_ner"]))
    assert {name: spans[0]["text"] for name, spans in read_output(out).to_pylist()[0].items()} == {
        "title_ner": "Maria",
        "text_ner": "Paris",
    }
