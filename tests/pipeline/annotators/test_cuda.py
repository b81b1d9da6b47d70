"""Checks that need a GPU and the GPU runtime. `make cuda` runs them with the benchmark."""

import json
import lzma

import pytest
from helpers import TINY, found, read_output, write_inputs

import tagbeam
from tagbeam.pipeline.annotators.catalogue import locate_model
from tagbeam.pipeline.system.onnx_sessions import onnxruntime, resolve_device
from tagbeam.schemas.model_input import model_input
from tagbeam.training.data.reader import Reader

pytestmark = pytest.mark.skipif(resolve_device("auto") != "cuda", reason="no GPU")
HEAVY = {"LSTM", "Gemm", "MatMul", "FusedMatMul", "Scan", "MaxPool", "ArgMax", "Exp", "GatherElements"}


@pytest.mark.parametrize("name", ["ner", "pos"])
def test_spans_equal_the_cpus(data, name):
    with lzma.open(data / "text/english-novels.txt.xz", "rt") as file:
        texts = file.read(5_000_000).splitlines()
    on_cpu, on_gpu = (
        {(row, s["start"], s["end"], s["label"]) for row, spans in enumerate(model.label(texts)) for s in spans}
        for model in (tagbeam.load(name, device=device) for device in ("cpu", "cuda"))
    )
    assert len(on_cpu & on_gpu) >= 0.995 * len(on_cpu | on_gpu)


def test_no_heavy_node_runs_on_the_cpu(toy_files, tmp_path):
    ort, model = onnxruntime(), tagbeam.load("ner", device="cuda")._loaded.models["ner"]
    options = ort.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    session = ort.InferenceSession(locate_model("ner").path, options, providers=["CUDAExecutionProvider"])
    session.run(None, model_input(Reader().read(toy_files[0]).sentences(), model.calls._vocabulary, 1024)[0])
    events = [event.get("args", {}) for event in json.loads((tmp_path / session.end_profiling()).read_text())]
    placed = {
        (event["op_name"], event["provider"])
        for event in events
        if event.get("op_name") in HEAVY and "provider" in event
    }
    assert ("LSTM", "CUDAExecutionProvider") in placed
    assert {provider for _, provider in placed} == {"CUDAExecutionProvider"}


def test_the_command(cli, tmp_path):
    assert "on cuda" in cli("label", write_inputs(tmp_path / "in"), tmp_path / "out").err
    assert len(read_output(tmp_path / "out")) == 60


def test_training(toy_files, tmp_path):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("torch has no CUDA")
    folder = tagbeam.train(toy_files[0], tmp_path, device="cuda", epochs=4, **TINY)
    assert found(tagbeam.load(folder).label("Sarah lives in Canada.")) == [("PER", "Sarah"), ("LOC", "Canada")]
