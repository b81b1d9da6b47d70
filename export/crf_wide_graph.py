"""Viterbi and forward-backward for a GPU, where a step costs its launches whatever its width.

One scan carries all four recurrences: maxima and sums, from the start and from the end. Everything else happens once,
for the whole grid. A cell's best tag is the one on whose two sides the maxima add up to most.
"""

import numpy as np

from tagbeam.export.builder import FLOAT, INT32, Builder
from tagbeam.export.crf_graph import (
    chosen,
    clipped,
    conditionals,
    forced_scores,
    previous_tags,
    state_classes,
    token_flags,
)
from tagbeam.schemas.ragged import Floats

_LOWEST = -30.0  # in the sums, a tag counts as at most this far behind the best, so that products fit float32


def decode_wide(graph: Builder, tag_scores: str, tokens: str, transitions: Floats) -> list[str]:
    """The results of `crf_graph.decode_stepwise`, but for rounding."""
    op, states, moves = graph.op, len(transitions), np.exp(transitions)
    on_token = token_flags(graph, tokens)
    forced = op("MatMul", forced_scores(states), op("Concat", on_token, op("Sub", np.float32(1), on_token), axis=1))
    scores = op("Add", clipped(graph, tag_scores), forced)
    scores = op("Sub", scores, _largest(graph, op("Unsqueeze", scores, [1]), states, [0, 1, -1]))
    weights = op("Exp", op("Add", op("Max", scores, np.float32(_LOWEST)), forced))
    best_before, best_after, before, after = _recurrences(graph, scores, weights, transitions)

    totals = op("Add", op("Add", best_before, scores), best_after)
    tags = op("ArgMax", op("Transpose", totals, perm=[0, 2, 1]), axis=2, keepdims=0)
    future = op("Mul", weights, after)
    joint, previous = op("Mul", before, future), previous_tags(graph, tags, states)
    total = op("Squeeze", op("MatMul", np.ones((1, states), np.float32), joint), [1])
    return [
        op("Cast", tags, to=INT32),
        op("Div", chosen(graph, joint, tags), total),
        conditionals(graph, moves, future, op("MatMul", moves, future), previous, tags),
    ]


def _largest(graph: Builder, values: str, states: int, shape: list[int]) -> str:
    """The maxima along the third of four axes. Pooling is one launch, and ReduceMax is several."""
    return graph.op("Reshape", graph.op("MaxPool", values, kernel_shape=[states, 1]), shape)


def _recurrences(graph: Builder, scores: str, weights: str, transitions: Floats) -> list[str]:
    """The best score before and after each state, then the summed weight before and after: `[time, states, lanes]`."""
    op, states = graph.op, len(transitions)
    ways = np.stack([transitions.T, transitions])  # [way, state, the state that the scan comes from]
    classes = [state_classes(way) for way in ways]
    most = max(len(rows) for rows, _ in classes)
    rows = np.stack([np.pad(rows, ((0, most - len(rows)), (0, 0))) for rows, _ in classes])
    class_of = np.stack([way * most + class_of for way, (_, class_of) in enumerate(classes)])

    def reverse(grid: str) -> str:
        return op("Slice", grid, [-1], [np.iinfo(np.int32).min], [0], [-1])

    def both_ways(grid: str) -> str:
        return op("Concat", op("Unsqueeze", grid, [1]), op("Unsqueeze", reverse(grid), [1]), axis=1)

    def step(best: str, weight: str, scores: str, weights: str) -> list[str]:
        pairs = op("Add", op("Unsqueeze", best, [1]), rows[..., None])
        best = op("Gather", _largest(graph, pairs, states, [2 * most, -1]), class_of)
        total = op("MatMul", np.ones((1, states), np.float32), weight)
        weight = op("Div", op("MatMul", np.exp(ways), weight), total)
        return [op("Add", best, scores), op("Mul", weight, weights), best, weight]

    at_boundary = forced_scores(states)[:, 1:]
    shape = op("Concat", [2, 1], op("Shape", scores, start=2), axis=0)
    *_, bests, sums = graph.scan(
        step,
        {op("Expand", start, shape): (FLOAT, 3) for start in (at_boundary, np.exp(at_boundary))},
        {both_ways(grid): (FLOAT, 3) for grid in (scores, weights)},
        [(FLOAT, 3)] * 2,
    )
    halves = [[op("Gather", both, way, axis=1) for way in (0, 1)] for both in (bests, sums)]
    return [half for before, after in halves for half in (before, reverse(after))]
