"""An overview as one HTML page, with no scripts and nothing to fetch."""

import html
from importlib import resources
from string import Template

from tagbeam.report.overview import Excerpt, ModelOverview, Overview
from tagbeam.terminal import printable

_LONGEST_TEXT = 400


def _text(value: str) -> str:
    shown = value if len(value) <= _LONGEST_TEXT else value[:_LONGEST_TEXT] + "…"
    return html.escape(printable(shown.replace("\r", " ")))


def render(overview: Overview) -> str:
    page = Template(resources.files("tagbeam.report").joinpath("page.html").read_text(encoding="utf-8"))
    sections = "".join(map(_section, overview.models))
    return page.substitute(name=_text(overview.name), notes=_text(" ".join(overview.notes())), sections=sections)


def _section(model: ModelOverview) -> str:
    if not model.labels:
        return f"<h2>{_text(model.name)}</h2><p>No spans were found.</p>"
    hues = {entry.label: f"--hue:{(205 + 137 * rank) % 360}" for rank, entry in enumerate(model.labels)}

    def marked(excerpt: Excerpt) -> str:
        return "".join(
            f'<mark style="{hues[span["label"]]}" title="score {span["score"]:.3f}">{_text(text)}'
            f"<small>{_text(span['label'])}</small></mark>"
            if span
            else _text(text)
            for text, span in excerpt.pieces
        )

    counts = "".join(
        f'<tr style="{hues[entry.label]}"><td><mark>{_text(entry.label)}</mark></td>'
        f'<td class="number">{entry.count:,}</td>'
        f'<td class="wide"><div class="bar" style="width:{entry.count / model.labels[0].count:.1%}"></div></td>'
        f'<td class="number">{entry.mean_score:.2f}</td></tr>'
        for entry in model.labels
    )
    commonest = "".join(
        f'<tr style="{hues[entry.label]}"><td><mark>{_text(entry.label)}</mark></td><td>'
        + " ".join(f'<span class="entry">{_text(text[:60])} <i>{count:,}</i></span>' for text, count in entry.commonest)
        + "</td></tr>"
        for entry in model.labels
    )
    step = 1 / len(model.score_counts)
    bins = "".join(
        f'<div style="height:{count / max(model.score_counts):.1%}" '
        f'title="{at * step:.2f} to {(at + 1) * step:.2f}: {count:,}"></div>'
        for at, count in enumerate(model.score_counts)
    )
    examples = "".join(f'<p class="row" dir="auto">{marked(excerpt)}</p>' for excerpt in model.examples)
    doubtful = "".join(
        f'<tr><td class="number">{span["score"]:.2f}</td><td dir="auto">{marked(excerpt)}</td></tr>'
        for excerpt in model.doubtful
        for _, span in excerpt.pieces
        if span
    )
    return f"""
<h2>{_text(model.name)}</h2>
<div class="pair">
<section><h3>Counts by label</h3>
<table><tr><th>Label</th><th class="number">Spans</th><th></th><th class="number">Mean score</th></tr>{counts}</table>
</section>
<section><h3>Spread of scores</h3><div class="histogram">{bins}</div>
<div class="axis"><span>0</span><span>0.5</span><span>1</span></div></section>
</div>
<section><h3>Commonest spans</h3><table>{commonest}</table></section>
<section><h3>Sample rows</h3>{examples}</section>
<section><h3>Least certain spans</h3><table>{doubtful}</table></section>"""
