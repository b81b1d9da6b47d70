"""What tagbeam's HTML pages share. They have no scripts and nothing to fetch."""

import html
from collections.abc import Iterable
from importlib import resources
from string import Template

from tagbeam.pipeline.system.storage import Location
from tagbeam.terminal import printable

_LONGEST_TEXT = 400


def escaped(value: str) -> str:
    shown = value if len(value) <= _LONGEST_TEXT else value[:_LONGEST_TEXT] + "…"
    return html.escape(printable(shown.replace("\r", " ")))


def label_hues(labels: Iterable[str]) -> dict[str, str]:
    """A style for each label, as far from the others as may be."""
    return {label: f"--hue:{(205 + 137 * rank) % 360}" for rank, label in enumerate(labels)}


def marked_span(text: str, label: str, hue: str, score: float | None = None) -> str:
    title = "" if score is None else f' title="score {score:.3f}"'
    return f'<mark style="{hue}"{title}>{escaped(text)}<small>{escaped(label)}</small></mark>'


def whole_page(name: str, notes: str, sections: str) -> str:
    page = Template(resources.files("tagbeam.report").joinpath("page.html").read_text(encoding="utf-8"))
    return page.substitute(name=escaped(name), notes=escaped(notes), sections=sections)


def is_someone_elses(page: Location) -> bool:
    return page.is_file() and b"<title>tagbeam report" not in page.read()
