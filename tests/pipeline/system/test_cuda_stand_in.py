"""ONNX Runtime's real GPU build, on stand-ins for the CUDA libraries: they allocate and count, but compute nothing."""

import json
import os
import subprocess
import sys
import textwrap
import venv
from pathlib import Path

import pytest
from helpers import REPOSITORY

pytestmark = pytest.mark.skipif("TAGBEAM_CUDA_STAND_IN" not in os.environ, reason="TAGBEAM_CUDA_STAND_IN is not set")

PRELUDE = """
import ctypes, json, numpy as np, pyarrow as pa
from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.schemas.model_input import Sentences, model_input

def counter(name):
    return ctypes.c_long.in_dll(ctypes.CDLL("libstandin.so"), name)

def sentences(count, length):
    words = pa.array([f"w{number}" for number in range(5000)])
    return Sentences(words, np.arange(count * length) % 5000, np.arange(count + 1) * length)
"""


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    root = tmp_path_factory.mktemp("stand-in")
    venv.create(root / "gpu")
    python, pins = root / "gpu/bin/python", ["--no-deps", "--constraint", REPOSITORY / "constraints.txt"]
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", *pins, "onnxruntime-gpu"], check=True)
    subprocess.run(
        [sys.executable, Path(os.environ["TAGBEAM_CUDA_STAND_IN"], "build"), python, root / "lib"], check=True
    )
    variables = {"LD_LIBRARY_PATH": str(root / "lib"), "PYTHONPATH": str(next(root.glob("gpu/lib/*/site-packages")))}

    def run(program):
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]
        done = subprocess.run(command, cwd=root, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return run


def test_all_heavy_nodes_are_on_the_card_with_no_copies_between(probe):
    placed = probe("""
        import onnxruntime as ort
        model, options = OnnxModel.load("ner", "cuda"), ort.SessionOptions()
        options.enable_profiling = True
        session = ort.InferenceSession(model.serialised, options, providers=["CUDAExecutionProvider"])
        session.run(None, model_input(sentences(500, 20), model.calls._vocabulary, 500)[0])
        events = [event.get("args", {}) for event in json.load(open(session.end_profiling()))]
        print(json.dumps(sorted({(event["op_name"], event["provider"]) for event in events if "provider" in event})))
    """)
    assert ["LSTM", "CUDAExecutionProvider"] in placed
    assert {name for name, provider in placed if provider != "CUDAExecutionProvider"} <= {
        "Concat",
        "Unsqueeze",
    }  # shapes
    assert not [name for name, _ in placed if name.startswith("Memcpy")]


@pytest.mark.parametrize("name", ["ner", "pos"])
def test_a_step_takes_few_launches(probe, name):
    short, tall = probe(f"""
        model, calls = OnnxModel.load("{name}", "cuda"), []
        for length in (20, 120):
            counter("device_calls").value = 0
            model.predict(sentences(500, length))
            calls.append(counter("device_calls").value)
        print(calls)
    """)
    assert 0 < (tall - short) / 100 <= 20


def test_two_models_and_many_threads_stay_within_one_small_card(probe):
    before, after, peak, streams = probe("""
        from concurrent.futures import ThreadPoolExecutor
        counter("card_bytes").value = 4 << 30
        models = [OnnxModel.load(name, "cuda") for name in ("ner", "pos")]
        before = models[0].batch_tokens
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda turn: models[turn % 2].predict(sentences(8000 + 100 * turn, 25)), range(24)))
        print([before, models[0].batch_tokens, counter("peak_bytes").value, counter("streams").value])
    """)
    assert after == before > 50_000
    assert peak <= 3 << 30
    assert streams <= 2 * 4 * 6  # models, threads, and the graph with its subgraphs


def test_a_call_is_split_when_another_program_takes_the_memory(probe):
    before, after, tokens = probe("""
        model = OnnxModel.load("pos", "cuda")
        before, counter("card_bytes").value = model.batch_tokens, counter("used_bytes").value + (300 << 20)
        tokens = len(model.predict(sentences(20_000, 25)).tags)
        print([before, model.batch_tokens, tokens])
    """)
    assert (tokens, 1000 < after < before) == (500_000, True)
