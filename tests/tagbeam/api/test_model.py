"""What the labeller makes of rows, through the Python API and the built-in models."""

import base64
import pickle
import random
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from helpers import found, toy_texts
from hypothesis import given
from hypothesis import strategies as st

import tagbeam
from tagbeam.pipeline.annotators.catalogue import locate_model
from tagbeam.pipeline.text import text_column
from tagbeam.schemas.model_input import normalise

NEWS = "Maria Lopez flew to New York to work for Microsoft."
NAMES = [("PER", "Maria Lopez"), ("LOC", "New York"), ("ORG", "Microsoft")]


def test_one_string(ner):
    spans = ner.label(NEWS)
    assert found(spans) == NAMES
    assert (spans[0]["start"], spans[0]["end"]) == (0, 11)
    assert all(0.5 < span["score"] <= 1 for span in spans)


def test_parts_of_speech():
    assert [span["label"] for span in tagbeam.load("pos").label("She didn't like the red car.")] == [
        *("PRON", "AUX", "PART", "VERB", "DET", "ADJ", "NOUN", "PUNCT")
    ]


def test_offsets_count_code_points(ner):
    rows = [
        "\u200c We met Maria Lopez \u2764\ufe0f in Oslo",
        "𝒳 🙂 Jose\u0301 Lopez\u00a0lives\u3000in Paris.\r\nSo does Peter.",
    ]
    for text, spans in zip(rows, ner.label(rows), strict=True):
        assert len(spans) >= 2
        assert all(text[span["start"] : span["end"]] == span["text"] for span in spans)


def test_empty_and_null_rows_keep_their_places(ner):
    spans = ner.label(["", "  ", None, "Maria left"])
    assert spans[:3] == [[], [], None]
    assert found(spans[3]) == [("PER", "Maria")]
    assert ner.label([]) == []
    assert ner.label([None]) == [None]


def test_each_given_token_gets_a_tag(ner):
    rows = [["Maria", "", None], [], None, ["We", "saw", "New", "York"]]
    table = ner.label_table(pa.table({"text": rows}), tags=True)
    assert [tags and len(tags) for tags in table["ner_tags"].to_pylist()] == [3, [], None, 4]
    assert table["ner_tags"][3].as_py() == ["O", "O", "B-LOC", "I-LOC"]
    assert [(s["text"], s["start"], s["end"]) for s in table["ner"][3].as_py()] == [("New York", 2, 4)]
    assert table.schema.field("ner").metadata == {b"unit": b"tokens"}


def test_documents_count_tokens_through_the_row(ner):
    table = ner.label_table(pa.table({"text": [[["Hello", "."], [], None, ["I", "love", "Paris"]], None]}), tags=True)
    assert [(s["text"], s["start"]) for s in table["ner"][0].as_py()] == [("Paris", 4)]
    assert [token["sentence"] for token in table["tokens"][0].as_py()] == [0, 0, 3, 3, 3]


def test_a_list_of_texts_needs_saying_so(ner):
    rows = [["We met Maria", None, "Peter lives in Paris."], None]
    with pytest.raises(tagbeam.TagbeamError, match="--input texts"):
        ner.label(rows)
    spans, nothing = ner.label(rows, input="texts")
    joined = "\n".join(item or "" for item in rows[0])
    assert ([joined[s["start"] : s["end"]] for s in spans], nothing) == (["Maria", "Peter", "Paris"], None)


def test_a_huge_token_leaves_offsets_whole(ner):
    blob = base64.b32encode(random.Random(0).randbytes(625_000)).decode()
    table = ner.label_table(pa.table({"text": ["Hi", f"{blob} . {NEWS}"]}), tags=True)
    assert table["tokens"][1][0].as_py() == {"text": blob, "start": 0, "end": 10**6, "sentence": 0}
    assert found(table["ner"][1].as_py())[-3:] == NAMES


def test_a_name_after_twenty_thousand_words(ner):
    text = "and then we went on " * 4000 + "to meet Maria Lopez"
    for row in (text, text.split()):
        table = ner.label_table(pa.table({"text": [row]}), tags=True)
        assert len(table["ner_tags"][0]) == 20_004
        assert found(table["ner"][0].as_py()) == [("PER", "Maria Lopez")]


def test_lines(ner):
    assert all("\n" not in span["text"] for span in ner.label("Home\nAbout Us\nMaria Lopez\nContact"))
    prose = textwrap.fill(
        "The board met on Monday and after a long talk it gave the job to Maria Lopez from Paris.", 72
    )
    assert ("PER", "Maria\nLopez") in found(ner.label(prose))


def test_a_row_does_not_depend_on_its_neighbours_or_the_workers(ner):
    rows = [*toy_texts(3000), "Maria left Paris", "word " * 200]
    together = ner.label(rows)
    assert [ner.label(row) for row in rows[-40:]] == together[-40:]
    assert tagbeam.load("ner", device="cpu", workers=3).label(rows[::-1]) == together[::-1]


