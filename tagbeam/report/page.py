"""An overview as one HTML page, with nothing to fetch."""

from collections.abc import Iterable
from itertools import starmap

from tagbeam.api.model import Span
from tagbeam.report.markup import escaped, label_hues, marked_span, whole_page
from tagbeam.report.overview import Excerpt, ModelOverview, Overview


def render(overview: Overview) -> str:
    hues = label_hues(dict.fromkeys(entry.label for model in overview.models for entry in model.labels))
    facts = "".join(f"<dt>{name}</dt><dd>{escaped(value)}</dd>" for name, value in overview.facts().items())
    faults = "".join(f"<li>{escaped(fault)}</li>" for fault in overview.faults)
    options = "".join(f'<option value="{hues[label]}">{escaped(label)}</option>' for label in sorted(hues))
    body = f"""<dl>{facts}</dl>
{faults and f"<details><summary>What could not be labelled</summary><ul>{faults}</ul></details>"}
<search hidden>
<label>Label <select autocomplete="off"><option value="">All</option>{options}</select></label>
<label>Search the samples <input type="search" autocomplete="off"></label>
</search>
<main>{"".join(_section(model, hues, overview.job.terms.redact) for model in overview.models)}</main>"""
    return whole_page(overview.name, " ".join(overview.notes()), body, "filters.js")


def _tallies(title: str, counts: Iterable[tuple[str, list[tuple[str, int]]]], hues: dict[str, str]) -> str:
    rows = "".join(
        f'<tr style="{hues[label]}"><td><mark>{escaped(label)}</mark></td><td>'
        + " ".join(
            f'<span class="entry"><bdi>{escaped(text[:60])}</bdi> <i>{count:,}</i></span>' for text, count in top
        )
        + "</td></tr>"
        for label, top in counts
        if top
    )
    return rows and f'<section class="tallies"><h3>{title}</h3><table>{rows}</table></section>'


def _samples(title: str, rows: Iterable[str]) -> str:
    items = "".join(f'<p class="row" tabindex="-1">{row}</p>' for row in rows)
    return items and (
        f'<section class="samples"><h3>{title} <i role="status"></i></h3>{items}'
        "<button hidden>Show more</button></section>"
    )


def _section(model: ModelOverview, hues: dict[str, str], is_redacted: bool) -> str:
    if not model.labels:
        return f"<article><h2>{escaped(model.name)}</h2><p>No spans were found.</p></article>"

    def piece(text: str, span: Span | None) -> str:
        if not span:
            return escaped(text)
        note = "" if is_redacted else f"{span['label']} {span.get('id') or ''}".strip()
        return marked_span(text, note, hues[span["label"]], span["score"])

    def marked(excerpt: Excerpt) -> str:
        return f'<span class="text" dir="auto">{"".join(starmap(piece, excerpt.pieces))}</span>'

    counts = "".join(
        f'<tr style="{hues[entry.label]}"><td><mark>{escaped(entry.label)}</mark></td>'
        f'<td class="number">{entry.count:,}</td>'
        f'<td class="wide"><div class="bar" style="width:{entry.count / model.labels[0].count:.1%}"></div></td>'
        f'<td class="number">{entry.mean_score:.2f}</td></tr>'
        for entry in model.labels
    )
    step = 1 / len(model.score_counts)
    bins = "".join(
        f'<div style="height:{count / max(model.score_counts):.1%}" '
        f'title="{at * step:.2f} to {(at + 1) * step:.2f}: {count:,}"></div>'
        for at, count in enumerate(model.score_counts)
    )
    below_half = sum(model.score_counts[: len(model.score_counts) // 2])
    doubtful = (
        f'<i class="number">{span["score"]:.2f}</i>{marked(excerpt)}'
        for excerpt in model.doubtful
        for _, span in excerpt.pieces
        if span
    )
    return f"""
<article><h2>{escaped(model.name)}</h2>
<div class="pair">
<section><h3>Counts by label</h3>
<table><tr><th>Label</th><th class="number">Spans</th><td></td><th class="number">Mean score</th></tr>{counts}</table>
</section>
<section><h3>Spread of scores <i>over all labels</i></h3>
<div class="histogram" role="img" aria-label="{below_half:,} spans score under 0.5">{bins}</div>
<div class="axis"><span>0</span><span>0.5</span><span>1</span></div></section>
</div>
{"" if is_redacted else _tallies("Commonest spans", ((e.label, e.commonest) for e in model.labels), hues)}
{_tallies("Commonest rule ids", ((entry.label, entry.ids) for entry in model.labels), hues)}
{_samples("Sample rows", map(marked, model.examples))}
{_samples("Least certain spans", doubtful)}</article>"""
