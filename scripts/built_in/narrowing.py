"""Narrowing pretrained vectors to the directions that say most about tags.

The first are those of a ridge regression from a word's vector to its tags and its neighbours' tags. The rest are the
principal components of what those leave.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tagbeam.schemas.model_input import normalise
from tagbeam.schemas.ragged import Floats, Ints
from tagbeam.training.data.corpus import Corpus

_MOST_WORDS = 150_000  # of each corpus
_RIDGE = 0.1

Moments = tuple[Floats, Floats]  # the covariance of words' vectors, and theirs with what they should predict


def tag_shares(corpus: Corpus) -> tuple[pa.Array, Ints, Floats]:
    """The commonest words, their uses, and the share of each tag before, on and after them."""
    sentences, tags = corpus.sentences(), corpus.tags.dictionary_encode().indices.to_numpy()
    uses, width = np.bincount(sentences.tokens), tags.max() + 1
    chosen = np.argsort(-uses, kind="stable")[:_MOST_WORDS]
    counts = [
        np.bincount(sentences.tokens * width + np.roll(tags, shift), minlength=len(uses) * width)
        for shift in (1, 0, -1)
    ]
    shares = np.hstack([part.reshape(-1, width)[chosen] for part in counts]) / uses[chosen, None]
    return normalise(sentences.words.take(pa.array(chosen))), uses[chosen], shares.astype(np.float32)


def moments(vectors: Floats, uses: Ints, shares: Floats) -> Moments:
    weights = np.sqrt(uses)
    vectors, shares = (
        (part - np.average(part, axis=0, weights=weights).astype(np.float32))
        * np.sqrt(weights / weights.sum(), dtype=np.float32)[:, None]
        for part in (vectors, shares)
    )
    # Rare tags count for more than their variance, and for less than common ones.
    return vectors.T @ vectors, vectors.T @ (shares / np.sqrt(np.linalg.norm(shares, axis=0) + 0.02))


def narrowing(parts: Sequence[Moments], fitted_size: int, size: int) -> Floats:
    """The matrix to multiply vectors by."""
    covariance = np.mean([inputs for inputs, _ in parts], axis=0)
    ridge = _RIDGE * np.trace(covariance) / len(covariance) * np.eye(len(covariance))
    predictors = np.hstack([np.linalg.solve(inputs + ridge, joint) for inputs, joint in parts])
    fitted = predictors @ _components(predictors.T @ covariance @ predictors, fitted_size)
    unexplained = np.eye(len(covariance)) - fitted @ fitted.T @ covariance
    rest = unexplained @ _components(unexplained.T @ covariance @ unexplained, size - fitted_size)
    # Turned at random, so that every part of a vector loses as little when it is compressed.
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    return (np.hstack([0.65 * fitted, 0.35 * rest]) @ turn).astype(np.float32)


def regression(inputs: Floats, targets: Floats, weights: Floats | None = None) -> Floats:
    """The matrix of a ridge regression with no intercept."""
    weighted = inputs if weights is None else inputs * weights.astype(np.float32)[:, None]
    covariance = weighted.T @ inputs
    ridge = _RIDGE * np.trace(covariance) / len(covariance) * np.eye(len(covariance))
    return np.linalg.solve(covariance + ridge, weighted.T @ targets).astype(np.float32)


def _components(covariance: Floats, count: int) -> Floats:
    """The principal directions, scaled to give a variance of 1."""
    variances, directions = np.linalg.eigh(covariance)
    return directions[:, -count:] / np.sqrt(variances[-count:])
