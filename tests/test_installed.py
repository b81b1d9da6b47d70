"""The package away from its checkout: as a wheel, in the worker image's install step, and on a portable runner."""

import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from helpers import COMMAND, REPOSITORY, free_port, read_output, serving, write_inputs, write_parquet

installs = pytest.mark.skipif("TAGBEAM_TEST_INSTALLS" not in os.environ, reason="set TAGBEAM_TEST_INSTALLS to download")


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The bin folder of a new environment after the Dockerfile's RUN step, and what the bare wheel said before."""
    root = tmp_path_factory.mktemp("image")
    context, tools = root / "src", root / "env/bin"
    context.mkdir()
    for name in re.findall(r"^!(.+)", (REPOSITORY / ".dockerignore").read_text(), re.MULTILINE):
        (shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy)(REPOSITORY / name, context / name)
    venv.create(root / "env", with_pip=True)

    run(tools / "pip", "wheel", "--no-deps", "--wheel-dir", root, context, check=True)
    run(tools / "pip", "install", "--constraint", context / "constraints.txt", *root.glob("*.whl"), check=True)
    bare = run(tools / "tagbeam", "tag", "Hi", cwd=root)

    [step] = re.findall(r"^RUN (.+)", (REPOSITORY / "Dockerfile").read_text().replace("\\\n", ""), re.MULTILINE)
    variables = {"PATH": f"{tools}:{os.environ['PATH']}", "RUNTIME": os.environ.get("TAGBEAM_IMAGE_RUNTIME", "cpu")}
    built = run("sh", "-c", step, cwd=context, env=os.environ | variables)
    assert "[Maria Lopez PER]" in built.stdout, built.stderr
    shutil.rmtree(context)
    return tools, bare


@installs
def test_missing_extras_are_named(image, tmp_path):
    tools, bare = image
    assert (bare.returncode, "`cpu` extra" in bare.stderr) == (1, True)
    for kind, mark in (("delta", "_delta_log/0.json"), ("iceberg", "metadata/v1.metadata.json")):
        write_parquet(tmp_path / kind / mark, {})
        assert f"`{kind}` extra" in run(tools / "tagbeam", "label", kind, "out", cwd=tmp_path).stderr
    assert "`train` extra" in run(tools / "tagbeam", "train", "x", "--out", "y", cwd=tmp_path).stderr


@installs
def test_labelling_and_scoring_need_no_torch(image, tmp_path, toy_model, toy_files):
    tagbeam = image[0] / "tagbeam"
    (tmp_path / "pipeline.py").write_text("raise SystemExit('a file of the user was imported')")
    assert run(image[0] / "python", "-c", "import torch", cwd=tmp_path).returncode == 1
    result = run(tagbeam, "label", write_inputs(tmp_path / "in"), "out", "-m", "pos", cwd=tmp_path)
    assert (result.returncode, "WARNING" in result.stderr) == (0, False)
    assert len(read_output(tmp_path / "out")) == 60
    for command in (("evaluate", toy_model, toy_files[1]), ("check", toy_files[1]), ("report", "out")):
        assert run(tagbeam, *command, cwd=tmp_path).returncode == 0


@installs
def test_the_portable_runner_with_a_worker_that_has_only_the_wheel(cli, image, tmp_path, toy_model):
    source, models = write_inputs(tmp_path / "in"), ["-m", "ner", "-m", toy_model]
    assert cli("label", source, tmp_path / "local", *models).status == 0
    jobs, workers = free_port(), free_port()
    service = [sys.executable, "-m", "apache_beam.runners.portability.local_job_service_main", "--port", str(jobs)]
    pool = [image[0] / "python", "-m", "apache_beam.runners.worker.worker_pool_main", "--service_port", str(workers)]
    flags = ["--runner", "PortableRunner", "--job_endpoint", f"localhost:{jobs}"]
    flags += ["--environment_type", "EXTERNAL", "--environment_config", f"localhost:{workers}"]
    only_the_wheel = os.environ | {"PATH": str(image[0])}  # the pool starts each worker as plain `python`
    with serving(service, jobs, cwd=tmp_path), serving(pool, workers, cwd=tmp_path, env=only_the_wheel):
        result = run(*COMMAND, "label", source, tmp_path / "portable", *models, *flags, timeout=300)
    assert result.returncode == 0, result.stderr
    assert read_output(tmp_path / "portable").equals(read_output(tmp_path / "local"))


@installs
@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="CUDA may load here")
def test_the_gpu_runtime_never_falls_back_to_the_cpu(tmp_path):
    pins = ["--no-deps", "--constraint", REPOSITORY / "constraints.txt"]
    run(sys.executable, "-m", "pip", "install", *pins, "--target", tmp_path / "gpu", "onnxruntime-gpu", check=True)
    source, variables = write_inputs(tmp_path / "in"), os.environ | {"PYTHONPATH": str(tmp_path / "gpu")}
    assert run(*COMMAND, "label", source, tmp_path / "no-card", env=variables).returncode == 0

    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\nexit 18\n")  # a card with a broken driver
    (tmp_path / "nvidia-smi").chmod(0o755)
    variables["PATH"] += f":{tmp_path}"
    for device in ("cuda", "auto"):
        result = run(*COMMAND, "label", source, tmp_path / "out", "--device", device, env=variables)
        assert (result.returncode, (tmp_path / "out").exists()) == (1, False)
        assert "CUDA did not load" in result.stderr
        assert "`cuda12` extra" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="hadolint is installed on Linux only")
def test_the_dockerfile():
    result = run(Path(sys.executable).with_name("hadolint"), REPOSITORY / "Dockerfile")
    assert result.returncode == 0, result.stdout
    [beam] = re.findall(r"apache-beam==(.+)", (REPOSITORY / "constraints.txt").read_text())
    assert f"_sdk:{beam} " in (REPOSITORY / "Dockerfile").read_text()


@pytest.mark.skipif(not shutil.which("make"), reason="make is not on PATH")
@pytest.mark.parametrize(("runtime", "with_torch"), [("cpu", True), ("cuda12", False), ("cuda13", True)])
def test_no_install_has_two_cudnns(runtime, with_torch):
    steps = run("make", "--dry-run", "--always-make", "cuda", f"RUNTIME={runtime}", cwd=REPOSITORY).stdout
    extras = set(",".join(re.findall(r"'\.\[(.*)\]'", steps)).split(","))
    assert (runtime in extras, bool(extras & {"train", "distill"})) == (True, with_torch)
