"""Viterbi and forward-backward for a GPU, where a step costs its launches whatever its width.

One scan carries three recurrences: maxima from the end, and sums from both ends. A second traces the best path.
Everything else happens once, for the whole grid.
"""

import numpy as np

from tagbeam.export.builder import FLOAT, INT32, INT64, Builder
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
    best, before, after = _recurrences(graph, scores, weights, transitions)
    tags = _trace(graph, best, transitions)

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
    """For each state, `[time, states, lanes]`: the best score from it on, and the summed weight before and after it."""
    op, states, (rows, class_of) = graph.op, len(transitions), state_classes(transitions)

    def reverse(grid: str) -> str:
        return op("Slice", grid, [-1], [np.iinfo(np.int32).min], [0], [-1])

    def step(best: str, weight: str, scores: str, weights: str) -> list[str]:
        onward = op(
            "Gather", _largest(graph, op("Add", best, rows[None, ..., None]), states, [len(rows), -1]), class_of
        )
        total = op("MatMul", np.ones((1, states), np.float32), weight)
        weight = op("Div", op("MatMul", np.exp(np.stack([transitions.T, transitions])), weight), total)
        return [op("Add", onward, scores), op("Mul", weight, weights), onward, weight]

    at_boundary, lanes = forced_scores(states)[:, 1:], op("Shape", scores, start=2)
    both_ways = op("Concat", *(op("Unsqueeze", grid, [1]) for grid in (reverse(weights), weights)), axis=1)
    *_, onward, sums = graph.scan(
        step,
        {
            op("Expand", at_boundary, op("Concat", [1], lanes, axis=0)): (FLOAT, 2),
            op("Expand", np.exp(at_boundary), op("Concat", [2, 1], lanes, axis=0)): (FLOAT, 3),
        },
        {scores: (FLOAT, 2), both_ways: (FLOAT, 3)},
        [(FLOAT, 2), (FLOAT, 3)],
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
