import os
import random
import sys
import urllib.request
import uuid
from pathlib import Path

# Before any library loads: nothing in the tests may call out.
os.environ.update(ORT_DISABLE_TELEMETRY="1", NO_GCE_CHECK="true", AWS_EC2_METADATA_DISABLED="true")
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", OMP_NUM_THREADS="1")

import pytest
from helpers import TINY, Result, free_port, serving, toy_sentences, write_conll
from hypothesis import HealthCheck, settings

import tagbeam
from tagbeam.cli.main import main
from tagbeam.pipeline.system.storage import Location

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if "TAGBEAM_DATA" not in os.environ:
        pytest.skip("TAGBEAM_DATA does not name the corpora")
    return Path(os.environ["TAGBEAM_DATA"])


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def toy_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    chance = random.Random(0)
    return [write_conll(folder / name, toy_sentences(count, chance)) for name, count in (("train", 300), ("dev", 60))]


@pytest.fixture(scope="session")
def toy_model(toy_files, tmp_path_factory):
    return tagbeam.train(toy_files[0], tmp_path_factory.mktemp("models") / "toy", dev=toy_files[1], epochs=4, **TINY)


@pytest.fixture(scope="session")
def ner():
    return tagbeam.load("ner", device="cpu")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="session")
def s3_server():
    port = free_port()
    with serving([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)], port):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def s3(monkeypatch, s3_server):
    keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
    regions = dict.fromkeys(("AWS_REGION", "AWS_DEFAULT_REGION"), "us-east-1")
    for name, value in {"AWS_ENDPOINT_URL": s3_server, **keys, **regions}.items():
        monkeypatch.setenv(name, value)
    bucket = uuid.uuid4().hex
    urllib.request.urlopen(urllib.request.Request(f"{s3_server}/{bucket}", method="PUT")).close()
    return Location("s3", bucket)


@pytest.fixture
def gs(monkeypatch, tmp_path):
    port, bucket = free_port(), uuid.uuid4().hex
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{port}")
    options = ["--host", "127.0.0.1", "--port", str(port), "--in-memory", "--default-bucket", bucket]
    with serving([sys.executable, "-m", "gcp_storage_emulator", "start", *options], port, cwd=tmp_path):
        yield Location("gs", bucket)
