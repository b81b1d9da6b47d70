"""Training speed on all cores, beside Flair: python -m benchmarks.training_speed --flair-python PATH"""

import argparse
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np

import tagbeam
from benchmarks.corpora import corpus_file, vectors_file
from tagbeam.training.data.reader import Reader
from tagbeam.training.fit.history import History
from tagbeam.training.fit.settings import choose_settings

_SENTENCES = 2000


def main(flair_python: str, folder: Path) -> None:
    whole = Reader().read(corpus_file("conll2003-en", "train"))
    corpus = whole.take(np.random.default_rng(0).permutation(len(whole))[:_SENTENCES])
    lines = [f"{word} {tag}\n" for word, tag in zip(corpus.tokens.to_pylist(), corpus.tags.to_pylist(), strict=True)]
    file = folder / "train.txt"
    file.write_text("\n".join("".join(lines[start:end]) for start, end in pairwise(corpus.offsets)))

    def ours(**settings: object) -> float:
        options = {"dev": file, "vectors": vectors_file("en"), "max_vectors": 50_000, "least_steps": 0}
        out = tagbeam.train(file, folder / "model", epochs=2, overwrite=True, **options, **settings)
        return History.load(out).epochs[-1].tokens_per_second

    for batch in (8, 32):
        command = [flair_python, Path(__file__).with_name("flair_peer.py"), file, str(batch)]
        flair = len(lines) / float(subprocess.check_output(command, text=True).splitlines()[-1])
        paper = ours(preset="paper", batch_sentences=batch)
        print(f"Batches of {batch}: Flair {flair:,.0f} tokens/s, --preset paper {paper:,.0f} ({paper / flair:.1f}x)")
    for preset in ("default", "fast"):
        speed, epochs = ours(preset=preset), choose_settings(preset, {}, {}).epochs
        print(
            f"{preset}: {speed:,.0f} tokens/s, or {epochs * len(whole.tokens) / speed / 60:.1f} minutes for CoNLL-2003"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flair-python", required=True, help="a Python that has flair")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().flair_python, Path(scratch))
