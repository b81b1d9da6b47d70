"""Overlapping marks, phrases and placeholders, against the obvious loops."""

import doctest
import importlib

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagbeam.pipeline.annotators.annotator import Annotator
from tagbeam.pipeline.annotators.marks import Marks
from tagbeam.pipeline.annotators.passage import Passage
from tagbeam.pipeline.annotators.phrases import Phrases, with_case
from tagbeam.pipeline.tables.placeholders import put_placeholders

RANGES = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6)).map(lambda r: range(r[0], sum(r))), max_size=8)


def marks_of(ranges):
    starts, ends = np.array([(r.start, r.stop) for r in ranges], int).reshape(-1, 2).T
    return Marks.of(starts, ends, np.arange(len(ranges)))


def ranges_of(marks):
    return list(map(range, marks.starts, marks.ends))


@pytest.mark.parametrize(
    "name",
    [*(f"annotators.{name}" for name in ("marks", "stand_ins", "passage", "expressions")), "tables.placeholders"],
)
def test_worked_examples(name):
    result = doctest.testmod(importlib.import_module(f"tagbeam.pipeline.{name}"))
    assert result.attempted > result.failed == 0


@given(RANGES, RANGES)
def test_winners_and_what_meets_them(ranges, others):
    expected = []
    for candidate in ranges:
        if all(set(candidate).isdisjoint(winner) for winner in expected):
            expected.append(candidate)
    winners, marks = marks_of(ranges).winners(), marks_of(others)
    assert ranges_of(winners) == sorted(expected, key=min)
    assert marks.touch(winners).tolist() == [any(set(r) & set(w) for w in expected) for r in others]
    assert marks.lie_in(winners, or_equal=True).tolist() == [any(set(r) <= set(w) for w in expected) for r in others]
    assert marks.lie_in(winners, or_equal=False).tolist() == [any(set(r) < set(w) for w in expected) for r in others]


@given(RANGES)
def test_united_marks_hold_each_byte_once(ranges):
    united = marks_of(ranges).united()
    assert [at for each in ranges_of(united) for at in each] == sorted(set().union(*ranges))
    for whole, label in zip(ranges_of(united), united.labels, strict=True):
        assert len(ranges[label]) == max(len(part) for part in ranges if part.start in whole)


WORDS = st.sampled_from(["a", "b", "ab", "é", "ba"])


@given(st.lists(st.lists(WORDS, min_size=1, max_size=3), max_size=6), st.lists(st.lists(WORDS, max_size=7), max_size=4))
def test_phrases_are_found_wherever_their_words_follow_each_other(phrases, rows):
    words = Passage(pa.array(list(map(" ".join, rows)), pa.string()), "text", Annotator.tokenizer).words
    starts, ends, numbers = Phrases(pa.array(list(map(" ".join, phrases)), pa.string()), with_case).find(words)
    expected, first = [], 0
    for row in rows:
        runs = ((at, end) for at in range(len(row)) for end in range(at + 1, len(row) + 1))
        expected += [
            (first + at, first + end, phrases.index(row[at:end])) for at, end in runs if row[at:end] in phrases
        ]
        first += len(row)
    assert sorted(zip(*words.touched(Marks.of(starts, ends, 0)), numbers, strict=True)) == expected


@given(st.lists(st.none() | st.lists(st.none() | st.text("ab", max_size=4), max_size=4), max_size=4), RANGES)
def test_placeholders_in_lists(rows, ranges):
    joined = [" ".join(item or "" for item in row or ()) for row in rows]
    marks = marks_of([r for r in ranges if r.stop <= len("".join(joined))]).united()
    owner = {at: number for number, each in enumerate(ranges_of(marks)) for at in each}
    expected, first = [], 0
    for row, text in zip(rows, joined, strict=True):
        items, at = [], first
        for item in row or ():
            parts = [
                "<>" * (place == 0 or owner.get(at + place - 1) != owner[at + place]) if at + place in owner else letter
                for place, letter in enumerate(item or "")
            ]
            items.append(item and "".join(parts))
            at += len(item or "") + 1
        expected.append(row and items)
        first += len(text)
    placeholders = pa.array(["<>"] * len(marks), pa.string())
    new_rows, placed = put_placeholders(pa.array(rows, pa.list_(pa.string())), 1, marks, placeholders)
    assert new_rows.to_pylist() == expected
    text = "".join(" ".join(item or "" for item in row or ()) for row in expected)
    assert [text[r.start : r.stop] for r in ranges_of(placed)] == ["<>"] * text.count("<")
