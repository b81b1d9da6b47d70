"""tagbeam beside its peers, on one core: python -m benchmarks.speed --spacy-python PATH

It trains any model that is missing. The taggers take turns and each keeps its best time, since machines drift.
"""

import argparse
import itertools
import json
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
from matplotlib.figure import Figure

from benchmarks import accuracy, peers
from benchmarks.corpora import corpus_file
from benchmarks.names import TestSet
from benchmarks.timing import (
    WORK,
    Command,
    count_tokens,
    cpu_name,
    labelling,
    measure,
    run_once,
    save,
    start_up,
    three_texts,
    wikipedia,
)
from tagbeam.terminal import table
from tagbeam.training.data.reader import Reader

ROUNDS = 2
SCORED_ARTICLE = 20  # every so many, which the slowest peer labels in three minutes
READY_MADE, CONLL = "ready-made", "trained on CoNLL-2003"
SPACY_PEER = Path(__file__).with_name("spacy_peer.py")
LABEL_PLACES = {
    "tagbeam entities": ((-8, -4), "right"),
    "tagbeam default": ((-8, -4), "right"),
    "tagbeam fast": ((0, -16), "center"),
    "bert-base-NER, int8": ((8, -8), "left"),
}


@dataclass(frozen=True)
class Entrant:
    name: str
    commands: list[Command]  # one for each batch size to try
    kind: str | None  # if it is on the chart
    most_tokens: int | None = None  # a slow one gets rows spread evenly through the text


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

    peer, spacy = [sys.executable, "-m", "benchmarks.peers"], [spacy_python, SPACY_PEER]
    return [
        Entrant("spaCy sm", batched([*spacy, "en_core_web_sm"], 16, 64, 256), READY_MADE, 80_000),
        Entrant("spaCy sm, OpenBLAS", batched([*spacy, "en_core_web_sm+openblas"], 16, 64, 256), None, 80_000),
        Entrant("tagbeam ner", ours("ner"), READY_MADE),
        Entrant("tagbeam entities", ours("entities"), READY_MADE),
        Entrant("tagbeam pos", ours("pos"), None),
        Entrant("tagbeam fast", ours(accuracy.model_file("conll2003-en-fast")), CONLL),
        Entrant("tagbeam default", ours(default), CONLL),
        Entrant("CRFsuite", batched([*peer, "crfsuite", crf_model], 1), CONLL, 800_000),
        Entrant("default in PyTorch", batched([*peer, "pytorch", default.parent], 500, 2000), None, 300_000),
        Entrant("spaCy lg", batched([*spacy, "en_core_web_lg"], 64), READY_MADE, 50_000),
        Entrant("spaCy trf", batched([*spacy, "en_core_web_trf"], 16), READY_MADE, 2000),
        Entrant("bert-base-NER", batched([*peer, "bert", peers.BERT], 512), CONLL, 2500),
        Entrant("bert-base-NER, int8", batched([*peer, "quantised-bert", int8], 128, 512), CONLL, 4000),
    ]


def german(spacy_python: str) -> None:
    """`ner` beside spaCy's small German model."""
    text, speeds = wikipedia("de-wikipedia"), defaultdict(float)
    sides = {
        "tagbeam ner": (labelling("--device", "cpu"), text),
        "spaCy de sm": (lambda *files: [spacy_python, SPACY_PEER, "de_core_news_sm", *files, 64], text[::30]),
    }
    for _, (name, (command, rows)) in itertools.product(range(ROUNDS), sides.items()):
        seconds = run_once(command, save("German", {"text": rows})).seconds - start_up(command)
        speeds[name] = max(speeds[name], count_tokens(rows) / seconds)
    print(
        table(
            [
                ["", "German"],
                *([name, f"{speed:,.0f} ({speed / min(speeds.values()):.3g}x)"] for name, speed in speeds.items()),
            ]
        )
    )


def one_sentence(spacy_python: str) -> None:
    """A call for each of many sentences, none of them seen before."""
    sentences = [text.partition(". ")[0] + "." for text in wikipedia()[::150].to_pylist()]
    (source := WORK / "sentences.json").write_text(json.dumps(sentences))
    sides = {
        "tagbeam ner": (sys.executable, "import tagbeam; label = tagbeam.load(device='cpu').label"),
        "spaCy sm": (spacy_python, "import spacy; label = spacy.load('en_core_web_sm', enable=['ner'])"),
    }
    rows = [["", "ms for one sentence"]]
    for name, (python, load) in sides.items():
        loop = f"{load}; import json, sys\nfor text in json.load(open(sys.argv[1]))[: int(sys.argv[2])]: label(text)"
        few, many = (min(measure([python, "-c", loop, source, n]).seconds for _ in range(ROUNDS)) for n in (1, 501))
        rows.append([name, f"{(many - few) * 2:.1f}"])
    print(table(rows))


def world_news_f1(entrant: Entrant) -> float:
    """On given tokens, with a row for each of a sample of the articles, through the same command that is timed."""
    test = TestSet.read("worldwide-en", every=SCORED_ARTICLE)
    with tempfile.TemporaryDirectory() as folder:
        measure(entrant.commands[-1](save("world-news", {"text": test.sentences}), Path(folder) / "out"), cores=None)
        return test.f1(test.places(pq.read_table(Path(folder) / "out")["ner"].to_pylist(), in_tokens=True))


def plot(points: list[tuple[Entrant, float, float]]) -> None:
    figure = Figure(figsize=(7.6, 4.2), layout="constrained")
    axes = figure.subplots()
    for entrant, speed, score in points:
        colour = "#d9480f" if entrant.name.startswith("tagbeam") else "#495057"
        axes.scatter(speed, score, 70, colour if entrant.kind == READY_MADE else "white", edgecolors=colour, zorder=3)
        offset, side = LABEL_PLACES.get(entrant.name, ((0, 8), "center"))
        axes.annotate(entrant.name, (speed, score), offset, textcoords="offset points", ha=side, color=colour)
    axes.set(
        xscale="log",
        xlabel="tokens per second on one core (Wikipedia, Parquet to Parquet)",
        ylabel="F1 on world news (worldwide-en)",
    )
    axes.set_title("People, organisations and places. Hollow: trained on CoNLL-2003 alone.", fontsize=9)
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
    german(spacy_python)
    one_sentence(spacy_python)
    if not words:
        points = [
            (entrant, speeds[entrant.name, "Wikipedia"], world_news_f1(entrant)) for entrant in chosen if entrant.kind
        ]
        print(table([["", "worldwide-en F1"], *([entrant.name, f"{score:.1f}"] for entrant, _, score in points)]))
        plot(points)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spacy-python", required=True, help="a Python that has pyarrow, spaCy and its four models")
    parser.add_argument("words", nargs="*", help="time only the taggers whose names hold one of these, and score none")
    arguments = parser.parse_args()
    main(arguments.spacy_python, arguments.words)
