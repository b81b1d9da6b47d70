"""`tagbeam label` on local files: its options, resuming, and every way that a run goes wrong."""

import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import read_output, toy_texts, write_inputs, write_parquet

from tagbeam.pipeline.job import plan as planning
from tagbeam.pipeline.job import tasks
from tagbeam.pipeline.job.options import JobOptions
from tagbeam.pipeline.sources import batches, survey
from tagbeam.pipeline.system import storage


@pytest.fixture
def source(tmp_path):
    return write_inputs(tmp_path / "in")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def no_pauses(monkeypatch):
    for module in (storage, tasks):
        monkeypatch.setattr(module, "RETRY_PAUSES", (0, 0, 0))


def written(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.rglob("*.parquet")}


def test_the_output_folder(cli, source, out, ner):
    result = cli("label", source, out)
    assert result.status == 0
    assert "60 rows" in result.out
    names = sorted(path.name for path in out.iterdir())
    assert names == ["_SUCCESS", "_tagbeam", *(f"part{n}-000000000000.parquet" for n in range(3))]
    assert pq.read_metadata(out / names[-1]).row_group(0).column(0).compression == "ZSTD"
    assert read_output(out).equals(ner.label_table(pq.read_table(source)))
    record = json.loads((out / "_tagbeam/job.json").read_text())
    assert (record["format"], len(record["recipe"]["models"][0][1]), len(record["units"])) == (1, 64, 3)


def test_options_and_two_models(cli, source, out, toy_model):
    options = ("--keep", "id", "--row-id", "--tags", "--min-score", "0.5", "-m", "pos", "-m", f"mine={toy_model}")
    assert cli("label", source, out, *options).status == 0
    table = read_output(out)
    assert table.column_names == ["id", "source_file", "source_row", "pos", "mine", "tokens", "pos_tags", "mine_tags"]
    for row in table.to_pylist():
        assert (row["source_file"], row["source_row"]) == (f"part{row['id'] // 20}.parquet", row["id"] % 20)
        assert len(row["tokens"]) == len(row["pos_tags"]) == len(row["mine_tags"])
        assert all(span["score"] >= 0.5 for span in row["pos"] + row["mine"])


def test_units_and_batches_do_not_change_the_rows(cli, tmp_path, out, ner, monkeypatch):
    monkeypatch.setattr(survey, "UNIT_ROWS", 300)
    monkeypatch.setattr(ner._loaded.models["ner"].calls, "most_tokens", 1000)
    source = write_parquet(tmp_path / "a.parquet", {"text": toy_texts(1000)}, row_group_size=200)
    for workers in (1, 3):
        assert cli("label", source, out, "--workers", workers, "--row-id", "--overwrite").status == 0
        assert sorted(written(out)) == [f"a-{row:012}.parquet" for row in (0, 400, 800)]
        assert read_output(out)["source_row"].to_pylist() == list(range(1000))
        assert read_output(out)["ner"].to_pylist() == ner.label(toy_texts(1000))


def test_batches_stay_small_however_well_a_row_group_compresses(tmp_path):
    write_parquet(tmp_path / "in/a.parquet", {"text": ["word " * 2000] * 5000})
    plan = planning.make_plan(str(tmp_path / "in"), str(tmp_path / "out"), JobOptions())
    selection = batches.Selection(plan.survey.root, "text", "text", plan.manifest.job.kept)
    read = list(batches.read_batches(selection, plan.pending, 1 << 20))
    pieces = [piece for batch in read for piece in batch if isinstance(piece, batches.Rows)]
    assert max(piece.text.get_total_buffer_size() for piece in pieces) < 2 << 20
    assert 48 <= len(read) < 70


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--column", "txt"], "no column 'txt'. Choose one with --column: 'text'"),
        (["--column", "id"], "holds int64, not text"),
        (["--keep", "id,nope"], "--keep names 'nope'"),
        (["-m", "nothing"], "no model 'nothing'"),
        (["-m", "text=ner"], "-m NAME=MODEL"),
        (["-m", "ner", "-m", "ner"], "Two models are called"),
        (["--min-score", "90"], "between 0 and 1"),
        (["--workers", "0"], "at least 1"),
        (["--input", "tokens"], "column of lists"),
        (["--colum", "text"], "--colum"),
        (["stray.parquet"], "stray.parquet"),
        (["--dry_run=true"], "with a hyphen"),
        (["--runner", "Nope"], "Cannot use --runner"),
        (["--direct_running_mode", "multi_processing"], "--workers"),
        (["--gpu", "nvidia-l4"], "DataflowRunner"),
    ],
)
def test_mistakes_fail_at_the_start(cli, source, out, options, message):
    result = cli("label", source, out, *options)
    assert (result.status, out.exists()) == (1, False)
    assert message in result.err


