"""Jobs that meet in one folder. Each runs in a thread that can be held just before any step on storage."""

import io
import itertools
import random
import threading
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from helpers import planned, read_output, run_plan, work, write_inputs, write_parquet, written

from tagbeam.pipeline.job import ownership, tasks
from tagbeam.pipeline.job.starting import begin, stage
from tagbeam.pipeline.system import removal, storage
from tagbeam.pipeline.system.listing import files_below
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError


class Killed(BaseException):
    pass


class HeldJob(threading.Thread):
    def __init__(self, plan):
        super().__init__(daemon=True)
        self.plan, self.steps, self.killed, self.ended, self.result = plan, 0, False, False, None
        self.may_go, self.stopped = threading.Semaphore(0), threading.Semaphore(0)
        self.start()

    def run(self):
        self.may_go.acquire()
        try:
            self.result = run_plan(self.plan)
        except BaseException as error:
            self.result = error
        self.ended = True
        self.stopped.release()

    def before_a_step(self):
        if self.steps == 0 and not self.killed:
            self.stopped.release()
            self.may_go.acquire()
        if self.killed:
            raise Killed  # at every step from now on, so that it tidies nothing
        self.steps -= 1

    def advance(self, steps=-1):
        if not self.ended:
            self.steps = steps
            self.may_go.release()
            self.stopped.acquire()
        if isinstance(self.result, Exception) and not isinstance(self.result, TagbeamError):
            raise self.result
        return self

    def kill(self):
        self.killed = True
        self.advance()

    @property
    def succeeded(self):
        return getattr(self.result, "complete", False)


@pytest.fixture(autouse=True)
def holdable(monkeypatch):
    def held(function):
        def step(*arguments, **options):
            if isinstance(job := threading.current_thread(), HeldJob):
                job.before_a_step()
            return function(*arguments, **options)

        return step

    monkeypatch.setattr(Location, "filesystem", property(held(Location.filesystem.fget)))
    for owner, name in ((Location, "names"), (Path, "rename"), (removal._S3, "delete"), (removal.shutil, "rmtree")):
        monkeypatch.setattr(owner, name, held(getattr(owner, name)))
    monkeypatch.setattr(Location, "each", lambda _, action, items: list(map(action, items)))
    monkeypatch.setattr(ownership, "PATIENCE", 0)
    for module in (storage, tasks):
        monkeypatch.setattr(module, "RETRY_PAUSES", (0, 0, 0))


def rows_in(folder):
    """Each row's id, and the columns that came with it."""
    files = [
        pq.read_table(io.BytesIO((folder / name).read())) for name in files_below(folder) if name.endswith(".parquet")
    ]
    return sorted((number, *table.column_names) for table in files for number in table["id"].to_pylist())


class World:
    def __init__(self, source, out, chance):
        self.source, self.out, self.chance = source, out, chance
        self.inputs, self.ids, self.jobs, self.expected, self.finished = {}, itertools.count(), [], [], 0
        self.change_input("a")
        self.change_input("b")

    def change_input(self, name=None):
        name = name or self.chance.choice("abc")
        self.inputs[name] = ids = [next(self.ids) for _ in range(self.chance.randint(1, 3))]
        write_parquet(self.source / f"{name}.parquet", {"id": ids, "text": ["Peter left"] * len(ids)})

    def remove_input(self):
        if (name := self.chance.choice("bc")) in self.inputs:
            del self.inputs[name]
            (self.source / f"{name}.parquet").unlink()

    def start(self, glob=None, **options):
        glob = glob or self.chance.choice("***a")
        options = options or {
            "row_id": self.chance.random() < 0.3,
            self.chance.choice(["update", "overwrite", "verify"]): True,
        }
        columns = ("id", "text", *("source_file", "source_row") * options["row_id"], "ner")
        with suppress(TagbeamError):
            self.jobs.append(job := HeldJob(planned(self.source / f"{glob}.parquet", self.out, **options)))
            chosen = [ids for name, ids in self.inputs.items() if glob in ("*", name)]
            self.expected.append(sorted((number, *columns) for ids in chosen for number in ids))
            self.go_on(job)

    def go_on(self, job=None):
        if held := [job] if job else [job for job in self.jobs if not job.ended]:
            job = self.chance.choice(held).advance(self.chance.choice([-1, *range(0, 90, 7), *range(1, 40, 4)]))
            if job.succeeded:
                self.finished = max(self.finished, self.jobs.index(job))

    def kill(self):
        for job in [job for job in self.jobs if not job.ended][:1]:
            job.kill()

    def check(self):
        """Under `_SUCCESS` stand all the rows of one job, and never of one older than a job that has finished."""
        if (self.out / "_SUCCESS").is_file():
            assert rows_in(self.out) in self.expected[self.finished :]
            return True
        return False


