"""tagbeam beside its peers, on one core: python -m benchmarks.speed --spacy-python PATH

It uses three models of `benchmarks.accuracy`, and trains any that is missing.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from matplotlib.figure import Figure

from benchmarks import accuracy, peers
from benchmarks.corpora import corpus_file, f1
from benchmarks.timing import (
    WORK,
    Command,
    corpora,
    count_tokens,
    labelling,
    measure,
    novels,
    run_once,
    save,
    save_tokens,
    start_up,
)
from tagbeam.terminal import table
from tagbeam.training.data.reader import Reader

NOVEL_ROWS = 75_000  # about 5M tokens
THREE_TYPES, FOUR_TYPES = ("PER", "ORG", "LOC"), ("PER", "ORG", "LOC", "MISC")
LABEL_PLACES = {
    "tagbeam default": ((6, 8), "right"),
    "tagbeam fast": ((8, 2), "left"),
    "tagbeam distilled": ((0, -17), "center"),
    "default in PyTorch": ((-8, -10), "right"),
}


@dataclass(frozen=True)
class Entrant:
    name: str
    commands: list[Command]  # one for each batch size to try
    types: tuple[str, ...]  # those that its CoNLL-2003 score covers
    most_tokens: int | None = None  # a slow one gets rows spread evenly through the text


def entrants(spacy_python: str) -> list[Entrant]:
    default, crf_model = accuracy.model_file("conll2003-en-1"), WORK / "conll2003.crfsuite"
    if not crf_model.exists():
        peers.train_crfsuite(Reader().read(corpus_file("conll2003-en", "train")), crf_model)

    def ours(model: object) -> list[Command]:
        return [labelling("-m", f"ner={model}", "--device", "cpu")]

    def batched(words: list[object], *sizes: int) -> list[Command]:
        return [lambda source, output, size=size: [*words, source, output, size] for size in sizes]

    peer, spacy = [sys.executable, "-m", "benchmarks.peers"], [spacy_python, Path(__file__).with_name("spacy_peer.py")]
    return [
        Entrant("spaCy en_core_web_sm", batched(spacy, 16, 64, 256), THREE_TYPES, 120_000),
        Entrant("tagbeam ner", ours("ner"), THREE_TYPES),
        Entrant("tagbeam default", ours(default), FOUR_TYPES),
        Entrant("tagbeam fast", ours(accuracy.model_file("conll2003-en-fast")), FOUR_TYPES),
        Entrant("tagbeam distilled", ours(accuracy.model_file("distilled")), FOUR_TYPES),
        Entrant("CRFsuite", batched([*peer, "crfsuite", crf_model], 1), FOUR_TYPES, 2_000_000),
        Entrant("default in PyTorch", batched([*peer, "pytorch", default.parent], 500, 2000), FOUR_TYPES, 400_000),
        Entrant("bert-base-NER", batched([*peer, "bert", "dslim/bert-base-NER"], 512, 2048), FOUR_TYPES, 8000),
    ]


def conll_f1(entrant: Entrant) -> float:
    """On the test set's own tokens, through the same command that is timed."""
    corpus = Reader().read(corpus_file("conll2003-en", "test"))
    tag_set, tags = corpus.written_tags()
    spans = tag_set.spans(tags, corpus.offsets)
    gold = set(
        zip(spans.starts.tolist(), spans.ends.tolist(), np.array(tag_set.labels)[spans.labels].tolist(), strict=True)
    )
    source = save_tokens("conll", corpus)
    with tempfile.TemporaryDirectory() as folder:
        measure(entrant.commands[-1](source, Path(folder) / "out"), cores=None)
        rows = zip(corpus.offsets.tolist(), pq.read_table(Path(folder) / "out")["ner"].to_pylist(), strict=False)
    found = {(at + span["start"], at + span["end"], span["label"]) for at, row in rows for span in row}
    return f1(*({span for span in side if span[2] in entrant.types} for side in (gold, found)))


def plot(points: list[tuple[Entrant, float, float]]) -> None:
    figure = Figure(figsize=(7.6, 4.2), layout="constrained")
    axes = figure.subplots()
    for entrant, speed, score in points:
        colour = "#d9480f" if entrant.name.startswith("tagbeam") else "#495057"
        axes.scatter(speed, score, 70, colour if entrant.types == FOUR_TYPES else "white", edgecolors=colour, zorder=3)
        offset, side = LABEL_PLACES.get(entrant.name, ((0, 8), "center"))
        axes.annotate(entrant.name, (speed, score), offset, textcoords="offset points", ha=side, color=colour)
    axes.set(
        xscale="log", xlabel="tokens per second on one core (novels, Parquet to Parquet)", ylabel="CoNLL-2003 test F1"
    )
    axes.set_title("Filled: trained on CoNLL-2003. Hollow: not trained on it, and scored without MISC.", fontsize=9)
    axes.margins(0.2, 0.12)
    axes.grid(alpha=0.25)
    figure.savefig(accuracy.IMAGES / "speed.png", dpi=110)


def main(spacy_python: str) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    texts = {"novels": novels()[:NOVEL_ROWS], "corpora": corpora()}
    sizes = {name: count_tokens(text) for name, text in texts.items()}
    print("Tokens:", sizes)
    rows, points, baseline = [], [], {}
    for entrant in entrants(spacy_python):
        start, speeds, peak = start_up(entrant.commands[0]), {}, 0.0
        for name, text in texts.items():
            share = text[:: max(1, sizes[name] // (entrant.most_tokens or sizes[name]))]
            costs = [run_once(command, save(name, {"text": share})) for command in entrant.commands]
            best = min(costs, key=lambda cost: cost.seconds)
            speeds[name], peak = count_tokens(share) / (best.seconds - start), max(peak, best.megabytes)
        baseline, score = baseline or speeds, conll_f1(entrant)
        cells = [cell for name in texts for cell in (f"{speeds[name]:,.0f}", f"{speeds[name] / baseline[name]:.2f}")]
        rows.append([entrant.name, *cells, f"{score:.1f}", f"{start:.1f}", f"{peak:.0f}"])
        print(*rows[-1], sep="  ", file=sys.stderr)
        points.append((entrant, speeds["novels"], score))
    print(table([["", "novels", "x spaCy", "corpora", "x spaCy", "F1", "start-up s", "MB"], *rows]))
    plot(points)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spacy-python", required=True, help="a Python that has spacy, en_core_web_sm and pyarrow")
    main(parser.parse_args().spacy_python)