def test_the_output_may_not_overlap_the_input(cli, source, tmp_path):
    (tmp_path / "link").symlink_to(source)
    for output in (source, source / "out", tmp_path, tmp_path / "link/out"):
        assert "overlaps" in cli("label", source, output, "--overwrite").err
    assert "overlaps" in cli("label", source / "**/*.parquet", source / "out").err
    assert cli("label", source / "*.parquet", source / "out").status == 0


def test_dry_run_and_limit(cli, source, out):
    assert "Rows to label" in cli("label", source, out, "--dry-run").out
    assert not out.exists()
    assert cli("label", source, out, "--limit", 25).status == 0
    assert read_output(out)["id"].to_pylist() == list(range(25))
    assert "--limit was 25 and is now not set" in cli("label", source, out).err

    assert cli("label", source, out, "--overwrite").status == 0
    (out / "part1-000000000000.parquet").unlink()
    facts = dict(line.rsplit(None, 1) for line in cli("label", source, out, "--dry-run").out.splitlines()[:7])
    tokens = sum(len(text.replace(".", " .").split()) for text in toy_texts(20, 1))
    assert (facts["Rows already done"], facts["Estimated tokens to label"]) == ("40", str(tokens))


def test_running_again_labels_only_what_is_new(cli, source, out):
    cli("label", source, out)
    before = written(out)
    assert "Nothing to do" in cli("label", source, out, "--workers", 3, "--runner", "DirectRunner").err
    write_parquet(source / "a-first.parquet", {"id": [99], "text": ["Peter left"]})
    result = cli("label", source, out)
    assert (result.status, (out / "_SUCCESS").exists()) == (0, True)
    assert "61 rows" in result.out
    assert written(out).items() > before.items()


def test_other_settings_are_never_mixed_in(cli, source, out, toy_model, monkeypatch):
    cli("label", source, out)
    before = written(out)
    assert "the model was ner" in cli("label", source, out, "-m", f"ner={toy_model}").err
    assert "--min-score was 0.0 and is now 0.5" in cli("label", source, out, "--min-score", 0.5, "--update").err
    monkeypatch.setattr(planning, "TOKENIZER_VERSION", 99)
    assert "tokenizer version" in cli("label", source, out).err
    assert (written(out), (out / "_SUCCESS").exists()) == (before, True)


def test_update_redoes_changed_inputs_and_drops_deleted_ones(cli, source, out):
    cli("label", source, out)
    before = written(out)
    write_parquet(source / "part0.parquet", {"id": [-1], "text": ["Peter left"]})
    (source / "part1.parquet").unlink()
    assert "part0.parquet has changed, part1.parquet is gone" in cli("label", source, out).err
    assert cli("label", source, out, "--update").status == 0
    assert read_output(out)["id"].to_pylist() == [-1, *range(40, 60)]
    assert written(out)["part2-000000000000.parquet"] == before["part2-000000000000.parquet"]


