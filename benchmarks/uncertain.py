"""Do the rows of `tagbeam uncertain` teach more than random ones? python -m benchmarks.uncertain [CORPUS]

A model trained on a few sentences labels the rest of the training set. More sentences are then added with their gold
labels, which stand in for a person's corrections, and a new model is trained and scored on test.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import tagbeam
from benchmarks.corpora import corpus_file
from tagbeam.cli.main import main
from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.terminal import table
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.data.reader import Reader
from tagbeam.training.scoring.evaluation import evaluate

WAYS = ("nothing", "uncertain rows", "as many random rows", "as many random tokens")
DEV_SENTENCES = 100


def save(corpus: Corpus, path: Path) -> Path:
    columns = {"text": corpus.tokens, "tags": corpus.tags}
    offsets = pa.array(corpus.offsets, pa.int32())
    pq.write_table(
        pa.table({name: pa.ListArray.from_arrays(offsets, values) for name, values in columns.items()}), path
    )
    return path


def one_round(
    whole: Corpus, test: Corpus, seed: int, sizes: argparse.Namespace, folder: Path
) -> list[tuple[int, float]]:
    """The tokens added and the score, for each of the ways."""
    order = np.random.default_rng(seed).permutation(len(whole))
    dev, first, pool = np.split(order, [DEV_SENTENCES, DEV_SENTENCES + sizes.first])
    dev_file, lengths, runs = (
        save(whole.take(np.sort(dev)), folder / "dev.parquet"),
        np.diff(whole.offsets),
        itertools.count(),
    )

    def trained_with(added: np.ndarray) -> tuple[int, float]:
        name = folder / f"run{next(runs)}"
        file = save(whole.take(np.sort([*first, *added])), name.with_suffix(".parquet"))
        tagbeam.train(file, name, dev=dev_file, preset="fast", epochs=sizes.epochs, seed=seed, device="cpu")
        return int(lengths[added].sum()), evaluate(OnnxModel.load(str(name), "cpu"), test).headline

    before, rest = trained_with(pool[:0]), np.sort(pool)
    source, output = save(whole.take(rest), folder / "pool.parquet"), folder / "labelled"
    main(["label", str(source), str(output), "-m", str(folder / "run0"), "--row-id", "--input", "tokens"])
    tasks = tagbeam.uncertain(output, rows=sizes.rows, exclude=folder / "run0.parquet")
    picked = rest[[task["data"]["source_row"] for task in tasks]]
    same_tokens = pool[: np.searchsorted(lengths[pool].cumsum(), lengths[picked].sum()) + 1]
    return [before, *map(trained_with, (picked, pool[: len(picked)], same_tokens))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", default="conll2003-en")
    for option, default in {"--first": 200, "--rows": 200, "--epochs": 6, "--seeds": 3}.items():
        parser.add_argument(option, type=int, default=default)
    sizes = parser.parse_args()
    whole, test = (Reader().read(corpus_file(sizes.corpus, split)) for split in ("train", "test"))
    rounds = []
    for seed in range(1, sizes.seeds + 1):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(one_round(whole, test, seed, sizes, Path(folder)))
    tokens, scores = np.array(rounds).T
    rows = [
        [way, f"{added.mean():,.0f}", f"{each.mean():.1f}", " ".join(f"{score:.1f}" for score in each)]
        for way, added, each in zip(WAYS, tokens, scores, strict=True)
    ]
    print(table([["added", "tokens", "mean", "each seed"], *rows]))
