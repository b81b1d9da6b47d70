"""Redaction, and the choice of labels, through the Python API."""

import pickle
from itertools import pairwise

import pyarrow as pa
import pytest
from helpers import found
from hypothesis import given
from hypothesis import strategies as st

import tagbeam
from tagbeam.pipeline.text import text_column


@pytest.fixture(scope="module")
def pii():
    return tagbeam.load("pii", device="cpu")


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    """Rules alone, so that what is removed does not depend on a model."""
    path = tmp_path_factory.mktemp("rules") / "names.csv"
    people = "Zoé van Quist,PER,zoe\nOmar Quist,PER\nWill,PER\nLee Min-ho,PER\n马云,PER\n"
    path.write_text(f"text,label,id\n{people}Will Call,O\nred oak,TREE\noak table top,ITEM\n", encoding="utf-8")
    return tagbeam.load("rules", rules=path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("🙂 Zoé van Quist\n\nOmar Quist.", "🙂 [PER]\n\n[PER]."),
        ("Zoé van Quist, ZOE VAN QUIST, quist's van, Quistorp", "[PER], [PER], [PER]'s van, Quistorp"),
        ("Omar Quist: x.org/omarquist, OmarQ_2.pdf, Qu\u200bist", "[PER]: x.org/[PER], [PER]Q_2.pdf, [PER]"),
        ('<a title="Omar Quist">`quist`</a>', '<a title="[PER]">`[PER]`</a>'),
        ("a red oak table top, RED OAK", "a [ITEM], [TREE]"),
        ("Lee Min-ho. MIN-HO, ho ho", "[PER]. [PER], ho ho"),
        ("Zoé van Quist, Zo&eacute;", "[PER], [PER]"),
        ("Will is at Will Call", "[PER] is at Will Call"),
        ("我是马云的朋友", "我是[PER]的朋友"),
    ],
)
def test_what_is_removed(listed, text, expected):
    assert listed.redact(text) == expected


def test_a_name_recurs_only_in_its_own_row(listed):
    assert listed.redact(["Will will", "I will", None, ""]) == ["[PER] [PER]", "I will", None, ""]


def test_numbers_start_again_in_each_row(listed):
    rows = ["omar, Zoé van Quist, red oak, OMAR QUIST, Omar Quist, zoe, Quist", "Zoé van Quist"]
    assert listed.redact(rows, numbered=True) == [
        "[PER_1], [PER_2], [TREE_1], [PER_1], [PER_1], [PER_2], [PER_3]",
        "[PER_1]",
    ]


def test_columns_of_a_row_share_names_and_numbers(listed):
    table = pa.table({"title": ["for omar", "for omar"], "page": [{"body": "Will met Omar Quist"}, None]})
    redacted = listed.label_table(table, ["title", "page.body"], redact=True, numbered=True)
    assert redacted.select(["title", "page_body"]).to_pydict() == {
        "title": ["for [PER_1]", "for omar"],
        "page_body": ["[PER_2] met [PER_1]", None],
    }
    with pytest.raises(tagbeam.TagbeamError, match="--keep names 'page'"):
        listed.label_table(table, "page.body", redact=True, keep=["page"])


def test_lists_keep_their_shape(listed):
    assert listed.redact([["é Will", None, "", "will x"], None], input="texts") == [
        ["é [PER]", None, "", "[PER] x"],
        None,
    ]
    table = pa.table({"text": [[["Omar", "Quist", "left"], [], ["quist_omar"]]]})
    [row] = listed.label_table(table, redact=True, tags=True).to_pylist()
    assert row["text"] == [["[PER]", "[PER]", "left"], [], ["[PER]"]]
    assert row["rules_tags"] == ["B-PER", "B-PER", "O", "B-PER"]


