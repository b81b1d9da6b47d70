"""Pairs of words that mean the same in English and another language, to carry its vectors into the English space.

They start from words that are spelt alike, and words that keep company in NTREX's translated sentences. Each round
fits a map to the pairs, and takes the words that it makes each other's nearest neighbours.
"""

import re
from collections import Counter
from itertools import product

import numpy as np

from benchmarks.corpora import data_folder
from scripts.built_in.narrowing import regression
from scripts.built_in.pretrained import Pretrained, unit
from tagbeam.schemas.ragged import Ints
from tagbeam.training.data.text_files import read_lines

_COMMON_WORDS, _ALIKE_WORDS, _ROUNDS = 12_000, 50_000, 3
_LEAST_DICE = 0.35


def word_pairs(language: str, own: Pretrained, english: Pretrained) -> Ints:
    """`[pairs, 2]`: the places of the language's word and the English one."""
    alike = english.places(own.words[:_ALIKE_WORDS])
    spelt_alike = np.column_stack([np.arange(len(alike)), alike])[(alike >= 0) & (alike < _ALIKE_WORDS)]
    # English words that the language has not borrowed lie together in its vectors, whatever they mean.
    known = np.vstack([spelt_alike[english.capitals[spelt_alike[:, 1]] > 0], _translated(language, own, english)])
    pairs = known
    for _ in range(_ROUNDS):
        mapped = unit(own.values[:_COMMON_WORDS] @ regression(own.values[pairs[:, 0]], english.values[pairs[:, 1]]))
        pairs = np.vstack([known, _mutual_best(mapped @ english.values[:_COMMON_WORDS].T)])
    return pairs


def _mutual_best(scores: np.ndarray) -> Ints:
    best = scores.argmax(axis=1)
    mutual = np.flatnonzero(scores.max(axis=1) >= scores.max(axis=0)[best])
    return np.column_stack([mutual, best[mutual]])


def _translated(language: str, own: Pretrained, english: Pretrained) -> Ints:
    if not (data_folder() / f"text/{language}-ntrex.txt.xz").exists():
        return np.zeros((0, 2), int)
    sides = _sentence_words(language, own), _sentence_words("en", english)
    own_uses, english_uses = (Counter(word for sentence in side for word in sentence) for side in sides)
    together = Counter(pair for sentences in zip(*sides, strict=True) for pair in product(*sentences))
    dice = {pair: 2 * uses / (own_uses[pair[0]] + english_uses[pair[1]]) for pair, uses in together.items() if uses > 1}
    pairs, taken = [], set()
    for pair in sorted(dice, key=dice.get, reverse=True):
        if dice[pair] >= _LEAST_DICE and taken.isdisjoint(enumerate(pair)):
            pairs.append(pair)
            taken.update(enumerate(pair))
    return np.array(pairs)


def _sentence_words(language: str, table: Pretrained) -> list[set[int]]:
    place_of = {word: place for place, word in enumerate(table.words[:_ALIKE_WORDS].to_pylist())}

    def words(line: str) -> list[str]:
        if language in ("zh", "ja"):
            return [line[start : start + length] for start in range(len(line)) for length in range(1, 7)]
        return re.findall(r"\w+", line.lower())

    lines = filter(None, read_lines(data_folder() / f"text/{language}-ntrex.txt.xz", "utf-8"))
    return [{place_of[word] for word in words(line) if word in place_of} for line in lines]
