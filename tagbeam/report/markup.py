"""What tagbeam's HTML pages share. They have nothing to fetch."""

import base64
import hashlib
import html
from collections.abc import Iterable
from importlib import resources
from string import Template

from tagbeam.pipeline.job.output_folder import is_report
from tagbeam.pipeline.system.storage import Location
from tagbeam.terminal import printable

_LONGEST_TEXT = 400


def escaped(value: str) -> str:
    shown = value if len(value) <= _LONGEST_TEXT else value[:_LONGEST_TEXT] + "…"
    return html.escape(printable(shown.replace("\r", " ")))


def label_hues(labels: Iterable[str]) -> dict[str, str]:
    """A style for each label, as far from the others as may be. The script tells labels apart by it."""
    return {label: f"--hue:{205 + 137 * rank}" for rank, label in enumerate(labels)}


def marked_span(text: str, note: str, hue: str, score: float | None = None) -> str:
    title = "" if score is None else f' title="score {score:.3f}"'
    return f'<mark style="{hue}"{title}>{escaped(text)}{note and f"<small>{escaped(note)}</small>"}</mark>'


def _resource(name: str) -> str:
    return resources.files("tagbeam.report").joinpath(name).read_text(encoding="utf-8")


def whole_page(name: str, notes: str, sections: str, script_file: str | None = None) -> str:
    """The browser is told to run no script but this one."""
    allowed = "none"
    if script_file:
        script = _resource(script_file)
        allowed = f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}"
        sections += f"\n<script>{script}</script>"
    page = Template(_resource("page.html"))
    return page.substitute(name=escaped(name), notes=escaped(notes), sections=sections, allowed=allowed)


def is_someone_elses(page: Location) -> bool:
    return page.is_file() and not is_report(page)
