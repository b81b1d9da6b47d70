"""Where a job's time goes, and how far the graph is from its arithmetic: python -m benchmarks.steps [MODEL]"""

import gc
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from benchmarks.timing import cpu_name, save, seconds_of, three_texts
from tagbeam.export.builder import FLOAT, Builder
from tagbeam.pipeline.annotators.catalogue import locate_model
from tagbeam.pipeline.annotators.graph_calls import CpuCalls
from tagbeam.pipeline.annotators.word_tables import WordTables
from tagbeam.pipeline.job.options import JobOptions
from tagbeam.pipeline.job.plan import make_plan
from tagbeam.pipeline.job.starting import begin, stage
from tagbeam.pipeline.job.tasks import TaskRunner, Watcher, make_tasks
from tagbeam.pipeline.job.unit_writer import UnitWriter
from tagbeam.pipeline.system.onnx_sessions import cpu_session
from tagbeam.pipeline.tables.labeller import Labeller
from tagbeam.pipeline.text import splitting
from tagbeam.schemas.model_info import OUTPUTS
from tagbeam.terminal import table


@contextmanager
def stopwatch(steps: dict[str, tuple[object, str]]) -> Iterator[Counter]:
    """Add up the CPU time that each function takes on its own thread."""
    spent: Counter = Counter()

    def timed(step: str, function):
        def wrapper(*arguments):
            started = time.thread_time()
            result = function(*arguments)
            spent[step] += time.thread_time() - started
            return result

        return wrapper

    with ExitStack() as patches:
        for step, (owner, name) in steps.items():
            patches.enter_context(patch.object(owner, name, timed(step, getattr(owner, name))))
        yield spent


def step_times(model: str, texts: pa.Array) -> dict[str, float]:
    """Nanoseconds per token."""
    steps = {
        "tokenize": (splitting, "tokenize"),
        "words": (WordTables, "find"),
        "tokens": (CpuCalls, "_read"),
        "label": (Labeller, "label"),
        "write": (UnitWriter, "write"),
    }
    with tempfile.TemporaryDirectory() as folder, stopwatch(steps) as spent:
        plan = make_plan(str(save("steps", {"text": texts})), folder, JobOptions(models=model, device="cpu", workers=1))
        order = stage(plan, local=True)
        tasks, started = make_tasks(begin(order)), time.process_time()
        outcomes = list(map(TaskRunner(order, plan.loaded, Watcher()).run, tasks))
        total = time.process_time() - started
    inner = {step: spent[step] for step in ("tokenize", "words", "tokens")}
    times = {"read": total - spent["label"] - spent["write"], **inner, "spans": spent["label"] - sum(inner.values())}
    tokens = sum(file.receipt.tokens for outcome in outcomes for file in outcome.files.values())
    return {step: seconds / tokens * 1e9 for step, seconds in (times | {"write": spent["write"], "all": total}).items()}


def arithmetic_floor(model: str) -> float:
    """Nanoseconds for one token's recurrent products in the word LSTM, at the speed of one large product."""
    units = cpu_session(locate_model(model).read()).get_outputs()[len(OUTPUTS)].shape[1] // 4
    graph, matrix = Builder(), np.ones((1024, 1024), np.float32)
    product = graph.model({"x": (FLOAT, ["a", "b"])}, {"y": (graph.op("MatMul", "x", matrix), FLOAT, ["a", "b"])})
    session = cpu_session(product.SerializeToString())
    return 8 * units**2 * seconds_of(lambda: session.run(None, {"x": matrix}), 10) / 1024**3 * 1e9


def report(model: str, texts: dict[str, pa.Array]) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    times = {}
    for name, text in texts.items():
        gc.collect()  # or the model, and the words that it remembers, would still be loaded
        times[name] = step_times(model, text)
    rows = [[name, *(f"{spent:,.0f}" for spent in steps.values())] for name, steps in times.items()]
    print(table([["ns per token", *next(iter(times.values()))], *rows]))
    print(f"Arithmetic floor: {arithmetic_floor(model):.0f} ns for each token read. {cpu_name()}.")


if __name__ == "__main__":
    report(sys.argv[1] if len(sys.argv) > 1 else "ner", three_texts())
