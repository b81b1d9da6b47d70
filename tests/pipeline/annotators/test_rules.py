"""The user's rules, alone and over a model."""

import csv
import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from helpers import found

import tagbeam
from tagbeam.pipeline.annotators.annotator import Annotator
from tagbeam.pipeline.annotators.marker import Marker
from tagbeam.pipeline.annotators.rules import Rules
from tagbeam.pipeline.tables.labeller import Labeller
from tagbeam.pipeline.tables.loaded_models import LoadedModels
from tagbeam.pipeline.tables.options import TableOptions
from tagbeam.schemas.tags import Spans, TagSet


@pytest.fixture
def rules(tmp_path):
    """Writes rules, each a text or the cells of a line, and gives their file."""

    def write(*listed):
        path = tmp_path / f"rules{len(list(tmp_path.iterdir()))}.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            lines = ([rule, "X"] if isinstance(rule, str) else rule for rule in listed)
            csv.writer(file).writerows([["text", "label", "id", "regex", "ignore_case"], *lines])
        return path

    return write


def caseless(text):
    return [text, "X", "", "", "TRUE"]


def regex(text, ignore_case=""):
    return [text, "X", "", "true", ignore_case]


@pytest.mark.parametrize(
    ("listed", "text", "expected"),
    [
        (["Long Island", "Long Island Sound"], "Long Island Sound, Long Island", ["Long Island Sound", "Long Island"]),
        (["tea cupboard", "big tea"], "a big tea cupboard", ["big tea"]),
        (["b c d", "a b", "a"], "a b c d", ["a", "b c d"]),
        (["vitamin D", "Bolt Ltd"], "Take vitamin D. Ask Bolt Ltd.", ["vitamin D", "Bolt Ltd"]),
        (["Bolt Ltd.", "Bolt Ltd"], "Ask Bolt Ltd. now", ["Bolt Ltd."]),
        (["C++", "F#", ".NET"], "Use F# and .NET. Or C++ a lot, C++.", ["F#", ".NET", "C++", "C++"]),
        ([".NET"], "It fell. NET income rose.", []),
        (["Wham! Live", "Don't Stop"], "Wham! Live has Don’t Stop.", ["Wham! Live", "Don’t Stop"]),
        ([caseless("St. Paul")], "TO ST. PAUL.", ["ST. PAUL"]),
        (["René", "Éva"], "René met Renée, Rene\u0301 and Éva's cat", ["René", "Rene\u0301", "Éva"]),
        ([caseless("izmir port"), caseless("Straße")], "İİ İZMIR Port, STRASSE", ["İZMIR Port", "STRASSE"]),
        (["Cape Town"], "Cape\u00a0Town, Cape\r\nTown", ["Cape\u00a0Town", "Cape\r\nTown"]),
        (["Cape Town"], "Cape\tTown, Cape\n \nTown, CapeTown, cape town, Cape Towns", []),
        (["now here", "example"], "nowhere at www.example.org", []),
        (["B&Q", "Cape Town"], "B&amp;Q in <b>Cape</b> Town", ["B&amp;Q", "Cape</b> Town"]),
        (["杭州"], "他住在杭州。", ["杭州"]),
        ([regex(r"PO \d+")], "é PO 77 and PO 12ab", ["PO 77", "PO 12"]),
        ([regex(r"PO\s\d+", "yes")], "po\u00a0٣", ["po\u00a0٣"]),
        ([regex(r"\d*")], "é 12 x3", ["12", "3"]),
        ([regex(r"\bRené\b|\bÉva\b")], "René René Renée Éva xÉva", ["René", "René", "Éva"]),
        ([regex(r"\bC\+\+\b")], "C++ a lot", ["C++"]),
        ([regex(r"[\w-]+ AG")], "Müller-Öl AG", ["Müller-Öl AG"]),
        ([regex(r"(\w+\s?)+GmbH")], "a" * 50_000, []),
        ([regex(r"K-\d+")], '<a id="K-7">see</a>', ["K-7"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_matches(rules, listed, text, expected):
    spans = tagbeam.load("rules", rules=rules(*listed)).label(text)
    assert [span["text"] for span in spans] == [text[span["start"] : span["end"]] for span in spans] == expected


def test_no_match_crosses_rows(rules):
    model = tagbeam.load("rules", rules=rules("Cape Town", regex(r"^\d+$")))
    spans = model.label(["to Cape", "Town 1", None, "", "2"] * 50)
    assert [row and found(row) for row in spans] == [[], [], None, [], [("X", "2")]] * 50


def test_given_tokens(rules):
    model = tagbeam.load("rules", rules=rules("Bolt Ltd", regex(r"\d\d"), "C++"))
    [spans] = model.label([["", "Bolt", "Ltd.", "a1234", "C", "++"]], input="tokens")
    assert [(s["text"], s["start"], s["end"]) for s in spans] == [("Bolt Ltd.", 1, 3), ("a1234", 3, 4), ("C ++", 4, 6)]


def test_the_first_in_the_files_wins_and_gives_its_id(rules):
    files = rules(["jaguar", "CAT", "007", "", "true"], "puma"), rules(["Jaguar", "CAR", "c"])
    model = tagbeam.load("rules", rules=files)
    assert model.labels == ("CAR", "CAT", "X")
    assert [(s["label"], s["id"], s["score"]) for s in model.label("Jaguar, puma")] == [
        ("CAT", "007", 1),
        ("X", None, 1),
    ]


class Capitals(Annotator):
    """Takes each run of capitalised words for a name, and is sure of it if it is one word."""

    tag_set, digest = TagSet.iobes(("NAME",)), ""

    def annotate(self, sentences):
        flags = np.array([word.istitle() for word in sentences.words.to_pylist()])[sentences.tokens]
        starts, ends = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).T
        return Spans(starts, ends, np.zeros(len(starts), int)), np.where(ends - starts > 1, 0.5, 1).astype(np.float32)


@pytest.mark.parametrize(
    ("listed", "options", "tags"),
    [
        (["Spain"], {}, "B-NAME I-NAME I-NAME O B-NAME O B-X"),
        (["Royal Spain Bank"], {}, "B-X I-X I-X O B-NAME O B-NAME"),
        (["Bank hired"], {}, "O O B-X I-X B-NAME O B-NAME"),
        (["Spain"], {"min_score": 0.9}, "O B-X O O B-NAME O B-X"),
        ([["Spain", "O"]], {}, "B-NAME I-NAME I-NAME O B-NAME O O"),
        (["Spain"], {"labels": "X"}, "O O O O O O B-X"),
    ],
)
def test_a_rule_beats_the_model_unless_it_lies_in_a_longer_span(rules, listed, options, tags):
    marker = Marker(Capitals(), rules=Rules.load([str(rules(*listed))]))
    labeller = Labeller({"m": marker}, {"text": "text"}, TableOptions(tags=True, **options))
    rows = pa.array([b"Royal Spain Bank hired Ana in Spain"], pa.large_binary())
    spans, tokens, shown = (column[0].as_py() for column in labeller.label([rows]).columns)
    assert shown == tags.split()
    begun = [(tag[2:], token["start"]) for token, tag in zip(tokens, shown, strict=True) if tag[0] == "B"]
    assert [(span["label"], span["start"]) for span in spans] == begun


def test_rules_correct_the_first_model_that_marks_spans(rules):
    loaded = LoadedModels.load(TableOptions(models=["pos", "a=ner", "b=ner", "rules"], rules=rules("tea")))
    assert [name for name, marker in loaded.markers.items() if marker.rules] == ["a", "rules"]
    with pytest.raises(tagbeam.TagbeamError, match="-m rules"):
        tagbeam.load("pos", rules=rules("tea"))
    with pytest.raises(tagbeam.TagbeamError, match="needs --rules"):
        tagbeam.load("rules")


@pytest.mark.parametrize(
    "content",
    [
        "text,label\nCape Town,LOC\n",
        '\ufeffLabel;Text;;\r\n\r\nLOC;"Cape\r\nTown";;\r\n;;;\r\n',
        "text\tlabel\n Cape  Town \tLOC ",
        'text, label\n"Cape Town", LOC\n',
        '{"label": "LOC", "pattern": "Cape Town"}\n\n',
        '\ufeff{"label": "LOC", "pattern": [{"LOWER": "cape"}, {"lower": "town"}]}\r\n',
        '{"label": "LOC", "pattern": "cape t.wn", "regex": true, "ignore_case": true, "id": null}',
    ],
)
def test_files_as_they_are_saved(tmp_path, content):
    (tmp_path / "rules").write_bytes(content.encode())
    assert found(tagbeam.load("rules", rules=tmp_path / "rules").label("In Cape Town.")) == [("LOC", "Cape Town")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"text,lable\na,X", "line 1: the header has 'lable'"),
        (b"text,id\na,X", "line 1: the header must name"),
        (b'text,label\n"a\nb",X\n ,X', "line 4: the rule's text is empty"),
        (b"text,label\na", "line 2: the rule has no label"),
        (b"text,label\nBolt, Ltd,X", "line 2: there are 3 cells"),
        (b'text,label\na,X\n"b,X\nc,X\n', "line 3: unexpected end"),
        (b"text,label,regex\na,X,maybe", "line 2: regex must be true or false"),
        (b"text,label,regex\na(,X,1", "line 2: RE2 cannot use this pattern: missing ): a("),
        (b"text,label,regex\n(?<=a)b,X,1", "line 2: RE2 cannot"),
        (b"text,label,regex\n\\C,X,1", "line 2: RE2 cannot"),
        (b"text,label\n" + b"a" * 301 + b",X", "line 2: the phrase is over the limit"),
        (b"text,label\na,X\ncaf\xe9,X", "line 3: the text is not UTF-8"),
        (b"text,label\n", "holds no rules"),
        (b"", "holds no rules"),
        (b'{"label": "X", "pattern": "a"}\n{"label": "X", "patern": "a"}', "line 2: 'patern' is none of the keys"),
        (b'{"label": "X", "pattern": [{"POS": "NOUN"}]}', "line 1: a token may only have"),
        (b'{"label": "X", "pattern": [{"LOWER": "a", "OP": "?"}]}', "line 1: a token may only have"),
        (b'{"label": "X", "pattern": 3}', "line 1: pattern and label must be strings"),
        (b'{"label": "X", "pattern": "\\ud83d"}', "line 1: "),
        (b'[{"label": "X", "pattern": "a"}]', "line 1: each line must be one JSON object"),
        (b"[" * 100_000, "line 1: "),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_in_the_file_names_its_line(tmp_path, content, message):
    (tmp_path / "rules").write_bytes(content)
    with pytest.raises(tagbeam.TagbeamError, match=re.escape(message)):
        tagbeam.load("rules", rules=tmp_path / "rules")


def test_a_worker_notices_an_edit(rules):
    options = TableOptions(models="rules", rules=(path := rules("tea")))
    loaded = LoadedModels.load(options)
    seen = loaded.files, loaded.rule_files
    del loaded
    path.write_text("text,label\ncoffee,X\n")
    with pytest.raises(tagbeam.TagbeamError, match="changed since the job started"):
        LoadedModels.load(options, *seen)


def test_a_pickle_holds_the_rules(rules):
    path = rules("tea", regex(r"\d+"))
    pickled = pickle.dumps(tagbeam.load("rules", rules=path))
    path.unlink()
    program = "import json, pickle, sys; print(json.dumps(pickle.load(sys.stdin.buffer).label('2 tea')))"
    said = subprocess.check_output([sys.executable, "-c", program], input=pickled)
    assert found(json.loads(said)) == [("X", "2"), ("X", "tea")]


def test_many_phrases(rules):
    model = tagbeam.load("rules", rules=rules(*([f"part {n} of w{n % 7}", "X", n] for n in range(50_000))))
    spans = model.label("part 49999 of w5, part 49999 of w4, part 20000 of w1")
    assert [span["id"] for span in spans] == ["49999", "20000"]


def test_tag(cli, rules):
    said = cli("tag", "Maria drank tea in Paris.", "--rules", rules("tea"), "--labels", "X,LOC")
    assert said.out == "Maria drank [tea X] in [Paris LOC].\n"
