"""Every Python example in the docs runs, and every command in them parses."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import REPOSITORY

from tagbeam.cli.arguments import build_parser
from tagbeam.pipeline.annotators.catalogue import locate_model

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md")), *REPOSITORY.glob("tagbeam/models/*.md")]


RECIPES = REPOSITORY / "docs/recipes.md"


def blocks(language, pages=PAGES):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in pages
        for number, code in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))
    ]


@pytest.mark.parametrize("code", blocks("python", [page for page in PAGES if page != RECIPES]))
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


@pytest.mark.parametrize("recipe", RECIPES.read_text().split("\n## ")[1:], ids=lambda text: text.partition("\n")[0])
def test_recipes(recipe, tmp_path, monkeypatch):
    if "pyspark" in recipe and not shutil.which("java"):
        pytest.skip("java is not on PATH")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    spark = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost", "PYSPARK_PYTHON": sys.executable}
    spark["PYSPARK_SUBMIT_ARGS"] = "--master local[1] --conf spark.ui.enabled=false pyspark-shell"
    environment = os.environ | spark | {"HF_DATASETS_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    subprocess.run([sys.executable, REPOSITORY / "examples/make_sample.py", "sample.parquet"], check=True)
    opening = RECIPES.read_text().partition("\n## ")[0] if "labelled/**" in recipe else ""
    steps = re.findall(r"```(sh|python)\n(.*?)```", opening + recipe, re.DOTALL)
    assert "assert" in steps[-1][1]
    for language, code in steps:
        subprocess.run(
            ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code], env=environment, check=True
        )


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], (
                    page.name,
                    anchor,
                )
