"""Product quantisation: each part of a vector is stored as the number of its nearest centroid, of 256."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagbeam.schemas.ragged import Floats
from tagbeam.training.data.vectors import Vectors

_SAMPLE, _ROUNDS, _AT_ONCE = 20_000, 12, 1000


@dataclass(frozen=True)
class CompressedVectors(Vectors):
    """The codes are `uint8`, and pick from `[parts, 256, width]` centroids."""

    centroids: Floats


def compressed(vectors: Vectors, most_bytes: int) -> Vectors:
    """The parts are as many as fit. A row keeps its length in its scale, so the centroids serve directions alone."""
    if isinstance(vectors, CompressedVectors) or not 0 < most_bytes < vectors.codes.shape[1]:
        return vectors
    width = -(-vectors.codes.shape[1] // most_bytes)
    values = np.pad(vectors.codes, ((0, 0), (0, -vectors.codes.shape[1] % width))).astype(np.float32)
    lengths = np.linalg.norm(values, axis=1)
    parts = (values / np.maximum(lengths, 1)[:, None]).reshape(len(values), -1, width).transpose(1, 0, 2)
    sample = np.resize(np.random.default_rng(0).permutation(len(values)), _SAMPLE)
    centroids = np.stack([_k_means(part[sample]) for part in parts])
    codes = np.column_stack([_nearest(*pair) for pair in zip(parts, centroids, strict=True)])
    scales = (vectors.scales * lengths).astype(np.float16).astype(np.float32)  # so the export can halve their room
    return CompressedVectors(vectors.words, codes, scales, centroids)  # type: ignore[arg-type]


def _k_means(points: Floats) -> Floats:
    centroids = points[:256].copy()
    for _ in range(_ROUNDS):
        nearest = _nearest(points, centroids)
        counts, sums = np.bincount(nearest, minlength=256)[:, None], np.zeros_like(centroids)
        np.add.at(sums, nearest, points)
        np.divide(sums, counts, out=centroids, where=counts > 0)
    return centroids


def _nearest(points: Floats, centroids: Floats) -> NDArray[np.uint8]:
    weights = np.vstack([centroids.T, -np.square(centroids).sum(axis=1) / 2])
    blocks = np.array_split(np.pad(points, ((0, 0), (0, 1)), constant_values=1), -(-len(points) // _AT_ONCE))
    return np.concatenate([(block @ weights).argmax(axis=1) for block in blocks]).astype(np.uint8)
