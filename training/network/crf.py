"""A linear-chain CRF over lanes.

Tensors are `[time, lanes, states]`. The last state is the sentence boundary: it is forced on separators and forbidden
elsewhere, so its transitions are the start and end scores, and sentences in one lane do not affect each other.
"""

from typing import Any

import torch
from torch import Tensor

from tagbeam.schemas.model_info import FORBIDDEN

_NUDGE = 1e-6


def state_scores(tag_scores: Tensor, separators: Tensor) -> Tensor:
    """Add the boundary state to `[time, lanes, tags]` scores."""
    separators = separators[..., None]
    boundary = torch.where(separators, 0.0, FORBIDDEN).to(tag_scores.dtype)
    return torch.cat([tag_scores.masked_fill(separators, FORBIDDEN), boundary], dim=-1)


def _before(states: Tensor, boundary: int) -> Tensor:
    return torch.cat([torch.full_like(states[:1], boundary), states[:-1]])


class Posterior:
    """Forward-backward on exponentials, in float64 and rescaled at each step."""

    def __init__(self, scores: Tensor, transitions: Tensor) -> None:
        time, lanes, states = scores.shape
        self.moves = transitions.double().exp()
        weights = scores.double().exp()

        # The forward pass and the backward pass share one loop.
        moves = torch.stack([self.moves, self.moves.T])
        both_weights = torch.stack([weights, weights.flip(0)], dim=1)
        messages = weights.new_zeros(time + 1, 2, lanes, states)
        messages[0, :, :, -1] = 1
        totals = weights.new_empty(time, 2, lanes, 1)
        steps = messages.unbind()
        for before, after, weight, total in zip(steps, steps[1:], both_weights, totals, strict=False):
            torch.bmm(before, moves, out=after).mul_(weight)
            after.div_(torch.sum(after, dim=-1, keepdim=True, out=total))

        self.log_normaliser = totals[:, 0].log().sum()
        self.past = messages[:-1, 0]  # all before each cell
        future = messages[1:, 1].flip(0)  # the cell and all after it
        joint = (self.past @ self.moves) * future
        total = joint.sum(dim=-1, keepdim=True)
        self.marginals, self.future = joint / total, future / total

    def transition_counts(self) -> Tensor:
        return self.moves * (self.past.flatten(0, 1).T @ self.future.flatten(0, 1))

    def along(self, path: Tensor) -> tuple[Tensor, Tensor]:
        """The probability of each state of the path: alone, and given the state before it."""
        onward = self.moves[_before(path, len(self.moves) - 1)] * self.future
        chosen = path[..., None]
        return self.marginals.gather(-1, chosen)[..., 0], onward.gather(-1, chosen)[..., 0] / onward.sum(dim=-1)


class _LogNormaliser(torch.autograd.Function):
    """Its gradients are the marginals, which is much cheaper than tracing the loop."""

    @staticmethod
    def forward(context: Any, scores: Tensor, transitions: Tensor) -> tuple[Tensor, Tensor]:
        context.posterior = posterior = Posterior(scores, transitions)
        context.save_for_backward(scores, transitions)
        context.set_materialize_grads(False)
        return posterior.log_normaliser.to(scores.dtype, copy=True), posterior.marginals.to(scores.dtype, copy=True)

    @staticmethod
    def backward(context: Any, of_total: Tensor | None, of_marginals: Tensor | None) -> tuple[Tensor, Tensor]:
        scores, transitions = context.saved_tensors
        counts = context.posterior.marginals, context.posterior.transition_counts()
        gradients = [count * (0 if of_total is None else of_total) for count in counts]
        if of_marginals is not None:  # second derivatives are symmetric, so one nudge along this gradient gives them
            nudged = Posterior(scores.double() + _NUDGE * of_marginals.double(), transitions)
            gradients[0] += (nudged.marginals - counts[0]) / _NUDGE
            gradients[1] += (nudged.transition_counts() - counts[1]) / _NUDGE
        return gradients[0].to(scores.dtype), gradients[1].to(transitions.dtype)


def log_normaliser(scores: Tensor, transitions: Tensor) -> tuple[Tensor, Tensor]:
    """The sum over all sentences, and each state's marginal probability."""
    return _LogNormaliser.apply(scores, transitions)


def path_scores(scores: Tensor, transitions: Tensor, path: Tensor) -> Tensor:
    """What each cell adds to the score of the path."""
    moves = _before(path, len(transitions) - 1) * len(transitions) + path
    return scores.gather(-1, path[..., None])[..., 0] + transitions.flatten().gather(0, moves.flatten()).view_as(path)


@torch.no_grad()
def best_path(scores: Tensor, transitions: Tensor) -> Tensor:
    """Viterbi: the best state of each cell."""
    best = transitions[-1] + scores[0]
    pointers = []
    for step in scores[1:]:
        best, pointer = (best[:, :, None] + transitions).max(dim=1)
        best = best + step
        best = best - best.amax(dim=1, keepdim=True)  # exactly zero on a separator, so no rounding crosses it
        pointers.append(pointer)
    path = [best.argmax(dim=1)]
    for pointer in reversed(pointers):
        path.append(pointer.gather(1, path[-1][:, None])[:, 0])
    return torch.stack(path[::-1])
