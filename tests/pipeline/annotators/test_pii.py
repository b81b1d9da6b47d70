"""What the built-in `pii` marks. The numbers are those that standards and issuers set aside for examples."""

import numpy as np
import pyarrow as pa
import pytest
from helpers import found

import tagbeam
from benchmarks import personal_data
from tagbeam.pipeline.annotators.annotator import TaggingAnnotator
from tagbeam.pipeline.annotators.pii_people import people
from tagbeam.pipeline.text.splitting import split_rows
from tagbeam.schemas.tags import Prediction, TagSet


@pytest.fixture(scope="module")
def pii():
    return tagbeam.load("pii", device="cpu")


def patterns(model, text):
    spans = model.label(text, labels=[label for label in model.labels if label != "PER"])
    assert all(text[span["start"] : span["end"]] == span["text"] for span in spans)
    return found(spans)


# Each value stands between « and ».
CASES = {
    "CARD": [
        "«4242 4242 4242 4242» 08/31",
        "«2223003122003222», «3782 822463 10005» and «5555-5555-5555-4444».",
        "«6205500000000000004» or «6205 5000 0000 0000 004»",
        "«4242424242424242» «5555555555554444»",
        "paid 12 «４２４２\u00a04242\u00a04242\n4242»",
        "card «4242 4242 4242 4243»",
    ],
    "IBAN": [
        "«DE89 3704 0044 0532 0130 00» BIC COBADEFF",
        "«nl91\u00a0abna\u00a00417\u00a01643\u00a000» «NO9386011117947»",
        "«BE71 0961 2345 6769» 2024",
        "IBAN:«DE89370400440532013001»",
    ],
    "IP": [
        "«2001:db8::9:2», «::ffff:198.51.100.7» and [«2001:db8::1»]:443",
        "«198.51.100.7»:8443 or «198.051.100.007».",
        "主机«203.0.113.9»でした source:«2001:db8::5»: down",
    ],
    "PHONE": [
        "«312 555 0187» «312 555 0188»",
        "«312 555 0187» 12 hours",
        "«312\u202f555\u202f0187» or «312 555\n0187»",
        "(«312-555-0187») «(312) 555-0187 ext. 12» «3125550187»",
        "«+44 20 7946 0958» 24 hours, «+41 (0)44 668 18 00»/«+1 312 555 0187»",
        "«+55 11 2010-1990», phone #«99001234»",
        "on 03.04.2021 «312.555.0187»",
        "«01 99 00 12 34» and tel «99001234»",
        '<a href="tel:«+13125550187»">us</a>, «312&nbsp;555&nbsp;0187», us,\\n«312 555 0187»',
    ],
    "EMAIL": [
        "«d'arcy+news@example.org». «renée@example.org», '«ａｎａ@example.org»'",
        "请写信给«ana@example.org»です",
        '<a href="mailto:«ana&#64;example.org»">`to=«bo%40example.org»`</a>',
        "\x1b[1m«ana@example.org»\x1b[0m «ana [at] example [dot] org» «an\u200ba@example.org»",
    ],
    "SSN": ["«536-22-8726»", "SSN «536 22 8726», social security number «536228726»"],
    "PASSWORD": [
        "postgres://app:«p@ss%20w0rd»@db.example.org/main redis://:«a/b»@cache",
        "https://example.org/?user=a&password=«hunter2»&x=1",
    ],
    "ADDRESS": [
        "Send it to «48 North Elm Street, Apt. 4B, Dayton, OH 45402» today",
        "at «7 rue de la Gare, 75010 Paris» or «Lindenstraße 12a»; «P.O. Box 81» too",
        "«8 Rua Dona Maria 114» is closed, and my address is «Mlýnská 15»",
        "i live at «12 maple ave» now",
    ],
    None: [
        "at 1719792000006 and 1719792000014, 0000000000000000, 0.4242424242424242",
        "Feed::add, ::, a[1::2], 10:30:45, 1.2.3.4.5, 300.1.1.1, version 1.2.3.4",
        "05/2012 – 11/2018, 09.12.1984, 2021-03-04, 1914-1918, 1990 1991 1992",
        "12 500 000 people, $3125550.18, 3.14159265, ISBN 0-306-40615-2",
        "123e4567-e89b-12d3-a456-426614174000, logo@2x.png, pkg@1.2.3, http://example.org:80/@ana",
        "3 miles down the road, a 4 wheel drive",
        "It took place May 15 on Sixth Avenue. In 1912 he read of 1158–1217",
    ],
}


