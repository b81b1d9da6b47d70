"""Renamed labels, labels that a file never marks, and starting from another model."""

import itertools
import json
import random

import pytest
import torch
from helpers import PEOPLE, PLACES, TINY, found, toy_sentences, write_conll

import tagbeam
from tagbeam.training.data.dataset import DataOptions, load_dataset
from tagbeam.training.data.reader import Reader
from tagbeam.training.data.renaming import Renaming
from tagbeam.training.network import losses

BOTH = [("PER", "Anna Berg"), ("LOC", "Paris")]


def marking(label, path, count=200):
    sentences = toy_sentences(count, random.Random(len(path.name)))
    return write_conll(path, [[(word, tag if tag[2:] == label else "O") for word, tag in s] for s in sentences])


def test_each_source_is_renamed_and_neighbours_stay_apart(tmp_path):
    tags = ["I-city", "I-state", "I-date", "O"]
    files = [write_conll(tmp_path / name, [[("w", tag) for tag in tags]]) for name in ("a.tsv", "b.tsv")]
    data = load_dataset(files, files[0], DataOptions(Reader(), Renaming(["b.*:state=ORG", "date=O", "*=LOC"])))
    assert data.train.tags.to_pylist() == ["B-LOC", "B-LOC", "O", "O", "B-LOC", "B-ORG", "O", "O"]
    assert data.dev.tags.to_pylist() == ["B-LOC", "B-LOC", "O", "O"]


@pytest.mark.parametrize(("rule", "message"), [("PRE=X", "fits no label"), ("x:PER=X", "fits no"), ("PER", "OLD=NEW")])
def test_a_faulty_rule_is_refused(cli, toy_files, tmp_path, rule, message):
    assert message in cli("train", toy_files[0], "--out", tmp_path, "--rename", rule).err


@pytest.mark.parametrize("guided", [False, True])
def test_the_partial_loss_equals_a_sum_over_paths(guided):
    torch.manual_seed(0)
    scores, transitions = torch.randn(2, 4, 1, 3).double(), torch.randn(2, 4, 4).double()
    allowed = torch.tensor([[1, 0, 1], [0, 1, 0], [1, 1, 1], [0, 0, 0]]).bool()
    paths = list(itertools.product(range(3), repeat=3))
    agrees = torch.tensor([allowed[range(3), path].all() for path in paths])

    def log_chances(side):
        totals = [scores[side, range(3), 0, p].sum() + transitions[side, [3, *p], [*p, 3]].sum() for p in paths]
        return torch.stack(totals).log_softmax(0)[agrees]

    tagger = type("Tagger", (), {"transitions": lambda: transitions[0]})
    guide = losses.Guide(scores[1], transitions[1]) if guided else None
    expected = -(log_chances(1).softmax(0) @ log_chances(0)) if guided else -log_chances(0).logsumexp(0)
    assert losses.partial_loss(tagger, scores[0], allowed[:, None], guide).total.item() == pytest.approx(
        expected.item(), abs=1e-5
    )


def test_two_files_with_a_label_each_teach_both(tmp_path):
    files = [marking("PER", tmp_path / "people"), marking("LOC", tmp_path / "places.tsv")]
    dev = write_conll(tmp_path / "dev", toy_sentences(50, random.Random(0), {"PER": PEOPLE, "LOC": PLACES}))
    spans = tagbeam.load(tagbeam.train(files, tmp_path / "m", dev=dev, epochs=5, **TINY)).label(
        "Anna Berg lives in Paris."
    )
    assert found(spans) == BOTH
    assert min(span["score"] for span in spans) > 0.9


@pytest.mark.parametrize(("keep", "expected"), [(True, BOTH), (False, BOTH[:1])])
def test_fine_tuning_keeps_a_label_that_the_data_never_uses(toy_model, tmp_path, keep, expected):
    options = {"init": toy_model / "model.onnx", "keep_unmarked": keep, "epochs": 8, "learning_rate": 0.02}
    tuned = tagbeam.train(marking("PER", tmp_path / "people"), tmp_path / "m", **options)
    assert found(tagbeam.load(tuned).label("Anna Berg lives in Paris.")) == expected


def test_a_built_in_model_is_fine_tuned_with_its_labels_renamed(cli, tmp_path):
    file = write_conll(tmp_path / "days", [[("It", "O"), ("rained", "O"), ("on", "O"), ("Monday", "B-DAY")]] * 40)
    renamed = ("--rename", "ner:PER=WHO", "--rename", "ner:ORG=O")
    assert "CC BY-SA 4.0" in cli("train", file, "--init", "ner", "--out", tmp_path / "m", "--epochs", 2, *renamed).err
    settings = json.loads((tmp_path / "m/model.json").read_text())["settings"]
    assert (settings["learning_rate"], settings["input_dropout"], settings["unknown_rate"]) == (0.002, 0.3, 0.15)
    model = tagbeam.load(tmp_path / "m")
    assert model.labels == ("DAY", "LOC", "WHO")
    spans = model.label("Maria Lopez moved to Lisbon on Monday.")
    assert found(spans) == [("WHO", "Maria Lopez"), ("LOC", "Lisbon"), ("DAY", "Monday")]


def test_by_default_a_model_knows_words_that_its_data_lacks(tmp_path):
    kinds = {
        "B-LOC": "Paris Berlin Madrid Vienna Tokyo Cairo Lima Oslo",
        "B-PER": "Anna Peter John Maria Sarah David Tom Eva",
    }
    file = write_conll(tmp_path / "train", [[("See", "O"), (w, tag)] for tag in kinds for w in kinds[tag].split()] * 4)
    folder = tagbeam.train(file, tmp_path / "m", dev=file, preset="fast", epochs=8, least_steps=8, mention_swap=0.0)
    spans = tagbeam.load(folder).label(["See Warsaw", "See Susan", "See Lissabon"])
    assert [found(row)[0][0] for row in spans] == ["LOC", "PER", "LOC"]
    assert json.loads((folder / "model.json").read_text())["training"]["licence"] == "CC BY-SA 4.0"


def test_the_published_recipes_take_no_vectors_by_default(toy_files, tmp_path):
    folder = tagbeam.train(toy_files[1], tmp_path, preset="paper", epochs=1, byte_units=4, word_units=4)
    assert len((folder / "vocabulary.txt").read_text().split()) < 50


def test_a_model_of_bytes_alone_rehearses_on_the_new_words(toy_files, tmp_path):
    first = tagbeam.train(toy_files[1], tmp_path / "first", features="byte", epochs=1, **TINY)
    tuned = tagbeam.train(marking("PER", tmp_path / "people", 30), tmp_path / "m", init=first, epochs=1)
    assert tagbeam.load(tuned).labels == ("LOC", "PER")
