"""Every Python example in the docs runs, and every command in them parses."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest
from helpers import REPOSITORY

from tagbeam.cli.arguments import build_parser
from tagbeam.pipeline.annotators.catalogue import locate_model

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md")), *REPOSITORY.glob("tagbeam/models/*.md")]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples(code, tmp_path, toy_files, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run([sys.executable, REPOSITORY / "examples/make_sample.py", "sample.parquet"], check=True)
    for source, name in zip(
        [*toy_files, locate_model("ner").path], ["train.conll", "dev.conll", "ner.onnx"], strict=True
    ):
        shutil.copy(source, name)
    (tmp_path / "example.py").write_text(code)
    runpy.run_path("example.py")  # the examples hold their own assertions


def test_commands_parse():
    text = "".join(block.values[0] for block in blocks("sh")).replace("\\\n", "")
    commands = [shlex.split(line, comments=True)[1:] for line in text.splitlines() if line.startswith("tagbeam ")]
    assert len(commands) > 10
    for words in commands:
        _, others = build_parser().parse_known_args(words)
        assert not others or others[0] == "--runner"


def test_the_duckdb_query(cli, tmp_path):
    duckdb = pytest.importorskip("duckdb")
    subprocess.run([sys.executable, REPOSITORY / "examples/make_sample.py", tmp_path / "in.parquet"], check=True)
    cli("label", tmp_path / "in.parquet", tmp_path / "out")
    [query] = re.findall(r'duckdb -c "(.*)"', (REPOSITORY / "docs/labelling.md").read_text())
    assert ("LOC", "Lisbon", 1) in duckdb.sql(query.replace("OUTPUT", str(tmp_path / "out"))).fetchall()


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page.name, anchor)