def play(source, out, seed, steps):
    world, successes = World(source, out, chance := random.Random(seed)), 0
    moves = [*[world.start] * 3, *[world.go_on] * 5, world.kill, world.change_input, world.remove_input]
    for _ in range(steps):
        chance.choice(moves)()
        successes += world.check()
    world.start("*", row_id=False, overwrite=True)
    *others, last = world.jobs
    assert last.advance().succeeded  # whatever the others left or hold
    world.finished = len(others)
    for job in others:
        job.advance()
        world.check()
    assert rows_in(out) == world.expected[-1]
    return successes


def test_success_always_means_exactly_the_right_rows(tmp_path):
    folders = [tmp_path / str(seed) for seed in range(25)]
    assert sum(play(at / "in", Location.parse(at / "out"), seed, 30) for seed, at in enumerate(folders)) > 50


def test_the_same_on_s3(tmp_path, s3):
    assert sum(play(tmp_path / str(seed), s3 / str(seed), seed, 14) for seed in range(2))


def test_a_job_held_at_any_step_changes_nothing_of_a_newer_one(tmp_path):
    source = write_inputs(tmp_path / "in", files=1, rows=2)
    for steps in itertools.count():
        out = tmp_path / str(steps)
        run_plan(planned(source, out, tags=True))
        older = HeldJob(planned(source, out, overwrite=True)).advance(steps)
        if older.ended:
            break
        assert run_plan(planned(source, out, row_id=True, overwrite=True)).complete
        before = written(out)
        if not older.advance().succeeded:
            assert f"Another job has taken {out}: ner on {source}, started on" in str(older.result)
        assert (written(out), (out / "_SUCCESS").exists()) == (before, True)
        assert "source_row" in read_output(out).column_names
    assert steps > 30


def test_a_job_killed_at_any_step_resumes(tmp_path):
    source = write_inputs(tmp_path / "in", files=2, rows=2)
    for steps in itertools.count():
        out = tmp_path / str(steps)
        if (job := HeldJob(planned(source, out)).advance(steps)).ended:
            break
        job.kill()
        assert run_plan(planned(source, out)).complete
        assert (read_output(out)["id"].to_pylist(), list(out.rglob("*.tmp"))) == ([0, 1, 2, 3], [])
    assert steps > 30


def test_a_rival_that_comes_too_late_leaves_the_owner_working(tmp_path, out):
    source = write_inputs(tmp_path / "in")
    plan = planned(source, out)
    verdict = begin(order := stage(plan, local=True))
    rival = planned(source, out, row_id=True)  # there is no output yet to refuse it
    tasks.TaskRunner(order, plan.loaded, tasks.Watcher()).run(tasks.Task(plan.pending[:1]))
    with pytest.raises(TagbeamError, match="made differently"):
        run_plan(rival)
    assert work(plan, order, verdict).rows == 60


def test_beginning_twice_removes_nothing(tmp_path, out):
    """Runners may repeat any step."""
    plan = planned(write_inputs(tmp_path / "in"), out, overwrite=True)
    work(plan, order := stage(plan, local=True), begin(order))
    before = written(out)
    assert (begin(order).pending, written(out), (out / "_SUCCESS").exists()) == ([], before, True)


@pytest.mark.parametrize("store", ["s3", "gs"])
def test_a_stale_job_commits_nothing_in_a_bucket(request, store, tmp_path):
    source, out = write_inputs(tmp_path / "in", files=1), request.getfixturevalue(store) / "out"
    older = planned(source, out)
    verdict = begin(order := stage(older, local=True))
    assert run_plan(planned(source, out, models="pos")).complete
    with pytest.raises(TagbeamError, match=r"Another job has taken .*: pos on"):
        work(older, order, verdict)
    assert rows_in(out) == [(number, "id", "text", "pos") for number in range(20)]
