import os

import pytest

import tagbeam
from tagbeam.pipeline.system.hardware import usable_cores
from tagbeam.pipeline.system.onnx_sessions import cuda_failure, onnxruntime


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "200000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_cores_follow_the_containers_limit(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime().get_available_providers(), reason="needs the CPU build")
def test_cuda_on_the_cpu_build_is_an_error():
    with pytest.raises(tagbeam.TagbeamError, match=r"CPU build.*`cuda12` extra"):
        tagbeam.load("ner", device="cuda")


def test_a_cuda_failure_shows_its_cause():
    raw = "cuda_call.cc:122 std::conditional_t<THRW> " * 30 + "CUDA failure 35: driver is too old ; GPU=-1 ; hostname=x"
    assert str(cuda_failure(raw)).splitlines()[0] == "CUDA did not load: CUDA failure 35: driver is too old"