def test_min_score_drops_spans_and_their_tags(ner):
    table = pa.table({"text": [NEWS]})
    scores = sorted(span["score"] for span in ner.label(NEWS))
    kept = ner.label_table(table, min_score=scores[1], tags=True)
    assert sorted(span["score"] for span in kept["ner"][0].as_py()) == scores[1:]
    assert sum(tag.startswith("B-") for tag in kept["ner_tags"][0].as_py()) == 2


def test_bad_rows_get_nulls_and_a_warning(ner, monkeypatch):
    monkeypatch.setattr(text_column, "MAX_ROW_BYTES", 100)
    for rows in ([b"Maria left", b"caf\xe9", b"x" * 101], [[b"Maria", b"left"], [b"ok", b"\xff"], [b"x" * 60] * 2]):
        with pytest.warns(UserWarning, match="2 rows got null labels. The first is row 1: .* UTF-8"):
            labels = ner.label_table(pa.table({"text": rows}))["ner"].to_pylist()
        assert (found(labels[0]), labels[1:]) == ([("PER", "Maria")], [None, None])


def test_frames(ner):
    pandas, polars = pytest.importorskip("pandas"), pytest.importorskip("polars")
    for frame in (
        pandas.DataFrame({"id": [1, 2], "body": [NEWS, None]}),
        polars.DataFrame({"id": [1, 2], "body": [NEWS, None]}),
    ):
        table = ner.label_table(frame, "body")
        assert table.column_names == ["id", "body", "ner"]
        assert table["ner"].to_pylist() == ner.label(frame["body"]) == [ner.label(NEWS), None]


@given(st.lists(st.none() | st.text(max_size=40), max_size=5))
def test_any_text(ner, rows):
    table = ner.label_table(pa.table({"text": pa.array(rows, pa.string())}), tags=True)
    table.validate(full=True)
    for row in table.to_pylist():
        assert (row["text"] is None) == (row["ner"] is None)
        for span in (row["ner"] or []) + (row["tokens"] or []):
            assert row["text"][span["start"] : span["end"]] == span["text"]
        assert np.isfinite([span["score"] for span in row["ner"] or []]).all()


def test_a_model_works_in_other_processes(ner):
    assert pickle.loads(pickle.dumps(ner)).label(NEWS) == ner.label(NEWS)
    program = "import os, tagbeam; m = tagbeam.load(); m.label('Hi'); os.wait() if os.fork() else print(m.label('Hi'))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60).strip() == "[]"


def test_a_path_is_never_a_built_in_name(toy_model, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(toy_model, "ner")
    assert tagbeam.load(Path("ner")).labels == tagbeam.load("./ner").labels == ("LOC", "PER")
    assert tagbeam.load("ner").labels == ("LOC", "ORG", "PER")
    assert "./ner" in caplog.text


def test_labelling_imports_neither_beam_nor_torch():
    program = "import sys, tagbeam; tagbeam.load().label('Hi'); print({'torch', 'apache_beam'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_tag_shows_labels_and_disarms_control_characters(cli, monkeypatch):
    assert cli("tag", "Maria left Paris. \x1b[2J [red]").out == "[Maria PER] left [Paris LOC]. \\x1b[2J [red]\n"
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b[1;" in cli("tag", "Maria left Paris.").out


def test_a_pickle_is_the_same_model_whatever_becomes_of_its_file(toy_model, tmp_path):
    path = shutil.copy(toy_model / "model.onnx", tmp_path / "mine.onnx")
    (tmp_path / "pickled").write_bytes(pickle.dumps(tagbeam.load(path)))
    shutil.copy(locate_model("pos").path, path)
    program = "import pickle, sys; model = pickle.load(sys.stdin.buffer); print(model.name, *model.labels)"
    said = subprocess.check_output([sys.executable, "-c", program], input=(tmp_path / "pickled").read_bytes())
    assert said.split() == [b"mine", b"LOC", b"PER"]


def test_what_pandas_hands_over(ner):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"text": [NEWS, None], "mixed": [1, "a"]})
    assert frame["text"].apply(ner.label).tolist() == [ner.label(NEWS), None]
    assert [ner.label(missing) for missing in (None, np.nan, np.float32("nan"), pandas.NA)] == [None] * 4
    assert ner.label_table(frame, keep=[])["ner"].to_pylist() == [ner.label(NEWS), None]
    for table in (frame, pa.table({"text": [NEWS]}), {"text": [NEWS]}):
        with pytest.raises(tagbeam.TagbeamError, match="label_table"):
            ner.label(table)
    for wrong, message in ((3, "not int"), ("\ud83d", "valid Unicode")):
        with pytest.raises(tagbeam.TagbeamError, match=message):
            ner.label(wrong)


def test_a_million_accents_are_no_trouble(ner):
    word = "a" + "\u0301\u0316" * 500_000
    assert len(normalise(pa.array([word]))[0].as_py()) <= 512
    assert found(ner.label(f"{word} . {NEWS}"))[-3:] == NAMES
