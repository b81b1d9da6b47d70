"""Where a job's time goes, and how far the graph is from its arithmetic: python -m benchmarks.steps [MODEL]"""

import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
import onnx
import pyarrow as pa

from benchmarks.timing import corpora, novels, save, seconds_of
from tagbeam.export.builder import FLOAT, Builder
from tagbeam.pipeline.annotators import onnx_model
from tagbeam.pipeline.annotators.catalogue import locate_model
from tagbeam.pipeline.job import tasks
from tagbeam.pipeline.job.options import JobOptions
from tagbeam.pipeline.job.plan import make_plan
from tagbeam.pipeline.system.onnx_sessions import onnxruntime, open_session
from tagbeam.pipeline.tables import labeller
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


def step_times(model: object, texts: pa.Array) -> dict[str, float]:
    """Nanoseconds per token."""
    steps = {
        "tokenize": (labeller, "tokenize"),
        "pack": (onnx_model, "model_input"),
        "graph": (onnxruntime().InferenceSession, "run"),
        "label": (labeller.Labeller, "label"),
        "write": (tasks.UnitWriter, "write"),
    }
    with tempfile.TemporaryDirectory() as folder, stopwatch(steps) as spent:
        plan = make_plan(str(save("steps", {"text": texts})), folder, JobOptions(models=model, device="cpu", workers=1))
        plan.start(local=True)
        started = time.process_time()
        outcome = tasks.TaskRunner(plan.manifest.job, plan.folder, plan.loaded, tasks.Watcher()).run(plan.pending)
        total = time.process_time() - started
    inner = {step: spent[step] for step in ("tokenize", "pack", "graph")}
    times = {"read": total - spent["label"] - spent["write"], **inner, "spans": spent["label"] - sum(inner.values())}
    tokens = sum(receipt.tokens for receipt in outcome.receipts)
    return {step: seconds / tokens * 1e9 for step, seconds in (times | {"write": spent["write"], "all": total}).items()}


def arithmetic_floor(model: object) -> float:
    """Nanoseconds per token for the word LSTM's recurrent products alone, at the speed of one large product."""
    nodes = onnx.load(locate_model(model).path).graph.node
    branch = next(
        item.g for item in [node for node in nodes if node.op_type == "If"][-1].attribute if item.name == "else_branch"
    )
    units = next(item.i for node in branch.node for item in node.attribute if item.name == "hidden_size")
    graph, matrix = Builder(), np.ones((1024, 1024), np.float32)
    product = graph.model({"x": (FLOAT, ["a", "b"])}, {"y": (graph.op("MatMul", "x", matrix), FLOAT, ["a", "b"])})
    session = open_session(product.SerializeToString(), "cpu")
    return 8 * units**2 * seconds_of(lambda: session.run(None, {"x": matrix}), 10) / 1024**3 * 1e9


def report(model: object, texts: dict[str, pa.Array]) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    times = {name: step_times(model, text) for name, text in texts.items()}
    rows = [[name, *(f"{spent:,.0f}" for spent in steps.values())] for name, steps in times.items()]
    print(table([["ns per token", *next(iter(times.values()))], *rows]))
    print(f"Arithmetic floor: {arithmetic_floor(model):.0f} ns per token.")


if __name__ == "__main__":
    report(sys.argv[1] if len(sys.argv) > 1 else "ner", {"novels": novels()[:30_000], "corpora": corpora()})
