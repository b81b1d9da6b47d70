"""Stored models of every released format."""

import json

import pytest
from helpers import REPOSITORY

import tagbeam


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
