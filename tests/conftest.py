import os
import random
from pathlib import Path

# Before any library loads: nothing in the tests may call out.
os.environ.update(ORT_DISABLE_TELEMETRY="1", NO_GCE_CHECK="true", AWS_EC2_METADATA_DISABLED="true")
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", OMP_NUM_THREADS="1")

import pytest
from helpers import TINY, Result, toy_sentences, write_conll
from hypothesis import HealthCheck, settings

import tagbeam
from tagbeam.cli.main import main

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
