"""Remembering words changes no answer, and stays within its memory."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tagbeam
from tagbeam.pipeline.annotators import graph_calls
from tagbeam.pipeline.annotators.catalogue import locate_model
from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.pipeline.annotators.word_tables import WordTables
from tagbeam.pipeline.text.tokenizer import tokenize


def numbers(asked):
    def describe(words):
        asked.extend(words.to_pylist())
        values = np.array([float(word or 0) for word in words.to_pylist()] + [-1], np.float32)[:, None]
        return [values, values.repeat(2, axis=1) * 2]

    return WordTables(describe, most_bytes=12 * 20)


def check(tables, batch):
    (first, second), rows = tables.find(pa.array(map(str, batch), pa.string()))
    assert (first[rows, 0].tolist(), second[rows, 1].tolist()) == (batch, [2 * number for number in batch])
    assert (len(first), first[-1, 0]) == (21, -1)


@given(st.lists(st.lists(st.integers(1, 60), unique=True, max_size=20), max_size=20))
def test_each_word_gets_its_own_rows_whatever_came_before(batches):
    tables = numbers([])
    for batch in batches:
        check(tables, batch)


def test_threads_share_the_tables():
    tables, random = numbers([]), np.random.default_rng(0)
    with ThreadPoolExecutor(6) as threads:
        list(
            threads.map(lambda batch: check(tables, batch), [random.permutation(60)[:12].tolist() for _ in range(2000)])
        )


def test_a_very_long_word_is_served_but_not_kept():
    tables, long = numbers(asked := []), "0" * 70 + "7"
    for _ in range(2):
        (first, _), rows = tables.find(pa.array([long, "3"]))
        assert first[rows, 0].tolist() == [7, 3]
    assert (asked.count(long), asked.count("3")) == (2, 1)


def test_a_common_word_is_described_once():
    tables = numbers(asked := [])
    for start in range(2, 200, 5):
        check(tables, [1, *range(start, start + 5)])
        check(tables, [1])
    assert asked.count("1") == 1


def test_scores_are_the_same_to_the_last_bit_with_little_memory(monkeypatch):
    texts = pa.array(
        [f"Maria saw W{number} and Xy{number % 70} in Paris." + " and on" * (number % 50) for number in range(1500)]
    )
    roomy = tagbeam.load("ner", device="cpu")._model
    sentences = tokenize(texts, roomy.tokenizer).sentences
    monkeypatch.setattr(graph_calls, "REMEMBERED_BYTES", 300_000)
    cramped = OnnxModel(locate_model("ner").read(), "ner", "", "cpu", 1.0)
    assert cramped.calls.most_words < 300
    for first, second in zip(*(vars(model.predict(sentences)).values() for model in (roomy, cramped)), strict=True):
        assert first.tolist() == second.tolist()


@pytest.mark.parametrize("name", ["ner", "pos"])
def test_a_word_met_alone_gets_the_same_bits_as_in_a_crowd(name):
    words = pa.array([f"{'Word' * (number % 5)}{number}é" for number in range(70)])
    alone, crowded = (OnnxModel(locate_model(name).read(), name, "", "cpu", 1.0).calls._words for _ in range(2))
    for count in range(1, 12):
        alone.find(words[: count * (count + 1) // 2])  # one new word, then two, and so on
    (first, first_rows), (second, second_rows) = alone.find(words), crowded.find(words)
    assert [table[first_rows].tolist() for table in first] == [table[second_rows].tolist() for table in second]
