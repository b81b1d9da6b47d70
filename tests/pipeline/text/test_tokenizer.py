import itertools
import textwrap

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import tokenizer_scores
from tagbeam.pipeline.text.token_rules import FEW_BYTES
from tagbeam.pipeline.text.tokenizer import tokenize
from tagbeam.schemas.tokenizer_settings import TokenizerSettings

DEFAULT = TokenizerSettings()


def sentences(text, settings=DEFAULT):
    split = tokenize(pa.array([text]), settings).sentences
    words = split.words.take(split.tokens).to_pylist()
    return [" ".join(words[start:end]) for start, end in itertools.pairwise(split.offsets)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I don't know. She cannot go!", ["I do n't know .", "She can not go !"]),
        (
            "Dr. J. Smith's firm, Acme Inc. paid $1,200.50 (5%).",
            ["Dr. J. Smith 's firm , Acme Inc. paid $ 1,200.50 ( 5 % ) ."],
        ),
        ("He left the U.S. The rest stayed.", ["He left the U.S.", "The rest stayed ."]),
        (
            "See https://example.org/a?b=1, or mail a.b@example.org.",
            ["See https://example.org/a?b=1 , or mail a.b@example.org ."],
        ),
        ('"Stop!" he said. "Why?" Nobody knew.', ['" Stop ! " he said .', '" Why ? "', "Nobody knew ."]),
        ("A well-known e-mail from O'Neil at AT&T", ["A well - known e-mail from O'Neil at AT&T"]),
        ("It is No. 1 today. 2. Mix well.", ["It is No . 1 today .", "2 . Mix well ."]),
        ("Привет, мир! Это Москва.", ["Привет , мир !", "Это Москва ."]),
        ("यह दिल्ली है। वह मुंबई है।", ["यह दिल्ली है ।", "वह मुंबई है ।"]),
        ("أين عمر؟ هو هنا.", ["أين عمر ؟", "هو هنا ."]),
        ("我在北京。你好，世界", ["我 在 北 京 。", "你 好 ， 世 界"]),
        ("ソニーのPS5は2020年にジョン・レノンが", ["ソニー の PS5 は 2020 年 に ジョン ・ レノン が"]),
        ("เขาไปเชียงใหม่", ["เขา ไป เชี ย ง ให ม่"]),
        ("Hi👩‍👩‍👧 Jose\u0301!", ["Hi 👩‍👩‍👧 Jose\u0301 !"]),
        ("Home\nAbout Us\r\nMaria Lopez\rContact", ["Home", "About Us", "Maria Lopez", "Contact"]),
        ("A heading\n\nand more \u00a0\nThe end", ["A heading", "and more", "The end"]),
    ],
)
def test_examples(text, expected):
    assert sentences(text) == expected


@pytest.mark.parametrize("space", "\t\u00a0\u1680\u2003\u2009\u200b\u202f\u205f\u3000\x00")
def test_every_kind_of_space_separates(space):
    assert sentences(f"Ana{space}left{space}") == ["Ana left"]


def test_typographic_marks_split_like_ascii():
    curly = "“I don’t,” said O’Neil’s ex–wife—‘not in 1990–95…’ Then she left."
    table = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "–": "-", "—": "--", "…": "..."})
    assert [sentence.translate(table) for sentence in sentences(curly)] == sentences(curly.translate(table))


@pytest.mark.parametrize("width", [45, 60, 72, 80, 100])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_wrapped_prose_reads_as_unwrapped(width, newline):
    prose = "The board met on Monday and asked its new chair Maria Lopez to go to New York for the talks. " * 9
    assert sentences(textwrap.fill(prose, width).replace("\n", newline)) == sentences(prose)


def test_a_headline_does_not_join_its_paragraph():
    headline = "Council Leaders Agree To Rebuild The Old Harbour Bridge In Bergen"
    assert sentences(f"{headline}\nMaria Lopez said {'so and ' * 30}left.")[0] == headline


def test_long_sentences_are_cut_at_punctuation_if_there_is_any():
    def cut(text):
        return [len(sentence.split()) for sentence in sentences(text)]

    assert cut("word " * 99 + ", " + "word " * 300) == [100, 256, 44]
    assert cut("word " * 255 + "Maria Lopez left") == [255, 3]


def test_settings():
    text = "IL-2/x anti-war 0.5 20mg don't O'Neil Dr."
    assert sentences(text, TokenizerSettings(False, False, False, False, False, False, False, False)) == [text]
    split = sentences(text, TokenizerSettings(True, True, True, False, True, True, True, True))
    assert split == ["IL - 2 / x anti - war 0 . 5 20 mg don ' t O ' Neil Dr ."]


def test_a_megabyte_without_spaces_is_no_trouble():
    assert len(tokenize(pa.array(["a-" * 500_000, "a." * 500_000, "a" * 10**6]), DEFAULT).starts) == 10**6 + 2


pieces = st.sampled_from([*" \n\r.,!\"'-@/:)1aA", "n't", "Mr.", "http://", "\u00a0", "é", "\u0301", "🙂", "\u2029"])
texts = st.none() | st.text(max_size=30) | st.lists(pieces, max_size=40).map("".join)


@given(st.lists(texts, max_size=6), st.builds(TokenizerSettings, *[st.booleans()] * 8))
def test_tokens_cover_the_text_and_ignore_other_rows(rows, settings):
    together = tokenize(pa.array(rows, pa.string()), settings)
    each = np.arange(len(together.starts))
    words, starts, ends = together.locate(each, each + 1, np.diff(together.row_offsets))
    assert words.equals(together.sentences.words.take(together.sentences.tokens))
    assert (together.sentences.lengths > 0).all()
    for text, (first, end) in zip(rows, itertools.pairwise(together.row_offsets), strict=True):
        tokens = [text[a:b] for a, b in zip(starts[first:end], ends[first:end], strict=True)]
        assert tokens == words[first:end].to_pylist()
        assert all(tokens)
        blank = [c for c in text or "" if c.isspace() or c < " " or "\x7f" <= c <= "\x9f" or c in "\u200b\ufeff"]
        assert "".join(tokens) == "".join(c for c in text or "" if c not in blank)
        alone = tokenize(pa.array([text], pa.string()), settings)
        assert alone.sentence_numbers().tolist() == together.sentence_numbers()[first:end].tolist()


def test_english_web_treebank(data):
    scores = tokenizer_scores.scores("test")
    assert scores["tokens"] >= 98
    assert scores["sentences"] >= 83


PIECES = [
    "don't",
    "Mr.",
    "U.S.",
    "cannot",
    "20mg",
    "a@b.org",
    "www.x.com/y",
    "e-mail",
    "1,5",
    ":-)",
    "é",
    " ",
    "\n",
    "'s",
]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join),
    st.builds(TokenizerSettings, *[st.booleans()] * 8),
)
def test_a_short_text_is_split_as_it_is_in_a_large_batch(text, settings):
    alone = tokenize(pa.array([text]), settings)
    together = tokenize(pa.array([text, "x" * 2 * FEW_BYTES]), settings)
    assert (alone.starts.tolist(), alone.ends.tolist()) == (together.starts[:-1].tolist(), together.ends[:-1].tolist())