def test_a_change_that_keeps_size_and_time_is_noticed(cli, tmp_path, out):
    before = write_parquet(tmp_path / "a.parquet", {"text": ["Peter left"]}).stat()
    cli("label", tmp_path / "a.parquet", out, "-m", "ner", "-m", "pos")
    assert "the model was" in cli("label", tmp_path / "a.parquet", out, "-m", "pos", "-m", "ner").err
    assert write_parquet(tmp_path / "a.parquet", {"text": ["Maria left"]}).stat().st_size == before.st_size
    os.utime(tmp_path / "a.parquet", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "a.parquet has changed" in cli("label", tmp_path / "a.parquet", out, "-m", "ner", "-m", "pos").err


def test_only_tagbeams_own_files_are_removed(cli, source, out):
    write_parquet(out / "mine.parquet", {"x": [1]})
    assert "tagbeam did not write" in cli("label", source, out).err
    (out / "notes.txt").write_text("keep me")
    assert cli("label", source, out, "--overwrite").status == 0
    shutil.copy(out / "part0-000000000000.parquet", out / "backup.parquet")
    shutil.rmtree(out / "_tagbeam")
    (source / "part2.parquet").unlink()
    assert cli("label", source, out, "--overwrite").status == 0
    assert sorted(written(out)) == [
        "backup.parquet",
        "mine.parquet",
        *(f"part{n}-000000000000.parquet" for n in (0, 1)),
    ]
    assert (out / "notes.txt").read_text() == "keep me"


def test_a_damaged_output_file_is_noticed(cli, source, out):
    cli("label", source, out)
    (out / "part1-000000000000.parquet").write_bytes(b"PAR1")
    assert "part1-000000000000.parquet is damaged" in cli("label", source, out).err
    assert cli("label", source, out, "--update").status == 0
    assert len(read_output(out)) == 60


def test_a_bad_row_keeps_its_place(cli, tmp_path, out):
    texts = pa.array([b"Maria left", b"caf\xe9", b"Peter left"]).view(pa.string())
    source = write_parquet(tmp_path / "a.parquet", {"text": texts})
    for _ in range(2):
        result = cli("label", source, out)
        assert (result.status, (out / "_SUCCESS").exists()) == (3, True)
        assert "a.parquet, row 1: the text is not valid UTF-8" in result.err
    assert read_output(out)["ner"].is_null().to_pylist() == [False, True, False]
    listed = json.loads((out / "_tagbeam/bad_rows.jsonl").read_text())
    assert listed == {"file": "a.parquet", "row": 1, "cause": "the text is not valid UTF-8"}


@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: data[:4] + b"\xff" * 300 + data[304:]])
def test_an_unreadable_file_blocks_nothing_else(cli, source, out, damage):
    whole = (source / "part1.parquet").read_bytes()
    (source / "part1.parquet").write_bytes(damage(whole))
    for _ in range(2):
        result = cli("label", source, out)
        assert (result.status, (out / "_SUCCESS").exists(), len(read_output(out))) == (1, False, 40)
        assert "cannot label part1.parquet: " in result.err
    (source / "part1.parquet").write_bytes(whole)
    assert cli("label", source, out).status == 0
    assert read_output(out)["id"].to_pylist() == list(range(60))


def test_an_input_that_changes_during_the_run_is_not_committed(source, out):
    plan = planning.make_plan(str(source), str(out), JobOptions())
    plan.start(local=True)
    write_parquet(source / "part0.parquet", {"id": range(20), "text": ["Other text"] * 20}, row_group_size=7)
    outcome = tasks.TaskRunner(plan.manifest.job, plan.folder, plan.loaded, tasks.Watcher()).run(plan.pending)
    assert plan.folder.finish(outcome.failures).failures == {"part0.parquet": "it changed while the job ran"}
    assert len(read_output(out)) == 40


def test_workers_may_run_one_unit_at_the_same_time(source, out, ner):
    plan = planning.make_plan(str(source), str(out), JobOptions())
    plan.start(local=True)
    runner = tasks.TaskRunner(plan.manifest.job, plan.folder, plan.loaded, tasks.Watcher())
    with ThreadPoolExecutor(6) as threads:
        assert not any(outcome.failures for outcome in threads.map(runner.run, [plan.pending] * 6))
    assert plan.folder.finish({}).rows == 60
    assert read_output(out).equals(ner.label_table(pq.read_table(source)))


def failing(function, error, times):
    calls = iter(range(times))

    def replacement(*arguments):
        if next(calls, None) is not None:
            raise error
        return function(*arguments)

    return replacement


def test_passing_storage_errors_are_retried(cli, source, out, monkeypatch, no_pauses):
    error = OSError(errno.EIO, "flaky")
    for module in (survey, batches):
        monkeypatch.setattr(module, "open_parquet", failing(module.open_parquet, error, 2))
    monkeypatch.setattr(tasks.UnitWriter, "commit", failing(tasks.UnitWriter.commit, error, 1))
    assert cli("label", source, out).status == 0
    assert read_output(out)["id"].to_pylist() == list(range(60))


def test_a_full_disk_ends_the_job_and_new_work_removes_success(cli, source, out, monkeypatch):
    cli("label", source, out)
    write_parquet(source / "new.parquet", {"id": [99], "text": ["Peter left"]})
    monkeypatch.setattr(tasks.UnitWriter, "write", failing(tasks.UnitWriter.write, OSError(errno.ENOSPC, "full"), 1))
    result = cli("label", source, out)
    assert (result.status, (out / "_SUCCESS").exists(), list(out.rglob("*.tmp"))) == (1, False, [])
    assert "No space left on device" in result.err
    assert cli("label", source, out).status == 0
    assert len(read_output(out)) == 61
