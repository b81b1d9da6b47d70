"""Train on every corpus and score on test through the ONNX file: python -m benchmarks.accuracy [RUN...]

Runs are kept in build/accuracy and resume, so two shells can share the list. With no names it does them all; with
--report it only writes the tables and plots of those that are finished.
"""

import argparse
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import numpy as np
from matplotlib.figure import Figure

import tagbeam
from benchmarks.corpora import corpus_file, vectors_file
from benchmarks.timing import save_tokens
from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.schemas.model_info import ONNX_FILE
from tagbeam.terminal import table
from tagbeam.training.data.reader import Reader
from tagbeam.training.fit.history import History, plot_histories
from tagbeam.training.scoring.evaluation import Gold
from tagbeam.training.scoring.scores import are_correct

FOLDER, IMAGES = Path("build/accuracy"), Path("docs/images")
LANGUAGES = {"conll2002-es": "es", "udt-es": "es", "conll2002-nl": "nl", "germeval2014": "de", "udt-de": "de"}
LANGUAGES |= {"ud-fi-tdt": "fi"}
CORPORA = ["conll2000", "fce", *LANGUAGES, "ud-en-ewt", "bc5cdr-chem", "wnut17"]
WITH_NAMES = ("conll2003-en-1", "conll2003-en-2", "conll2003-en-3", "conll2002-es", "conll2002-nl", "germeval2014")
VARIANTS = {
    f"variant-{features}{'-crf' * crf}": {"preset": "paper", "epochs": 3, "features": features, "crf": crf}
    for features in ("word", "byte", "both")
    for crf in (False, True)
}


@dataclass(frozen=True)
class Run:
    corpus: str
    options: dict = field(default_factory=dict)


RUNS = {
    **{f"conll2003-en-{seed}": Run("conll2003-en", {"seed": seed}) for seed in (1, 2, 3)},
    **{corpus: Run(corpus) for corpus in CORPORA},
    **{f"{corpus}-fast": Run(corpus, {"preset": "fast"}) for corpus in ("conll2003-en", "conll2000")},
    "distilled": Run("conll2003-en", {"teacher": "dslim/bert-base-NER", "preset": "fast", "epochs": 16}),
    "fce-no-lm": Run("fce", {"lm_weight": 0.0}),
    "paper": Run("conll2003-en", {"preset": "paper"}),
    **{f"rei-{corpus}": Run(corpus, {"preset": "rei"}) for corpus in ("fce", "conll2003-en", "conll2000")},
    "rei-fce-no-lm": Run("fce", {"preset": "rei", "lm_weight": 0.0}),
    **{name: Run("conll2003-en", options) for name, options in VARIANTS.items()},
}
RUNS |= {
    f"{name}-default-vectors": Run(run.corpus, run.options | {"vectors": None})
    for name, run in RUNS.items()
    if name in WITH_NAMES
}


def train(name: str) -> None:
    run = RUNS[name]
    options = {"vectors": vectors_file(LANGUAGES.get(run.corpus, "en"))} | run.options
    files = {split: corpus_file(run.corpus, split) for split in ("train", "dev")}
    if "teacher" in run.options:  # it sees the training text, and none of the corpus's labels
        source = save_tokens("unlabelled", Reader().read(files["train"]))
        tagbeam.distill(source, FOLDER / name, **options)
    else:
        tagbeam.train(files["train"], FOLDER / name, dev=files["dev"], **options)


def model_file(run: str) -> Path:
    if not (FOLDER / run / ONNX_FILE).exists():
        train(run)
    return FOLDER / run / ONNX_FILE


@dataclass(frozen=True)
class Result:
    history: History
    test_score: float
    probabilities: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, name: str) -> "Result":
        model = OnnxModel.load(str(FOLDER / name), "cpu")
        gold = Gold(Reader().corpus(corpus_file(RUNS[name].corpus, "test"), model.tokenizer), model.tag_set)
        spans, scores = model.annotate(gold.sentences)
        return cls(
            History.load(FOLDER / name), gold.score_spans(spans).headline, scores, are_correct(spans, gold.spans)
        )

    def row(self) -> list[str]:
        epochs, near = self.history.epochs, abs(self.probabilities - 0.9) <= 0.05
        # Medians, so that a pause or a burst of other work does not count.
        minutes = median(epoch.seconds for epoch in epochs) * len(epochs) / 60
        speed = median(epoch.tokens_per_second for epoch in epochs)
        scores = [f"{score:.2f}" for score in (self.history.best.dev_score, self.test_score)]
        return [*scores, str(len(epochs)), f"{minutes:.1f}", f"{speed:,.0f}", f"{self.right[near].mean():.1%}"]


def plot_calibration(results: dict[str, Result], path: Path) -> None:
    figure = Figure(figsize=(5.5, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot([0.3, 1], [0.3, 1], color="grey", linestyle=":")
    for name, result in results.items():
        bins = np.digitize(result.probabilities, [0.45, 0.55, 0.65, 0.75, 0.85, 0.95])
        points = [(result.probabilities[bins == b].mean(), result.right[bins == b].mean()) for b in np.unique(bins)]
        axes.plot(*zip(*points, strict=True), marker="o", markersize=4, label=RUNS[name].corpus)
    axes.set(xlabel="score", ylabel="share of test spans that are right")
    axes.legend(fontsize="small")
    figure.savefig(path, dpi=100)


def report() -> None:
    results = {name: Result.of(name) for name in RUNS if (FOLDER / name / ONNX_FILE).exists()}
    head = ["run", "dev", "test", "epochs", "minutes", "tokens/s", "right near 0.9"]
    print(table([head, *([name, *result.row()] for name, result in results.items())]))
    if "paper" in results:
        print(
            "paper, dev F1 at epochs 5, 20 and 50:",
            [round(results["paper"].history.epochs[e].dev_score, 2) for e in (4, 19, 49)],
        )

    IMAGES.mkdir(parents=True, exist_ok=True)
    for image, names in {"variants": VARIANTS, "fce": ["fce", "fce-no-lm"]}.items():
        if all(name in results for name in names):
            plot_histories({name: results[name].history for name in names}, IMAGES / f"{image}.png")
    shown = ("conll2003-en-1", "conll2000", "conll2002-es", "conll2002-nl", "germeval2014", "ud-fi-tdt")
    plot_calibration({name: results[name] for name in shown if name in results}, IMAGES / "calibration.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="RUN", help=", ".join(RUNS))
    parser.add_argument("--report", action="store_true")
    arguments = parser.parse_args()
    for name in [] if arguments.report else arguments.names or RUNS:
        train(name)
    if not arguments.names:
        report()
