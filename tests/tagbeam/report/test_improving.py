"""tagbeam uncertain and tagbeam evaluate --html"""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pytest
from helpers import planned, read_output, run_plan, toy_texts, write_parquet
from hypothesis import given
from hypothesis import strategies as st

from tagbeam import uncertain
from tagbeam.report.picking import pick_rows
from tagbeam.schemas.model_info import TokenizerSettings
from tagbeam.schemas.output import SPAN
from tagbeam.schemas.tags import TagSet
from tagbeam.training.data.reader import Reader
from tagbeam.training.scoring.mistakes import FALSE_ALARM, MISS, WRONG_LABEL, list_mistakes


def picks(rows, count=9, known=()):
    texts = list(rows)
    spans = [[{"text": name, "score": score} for name, score in names.items()] for names in rows.values()]
    sizes = np.array(list(map(len, texts)))
    return [texts[row] for row in pick_rows(pa.array(spans, pa.list_(SPAN)), sizes, texts.__getitem__, count, known)]


def test_unsure_rows_come_first_and_a_name_counts_less_each_time():
    rows = {"we met Ida": {"Ida": 0.3}, "ida is out": {"ida": 0.4}, "call Bo up": {"Bo": 0.7}}
    rows |= {"fly to Rome": {"Rome": 1.0}, "no names": {}}
    assert picks(rows) == ["we met Ida", "call Bo up", "ida is out"]
    assert picks(rows, 1) == ["we met Ida"]


def test_a_long_row_has_to_earn_its_length():
    rows = {"Ida Bo " + "x" * 500: {"Ida": 0.5, "Bo": 0.5}, "see Eli": {"Eli": 0.5}, "ask Uma": {"Uma": 0.9}}
    assert picks(rows, 1) == ["see Eli"]


def test_duplicates_and_known_texts_are_left_out():
    notice = "Order {} was packed and has now left the depot for {}"
    rows = {notice.format(1, "Oslo"): {"Oslo": 0.2}, notice.format(2, "Graz").upper(): {"GRAZ": 0.3}}
    rows |= {"Hi, Bo!": {"Bo": 0.6}, "hi bo": {"bo": 0.6}}
    assert picks(rows) == ["hi bo", notice.format(1, "Oslo")]
    assert picks(rows, known=[notice.format(3, "Lyon")]) == ["hi bo"]


def labelled(folder, model, texts, **options):
    run_plan(planned(write_parquet(folder / "in.parquet", {"text": texts}), folder / "out", models=model, **options))
    return folder / "out"


def names_in(file):
    corpus = Reader().corpus(file, TokenizerSettings())
    tag_set, tags = corpus.written_tags()
    spans, words = tag_set.spans(tags, corpus.offsets), corpus.tokens.to_pylist()
    return [("".join(words[a:b]), tag_set.labels[c]) for a, b, c in zip(*vars(spans).values(), strict=True)]


@pytest.mark.parametrize("shape", [str, str.split, lambda text: [text.split()]], ids=["text", "tokens", "document"])
def test_what_the_tools_export_trains_unchanged(cli, tmp_path, toy_model, shape):
    texts = [shape(f"🎈🎈 {text.replace('.', ' .')}") for text in toy_texts(30)]
    output = labelled(tmp_path, f"toy={toy_model}", [None, *texts], row_id=True)
    found = read_output(output)["toy"].to_pylist()

    shown = cli("uncertain", output, "--out", tmp_path / "tasks.json", "--rows", 5).out
    tasks = json.loads((tmp_path / "tasks.json").read_text())
    expected = [(s["text"].replace(" ", ""), s["label"]) for task in tasks for s in found[task["data"]["source_row"]]]
    assert len(tasks) == 5
    interface = ElementTree.fromstring(shown[shown.index("<View>") :])
    assert {label.get("value") for label in interface.iter("Label")} == {label for _, label in expected}
    assert "no submitted annotations" in cli("check", tmp_path / "tasks.json").err
    (tmp_path / "export.json").write_text(json.dumps([task | {"annotations": task["predictions"]} for task in tasks]))
    assert names_in(tmp_path / "export.json") == expected

    [first, *_] = uncertain(output, tmp_path / "doccano.jsonl", rows=5, tool="doccano")
    start, end, _ = first["label"][0]
    assert first["text"].encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le").replace(" ", "") == expected[0][0]
    assert names_in(tmp_path / "doccano.jsonl") == expected

    again = uncertain(output, exclude=tmp_path / "export.json")
    assert not {task["data"]["text"] for task in again} & {task["data"]["text"] for task in tasks}


