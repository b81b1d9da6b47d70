"""tagbeam beside its peers, on one core: python -m benchmarks.speed --spacy-python PATH

It uses four models of `benchmarks.accuracy`, and trains any that is missing.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from matplotlib.figure import Figure

import tagbeam
from benchmarks import accuracy, peers, steps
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
from tagbeam.schemas.model_info import ONNX_FILE
from tagbeam.schemas.tags import TagSet
from tagbeam.terminal import table
from tagbeam.training.model_folder import TrainedModel
from tagbeam.training.sources import Reader

NOVEL_ROWS = 75_000  # about 5M tokens
THREE_TYPES, FOUR_TYPES = ("PER", "ORG", "LOC"), ("PER", "ORG", "LOC", "MISC")


@dataclass(frozen=True)
class Entrant:
    name: str
    commands: list[Command]  # one for each batch size to try
    types: tuple[str, ...] = ()  # those that its CoNLL-2003 score covers
    most_tokens: int | None = None  # a slow one gets rows spread evenly through the text
    cores: int = 1


def model_file(run: str) -> Path:
    if not (accuracy.FOLDER / run / ONNX_FILE).exists():
        accuracy.train(run)
    return accuracy.FOLDER / run / ONNX_FILE


def with_73_tags(source: Path) -> Path:
    """The 17-tag model with 14 more labels that it never predicts, so that only decoding differs."""
    model = TrainedModel.load(source.parent)
    tag_set = TagSet.iobes((*model.info.tag_set.labels, *(f"Z{number:02}" for number in range(14))))
    tagger = model.retagged(model.tagger.settings, tag_set)
    tagger.output.bias.data[len(model.info.tag_set.names) :] = -20
    replace(model, tagger=tagger, info=replace(model.info, tag_set=tag_set)).save(WORK / "73-tags")
    tagbeam.to_onnx(WORK / "73-tags", WORK / "73-tags" / ONNX_FILE)
    return WORK / "73-tags"


def entrants(spacy_python: str) -> list[Entrant]:
    default, crf_model = model_file("conll2003-en-1"), WORK / "conll2003.crfsuite"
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
        Entrant("tagbeam fast", ours(model_file("conll2003-en-fast")), FOUR_TYPES),
        Entrant("tagbeam distilled", ours(model_file("distilled")), FOUR_TYPES),
        Entrant("CRFsuite", batched([*peer, "crfsuite", crf_model], 1), FOUR_TYPES, 2_000_000),
        Entrant("default in PyTorch", batched([*peer, "pytorch", default.parent], 500, 2000), FOUR_TYPES, 400_000),
        Entrant("bert-base-NER", batched([*peer, "bert", "dslim/bert-base-NER"], 512, 2048), FOUR_TYPES, 8000),
        Entrant("default, 45 tags", ours(model_file("conll2000"))),
        Entrant("default, 73 tags", ours(with_73_tags(default))),
        Entrant("default, two cores", ours(default), cores=2),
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
        below = entrant.name in ("tagbeam distilled", "default in PyTorch")
        axes.annotate(
            entrant.name,
            (speed, score),
            (0, -16 if below else 8),
            textcoords="offset points",
            ha="center",
            color=colour,
        )
    axes.set(
        xscale="log", xlabel="tokens per second on one core (novels, Parquet to Parquet)", ylabel="CoNLL-2003 test F1"
    )
    axes.set_title("Filled: trained on CoNLL-2003. Hollow: not trained on it, and scored without MISC.", fontsize=9)
    axes.margins(0.12)
    axes.grid(alpha=0.25)
    figure.savefig(accuracy.IMAGES / "speed.png", dpi=110)


def main(spacy_python: str) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    texts = {"novels": novels()[:NOVEL_ROWS], "corpora": corpora()}
    sizes = {name: count_tokens(text) for name, text in texts.items()}
    print("Tokens:", sizes)
    rows, points, baseline = [], [], {}
    for entrant in entrants(spacy_python):
        start, speeds, peak = start_up(entrant.commands[0], entrant.cores), {}, 0.0
        for name, text in texts.items():
            share = text[:: max(1, sizes[name] // (entrant.most_tokens or sizes[name]))]
            costs = [run_once(command, save(name, {"text": share}), entrant.cores) for command in entrant.commands]
            best = min(costs, key=lambda cost: cost.seconds)
            speeds[name], peak = count_tokens(share) / (best.seconds - start), max(peak, best.megabytes)
        baseline, score = baseline or speeds, conll_f1(entrant) if entrant.types else None
        cells = [cell for name in texts for cell in (f"{speeds[name]:,.0f}", f"{speeds[name] / baseline[name]:.2f}")]
        rows.append([entrant.name, *cells, f"{score:.1f}" if score else "", f"{start:.1f}", f"{peak:.0f}"])
        print(*rows[-1], sep="  ", file=sys.stderr)
        points += [(entrant, speeds["novels"], score)] if score else []
    print(table([["", "novels", "x spaCy", "corpora", "x spaCy", "F1", "start-up s", "MB"], *rows]))
    plot(points)
    steps.report(model_file("conll2003-en-1"), texts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spacy-python", required=True, help="a Python that has spacy, en_core_web_sm and pyarrow")
    main(parser.parse_args().spacy_python)
