"""`tagbeam label` on local files: its options, resuming, and every way that a run goes wrong."""

import dataclasses
import errno
import json
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import planned, read_output, run_plan, toy_texts, work, write_inputs, write_parquet, written

from tagbeam.pipeline.job import output_file, tasks
from tagbeam.pipeline.job import plan as planning
from tagbeam.pipeline.job.estimate import estimate_tokens
from tagbeam.pipeline.job.finishing import finish
from tagbeam.pipeline.job.starting import begin, stage
from tagbeam.pipeline.job.terms import Terms
from tagbeam.pipeline.sources import parquet, parquet_file
from tagbeam.pipeline.system import storage


@pytest.fixture
def source(tmp_path):
    return write_inputs(tmp_path / "in")


@pytest.fixture
def no_pauses(monkeypatch):
    for module in (storage, tasks):
        monkeypatch.setattr(module, "RETRY_PAUSES", (0, 0, 0))


def test_the_output_folder(cli, source, out, ner):
    result = cli("label", source, out)
    assert result.status == 0
    assert "60 rows" in result.out
    names = sorted(path.name for path in out.iterdir())
    assert names == ["_SUCCESS", "_tagbeam", *(f"part{n}-000000000000.parquet" for n in range(3))]
    assert pq.read_metadata(out / names[-1]).row_group(0).column(0).compression == "ZSTD"
    assert read_output(out).equals(ner.label_table(pq.read_table(source)))
    record = json.loads((out / "_tagbeam/job.json").read_text())
    assert (record["format"], len(record["terms"]["models"][0][1]), len(record["units"])) == (2, 64, 3)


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
    monkeypatch.setattr("tagbeam.pipeline.sources.unit.UNIT_ROWS", 300)
    monkeypatch.setattr(ner._loaded.models["ner"].calls, "most_tokens", 1000)
    source = write_parquet(tmp_path / "a.parquet", {"text": toy_texts(1000)}, row_group_size=200)
    for workers in (1, 3):
        assert cli("label", source, out, "--workers", workers, "--row-id", "--overwrite").status == 0
        assert sorted(written(out)) == [f"a-{row:012}.parquet" for row in (0, 400, 800)]
        assert read_output(out)["source_row"].to_pylist() == list(range(1000))
        assert read_output(out)["ner"].to_pylist() == ner.label(toy_texts(1000))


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
        (["--table-version", "1"], "is neither"),
        (["--project", "a", "--project", "b"], "both a and b"),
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
    out.mkdir()
    (out / "notes.txt").write_text("keep me")
    assert cli("label", source, out).status == 0
    shutil.rmtree(out / "_tagbeam")
    (source / "part2.parquet").unlink()
    assert "from another job: part2-" in cli("label", source, out, "--update").err
    assert cli("label", source, out, "--overwrite").status == 0
    assert (len(read_output(out)), (out / "notes.txt").read_text()) == (40, "keep me")


@pytest.mark.parametrize("name", ["mine.parquet", "part0-000000000000.parquet", "_old/copy.parquet"])
def test_parquet_that_is_not_the_jobs_is_refused_and_kept(cli, source, out, name):
    cli("label", source, out)
    write_parquet(out / name, {"x": [1]})
    before = written(out)
    for option in ([], ["--update"], ["--overwrite"]):
        assert f"did not write there: {name}" in cli("label", source, out, *option).err
    assert written(out) == before


def test_rows_never_stand_twice_in_a_folder(cli, tmp_path, out):
    source = write_inputs(tmp_path / "in/jan").parent
    assert cli("label", source, out / "sample", "--limit", 4).status == 0
    assert "sample/jan/part0-" in cli("label", source, out, "--overwrite").err
    shutil.rmtree(out)
    assert cli("label", source, out).status == 0
    assert "lies in another job's output" in cli("label", source, out / "sample", "--limit", 4).err
    (out / "jan").rename(out / "january")
    assert "january/part0-" in cli("label", source, out).err


def test_a_stray_file_that_arrives_during_the_run_withholds_success(source, out):
    plan = planned(source, out)
    verdict = begin(order := stage(plan, local=True))
    write_parquet(out / "stray.parquet", {"x": [1]})
    assert (list(work(plan, order, verdict).failures), (out / "_SUCCESS").exists()) == (["stray.parquet"], False)


def test_update_never_drops_the_labels_of_another_input(cli, source, out, tmp_path):
    cli("label", source / "part0*", out)
    before = written(out)
    for other in (source / "part1*", write_inputs(tmp_path / "elsewhere")):
        for option in ([], ["--update"]):
            assert "INPUT differs" in cli("label", other, out, *option).err
    assert cli("label", source, out).status == 0  # a wider input leaves nothing out
    assert written(out).items() > before.items()


def zero_pages(data):
    return data[:60] + bytes(40) + data[100:]


