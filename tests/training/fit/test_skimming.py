"""Reading only near the words that may be in a span."""

import random

import pytest
from helpers import TINY, found, toy_sentences, write_conll

import tagbeam
from tagbeam.training.network.model_folder import TrainedModel

FILLER = [
    (word, "O")
    for word in [
        "and",
        "so",
        "it",
        "went",
        "on",
        ",",
        "day",
        "after",
        "day",
        ",",
        "for",
        "as",
        "long",
        "as",
        "we",
        "could",
        "bear",
        "it",
        ".",
    ]
]


def train(folder, sentences, dev_size):
    files = [
        write_conll(folder / name, part) for name, part in (("train", sentences[:300]), ("dev", sentences[-dev_size:]))
    ]
    return tagbeam.train(files[0], folder / "model", dev=files[1], epochs=2, **TINY | {"mixer_size": 96})


@pytest.mark.parametrize("case", [str, str.lower])
def test_a_model_skims_by_its_own_judgement_and_finds_the_same(tmp_path, case):
    sentences = [[(case(word), tag) for word, tag in FILLER + s] for s in toy_sentences(2000, random.Random(0))]
    folder = train(tmp_path, sentences, 1700)
    assert TrainedModel.load(folder).info.skimming.reach == 8
    model, rows = tagbeam.load(folder), [[word for word, _ in sentence] for sentence in sentences[:200]]
    skimmed = model.label(rows)
    assert sum(map(len, skimmed)) == sum(tag.startswith("B-") for s in sentences[:200] for _, tag in s)
    assert [model.label([row])[0] for row in rows[:20]] == skimmed[:20]
    assert found(model.label(case("We met Sarah yesterday."))) == [("PER", case("Sarah"))]
    assert model.label("and so it went on") == []


def test_a_small_dev_set_proves_nothing(tmp_path):
    sentences = [FILLER + sentence for sentence in toy_sentences(400, random.Random(0))]
    assert TrainedModel.load(train(tmp_path, sentences, 100)).info.skimming is None


def test_nothing_is_skipped_where_most_tokens_are_in_spans(tmp_path):
    sentences = toy_sentences(1000, random.Random(0))
    chunks = [[(word, "B-X" if tag == "O" and word != "." else tag) for word, tag in s] for s in sentences]
    assert TrainedModel.load(train(tmp_path, chunks, 700)).info.skimming is None
