"""Viterbi and forward-backward for a GPU, where a step costs its launches whatever its width.

One scan carries three recurrences: maxima from the end, and sums from both ends. A second traces the best path.
Everything else happens once, for the whole grid.
"""

import numpy as np

from tagbeam.export.builder import DOUBLE, FLOAT, INT32, INT64, Builder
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


def decode_wide(graph: Builder, tag_scores: str, tokens: str, transitions: Floats) -> list[str]:
    """The results of `crf_graph.decode_stepwise`, but for rounding."""
    op, states, moves = graph.op, len(transitions), np.exp(transitions.astype(np.float64))
    _, flags = token_flags(graph, tokens)
    forced = op("MatMul", forced_scores(states), flags)
    scores = op("Add", clipped(graph, tag_scores), forced)
    weights = op("Cast", op("Exp", scores), to=DOUBLE)
    best, before, after = _recurrences(graph, scores, weights, transitions)
    tags = _trace(graph, best, transitions)

    future = op("Mul", weights, after)
    joint, previous = op("Mul", before, future), previous_tags(graph, tags, states)
    total = op("Squeeze", op("MatMul", np.ones((1, states)), joint), [1])
    probabilities = [
        op("Div", chosen(graph, joint, tags), total),
        conditionals(graph, moves, future, op("MatMul", moves, future), previous, tags),
    ]
    return [op("Cast", tags, to=INT32), *(op("Cast", value, to=FLOAT) for value in probabilities)]


def _recurrences(graph: Builder, scores: str, weights: str, transitions: Floats) -> list[str]:
    """For each state, `[time, states, lanes]`: the best score from it on, and the summed weight before and after it."""
    op, states, (rows, class_of) = graph.op, len(transitions), state_classes(transitions)

    def reverse(grid: str) -> str:
        return op("Slice", grid, [-1], [np.iinfo(np.int32).min], [0], [-1])

    def step(best: str, weight: str, scores: str, weights: str) -> list[str]:
        # Pooling is one launch, and ReduceMax is several.
        largest = op("MaxPool", op("Add", best, rows[None, ..., None]), kernel_shape=[states, 1])
        onward = op("Gather", op("Reshape", largest, [len(rows), -1]), class_of)
        total = op("MatMul", np.ones((1, states)), weight)
        weight = op(
            "Div", op("MatMul", np.exp(np.stack([transitions.T, transitions], dtype=np.float64)), weight), total
        )
        return [op("Add", onward, scores), op("Mul", weight, weights), onward, weight]

    at_boundary, lanes = forced_scores(states)[:, 1:], op("Shape", scores, start=2)
    both_ways = op("Concat", *(op("Unsqueeze", grid, [1]) for grid in (reverse(weights), weights)), axis=1)
    *_, onward, sums = graph.scan(
        step,
        {
            op("Expand", at_boundary, op("Concat", [1], lanes, axis=0)): (FLOAT, 2),
            op("Expand", np.eye(states)[:, -1:], op("Concat", [2, 1], lanes, axis=0)): (DOUBLE, 3),
        },
        {scores: (FLOAT, 2), both_ways: (DOUBLE, 3)},
        [(FLOAT, 2), (DOUBLE, 3)],
        reverse=True,
    )
    return [op("Add", onward, scores), reverse(op("Gather", sums, 0, axis=1)), op("Gather", sums, 1, axis=1)]


def _trace(graph: Builder, best: str, transitions: Floats) -> str:
    op = graph.op

    def step(previous: str, best: str) -> list[str]:
        return [op("ArgMax", op("Add", op("Gather", transitions, previous), best), axis=1, keepdims=0)] * 2

    boundaries = op("Expand", [len(transitions) - 1], op("Shape", best, start=2))
    by_lane = op("Transpose", best, perm=[0, 2, 1])
    return graph.scan(step, {boundaries: (INT64, 1)}, {by_lane: (FLOAT, 2)}, [(INT64, 1)])[-1]