@pytest.mark.parametrize(
    "damage", [lambda data: b"PAR1", lambda data: b"", lambda data: data[:-900] + b"\xff" * 892 + data[-8:], zero_pages]
)
def test_a_damaged_output_file_is_named_and_redone(cli, source, out, damage):
    cli("label", source, out)
    file, whole = out / "part1-000000000000.parquet", read_output(out)
    for option in ("--update", "--overwrite"):
        file.write_bytes(damage(file.read_bytes()))
        assert "part1-000000000000.parquet is damaged" in cli("label", source, out).err
        assert cli("label", source, out, option).status == 0
        assert read_output(out).equals(whole)


def test_verify_finds_damage_that_left_no_trace(cli, source, out):
    cli("label", source, out)
    file = out / "part1-000000000000.parquet"
    before = file.stat()
    file.write_bytes(zero_pages(file.read_bytes()))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "part1-000000000000.parquet is damaged" in cli("label", source, out, "--verify").err
    assert cli("label", source, out, "--verify", "--update").status == 0
    assert len(read_output(out)) == 60


def test_an_empty_summary_is_written_again(cli, source, out):
    cli("label", source, out)
    before = written(out)
    (out / "_tagbeam/summary.json").write_text("")
    assert cli("report", out).status == 0
    assert ("60 rows" in cli("label", source, out).out, written(out)) == (True, before)


def test_a_resume_reads_each_footer_once(source, out, monkeypatch):
    run_plan(planned(source, out))
    write_parquet(source / "new.parquet", {"id": [99], "text": ["Peter left"]})
    read = []
    for module in (parquet, output_file):
        monkeypatch.setattr(
            module, "read_footer", lambda place, size: read.append(place) or parquet_file.read_footer(place, size)
        )
    assert run_plan(planned(source, out)).rows == 61
    assert len(read) == len(set(read)) == 4 + 3


def test_a_later_term_changes_seals_only_where_it_is_set(source, out):
    @dataclasses.dataclass(frozen=True)
    class Later(Terms):
        redact: bool = False

    manifest = planned(source, out).manifest
    terms, unit = manifest.job.terms, manifest.units[0]
    assert Later(**terms.stored).seal(unit) == terms.seal(unit) != Later(**terms.stored, redact=True).seal(unit)


def test_several_columns(cli, tmp_path, out, ner):
    rows = {"title": [b"Maria left", b"caf\xe9"], "page": [{"body": "We love Paris."}, None], "words": [["Peter"], []]}
    source, columns = write_parquet(tmp_path / "a.parquet", rows), ["title", "page.body", "words"]
    flags = [word for column in columns for word in ("--column", column)]
    result = cli("label", source, out, *flags, "--tags", "--keep", "title", "--keep", "words")
    assert (result.status, "row 1: in 'title', the text is not" in result.err) == (3, True)
    table = read_output(out)
    added = [f"{column}_{name}" for column in ("title", "page_body", "words") for name in ("ner", "tokens", "ner_tags")]
    assert table.column_names == ["title", "words", *added]
    assert table["page_body_ner"].to_pylist() == ner.label(["We love Paris.", None])
    assert table["words_ner"].to_pylist() == ner.label(rows["words"])
    with pytest.warns(UserWarning, match="in 'title'"):
        assert ner.label_table(pa.table(rows), columns, tags=True).select(added).equals(table.select(added))


def test_an_option_is_never_given_two_values(cli, source, out):
    for command in (("label", source, out, "--limit", 1, "--limit", 2), ("tag", "Hi", "-m", "ner", "-m", "pos")):
        result = cli(*command)
        assert (result.status, "takes one value" in result.err) == (2, True)


@pytest.mark.parametrize("files", [1, 40])
def test_the_estimate_on_documents_of_very_mixed_length(tmp_path, out, files):
    chance = random.Random(0)
    for number in range(files):
        long = [" ".join(toy_texts(chance.randint(100, 2000), seed)) for seed in range(3)]
        write_parquet(tmp_path / f"in/{number}.parquet", {"text": ["Hi there"] * 2500 + long * (1 + number % 3)})
    plan = planned(tmp_path / "in", out)
    texts = pq.read_table(tmp_path / "in")["text"].to_pylist()
    assert estimate_tokens(plan) == pytest.approx(sum(len(text.split()) + text.count(".") for text in texts), rel=0.15)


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
    plan = planned(source, out)
    write_parquet(source / "part0.parquet", {"id": range(20), "text": ["Other text"] * 20}, row_group_size=7)
    assert run_plan(plan).failures == {"part0.parquet": "it changed while the job ran"}
    assert len(read_output(out)) == 40


def test_workers_may_run_one_unit_at_the_same_time(source, out, ner):
    plan = planned(source, out)
    begin(order := stage(plan, local=True))
    runner = tasks.TaskRunner(order, plan.loaded, tasks.Watcher())
    with ThreadPoolExecutor(6) as threads:
        outcomes = list(threads.map(runner.run, [tasks.Task(plan.pending)] * 6))
    assert finish(order.claim, outcomes).rows == 60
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
    monkeypatch.setattr(parquet, "read_footer", failing(parquet.read_footer, error, 2))
    monkeypatch.setattr(parquet.OpenFile, "of", failing(parquet.OpenFile.of, error, 2))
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
