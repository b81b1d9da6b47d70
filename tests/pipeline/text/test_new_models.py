"""Newly trained models on raw text that is not split as their corpora are."""

import itertools
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from helpers import TINY, toy_texts, write_conll

import tagbeam
from tagbeam.schemas.tags import TagSet
from tagbeam.schemas.tokenizer_settings import TokenizerSettings
from tagbeam.training.data.character_spans import AnnotatedTexts
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.data.tokenizer_fit import fit_tokenizer
from tagbeam.training.data.unspaced_words import with_pieces

DEFAULT = TokenizerSettings()


def tagged(sentence):
    return [(word, tag or "O") for word, _, tag in (token.partition("/") for token in sentence.split())]


def corpus_of(*sentences):
    words, tags = zip(*(token for sentence in sentences for token in tagged(sentence)), strict=True)
    offsets = np.cumsum([0, *(len(sentence.split()) for sentence in sentences)])
    return Corpus(pa.array(words), pa.array(tags), np.ones(len(words), int), offsets)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("languages")
    people, places = ["李娜", "王小明", "陈东"], ["成都", "哈尔滨", "西安"]
    sentences = [f"{person}/B-PER 昨天 去 了 {place}/B-LOC 。" for person, place in itertools.product(people, places)]
    sentences += [f"Il aime l' {place}/B-LOC en hiver ." for place in ("Islande", "Autriche", "Inde")]
    sentences += [f"Am {day}. Juli verlor der 1./B-ORG FSV/I-ORG Mainz/I-ORG im Regen ." for day in (2, 14, 30)]
    file = write_conll(folder / "train", list(map(tagged, sentences * 12)))
    return tagbeam.load(tagbeam.train(file, folder / "model", epochs=5, **TINY), device="cpu")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("王小明昨天去了西安。", ["王小明", "西安"]),
        ("Il aime l’Autriche en hiver.", ["Autriche"]),
        ("Am 2. Juli verlor der 1. FSV Mainz im Regen.", ["1. FSV Mainz"]),
    ],
)
def test_raw_text(model, text, expected):
    assert [span["text"] for span in model.label(text)] == expected


@pytest.mark.parametrize("tokens", [["李娜", "昨天", "去", "了", "成都", "。"], list("李娜昨天去了成都。")])
def test_given_words_or_characters(model, tokens):
    assert [span["text"] for span in model.label([tokens], input="tokens")[0]] == ["李娜", "成都"]


@pytest.mark.parametrize(
    ("tag_set", "sentence", "pieces"),
    [
        (
            TagSet.iobes(("ORG",)),
            "ソニー/B-ORG 銀行/E-ORG 東芝/S-ORG e-mail",
            "ソニー/B-ORG 銀/I-ORG 行/I-ORG 東/B-ORG 芝/I-ORG e-mail",
        ),
        (TagSet("tokens", ("N", "V")), "3月/N 見る/V", "3/N 月/N 見/V る/V"),
    ],
)
def test_sentences_with_unspaced_words_are_also_taught_in_pieces(tag_set, sentence, pieces):
    corpus = corpus_of("猫 well-fed", sentence)
    both, expected = with_pieces(corpus, tag_set, DEFAULT), corpus_of("猫 well-fed", sentence, pieces)
    assert (both.tokens, both.tags, both.offsets.tolist()) == (
        expected.tokens,
        expected.tags,
        expected.offsets.tolist(),
    )
    assert with_pieces(corpus, tag_set, TokenizerSettings.from_json({})) is corpus


@pytest.mark.parametrize(
    ("sentence", "change"),
    [
        ("Il aime l' Inde et le Sri-Lanka .", {}),
        ("Il aime l'Inde .", {"split_elisions": False}),
        ("Er ist in Sachsen - Anhalt .", {"split_foreign_hyphens": True}),
    ],
)
def test_the_tokenizer_follows_a_corpus_in_another_language(sentence, change):
    corpus, stored = corpus_of(*[sentence] * 5), TokenizerSettings.from_json({})
    assert fit_tokenizer([corpus], DEFAULT) == replace(DEFAULT, **change)
    assert not fit_tokenizer([corpus], stored).split_elisions


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("a <b>Riga</b> b", {}),
        ("call `Riga` now", {"spans_in_code": True}),
        ('<a title="Riga">b', {"clean_text": False}),
    ],
)
def test_spans_that_were_taught_can_be_found(text, change):
    starts = text.index("Riga") + len(text) * np.arange(5)
    source = AnnotatedTexts(pa.array([text] * 5), np.arange(5), starts, starts + 4, ["LOC"] * 5)
    assert fit_tokenizer([source], DEFAULT) == replace(DEFAULT, **change)


def test_a_name_in_code_is_no_span(toy_model):
    model, sentence = tagbeam.load(toy_model, device="cpu"), toy_texts(1)[0]
    names = [span["text"] for span in model.label(sentence)]
    assert names
    assert [span["text"] for span in model.label(f"```\n{sentence}\n```\n\n{sentence}")] == names
