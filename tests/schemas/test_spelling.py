"""Pieces and affixes, against independent answers."""

import itertools

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagbeam.schemas.affixes import affix_slots
from tagbeam.schemas.pieces import Pieces


def plain_slots(word):
    word = (word[:16] + word[-16:] if len(word) > 32 else word) or " "
    shape = ["X" if c.isupper() else "x" if c.islower() else "0" if c in "0123456789" else min(c, "\x80") for c in word]
    small = word.lower()
    outline = shape[0] + shape[:2][-1] + chr(min(len(word), 8))
    affixes = [[c for c, _ in itertools.groupby(shape)], outline, small[:2], small[:4], small[:6]]
    affixes += [small[::-1][:2], small[::-1][:3], small[::-1][:4], small]
    base = 0x9E3779B97F4A7C15
    totals = [sum(ord(c) * base**place for place, c in enumerate(affix, 1)) for affix in affixes]
    return [(total + kind * base**33) % 2**64 >> 44 for kind, total in enumerate(totals, 1)]


@given(st.lists(st.text("abAB19-'éЖж杭🙂", max_size=40), min_size=1, max_size=6))
def test_affixes_equal_the_obvious_loop(words):
    assert affix_slots(pa.array(words)).T.tolist() == [plain_slots(word) for word in words]


@given(st.lists(st.text("abc-杭", max_size=12), min_size=1, max_size=6))
def test_pieces_equal_those_of_berts_tokenizer(words):
    transformers = pytest.importorskip("transformers")
    pieces = ["a", "b", "c", "ab", "abca", "-", "杭", "##a", "##b", "##c", "##bc", "##aab"]
    ids = {piece: number for number, piece in enumerate(["[UNK]", *pieces])}
    bert = transformers.BertTokenizer(ids, do_lower_case=False)
    for word, found in zip(words, Pieces("\n".join([*pieces, ""])).ids(pa.array(words)).T.tolist(), strict=True):
        expected = bert.encode(word, add_special_tokens=False)
        assert found == (expected[:3] + expected[-3:] if len(expected) > 6 else [*expected, *[0] * 6][:6])
