"""Kill a job at random moments and run it again: python kill_and_rerun.py INPUT FOLDER KILLS

Jobs are forked from here so that each skips the imports, and the kills land in the work.
"""

import os
import random
import signal
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq

import tagbeam.cli.label  # noqa: F401
from tagbeam.cli.main import main


def start(output, workers):
    if child := os.fork():
        return child
    os._exit(main(["label", sys.argv[1], str(output), "--row-id", "--workers", str(workers)]))


def finish(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


folder, chance = Path(sys.argv[2]), random.Random(0)
began = time.monotonic()
assert finish(start(folder / "clean", 2)) == 0
duration, kills = time.monotonic() - began, 0
while kills < int(sys.argv[3]):
    output = folder / f"killed-{time.monotonic_ns()}"
    child = start(output, chance.randint(1, 3))
    time.sleep(chance.uniform(0.2, 1) * duration)
    os.kill(child, signal.SIGKILL)
    if finish(child) == -signal.SIGKILL:
        kills += 1
    else:
        duration *= 0.9
    for path in output.rglob("*.parquet"):
        assert pq.read_metadata(path).num_rows == pq.read_metadata(folder / "clean" / path.name).num_rows
    assert finish(start(output, chance.randint(1, 3))) == 0