def test_what_uncertain_refuses(cli, tmp_path, toy_model, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output = labelled(tmp_path, [f"a={toy_model}", f"b={toy_model}"], toy_texts(5))
    assert "spans in a, b. Choose one with --spans" in cli("uncertain", output).err
    assert [cli("uncertain", output, "--spans", "b", *more).status for more in ([], [], ["--overwrite"])] == [0, 1, 0]
    without_text = labelled(tmp_path / "bare", toy_model, toy_texts(5), keep=[], row_id=True)
    assert "--keep" in cli("uncertain", without_text, "--out", "other.json").err
    redacted = labelled(tmp_path / "hidden", toy_model, toy_texts(5), redact=True)
    assert "--redact" in cli("uncertain", redacted, "--out", "other.json").err


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=12))
def test_every_wrong_span_is_in_a_mistake(pairs):
    tag_set = TagSet.iobes(("A", "B")).public
    gold, found = (tag_set.spans(tags, np.array([0, len(pairs)])) for tags in np.array(pairs).T)
    golds, founds = (list(zip(*vars(spans).values(), strict=True)) for spans in (gold, found))
    mistakes = list_mistakes(gold, found)
    assert [golds[at] for mistake in mistakes for at in mistake.gold] == [span for span in golds if span not in founds]
    assert {founds[at] for mistake in mistakes for at in mistake.found} == set(founds) - set(golds)
    for mistake in mistakes:
        edges = [golds[at][:2] for at in mistake.gold], [founds[at][:2] for at in mistake.found]
        facts = (not edges[1], not edges[0], edges[0] == edges[1])
        assert facts == tuple(mistake.kind == kind for kind in (MISS, FALSE_ALARM, WRONG_LABEL))


def test_the_page_shows_each_mistake_in_its_sentence(cli, tmp_path, toy_model):
    sentences = [
        "We/O met/O Peter/O yesterday/B-<i> ./O",
        "Sarah/B-LOC lives/O in/O New/B-LOC York/O ./O",
        "Nothing/O happened/O today/O ./O",
    ]
    (tmp_path / "test").write_text("\n\n".join(line.replace(" ", "\n").replace("/", "\t") for line in sentences))
    page = tmp_path / "page.html"
    assert json.loads(cli("evaluate", toy_model, tmp_path / "test", "--html", page, "--json").out)["gold"] == 3
    assert "<small>&lt;i&gt;</small>" in page.read_text()
    plain = re.sub("<[^>]*>", "", page.read_text().replace("<mark", "[<mark").replace("</mark>", "]"))
    sections = re.split("Misses|False alarms|Wrong labels|Wrong edges", plain)[1:]
    assert "4gold We met Peter [yesterday&lt;i&gt;] ." in sections[0]
    assert "3model We met [PeterPER] yesterday ." in sections[1]
    assert "gold [SarahLOC] lives in New York .model [SarahPER] lives in New York ." in sections[2]
    assert "gold Sarah lives in [NewLOC] York .model Sarah lives in [New YorkLOC] ." in sections[3]

    assert cli("evaluate", toy_model, tmp_path / "test", "--html", page).status == 0
    assert "did not write" in cli("evaluate", toy_model, tmp_path / "test", "--html", tmp_path / "test").err