@pytest.mark.parametrize(("label", "marked"), [(label, text) for label, texts in CASES.items() for text in texts])
def test_patterns(pii, label, marked):
    values = [part.partition("»")[0] for part in marked.split("«")[1:]]
    assert patterns(pii, marked.replace("«", "").replace("»", "")) == [(label, value) for value in values]


def test_no_value_crosses_rows(pii):
    rows = ["4242 4242", "4242 4242", "ana@", "example.org", "&#6", "4;", "ana@example.org", "\u0301"]
    assert [found(spans) for spans in pii.label(rows, labels="CARD,EMAIL")] == [[]] * 6 + [[("EMAIL", rows[6])], []]


def test_the_region_of_phone_numbers(pii):
    text = "0301234567890 am 09.12.1984"
    assert patterns(tagbeam.load("pii", phone_region="de"), text) == [("PHONE", "0301234567890")]
    assert patterns(pii, text) == []
    with pytest.raises(tagbeam.TagbeamError, match="two letters"):
        tagbeam.load("pii", phone_region="Germany")


def test_a_value_after_very_many_others(pii):
    text = f"{' '.join(map(str, range(10_000, 80_000)))} 312 555 0187 {'a' * 200_000} ana@example.org"
    assert patterns(pii, text) == [("PHONE", "312 555 0187"), ("EMAIL", "ana@example.org")]


def test_people_and_not_places(pii):
    assert found(pii.label("Maria Lopez (maria@example.org) flew to New York.")) == [
        ("PER", "Maria Lopez"),
        ("EMAIL", "maria@example.org"),
    ]


class Listed(TaggingAnnotator):
    """Knows Ana, is unsure of Zork, and takes Paris for a place."""

    tag_set, digest = TagSet("spans", ("O", "S-PER", "S-LOC")), ""

    def predict(self, sentences):
        known = {"Ana": (1, 0.9), "Zork": (0, 0.4), "Paris": (2, 0.99), "the": (0, 0.3)}
        tags, chances = np.array([known.get(word, (0, 1)) for word in sentences.words.to_pylist()], np.float32).T
        return Prediction(tags.astype(int)[sentences.tokens], chances[sentences.tokens], chances[sentences.tokens])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["Ask the Zork, or ask Vim in Paris"], ["Zork"]),
        (["Dear Vim, ask ms. Quo. Hello Team"], ["Vim", "Quo"]),
        (["my name is vim. The name is wrong"], ["vim"]),
        (["Ask Ana van Quo or Vim K. Ana. Then Ana Paris"], ["Ana van Quo", "Vim K. Ana", "Ana"]),
        (["We met Ana, Zork and Paris"], ["Ana", "Zork", "Paris"]),
        (["Hello", "Vim met Ana", "Quo"], ["Ana"]),
    ],
)
def test_guesses_at_people(rows, expected):
    tokens = split_rows(pa.array(rows), "text", Listed.tokenizer)
    spans, _ = people(tokens, Listed())
    per_row = np.diff(np.searchsorted(spans.starts, tokens.row_offsets))
    assert tokens.locate(spans.starts, spans.ends, per_row)[0].to_pylist() == expected


def test_recall(data):
    records = personal_data.synthetic("dev")
    [(left, _)] = personal_data.by_tagbeam([[record["text"] for record in records]])
    assert np.mean(personal_data.hidden(records, left, personal_data.KINDS, 4)) >= 0.93