def test_nothing_that_was_removed_is_in_the_table(listed, caplog):
    columns = {"id": [7], "text": ["é Zoé van Quist left"], "who": pa.array(["Quist"]).dictionary_encode()}
    table = pa.table(columns | {"more": [{"n": 1, "raw": [b"Quist"]}]}, metadata={"about": "Quist"})
    redacted = listed.label_table(table, redact=True, tags=True)
    assert redacted.column_names == ["id", "text", "rules", "tokens", "rules_tags"]
    assert b"Quist" not in (pickled := pickle.dumps(redacted)) and b"zoe" not in pickled
    assert redacted["rules"].to_pylist() == [[{"label": "PER", "text": "[PER]", "start": 2, "end": 7, "score": 1}]]
    assert "left out: 'who', 'more'" in caplog.text and "not searched: 'id'" in caplog.text

    kept = listed.label_table(table, redact=True, keep=["who", "text"])
    assert kept.select(["who", "text"]).to_pylist() == [{"who": "Quist", "text": "é [PER] left"}]
    assert "not searched: 'who'" in caplog.text


def test_a_bad_row_has_no_text(listed, monkeypatch):
    monkeypatch.setattr(text_column, "MAX_ROW_BYTES", 20)
    with pytest.warns(UserWarning, match="2 rows got null"):
        table = listed.label_table(pa.table({"text": [b"Will \xff", b"Will " * 9, b"Will"]}), redact=True)
    assert table["text"].to_pylist() == [None, None, "[PER]"]
    assert b"Will" not in pickle.dumps(table)


def test_pii_hides_people_and_values_in_markup_and_code(pii):
    text = '<!-- written by Maria Lopez --><a href="mailto:desk@example.org">mail</a>\n```\nip = "192.0.2.8"\n```'
    assert pii.redact(text) == '<!-- written by [PER] --><a href="mailto:[EMAIL]">mail</a>\n```\nip = "[IP]"\n```'


def test_a_name_that_overlaps_an_address(tmp_path):
    (tmp_path / "rules.csv").write_text("text,label\nBo bo,PER\n")
    assert tagbeam.load("pii", rules=tmp_path / "rules.csv").redact("to: Bo bo@example.org.") == "to: [EMAIL]."


def test_labels(pii, ner):
    text = "Maria Lopez flew to New York, said ana@example.org."
    assert pii.redact(text, labels="EMAIL") == "Maria Lopez flew to New York, said [EMAIL]."
    assert ner.redact(text, labels=["LOC"]) == "Maria Lopez flew to [LOC], said ana@example.org."
    table = ner.label_table(pa.table({"text": [text]}), labels="LOC, ORG", tags=True)
    assert found(table["ner"][0].as_py()) == [("LOC", "New York")]
    assert set(table["ner_tags"][0].as_py()) == {"O", "B-LOC", "I-LOC"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--labels", "PERSON"], "--labels names 'PERSON', and the labels are LOC, ORG, PER"),
        (["--labels", ","], "at least one label"),
        (["--numbered"], "needs that option"),
        (["--redact", "-m", "pos"], "would remove all"),
    ],
)
def test_options_that_cannot_work(cli, options, message):
    result = cli("tag", "Hi", *options)
    assert (result.status, message in result.err) == (1, True)


def test_tag_redacts_with_pii(cli):
    assert cli("tag", "Maria Lopez: 312-555-0187", "--redact", "--numbered").out == "[PER_1]: [PHONE_1]\n"


PARTS = st.sampled_from(["Maria Lopez", " ", "\n", "a@b.org", "312 555 0187", "<b X>", "&amp;", "\u0301", "é", "."])


@given(st.lists(st.none() | st.lists(PARTS | st.text(max_size=3), max_size=8).map("".join), max_size=4))
def test_any_text(pii, rows):
    table = pa.table({"text": pa.array(rows, pa.string())})
    plain, redacted = (pii.label_table(table, redact=redact, tags=True) for redact in (False, True))
    for result in (plain, redacted):
        result.validate(full=True)
        for row in result.to_pylist():
            spans = row["pii"] or []
            assert all(row["text"][span["start"] : span["end"]] == span["text"] for span in spans)
            assert all(first["end"] <= second["start"] for first, second in pairwise(spans))
    for original, left, spans in zip(rows, redacted["text"].to_pylist(), redacted["pii"].to_pylist(), strict=True):
        assert (left == original) == (not spans)
        assert left == pii.redact(original)
