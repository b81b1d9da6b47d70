"""The vectorised index arithmetic, against the obvious loops."""

import doctest
import importlib
import itertools

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagbeam.schemas import ragged
from tagbeam.schemas.excerpts import Skimming
from tagbeam.schemas.lanes import SEPARATOR, Lanes
from tagbeam.schemas.model_input import Sentences, Vocabulary, normalise, spell
from tagbeam.schemas.tags import TagSet

lengths = st.lists(st.integers(1, 300), min_size=1, max_size=60).map(np.array)
words = st.lists(st.text(max_size=60), min_size=1, max_size=20)


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 9)), min_size=1), st.integers(1, 5))
def test_ranges(runs, step):
    starts, counts = np.array(runs).T
    assert ragged.ranges(starts, counts, step).tolist() == [s + step * at for s, n in runs for at in range(n)]
    assert ragged.owners(counts).tolist() == [at for at, (_, n) in enumerate(runs) for _ in range(n)]


@given(st.lists(st.integers(1, 50)), st.integers(1, 200), st.integers(1, 4))
def test_even_parts_cover_every_item_once(sizes, limit, workers):
    parts = ragged.even_parts(np.array(sizes, int), limit, workers)
    assert [size for part in parts for size in sizes[part]] == sizes
    assert all(0 < sum(sizes[part]) <= limit + 50 for part in parts)


@given(lengths, st.integers(1, 40))
def test_lanes_hold_each_sequence_in_order_between_separators(lengths, width):
    grid = Lanes.pack(lengths, width).grid(np.arange(lengths.sum()))
    assert (grid[-1] == SEPARATOR).all()
    runs = itertools.groupby(grid.T.ravel().tolist(), lambda item: item != SEPARATOR)
    offsets = ragged.offsets_of(lengths)
    assert sorted(list(run) for full, run in runs if full) == [
        list(range(*pair)) for pair in itertools.pairwise(offsets)
    ]


def test_lanes_waste_little():
    lengths = np.random.default_rng(0).geometric(0.05, 10_000).clip(max=256)
    lanes = Lanes.pack(lengths, 384)
    assert lanes.height * lanes.width < 1.01 * (lengths + 1).sum()


@given(words)
def test_spelling_keeps_both_ends_of_a_long_word(words):
    symbols, counts = spell(pa.array(["x", *words])[1:])
    kept = [data if len(data) <= 48 else data[:24] + data[-24:] for data in map(str.encode, words)]
    assert symbols.tobytes() == b"".join(b"\x01" + data + b"\x02" for data in kept)
    assert counts.tolist() == [len(data) + 2 for data in kept]


@given(words, words)
def test_vocabulary_finds_what_a_dict_finds(known, asked):
    known = sorted({word.replace("\n", "") for word in known}, key=str.encode)
    vocabulary = Vocabulary.from_text(Vocabulary(pa.array(known), "exact").to_text(), "exact")
    ids = {word: at + 1 for at, word in enumerate(known)}
    assert vocabulary.ids(pa.array(asked + known)).tolist() == [ids.get(word, 0) for word in asked + known]


def test_lookups():
    known, asked = pa.array(["Bath", "bath", "oslo"]), pa.array(["Bath", "Oslo", "Rome"])
    ids = {way: Vocabulary(known, way).ids(asked).tolist() for way in ("exact", "lower", "exact-then-lower")}
    assert ids == {"exact": [1, 0, 0], "lower": [2, 3, 0], "exact-then-lower": [1, 3, 0]}


def test_normalise():
    typed = ["n’t", "“", "—", "…", "Jose\u0301", "co\u00adop", "plain"]
    assert normalise(pa.array(typed)).to_pylist() == ["n't", '"', "--", "...", "José", "coop", "plain"]


@given(st.lists(words, min_size=1, max_size=8), st.randoms())
def test_taking_sentences(rows, chance):
    offsets = ragged.offsets_of(np.array([len(row) for row in rows]))
    chosen = chance.sample(range(len(rows)), chance.randint(1, len(rows)))
    taken = Sentences.encode(pa.array(sum(rows, [])), offsets).take(np.array(chosen))  # noqa: RUF017
    flat = taken.words.take(taken.tokens).to_pylist()
    assert [flat[a:b] for a, b in itertools.pairwise(taken.offsets)] == [rows[at] for at in chosen]
    assert len(taken.words) == len(set(flat))


def spans_by_loop(sentences):
    spans, place = [], 0
    for sentence in sentences:
        for before, tag in itertools.pairwise(["O", *sentence]):
            if tag[0] in "IE" and before[0] in "BI" and tag[2:] == before[2:]:
                spans[-1][1] += 1
            elif tag != "O":
                spans.append([place, place + 1, tag[2:]])
            place += 1
    return spans


TAGS = TagSet.iobes(("X", "Y"))


@given(st.lists(st.lists(st.sampled_from(TAGS.names), min_size=1), min_size=1))
def test_spans_of_any_tags_and_back(sentences):
    offsets = ragged.offsets_of(np.array([len(sentence) for sentence in sentences]))
    spans = TAGS.spans(np.array([TAGS.names.index(tag) for sentence in sentences for tag in sentence]), offsets)
    listed = [[a, b, TAGS.labels[label]] for a, b, label in zip(spans.starts, spans.ends, spans.labels, strict=True)]
    assert listed == spans_by_loop(sentences)
    for tag_set in (TAGS, TAGS.public):
        assert spans_by_loop([[tag_set.names[tag] for tag in tag_set.tag(spans, offsets[-1])]]) == listed
    legal = TAGS.tag(spans, offsets[-1])
    assert TAGS.legal_transitions()[np.append(-1, legal), np.append(legal, -1)].all()


@pytest.mark.parametrize(
    "name",
    [
        "schemas.ragged",
        "schemas.lanes",
        "schemas.excerpts",
        "pipeline.system.cards",
        "schemas.model_input",
        "schemas.tags",
        "pipeline.text.character_classes",
        "pipeline.text.token_rules",
        "pipeline.annotators.catalogue",
    ],
)
def test_worked_examples(name):
    result = doctest.testmod(importlib.import_module(f"tagbeam.{name}"))
    assert result.attempted > result.failed == 0


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=12), min_size=1, max_size=6), st.integers(0, 4))
def test_excerpts_are_the_runs_of_tokens_near_a_word_of_interest(rows, reach):
    sentences = Sentences(None, np.concatenate(rows).astype(int), ragged.offsets_of(np.array(list(map(len, rows)))))
    expected, place = [], 0
    for row in rows:
        for near, run in itertools.groupby(any(row[max(0, at - reach) : at + reach + 1]) for at in range(len(row))):
            length = len(list(run))
            expected += [(place, length)] * near
            place += length
    excerpts = Skimming(0, reach).excerpts(sentences, np.array([-1, 1]))
    assert list(zip(excerpts.starts, excerpts.lengths, strict=True)) == expected


@given(st.lists(st.integers(0, 900), max_size=8))
def test_repeated(counts):
    values = np.arange(len(counts)) * 7
    assert ragged.repeated(values, np.array(counts, int)).tolist() == np.repeat(values, counts).tolist()
