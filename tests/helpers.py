import random
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tagbeam.pipeline.job.finishing import finish
from tagbeam.pipeline.job.options import JobOptions
from tagbeam.pipeline.job.plan import make_plan
from tagbeam.pipeline.job.starting import begin, stage
from tagbeam.pipeline.job.tasks import TaskRunner, Watcher, make_tasks

REPOSITORY = Path(__file__).parent.parent
COMMAND = [str(Path(sys.executable).with_name("tagbeam"))]
TINY = {"byte_size": 8, "byte_units": 8, "word_size": 12, "word_units": 16, "mixer_size": 8, "least_steps": 20}
TINY |= {"learning_rate": 0.03, "vectors": "none"}

PEOPLE = ["Maria Lopez", "John Smith", "Peter", "Anna Berg", "David Miller", "Sarah"]
PLACES = ["London", "New York", "Paris", "Berlin", "South Africa", "Canada"]
PATTERNS = [
    "PER lives in LOC .",
    "We met PER yesterday .",
    "The train to LOC was late , said PER .",
    "Nothing happened today .",
    "She flew from LOC to LOC on Monday .",
]


class Result(NamedTuple):
    status: int
    out: str
    err: str


def toy_sentences(count, chance, names=None):
    names = names or {"PER": PEOPLE, "LOC": PLACES}
    sentences = []
    for _ in range(count):
        sentence = []
        for word in chance.choice(PATTERNS).split():
            if word in names:
                parts = chance.choice(names[word]).split()
                sentence += [(part, f"{'I' if at else 'B'}-{word}") for at, part in enumerate(parts)]
            else:
                sentence.append((word, "O"))
        sentences.append(sentence)
    return sentences


def write_conll(path, sentences):
    path.write_text("\n".join("".join(f"{word}\t{tag}\n" for word, tag in s) for s in sentences), encoding="utf-8")
    return path


def toy_texts(count, seed=0):
    chance = random.Random(seed)
    rows = (toy_sentences(chance.randint(1, 4), chance) for _ in range(count))
    return [" ".join(word for sentence in row for word, _ in sentence).replace(" .", ".") for row in rows]


def write_parquet(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return path


def write_inputs(folder, files=3, rows=20):
    for number in range(files):
        ids = range(number * rows, (number + 1) * rows)
        write_parquet(folder / f"part{number}.parquet", {"id": ids, "text": toy_texts(rows, number)}, row_group_size=7)
    return folder


def read_output(folder):
    """All rows, in the order of the file names. It fails unless every file has the same schema."""
    return pa.concat_tables(pq.ParquetFile(path).read() for path in sorted(Path(folder).rglob("*.parquet")))


def written(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.rglob("*.parquet")}


def planned(source, output, **options):
    return make_plan(str(source), str(output), JobOptions(device="cpu", **options))


def work(plan, order, verdict):
    """What the pipeline does after `begin`, without Beam."""
    runner = TaskRunner(order, plan.loaded, Watcher())
    return finish(order.claim, [runner.run(task) for task in make_tasks(verdict)])


def run_plan(plan):
    order = stage(plan, local=True)
    return work(plan, order, begin(order))


def found(spans):
    return [(span["label"], span["text"]) for span in spans]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


@contextmanager
def serving(command, port, **options):
    """Run a server of our own until the block ends."""

    def listens():
        assert process.poll() is None, f"{command} ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    try:
        wait_for(listens)
        yield process
    finally:
        process.kill()
        process.wait()


def same_rows(table, expected):
    """In any order."""
    rows, others = (sorted(map(repr, side.to_pylist())) for side in (table, expected))
    return rows == others
