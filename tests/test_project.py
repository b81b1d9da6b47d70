"""The built-in models' promises, and stored files of every released format."""

import shutil

import pyarrow.parquet as pq
import pytest
from helpers import REPOSITORY, found, read_output

import tagbeam
from benchmarks import built_in
from tagbeam.pipeline.annotators.catalogue import BUILT_IN, locate_model
from tagbeam.pipeline.job.output_folder import OutputFolder
from tagbeam.pipeline.system.storage import Location


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_models_are_small_and_have_cards(name):
    assert locate_model(name).info().size <= 16_000_000
    assert "CC BY-SA 4.0" in (REPOSITORY / f"tagbeam/models/{name}.md").read_text()


@pytest.mark.parametrize(
    ("name", "corpus", "least"), [("ner", "conll2003-en", 61.5), ("ner", "wikigold", 60), ("pos", "ud-en-ewt", 95.5)]
)
def test_built_in_scores(data, name, corpus, least):
    assert built_in.from_gold_tokens(name, corpus)["all"] >= least


STORED = sorted((REPOSITORY / "tests/stored").iterdir())


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_stored_models_and_outputs_still_open(cli, stored, tmp_path):
    """tests/stored has what each format version wrote. Add to it, and never rewrite it."""
    expected = read_output(stored / "output")
    tagbeam.to_onnx(stored / "model", tmp_path / "again.onnx")
    for model in (stored / "model", tmp_path / "again.onnx"):
        spans = tagbeam.load(model).label(expected["text"])
        assert [row and found(row) for row in spans] == [row and found(row) for row in expected["model"].to_pylist()]

    output = shutil.copytree(stored / "output", tmp_path / "output")
    folder = OutputFolder(Location.parse(output))
    assert all(folder.receipts(folder.manifest().units, folder.manifest().job.terms))
    assert "3 rows" in cli("report", output).out
    pq.write_table(expected.select(["text"]), tmp_path / "new.parquet")
    assert "input.parquet is gone" in cli("label", tmp_path / "new.parquet", output, "-m", stored / "model").err
