"""Viterbi and forward-backward as one scan from the end and one from the start.

Inside a step, tensors are `[states, lanes]`, so that every operator runs along long rows. The last state is the
sentence boundary, as in `training.crf`.
"""

import numpy as np

from tagbeam.export.builder import DOUBLE, FLOAT, INT32, INT64, Builder
from tagbeam.schemas.lanes import SEPARATOR
from tagbeam.schemas.model_info import FORBIDDEN, SCORE_LIMIT
from tagbeam.schemas.ragged import Floats


def decode(graph: Builder, tag_scores: str, tokens: str, transitions: Floats) -> list[str]:
    """Each cell's best tag, its probability, and its probability given the tag before: all `[time, lanes]`."""
    op, states = graph.op, len(transitions)
    moves = np.exp(transitions.astype(np.float64))
    lanes = op("Shape", tokens, start=1)

    def each_lane(column: Floats) -> str:
        return op("Expand", column[:, None], op("Concat", [1], lanes, axis=0))

    at_boundary = np.eye(states)[-1]
    separators = op("Cast", op("Equal", tokens, np.int32(SEPARATOR)), to=INT32)
    forced = np.where([at_boundary == 1, at_boundary == 0], FORBIDDEN, 0).astype(np.float32)

    def from_end(best_after: str, future: str, scores: str, is_separator: str) -> list[str]:
        scores = op("Pad", op("Clip", scores, np.float32(-SCORE_LIMIT), np.float32(SCORE_LIMIT)), [0, 0, 0, 1])
        scores = op("Transpose", op("Add", scores, op("Gather", forced, is_separator)))
        # Path scores restart at separators, so that not even rounding passes between sentences.
        carried = op("Gather", np.array([1, 0], np.float32), is_separator)
        best = op("Add", op("Mul", _best_continuation(graph, best_after, transitions), carried), scores)

        weights = op("Exp", scores)
        onward = op("MatMul", moves, future)
        future = op("Mul", onward, op("Cast", weights, to=DOUBLE))
        return [best, op("Mul", future, _inverse_sum(graph, future, states)), op("Transpose", best), weights, onward]

    *_, best, weights, onward = graph.scan(
        from_end,
        {each_lane(forced[1]): (FLOAT, 2), each_lane(at_boundary): (DOUBLE, 2)},
        {tag_scores: (FLOAT, 2), separators: (INT32, 1)},
        [(FLOAT, 2), (FLOAT, 2), (DOUBLE, 2)],
        reverse=True,
    )

    def from_start(previous: str, past: str, previous_onward: str, best: str, weights: str, onward: str) -> list[str]:
        tag = op("ArgMax", op("Add", op("Gather", transitions, previous), best), axis=1, keepdims=0)
        arriving = op("MatMul", moves.T, past)
        past = op("Mul", arriving, op("Cast", weights, to=DOUBLE))
        past = op("Mul", past, _inverse_sum(graph, op("Mul", past, onward), states))  # now past * onward sums to 1

        tag_row = op("Unsqueeze", tag, [0])
        arriving, chosen_past, onward = (op("GatherElements", table, tag_row) for table in (arriving, past, onward))
        marginal = op("Mul", chosen_past, onward)
        move = op("Gather", moves.ravel(), op("Add", op("Mul", previous, states), tag))
        conditional = op("Div", op("Mul", marginal, move), op("Mul", arriving, previous_onward))
        return [tag, past, onward, tag, marginal, conditional]

    *_, tags, marginals, conditionals = graph.scan(
        from_start,
        {
            op("Expand", [states - 1], lanes): (INT64, 1),
            each_lane(at_boundary): (DOUBLE, 2),
            each_lane(np.ones(1)): (DOUBLE, 2),
        },
        {best: (FLOAT, 2), weights: (FLOAT, 2), onward: (DOUBLE, 2)},
        [(INT64, 1), (DOUBLE, 2), (DOUBLE, 2)],
    )
    probabilities = [op("Cast", op("Squeeze", value, [1]), to=FLOAT) for value in (marginals, conditionals)]
    return [op("Cast", tags, to=INT32), *probabilities]


def _inverse_sum(graph: Builder, values: str, states: int) -> str:
    return graph.op("Div", np.ones(1), graph.op("MatMul", np.ones((1, states)), values))


def _best_continuation(graph: Builder, best_after: str, transitions: Floats) -> str:
    """For each state, the best of its legal successors. In IOBES that is about a quarter of all pairs."""
    op = graph.op
    legal = transitions > FORBIDDEN / 2
    counts = legal.sum(axis=1)
    groups = [np.flatnonzero(counts == count) for count in np.unique(counts)]
    parts = []
    for group in groups:
        successors = np.nonzero(legal[group])[1].reshape(len(group), -1)
        scores = transitions[group[:, None], successors][..., None]
        shared = (successors == successors[0]).all()
        candidates = op("Add", op("Gather", best_after, successors[0] if shared else successors), scores)
        parts.append(op("ReduceMax", candidates, [1], keepdims=0))
    if len(parts) == 1:
        return parts[0]
    return op("Gather", op("Concat", *parts, axis=0), np.argsort(np.concatenate(groups)))
