"""The GPU path: python -m benchmarks.cuda

With a GPU it times the whole command beside BERT. Anywhere, it times the host's part alone, which bounds any GPU.
The text is repeated, which is fair because nothing is cached between batches.
"""

import sys
import tempfile
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from benchmarks.timing import count_tokens, labelling, novels, run_once, save, seconds_of, start_up
from tagbeam.pipeline.annotators.onnx_model import CallLimits
from tagbeam.pipeline.beam.launch import Launcher
from tagbeam.pipeline.job.options import JobOptions
from tagbeam.pipeline.job.plan import make_plan
from tagbeam.pipeline.job.tasks import Watcher
from tagbeam.pipeline.system.hardware import usable_cores
from tagbeam.pipeline.system.onnx_sessions import resolve_device

_FILE_ROWS = 60_000
_CARD_BYTES = 80 << 30


def write_copies(copies: int):
    starts = range(0, len(novels()), _FILE_ROWS)
    paths = [
        save(f"cuda-{copies}/{n}-{at}", {"text": novels()[at : at + _FILE_ROWS]})
        for n in range(copies)
        for at in starts
    ]
    return paths[0].parent, copies * count_tokens(novels())


def instant_graph(_, inputs):
    """Stands in for a GPU that takes no time. One word in 32 is a span, so that writing has its usual work."""
    tags = ((inputs["tokens"] & 31) == 7).view(np.int8) * np.int32(4)
    return tags, *[np.full(tags.shape, 0.9, np.float32)] * 2


def host_alone(workers: int) -> float:
    source, tokens = write_copies(max(1, workers // 2))
    with tempfile.TemporaryDirectory() as folder:
        plan = make_plan(str(source), folder, JobOptions(device="cpu", workers=workers))
        model = plan.loaded.models["ner"]
        with patch("tagbeam.pipeline.annotators.onnx_model.gpu_memory", lambda: _CARD_BYTES):
            limits = CallLimits.for_device("cuda", len(model.info.tag_set.names))
        with patch.multiple(model, limits=limits, _session=SimpleNamespace(run=instant_graph)):
            return tokens / seconds_of(lambda: Launcher.from_flags([]).run(plan, Watcher(), print))


def on_the_gpu() -> None:
    def bert(source, output):
        return [sys.executable, "-m", "benchmarks.peers", "bert", "dslim/bert-base-NER", source, output, 65_536]

    some = novels()[:60_000]
    runs = {
        "tagbeam": (labelling("--device", "cuda"), *write_copies(32)),
        "bert-base-NER in bfloat16": (bert, save("cuda-bert", {"text": some}), count_tokens(some)),
    }
    for name, (command, source, tokens) in runs.items():
        seconds = run_once(command, source, None).seconds - start_up(command, None)
        print(f"{name}: {tokens / seconds:,.0f} tokens/s", flush=True)


if __name__ == "__main__":
    if resolve_device("auto") == "cuda":
        on_the_gpu()
    else:
        print("There is no GPU, or no GPU runtime, so only the host is timed.")
    for workers in sorted({1, usable_cores()}):
        print(f"Host alone, {workers} workers: {host_alone(workers):,.0f} tokens/s")
