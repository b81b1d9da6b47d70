"""Piece vectors: multilingual BERT's input table, narrowed from 768 numbers to those that say most about tags.

The first directions are those of a ridge regression from a word's pieces to its tags and its neighbours' tags in the
training files. The rest are the principal components of what those leave.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import safetensors
import torch
from huggingface_hub import hf_hub_download

from tagbeam.schemas.model_input import normalise
from tagbeam.schemas.pieces import Pieces
from tagbeam.schemas.ragged import Floats
from tagbeam.training.data.corpus import Corpus
from tagbeam.training.network.word_features import PieceVectors

_MODEL, _TABLE = "google-bert/bert-base-multilingual-cased", "bert.embeddings.word_embeddings.weight"
_SIZE, _FITTED_SIZE, _RIDGE, _SPREAD = 96, 40, 0.1, 0.5
_SERVED = r"^[\p{Latin}\p{Cyrillic}\p{Arabic}\p{Han}\p{Hiragana}\p{Katakana}\p{Common}\p{Inherited}]+ "
_MOST_WORDS = 150_000  # of each corpus


def write_pieces(corpora: Sequence[Corpus], path: Path) -> Path:
    names = Path(hf_hub_download(_MODEL, "vocab.txt")).read_text("utf-8").split("\n")[:-1]
    with safetensors.safe_open(hf_hub_download(_MODEL, "model.safetensors"), "np") as weights:
        table = weights.get_tensor(_TABLE)
    kept = [at for at, name in enumerate(names) if name.isprintable() and not (name[0] == "[" and len(name) > 1)]
    names, table = [names[at] for at in kept], table[kept] - table[kept].mean(axis=0)

    moments = [_moments(corpus, names, table) for corpus in corpora]
    covariance = np.mean([inputs for inputs, _ in moments], axis=0)
    ridge = _RIDGE * np.trace(covariance) / len(covariance) * np.eye(len(covariance))
    predictors = np.hstack([np.linalg.solve(inputs + ridge, joint) for inputs, joint in moments])
    fitted = predictors @ _components(predictors.T @ covariance @ predictors, _FITTED_SIZE)
    unexplained = np.eye(len(covariance)) - fitted @ fitted.T @ covariance
    rest = unexplained @ _components(unexplained.T @ covariance @ unexplained, _SIZE - _FITTED_SIZE)
    # Turned at random, so that every part of a vector loses as little when it is compressed.
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(_SIZE, _SIZE)))[0]
    values = table @ (_SPREAD * np.hstack([1.3 * fitted, 0.7 * rest]) @ turn).astype(np.float32)
    line = "%s" + " %.3f" * _SIZE + "\n"
    path.write_text("".join(line % (name, *row) for name, row in zip(names, values.tolist(), strict=True)), "utf-8")
    return path


def write_served_pieces(pieces: Path, path: Path) -> Path:
    """Without the scripts that `ner` has no names in. With their pieces it guesses, and is sure of wrong spans."""
    lines = pa.array(pieces.read_text("utf-8").split("\n"))
    path.write_text("\n".join(lines.filter(pc.match_substring_regex(lines, _SERVED)).to_pylist()), "utf-8")
    return path


def _components(covariance: Floats, count: int) -> Floats:
    """The principal directions, scaled to give a variance of 1."""
    variances, directions = np.linalg.eigh(covariance)
    return directions[:, -count:] / np.sqrt(variances[-count:])


def _moments(corpus: Corpus, names: list[str], table: Floats) -> tuple[Floats, Floats]:
    """The covariance of the words' vectors, and theirs with the shares of each tag before, on and after the word."""
    sentences, tags = corpus.sentences(), corpus.tags.dictionary_encode().indices.to_numpy()
    uses = np.bincount(sentences.tokens)
    chosen = np.argsort(-uses, kind="stable")[:_MOST_WORDS]
    width = tags.max() + 1
    counts = [
        np.bincount(sentences.tokens * width + np.roll(tags, shift), minlength=len(uses) * width)
        for shift in (1, 0, -1)
    ]
    shares = np.hstack([part.reshape(-1, width)[chosen] for part in counts]) / uses[chosen, None]

    ids = Pieces("\n".join([*names, ""])).ids(normalise(sentences.words.take(pa.array(chosen))))
    vectors = PieceVectors(torch.from_numpy(np.pad(table, ((1, 0), (0, 0)))), torch.ones(len(table) + 1))
    inputs = vectors(torch.arange(len(table) + 1), torch.from_numpy(ids).long()).numpy()

    weights = np.sqrt(uses[chosen])
    inputs, shares = (
        (part - np.average(part, axis=0, weights=weights).astype(np.float32))
        * np.sqrt(weights / weights.sum(), dtype=np.float32)[:, None]
        for part in (inputs, shares.astype(np.float32))
    )
    # Rare tags count for more than their variance, and for less than common ones.
    return inputs.T @ inputs, inputs.T @ (shares / np.sqrt(np.linalg.norm(shares, axis=0) + 0.02))
