"""Viterbi and forward-backward for a CPU: one scan from the end and one from the start.

Inside a step, tensors are `[states, lanes]`, so that every operator runs along long rows. The last state is the
sentence boundary, as in `training.network.crf`. States with the same onward transitions form a class and share their
work: a CRF that only forbids has one class for each span type, and one more.
"""

import numpy as np

from tagbeam.export.builder import DOUBLE, FLOAT, INT32, INT64, Builder
from tagbeam.schemas.lanes import SEPARATOR
from tagbeam.schemas.model_info import FORBIDDEN, SCORE_LIMIT
from tagbeam.schemas.ragged import Floats, Ints

_TINY = 1e-300  # a class that cannot occur divides 0 by this, and not by 0


def state_classes(transitions: Floats) -> tuple[Floats, Ints]:
    """The distinct rows, those with the fewest legal moves first, and each state's row among them."""
    rows, class_of = np.unique(transitions, axis=0, return_inverse=True)
    order = np.argsort((rows > FORBIDDEN / 2).sum(axis=1), kind="stable")
    return rows[order], np.argsort(order)[class_of]


def token_flags(graph: Builder, tokens: str) -> tuple[str, str]:
    """`[time, 1, lanes]`, 1 on tokens and 0 on separators; and that with its opposite, for `forced_scores`."""
    op = graph.op
    on_token = op("Unsqueeze", op("Cast", op("Greater", tokens, np.int32(SEPARATOR)), to=FLOAT), [1])
    return on_token, op("Concat", on_token, op("Sub", np.float32(1), on_token), axis=1)


def forced_scores(states: int) -> Floats:
    """`[states, 2]`: what to add on a token, and on a separator."""
    is_boundary = np.arange(states) == states - 1
    return np.where(np.column_stack([is_boundary, ~is_boundary]), FORBIDDEN, 0).astype(np.float32)


def clipped(graph: Builder, scores: str) -> str:
    return graph.op("Clip", scores, np.float32(-SCORE_LIMIT), np.float32(SCORE_LIMIT))


def chosen(graph: Builder, values: str, indices: str) -> str:
    """For each cell, one of its values in `[time, states, lanes]`."""
    op = graph.op
    return op("Squeeze", op("GatherElements", values, op("Unsqueeze", indices, [1]), axis=1), [1])


def look_up(graph: Builder, table: Floats | Ints, indices: str) -> str:
    """`table[indices]`. Gather would copy the numbers one call at a time."""
    op = graph.op
    return op("Reshape", op("GatherElements", table, op("Reshape", indices, [-1])), op("Shape", indices))


def previous_tags(graph: Builder, tags: str, states: int) -> str:
    op = graph.op
    boundaries = op("Expand", [states - 1], op("Concat", [1], op("Shape", tags, start=1), axis=0))
    return op("Concat", boundaries, op("Slice", tags, [0], [-1]), axis=0)


def conditionals(graph: Builder, moves: Floats, future: str, onward: str, previous: str, tags: str) -> str:
    """Each tag's share of all the ways on from the row of `moves` before it. `onward` is `moves @ future`."""
    op = graph.op
    move = look_up(graph, moves.ravel(), op("Add", op("Mul", previous, moves.shape[1]), tags))
    return op("Div", op("Mul", move, chosen(graph, future, tags)), chosen(graph, onward, previous))


def decode_stepwise(graph: Builder, tag_scores: str, tokens: str, transitions: Floats) -> list[str]:
    """Each cell's best tag, its probability, and its probability given the tag before: all `[time, lanes]`."""
    op, states, (rows, class_of) = graph.op, len(transitions), state_classes(transitions)
    moves, members = np.exp(rows.astype(np.float64)), np.eye(len(rows))[class_of].T
    lanes, forced = op("Shape", tokens, start=1), forced_scores(states)
    on_token, flags = token_flags(graph, tokens)

    def each_lane(column: Floats) -> str:
        return op("Expand", column[:, None], op("Concat", [1], lanes, axis=0))

    def from_end(best_after: str, onward_after: str, scores: str, flags: str, on_token: str) -> list[str]:
        scores = op("Gemm", forced, flags, clipped(graph, scores))
        # Path scores restart at separators, so that not even rounding passes between sentences.
        best = op("Add", op("Gather", op("Mul", best_after, on_token), class_of), scores)
        future = op("Mul", op("Gather", onward_after, class_of), op("Cast", op("Exp", scores), to=DOUBLE))
        onward = op("Gemm", moves, future, np.float64(_TINY))
        scaled = op("Mul", onward, op("Div", np.ones(1), op("MatMul", np.ones((1, len(rows))), onward)))
        return [_best_continuation(graph, best, rows), scaled, op("Transpose", best), future, onward]

    *_, best, future, onward = graph.scan(
        from_end,
        {each_lane(rows[:, -1]): (FLOAT, 2), each_lane(moves[:, -1]): (DOUBLE, 2)},
        {tag_scores: (FLOAT, 2), flags: (FLOAT, 2), on_token: (FLOAT, 2)},
        [(FLOAT, 2), (DOUBLE, 2), (DOUBLE, 2)],
        reverse=True,
    )

    def from_start(previous: str, class_chances: str, best: str, future: str, onward: str) -> list[str]:
        tag = op("ArgMax", op("Add", op("Gather", rows, previous), best), axis=1, keepdims=0)
        arriving = op("MatMul", moves.T, op("Div", class_chances, onward))
        chances = op("Mul", arriving, future)
        grouped = op("MatMul", members, chances) if len(rows) < states else op("Gather", chances, np.argsort(class_of))
        return [
            op("GatherElements", class_of, tag),
            grouped,
            tag,
            op("GatherElements", chances, op("Unsqueeze", tag, [0])),
        ]

    *_, tags, marginals = graph.scan(
        from_start,
        {op("Expand", [class_of[-1]], lanes): (INT64, 1), each_lane(members[:, -1]): (DOUBLE, 2)},
        {best: (FLOAT, 2), future: (DOUBLE, 2), onward: (DOUBLE, 2)},
        [(INT64, 1), (DOUBLE, 2)],
    )
    previous = look_up(graph, class_of, previous_tags(graph, tags, states))
    probabilities = op("Squeeze", marginals, [1]), conditionals(graph, moves, future, onward, previous, tags)
    return [op("Cast", tags, to=INT32), *(op("Cast", value, to=FLOAT) for value in probabilities)]


def _best_continuation(graph: Builder, best: str, rows: Floats) -> str:
    """For each class, the best of its legal successors. In IOBES that is about a quarter of all pairs."""
    op, legal = graph.op, rows > FORBIDDEN / 2
    counts, parts = legal.sum(axis=1), []
    for group in (np.flatnonzero(counts == count) for count in np.unique(counts)):
        successors = np.nonzero(legal[group])[1].reshape(len(group), -1)
        scores = rows[group[:, None], successors][..., None]
        candidates = op("Gather", best, successors[:1] if (successors == successors[0]).all() else successors)
        parts.append(op("ReduceMax", op("Add", candidates, scores) if scores.any() else candidates, [1], keepdims=0))
    return op("Concat", *parts, axis=0) if len(parts) > 1 else parts[0]
