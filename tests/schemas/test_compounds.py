"""Chinese and Japanese characters take the vectors of the words that they lie in."""

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from tagbeam.schemas.model_input import Sentences, Vocabulary, word_input
from tagbeam.schemas.ragged import offsets_of


def plain_meanings(tokens, known):
    """What each token is spelt as and looked up by."""
    found = [(token, token) for token in tokens]
    for length in range(2, 7):
        for start in reversed(range(len(tokens) - length + 1)):
            run = tokens[start : start + length]
            if "".join(run) in known and all(token in "北京の" and len(token) == 1 for token in run):
                marks = "<" + "=" * (length - 2) + ">"
                found[start : start + length] = [
                    (token + mark, "".join(run)) for token, mark in zip(run, marks, strict=True)
                ]
    return found


@given(
    st.sets(st.text("北京のa", min_size=1, max_size=7), max_size=30),
    st.lists(
        st.lists(st.sampled_from([*"北京の北京のa", "北京", ""]), min_size=1, max_size=12), min_size=1, max_size=4
    ),
)
def test_the_longest_and_then_the_first_word_wins_within_a_sentence(known, rows):
    vocabulary = Vocabulary(pa.array(sorted(known), pa.string()), "lower", compounds=True)
    tokens = pa.array([token for row in rows for token in row])
    marked = vocabulary.in_compounds(Sentences.encode(tokens, offsets_of(np.array([len(row) for row in rows]))))
    for sentences in (marked, vocabulary.in_compounds(marked)):
        sides = (side.take(sentences.tokens).to_pylist() for side in vocabulary.spelt_and_meant(sentences.words))
        assert list(zip(*sides, strict=True)) == [pair for row in rows for pair in plain_meanings(row, known)]


def test_only_a_model_that_has_the_switch_reads_so():
    sentences = Sentences.encode(pa.array([*"在北京"]), np.array([0, 3]))
    for switch, ids in ((True, [0, 2, 2]), (False, [0, 1, 0])):
        vocabulary = Vocabulary(pa.array(["北", "北京"]), "lower", compounds=switch)
        marked = vocabulary.in_compounds(sentences)
        assert word_input(marked.words, vocabulary, 2)["word_ids"][marked.tokens].tolist() == ids
