"""Timing whole commands on chosen cores, and the texts that they are timed on."""

import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.corpora import corpus_file, data_folder
from tagbeam.pipeline.text.tokenizer import tokenize
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.data.reader import Reader
from tagbeam.training.data.text_files import read_lines
from tagbeam.training.data.tokenizer_fit import Detokenized

TAGBEAM = str(Path(sys.executable).with_name("tagbeam"))
WORK = Path("build/speed")
# uner-en-ewt is left out, since it repeats the text of ud-en-ewt.
ENGLISH = ("conll2003-en", "conll2000", "fce", "bc5cdr-chem", "ud-en-ewt", "wnut17", "btc", "wikigold")

Command = Callable[[Path, Path], Sequence[object]]  # from an input and an output to the words of a command


@cache
def novels() -> pa.Array:
    return pa.array(read_lines(data_folder() / "text/english-novels.txt.xz", "utf-8"))


def wikipedia(name: str = "en-wikipedia-2020") -> pa.Array:
    return pa.array(filter(None, read_lines(data_folder() / f"text/{name}.txt.xz", "utf-8")))


def three_texts() -> dict[str, pa.Array]:
    return {"Wikipedia": wikipedia(), "corpora": corpora(), "novels": novels()[:75_000]}


def cpu_name() -> str:
    facts = Path("/proc/cpuinfo").read_text()
    width = next(
        (name for flag, name in (("avx512f", "AVX-512"), ("avx2", "AVX2")) if flag in facts), "128-bit vectors"
    )
    return f"{''.join(re.findall(r'model name.*: (.*)', facts)[:1]) or platform.machine()}, with {width}"


def corpora() -> pa.Array:
    """Every English corpus, a sentence a row, with the spaces that a writer would have typed."""
    files = [corpus_file(name, split) for name in ENGLISH for split in ("train", "dev", "test")]
    return pa.concat_arrays([Detokenized(Reader().read(file)).texts for file in files if file])


def count_tokens(texts: pa.Array) -> int:
    return sum(
        len(tokenize(texts[at : at + 20_000], TokenizerSettings()).starts) for at in range(0, len(texts), 20_000)
    )


def save(name: str, columns: dict) -> Path:
    """One row group, which is the hardest layout to share between cores."""
    path = WORK / f"{name}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=1 << 26)
    return path


def save_tokens(name: str, corpus: Corpus) -> Path:
    return save(name, {"text": pa.ListArray.from_arrays(corpus.offsets.astype("int32"), corpus.tokens)})


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def measure(words: Sequence[object], cores: int | None = 1) -> Cost:
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    # Settings that hold a BLAS library to old kernels would slow the peers.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    variables["OMP_NUM_THREADS"] = str(len(allowed))
    with tempfile.NamedTemporaryFile("r") as peak:
        # A child of this process would count our memory as its own, so a small process starts it.
        probe = (
            "import resource, subprocess, sys, time; start = time.perf_counter(); subprocess.check_call(sys.argv[2:]);"
            "used = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000;"
            "print(time.perf_counter() - start, used, file=open(sys.argv[1], 'w'))"
        )
        command = [
            "taskset",
            "-c",
            ",".join(map(str, allowed)),
            sys.executable,
            "-c",
            probe,
            peak.name,
            *map(str, words),
        ]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return Cost(*map(float, peak.read().split()))


def run_once(command: Command, source: Path, cores: int | None = 1) -> Cost:
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        return measure(command(source, Path(folder) / "out"), cores)


def start_up(command: Command, cores: int | None = 1) -> float:
    """The time for a one-word input, which is taken off every other time."""
    source = save("one-word", {"text": ["Hello"]})
    return min(run_once(command, source, cores).seconds for _ in range(2))


def labelling(*options: object) -> Command:
    return lambda source, output: [TAGBEAM, "label", source, output, *options]


def seconds_of(action: Callable[[], object], repeats: int = 1) -> float:
    def once() -> float:
        started = time.perf_counter()
        action()
        return time.perf_counter() - started

    return min(once() for _ in range(repeats))
