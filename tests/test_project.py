"""The built-in models' promises, and stored models of every released format."""

import json

import pytest
from helpers import REPOSITORY

import tagbeam
from benchmarks import built_in
from tagbeam.pipeline.annotators.catalogue import BUILT_IN, locate_model


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_models_are_small_and_have_cards(name):
    assert locate_model(name).info().size <= 16_000_000
    assert "CC BY-SA 4.0" in (REPOSITORY / f"tagbeam/models/{name}.md").read_text()


@pytest.mark.parametrize(
    ("name", "corpus", "least"), [("ner", "conll2003-en", 78), ("ner", "wikigold", 77), ("pos", "ud-en-ewt", 95.5)]
)
def test_built_in_scores(data, name, corpus, least):
    assert built_in.from_gold_tokens(name, corpus)["all"] >= least


@pytest.mark.parametrize("folder", sorted(REPOSITORY.glob("tests/stored/*/model")), ids=lambda path: path.parent.name)
def test_stored_models_give_their_labels_and_can_be_exported_and_fine_tuned(folder, toy_files, tmp_path):
    """tests/stored has what each format version wrote. Add to it, and never rewrite it."""
    expected = json.loads(folder.with_name("model-labels.json").read_text())
    tagbeam.to_onnx(folder, tmp_path / "again.onnx")
    for model in (folder, tmp_path / "again.onnx"):
        for text, spans in expected.items():
            assert tagbeam.load(model).label(text) == [
                s | {"score": pytest.approx(s["score"], abs=1e-4)} for s in spans
            ]
    tuned = tagbeam.train(toy_files[1], tmp_path / "tuned", init=folder, epochs=1)
    assert tagbeam.load(tuned).labels == ("LOC", "PER")
