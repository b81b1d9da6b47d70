"""The CRF in PyTorch and in ONNX, against a list of every path."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tagbeam.export.builder import FLOAT, INT32, Builder
from tagbeam.export.crf_graph import decode_stepwise
from tagbeam.export.crf_wide_graph import decode_wide
from tagbeam.pipeline.system.onnx_sessions import cpu_session
from tagbeam.schemas.lanes import SEPARATOR, Lanes
from tagbeam.schemas.model_info import FORBIDDEN
from tagbeam.schemas.ragged import offsets_of
from tagbeam.schemas.tags import Prediction, Spans, TagSet
from tagbeam.training.network import crf, losses
from tagbeam.training.network.settings import NetworkSettings

TAG_SETS = [TagSet.iobes(("X",)), TagSet("tokens", ("a", "b", "c")), TagSet.iobes(("X", "Y"))]


def random_case(seed, lengths, tag_set, spread=2.0):
    random, count = np.random.default_rng(seed), len(tag_set.names)
    learned = random.normal(0, 2, (count + 1, count + 1))
    transitions = np.where(tag_set.legal_transitions(), learned * (seed % 4 != 3), FORBIDDEN)
    transitions[-1, -1] = 0
    lanes = Lanes.pack(lengths, 2)
    scores = random.uniform(-spread, spread, (lanes.height, lanes.width, count)).astype(np.float32)
    return scores, lanes.grid(np.zeros(lengths.sum(), int)), transitions.astype(np.float32), lanes


def with_torch(scores, tokens, transitions):
    states = crf.state_scores(torch.tensor(scores).double(), torch.tensor(tokens == SEPARATOR))
    moves = torch.tensor(transitions).double()
    path = crf.best_path(states, moves)
    return [grid.numpy() for grid in (path, *crf.Posterior(states, moves).along(path))]


def with_onnx(scores, tokens, transitions, decode=decode_stepwise):
    graph, axes = Builder(), ["time", "lanes"]
    values = zip("abc", decode(graph, "scores", "tokens", transitions), (INT32, FLOAT, FLOAT), strict=True)
    inputs = {"scores": (FLOAT, ["time", "states", "lanes"]), "tokens": (INT32, axes)}
    model = graph.model(inputs, {name: (value, kind, axes) for name, value, kind in values})
    scores = np.pad(scores, ((0, 0), (0, 0), (0, 1))).transpose(0, 2, 1)
    return cpu_session(model.SerializeToString()).run(None, {"scores": scores, "tokens": tokens})


def with_wide_onnx(scores, tokens, transitions):
    return with_onnx(scores, tokens, transitions, decode_wide)


def every_path(scores, transitions):
    paths = np.array(list(itertools.product(range(scores.shape[1]), repeat=len(scores))))
    bounded = np.pad(paths, ((0, 0), (1, 1)), constant_values=-1)
    totals = scores.astype(float)[np.arange(len(scores)), paths].sum(axis=1)
    return paths, totals + transitions.astype(float)[bounded[:, :-1], bounded[:, 1:]].sum(axis=1)


@pytest.mark.parametrize("decoder", [with_torch, with_onnx, with_wide_onnx])
def test_best_paths_and_span_probabilities_equal_enumeration(decoder):
    lengths = np.array([4, 1, 2, 3])
    for seed in range(400):
        scores, tokens, transitions, lanes = random_case(seed, lengths, TAG_SETS[seed % 3], [2, 50][seed % 5 == 0])
        prediction = Prediction(*(grid.ravel()[lanes.cells] for grid in decoder(scores, tokens, transitions)))
        for first, end in itertools.pairwise(offsets_of(lengths)):
            paths, totals = every_path(scores.reshape(-1, scores.shape[2])[lanes.cells[first:end]], transitions)
            best, chances = paths[totals.argmax()], np.exp(totals - np.logaddexp.reduce(totals))
            assert prediction.tags[first:end].tolist() == best.tolist()
            starts, ends = np.triu_indices(len(best) + 1, 1)
            expected = [
                chances[(paths[:, a:b] == best[a:b]).all(axis=1)].sum() for a, b in zip(starts, ends, strict=True)
            ]
            assert prediction.probabilities(Spans(starts + first, ends + first, starts)) == pytest.approx(
                expected, abs=1e-5
            )


@pytest.mark.parametrize("seed", range(12))
def test_normaliser_and_its_gradient(seed):
    lengths = np.array([3, 1, 2])
    scores, tokens, transitions, lanes = random_case(seed, lengths, TAG_SETS[seed % 3])
    rows = scores.reshape(-1, scores.shape[2])[lanes.cells]
    parts = np.split(rows, np.cumsum(lengths)[:-1])
    expected = sum(np.logaddexp.reduce(every_path(part, transitions)[1]) for part in parts)

    def normaliser(scores, transitions):
        return crf.log_normaliser(crf.state_scores(scores, torch.tensor(tokens == SEPARATOR)), transitions)

    inputs = [torch.tensor(array).double().requires_grad_() for array in (scores, transitions)]
    assert normaliser(*inputs)[0].item() == pytest.approx(expected)
    assert torch.autograd.gradcheck(normaliser, inputs, fast_mode=True)


@pytest.mark.parametrize("has_crf", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_disagreement_is_over_whole_paths_so_transitions_cannot_hide_it(seed, has_crf):
    scores, tokens, transitions, _ = random_case(seed, np.array([3, 3]), TAG_SETS[seed % 3])
    transitions *= has_crf
    left, right = (torch.tensor(every_path(scores[:3, lane], transitions)[1]).log_softmax(0) for lane in (0, 1))
    expected = (left.exp() - right.exp()) @ (left - right) / 2

    if has_crf:  # one tag wins at every token, and no path's probability changes
        scores[..., 2] += 20
        transitions[:, 2] -= 20
    tagger = SimpleNamespace(settings=NetworkSettings(crf=has_crf), transitions=lambda: torch.tensor(transitions))
    marginals = losses.tagging_loss(tagger, torch.tensor(scores), torch.tensor(tokens).long()).marginals
    assert losses.disagreement(torch.tensor(scores), marginals).item() == pytest.approx(expected.item(), abs=1e-4)


def test_long_sentences_with_extreme_scores_stay_exact():
    scores, tokens, transitions, _ = random_case(0, np.array([1238, 600, 500]), TAG_SETS[2], spread=50)
    scores = np.round(scores)  # float32 then adds without rounding away a near tie
    states = crf.state_scores(torch.tensor(scores).double(), torch.tensor(tokens == SEPARATOR))
    moves = torch.tensor(transitions).double()
    forward = moves[-1] + states[0]
    for step in states[1:]:
        forward = torch.logsumexp(forward[:, :, None] + moves, dim=1) + step
    assert crf.log_normaliser(states, moves)[0].item() == pytest.approx(forward.logsumexp(dim=1).sum().item())
    for ours, theirs in zip(
        with_onnx(scores, tokens, transitions), with_torch(scores, tokens, transitions), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("decoder", [with_onnx, with_wide_onnx])
def test_ties_never_give_an_illegal_path(decoder):
    tag_set, lanes = TAG_SETS[2], Lanes.pack(np.full(50, 12), 4)
    scores = np.random.default_rng(0).integers(0, 2, (lanes.height, lanes.width, len(tag_set.names)))
    transitions = np.where(tag_set.legal_transitions(), 0, FORBIDDEN).astype(np.float32)
    tags = decoder(scores.astype(np.float32), lanes.grid(np.zeros(600, int)), transitions)[0]
    assert tag_set.legal_transitions()[tags[:-1], tags[1:]].all()
