"""What a job costs for each small file: python -m benchmarks.many_files [FILES]...

Each command's CPU time is given less that of the same command on the same rows in one file.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

_ROWS = pa.table({"id": [1, 2], "text": ["Maria Lopez flew to New York.", "Nothing else happened."]})
_STEPS = {"plan": ["--dry-run"], "label": [], "up to date": [], "one new file": []}


def cost(*arguments: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    command = [sys.executable, "-m", "tagbeam", "label", *map(str, arguments), "--device", "cpu", "--workers", "1"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=tempfile.gettempdir())
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def costs(source: Path) -> dict[str, tuple[float, float]]:
    measured = {}
    for step, options in _STEPS.items():
        if step == "one new file":
            pq.write_table(_ROWS, source / "new.parquet")
        measured[step] = cost(source, source.with_suffix(".out"), *options)
    return measured


def report(files: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        one, many = Path(folder, "one"), Path(folder, "many")
        one.mkdir()
        pq.write_table(pa.concat_tables([_ROWS] * files).combine_chunks(), one / "all.parquet")
        pq.write_table(_ROWS, small := Path(folder, "small.parquet"))
        for number in range(files):
            (many / str(number // 1000)).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(small, many / str(number // 1000) / f"{number}.parquet")
        base = costs(one)
        for step, (seconds, megabytes) in costs(many).items():
            each = (seconds - base[step][0]) / files * 1000
            print(f"{files:,} files, {step}: {seconds:.1f} s, {each:.2f} ms a file, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (10_000, 100_000)):
        report(count)
