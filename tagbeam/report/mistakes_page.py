"""Each of a model's mistakes in its sentence, as one HTML page."""

import itertools

import numpy as np

from tagbeam.report.markup import escaped, label_hues, marked_span, whole_page
from tagbeam.schemas.tags import Spans
from tagbeam.training.scoring.evaluation import Trial
from tagbeam.training.scoring.mistakes import KINDS, Mistake, list_mistakes
from tagbeam.training.scoring.scores import HEADLINE_NAMES, Counts

_OPEN_UP_TO = 50  # a longer list starts folded


def render_mistakes(trial: Trial, name: str) -> str:
    scores, gold = trial.scores(), trial.gold
    words, offsets, hues = gold.corpus.tokens.to_pylist(), gold.sentences.offsets, label_hues(gold.labels)

    def sentence(mistake: Mistake, spans: Spans, chosen: range) -> str:
        reached = offsets[np.searchsorted(offsets, mistake.start, side="right") - 1]
        pieces: list[str] = []
        for at in chosen:
            start, end, label = spans.starts[at], spans.ends[at], gold.labels[spans.labels[at]]
            pieces += [*map(escaped, words[reached:start]), marked_span(" ".join(words[start:end]), label, hues[label])]
            reached = end
        return " ".join([*pieces, *map(escaped, words[reached : offsets[np.searchsorted(offsets, mistake.end)]])])

    def row(mistake: Mistake) -> str:
        sides = (("gold", gold.spans, mistake.gold), ("model", trial.found, mistake.found))
        lines = "".join(
            f"<div><i>{side}</i> <bdi>{sentence(mistake, spans, chosen)}</bdi></div>"
            for side, spans, chosen in sides
            if chosen
        )
        score = f"{max(trial.probabilities[mistake.found]):.2f}" if mistake.found else ""
        line = gold.corpus.lines[mistake.start]
        return f'<tr><td class="number">{line}</td><td>{lines}</td><td class="number">{score}</td></tr>'

    sections = [_score_table([*scores.by_label.items(), ("all", scores.total)])]
    mistakes = sorted(list_mistakes(gold.spans, trial.found), key=lambda mistake: mistake.label)
    for kind in KINDS:
        if of_kind := [mistake for mistake in mistakes if mistake.kind == kind]:
            sections.append(f"<h2>{kind} <i>{len(of_kind):,}</i></h2>")
        for label, group in itertools.groupby(of_kind, lambda mistake: gold.labels[mistake.label]):
            rows = list(map(row, group))
            sections.append(
                f'<details{" open" * (len(rows) <= _OPEN_UP_TO)}><summary><mark style="{hues[label]}">{escaped(label)}'
                f'</mark> <i>{len(rows):,}</i></summary><table><tr><th class="number">Line</th><th>Sentence</th>'
                f'<th class="number">Score</th></tr>{"".join(rows)}</table></details>'
            )
    notes = f"{HEADLINE_NAMES[scores.task]} {scores.headline:.2f} over {scores.tokens:,} tokens"
    return whole_page(name, f"{notes}, with {len(mistakes):,} mistakes.", "\n".join(sections))


def _score_table(counts: list[tuple[str, Counts]]) -> str:
    head = "".join(f'<th class="number">{name}</th>' for name in ("Precision", "Recall", "F1", "Gold"))
    rows = "".join(
        f"<tr><td>{escaped(label)}</td>"
        + "".join(f'<td class="number">{share:.2f}</td>' for share in (row.precision, row.recall, row.f_score()))
        + f'<td class="number">{row.gold:,}</td></tr>'
        for label, row in counts
    )
    return f"<table><tr><th>Label</th>{head}</tr>{rows}</table>"
