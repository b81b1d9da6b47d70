"""tagbeam beside its peers, on one core: python -m benchmarks.speed --spacy-python PATH

It trains any model that is missing. The taggers take turns and each keeps its best time, since machines drift.
"""

import argparse
import itertools
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from matplotlib.figure import Figure

import tagbeam
from benchmarks import accuracy, peers
from benchmarks.corpora import corpus_file, data_folder, f1, vectors_file
from benchmarks.timing import (
    WORK,
    Command,
    count_tokens,
    cpu_name,
    labelling,
    measure,
    run_once,
    save,
    save_tokens,
    start_up,
    three_texts,
)
from tagbeam.terminal import table
from tagbeam.training.data.reader import Reader

ROUNDS = 2
THREE_TYPES, FOUR_TYPES = ("PER", "ORG", "LOC"), ("PER", "ORG", "LOC", "MISC")
LABEL_PLACES = {
    "tagbeam default": ((4, 8), "right"),
    "tagbeam ner": ((0, -16), "center"),
    "tagbeam fast": ((-6, -16), "left"),
    "default in PyTorch": ((0, -16), "center"),
    "bert-base-NER, int8": ((-6, -16), "left"),
}


@dataclass(frozen=True)
class Entrant:
    name: str
    commands: list[Command]  # one for each batch size to try
    types: tuple[str, ...]  # those that its CoNLL-2003 score covers, if it has one
    most_tokens: int | None = None  # a slow one gets rows spread evenly through the text


def eighteen_types() -> Path:
    """The default recipe, trained just long enough to find about as many spans as its teacher."""
    labelled = data_folder() / "model-labelled/en-18-types.jsonl.xz"
    return tagbeam.train(labelled, WORK / "18-types", vectors=vectors_file("en"), max_vectors=100_000, epochs=1)


def entrants(spacy_python: str) -> list[Entrant]:
    default, crf_model, int8 = accuracy.model_file("conll2003-en-1"), WORK / "conll2003.crfsuite", WORK / "bert.onnx"
    if not crf_model.exists():
        peers.train_crfsuite(Reader().read(corpus_file("conll2003-en", "train")), crf_model)
    if not int8.exists():
        peers.quantise_bert(peers.BERT, int8)

    def ours(model: object) -> list[Command]:
        return [labelling("-m", f"ner={model}", "--device", "cpu")]

    def batched(words: list[object], *sizes: int) -> list[Command]:
        return [lambda source, output, size=size: [*words, source, output, size] for size in sizes]

    peer, spacy = [sys.executable, "-m", "benchmarks.peers"], [spacy_python, Path(__file__).with_name("spacy_peer.py")]
    return [
        Entrant("spaCy sm", batched([*spacy, "en_core_web_sm"], 16, 64, 256), THREE_TYPES, 80_000),
        Entrant("tagbeam ner", ours("ner"), THREE_TYPES),
        Entrant("tagbeam fast", ours(accuracy.model_file("conll2003-en-fast")), FOUR_TYPES),
        Entrant("tagbeam default", ours(default), FOUR_TYPES),
        Entrant("tagbeam, 18 types", ours(eighteen_types()), ()),
        Entrant("tagbeam pos", ours("pos"), ()),
        Entrant("CRFsuite", batched([*peer, "crfsuite", crf_model], 1), FOUR_TYPES, 800_000),
        Entrant("default in PyTorch", batched([*peer, "pytorch", default.parent], 500, 2000), FOUR_TYPES, 300_000),
        Entrant("spaCy lg", batched([*spacy, "en_core_web_lg"], 64), THREE_TYPES, 50_000),
        Entrant("spaCy trf", batched([*spacy, "en_core_web_trf"], 16), THREE_TYPES, 2000),
        Entrant("bert-base-NER", batched([*peer, "bert", peers.BERT], 512), FOUR_TYPES, 2500),
        Entrant("bert-base-NER, int8", batched([*peer, "quantised-bert", int8], 128, 512), FOUR_TYPES, 4000),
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
        xscale="log",
        xlabel="tokens per second on one core (Wikipedia, Parquet to Parquet)",
        ylabel="CoNLL-2003 test F1",
    )
    axes.set_title("Filled: trained on CoNLL-2003. Hollow: not trained on it, and scored without MISC.", fontsize=9)
    axes.margins(0.2, 0.12)
    axes.grid(alpha=0.25)
    figure.savefig(accuracy.IMAGES / "speed.png", dpi=110)


def main(spacy_python: str, words: list[str]) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    texts = three_texts()
    sizes = {name: count_tokens(text) for name, text in texts.items()}
    print(f"{cpu_name()}. Tokens: {sizes}", flush=True)
    baseline, *others = entrants(spacy_python)
    chosen = [baseline, *(entrant for entrant in others if any(word in entrant.name for word in words or [""]))]
    commands, starts = ({entrant.name: list(entrant.commands) for entrant in chosen}), {}
    speeds, peaks = defaultdict(float), defaultdict(float)
    for turn, (name, text), entrant in itertools.product(range(ROUNDS), texts.items(), chosen):
        if turn and not entrant.name.startswith(("tagbeam", baseline.name, "CRFsuite")):
            continue  # no claim rests on the last tenth of the other peers' speeds
        if entrant.name not in starts:
            starts[entrant.name] = start_up(entrant.commands[0])
        share = text[:: max(1, sizes[name] // (entrant.most_tokens or sizes[name]))]
        costs = {command: run_once(command, save(name, {"text": share})) for command in commands[entrant.name]}
        best = min(costs, key=lambda command: costs[command].seconds)
        commands[entrant.name] = [best]  # the first text picks the batch size
        speed = (count_tokens(share) if entrant.most_tokens else sizes[name]) / (
            costs[best].seconds - starts[entrant.name]
        )
        speeds[entrant.name, name] = max(speeds[entrant.name, name], speed)
        peaks[entrant.name] = max(peaks[entrant.name], costs[best].megabytes)
        print(entrant.name, name, f"{speed:,.0f}", file=sys.stderr)

    def row(name: str) -> list[str]:
        cells = [
            f"{speeds[name, text]:,.0f} ({speeds[name, text] / speeds[baseline.name, text]:.3g}x)" for text in texts
        ]
        return [name, *cells, f"{starts[name]:.1f}", f"{peaks[name]:.0f}"]

    print(table([["", *texts, "start-up s", "MB"], *(row(entrant.name) for entrant in chosen)]), flush=True)
    if not words:
        points = [
            (entrant, speeds[entrant.name, "Wikipedia"], conll_f1(entrant)) for entrant in chosen if entrant.types
        ]
        print(table([["", "CoNLL-2003 F1"], *([entrant.name, f"{score:.1f}"] for entrant, _, score in points)]))
        plot(points)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spacy-python", required=True, help="a Python that has pyarrow, spacy and its three models")
    parser.add_argument("words", nargs="*", help="time only the taggers whose names hold one of these, and score none")
    arguments = parser.parse_args()
    main(arguments.spacy_python, arguments.words)
