import json
import os
import shutil
from collections import Counter

import pytest
from helpers import read_output, toy_texts, write_inputs, write_parquet

from tagbeam.report import overview, sampling

HOSTILE = 'Maria Lopez <script>document.title="x"</script><img src="http://127.0.0.1:9/a"> $name \x1b[2J left Paris.'


def test_counts_match_the_output(cli, tmp_path):
    cli("label", write_inputs(tmp_path / "in"), tmp_path / "out")
    spans = read_output(tmp_path / "out")["ner"].combine_chunks().flatten().to_pylist()
    [model] = overview.read_overview(str(tmp_path / "out")).models
    assert {entry.label: entry.count for entry in model.labels} == Counter(span["label"] for span in spans)
    top = model.labels[0]
    assert top.commonest[0][1] == max(Counter(s["text"] for s in spans if s["label"] == top.label).values())
    assert sum(model.score_counts) == len(spans)
    assert next(span for _, span in model.doubtful[0].pieces if span)["score"] == min(span["score"] for span in spans)
    assert "sample" not in cli("report", tmp_path / "out").out
    assert len(read_output(tmp_path / "out")) == 60


def test_a_large_output_is_sampled(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 30)
    cli("label", write_inputs(tmp_path / "in"), tmp_path / "out", "--keep", "id")
    out = cli("report", tmp_path / "out").out
    assert "a sample of 40 rows" in out
    assert "without their context" in out
    assert "not an output folder" in cli("report", tmp_path / "in").err


@pytest.mark.parametrize("rows", [[["We", "met", "Maria", "there"]], [[["We", "met"], ["Maria", "there"]]]])
def test_tokens_are_shown_in_context(cli, tmp_path, rows):
    cli("label", write_parquet(tmp_path / "in.parquet", {"text": rows}), tmp_path / "out")
    [excerpt] = overview.read_overview(str(tmp_path / "out")).models[0].examples
    assert [(text.strip(), bool(span)) for text, span in excerpt.pieces] == [
        ("We met", False),
        ("Maria", True),
        ("there", False),
    ]


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_in_a_browser(cli, tmp_path):
    rows = [{"text": HOSTILE}, None, *({"text": text} for text in ["We fed Rex today.", *toy_texts(50)])]
    (source := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (rules := tmp_path / "rules.csv").write_text("text,label,id\nRex,PET,dog-1\n")
    cli("label", source, tmp_path / "out", "-m", "ner", "-m", "pos", "--rules", rules)
    assert "\x1b" not in cli("report", tmp_path / "out", "--html", tmp_path / "page.html").out

    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-quic", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet, env=os.environ)
        page, requests = browser.new_page(viewport={"width": 360, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "page.html").as_uri())
        assert (page.title(), requests) == ("tagbeam report: out", [page.url])
        assert page.locator("main script, img").count() == 0
        assert page.locator("h2").all_inner_texts() == ["ner", "pos"]
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert "in.jsonl, line 2: the line is not a JSON object" in page.text_content("details")

        def shown():
            return page.locator("article").first.locator(".samples").first.locator(".row:visible").all_inner_texts()

        assert len(shown()) == 10
        for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):  # past the faults, the label and the search
            page.keyboard.press(key)
        assert (len(shown()), page.locator(":focus").inner_text()) == (30, shown()[10])
        page.get_by_label("Label").first.focus()
        page.keyboard.type("PET")
        assert (shown(), page.locator("h2:visible").all_inner_texts()) == (["We fed RexPET dog-1 today."], ["ner"])
        page.keyboard.press("Home")
        page.keyboard.press("Tab")
        page.keyboard.type("LEFT páris")
        [row] = shown()
        assert row.startswith("Maria LopezPER <script>")
        browser.close()


def test_several_columns_each_have_their_own_text(cli, tmp_path, out):
    source = write_parquet(
        tmp_path / "in.parquet", {"title": ["We met Maria there"], "text": ["They love Paris a lot"]}
    )
    cli("label", source, out, "--column", "title", "--column", "text")
    shown = {
        model.name: "".join(text for text, _ in model.examples[0].pieces)
        for model in overview.read_overview(str(out)).models
    }
    assert shown == {"title_ner": "We met Maria there", "text_ner": "They love Paris a lot"}


def test_a_cut_file_is_named_and_the_users_own_page_is_left_alone(cli, tmp_path, out):
    cli("label", write_inputs(tmp_path / "in"), out)
    assert [cli("report", out).status for _ in range(2)] == [0, 0]
    (out / "_report.html").write_text("mine")
    assert (cli("report", out).status, (out / "_report.html").read_text()) == (1, "mine")
    os.truncate(out / "part1-000000000000.parquet", 100)
    assert "part1-000000000000.parquet" in cli("report", out, "--html", tmp_path / "page.html").err
