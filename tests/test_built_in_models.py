"""What the built-in models do to plain examples, and their scores on real test sets."""

import zlib

import pytest
from helpers import REPOSITORY, found

import tagbeam
from benchmarks.corpora import f1
from benchmarks.names import TestSet as Corpus
from tagbeam.pipeline.annotators.catalogue import BUILT_IN, locate_model
from tagbeam.pipeline.annotators.graph_calls import CpuCalls


def test_they_fit_the_wheel_and_have_cards():
    files = [locate_model(name).read() for name in BUILT_IN]
    assert max(map(len, files)) < 45_000_000
    assert sum(len(zlib.compress(file, 1)) for file in files) < 79_000_000
    assert all("CC BY-SA 4.0" in (REPOSITORY / f"tagbeam/models/{name}.md").read_text() for name in BUILT_IN)


SENTENCES = {
    "The World Health Organization met in Geneva.": "ORG World Health Organization|LOC Geneva",
    "The United Nations": "ORG United Nations",
    "Microsoft invested in OpenAI.": "ORG Microsoft|ORG OpenAI",
    "Lee Myung-bak flew to Wilkes-Barre.": "PER Lee Myung-bak|LOC Wilkes-Barre",
    "Katrin Vogel arbeitet bei Siemens in München.": "PER Katrin Vogel|ORG Siemens|LOC München",
    "Claire Dubois quitte l'Irlande en juin.": "PER Claire Dubois|LOC Irlande",
    "Pieter de Vries woont in Utrecht.": "PER Pieter de Vries|LOC Utrecht",
    "Giulia Rossi vive a Napoli.": "PER Giulia Rossi|LOC Napoli",
    "Анна Петрова живёт в Казани.": "PER Анна Петрова|LOC Казани",
    "王小明住在上海。": "PER 王小明|LOC 上海",
    "山田太郎は大阪に住んでいる。": "PER 山田太郎|LOC 大阪",
    "오늘은 날씨가 아주 좋습니다.": "",
}


def test_languages_may_be_mixed_in_one_column(ner):
    spans = ["|".join(map(" ".join, found(row))) for row in ner.label(list(SENTENCES))]
    assert spans == list(SENTENCES.values())


def test_entities_marks_dates_and_money():
    spans = tagbeam.load("entities").label("Microsoft paid $3 million for a French firm on Monday.")
    assert found(spans) == [("ORG", "Microsoft"), ("MONEY", "$3 million"), ("NORP", "French"), ("DATE", "Monday")]


@pytest.mark.parametrize(
    ("corpus", "least"),
    {
        "conll2003-en": 78,
        "wikigold": 81.5,
        "uner-en-ewt": 80,
        "uner-de-pud": 78,
        "winer-fr": 86,
        "conll2002-nl": 73,
    }.items(),
)
def test_scores_of_ner(data, ner, corpus, least):
    test = Corpus.read(corpus)
    spans = test.places(ner.label(test.sentences), in_tokens=True)
    sure = test.sure_and_right(spans)
    assert test.f1(spans) >= least
    assert sum(sure) >= 0.8 * len(sure) > 100


@pytest.mark.parametrize(("corpus", "least"), [("ud-en-ewt", 95.5), ("ud-pt-bosque", 95), ("ud-ja-gsd", 95)])
def test_scores_of_pos(data, corpus, least):
    test = Corpus.read(corpus, task="tokens")
    assert f1(set(test.gold), set(test.places(tagbeam.load("pos").label(test.sentences), in_tokens=True))) >= least


def test_only_ner_skims_and_pii_reads_every_sentence(monkeypatch):
    read, calls = [], CpuCalls._read
    monkeypatch.setattr(CpuCalls, "_read", lambda *given: read.append(len(given[-1].tokens)) or calls(*given))
    for name in ("ner", "pii"):
        tagbeam.load(name, device="cpu").label("It was not there. Maria was.")
    assert read == [3, 8]
