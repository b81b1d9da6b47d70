"""What a run replaces, and how it knows its own folder again."""

import json
import shutil
from dataclasses import fields
from typing import get_type_hints

import pytest
import torch
from helpers import REPOSITORY, TINY

import tagbeam
from tagbeam.api.training_keywords import SettingKeywords
from tagbeam.training.fit.settings import Settings
from tagbeam.training.network.model_folder import TrainedModel


@pytest.mark.parametrize(
    "name", ["model.onnx", "vocabulary.txt", "history.json", "checkpoint.pt", "model.json", "learning-curve.png"]
)
def test_a_users_own_file_is_never_replaced(cli, toy_files, tmp_path, name):
    if name == "checkpoint.pt":
        torch.save([torch.ones(2)], tmp_path / name)
    else:
        (tmp_path / name).write_text('{"mine": true}')
    before = (tmp_path / name).read_bytes()
    result = cli("train", toy_files[0], "--out", tmp_path, "--overwrite")
    assert (result.status, f"holds {name}" in result.err) == (1, True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_export_replaces_only_an_export(cli, toy_model, toy_files, tmp_path):
    folder = shutil.copytree(toy_model, tmp_path / "copy")
    assert cli("export", folder, folder / "model.onnx").status == 0
    (folder / "model.onnx").write_text("mine")
    assert "not a tagbeam model" in cli("export", folder, folder / "model.onnx").err
    assert "holds model.onnx" in cli("train", toy_files[0], "--out", folder, "--overwrite").err
    assert (folder / "model.onnx").read_text() == "mine"


@pytest.mark.parametrize("other", ["paris -1 0.5\nlondon 0.5 1\n", "berlin 1 0.5\nlondon 0.5 1\n"])
def test_other_vectors_with_the_same_scales_are_noticed(toy_files, tmp_path, other):
    def train(vectors):
        (tmp_path / "vectors.txt").write_text(vectors)
        tagbeam.train(toy_files[1], tmp_path / "model", epochs=1, **TINY | {"vectors": tmp_path / "vectors.txt"})

    for _ in range(2):
        train("paris 1 0.5\nlondon 0.5 1\n")
    with pytest.raises(tagbeam.TagbeamError, match="another model"):
        train(other)


def test_later_settings_leave_a_stored_runs_digest_alone():
    folder = REPOSITORY / "tests/stored/format-1/model"
    stored, loaded = json.loads((folder / "model.json").read_text())["settings"], TrainedModel.load(folder).settings
    digested = Settings(**loaded).digested()
    assert [pair for pair in digested.items() if pair[0] in stored] == list(stored.items())
    assert digested.keys() - stored.keys() <= {"average"}
    later = Settings(neighbours=True, affixes=1, summary_size=1, vector_bytes=1)
    assert later.digested().keys() == {setting.name for setting in fields(Settings)}


def test_every_setting_is_a_typed_keyword():
    assert get_type_hints(SettingKeywords) == get_type_hints(Settings)
