"""Every architecture in PyTorch, and its exported graph."""

import dataclasses
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pyarrow as pa
import pytest
import torch
from helpers import REPOSITORY, TINY

import tagbeam
from tagbeam.export import crf_graph, graph
from tagbeam.export.check import check_export
from tagbeam.export.from_onnx import load_trained
from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.pipeline.system.onnx_sessions import cpu_session
from tagbeam.schemas.lanes import SEPARATOR
from tagbeam.schemas.model_info import OUTPUTS, ModelInfo
from tagbeam.schemas.model_input import Sentences, model_input
from tagbeam.schemas.ragged import offsets_of
from tagbeam.schemas.tags import TagSet
from tagbeam.training.data.reader import Reader
from tagbeam.training.data.vectors import Vectors
from tagbeam.training.fit.settings import choose_settings
from tagbeam.training.network import crf
from tagbeam.training.network.compression import compressed
from tagbeam.training.network.layers import LaneLSTM, dropout
from tagbeam.training.network.lexicon import build_lexicon
from tagbeam.training.network.losses import LanguageModel
from tagbeam.training.network.model import Tagger, as_tensors
from tagbeam.training.network.model_folder import TrainedModel
from tagbeam.training.network.word_features import Affixes, FrozenVectors

WORDS = pa.array([f"w{number}" for number in range(30)])
SIZES = {name: size for name, size in TINY.items() if name not in ("mixer_size", "vectors")}
ARCHITECTURES = {
    "default": (None, {}),
    "no-tanh": ("fast", {"tanh_size": 0}),
    "fast": ("fast", {}),
    "only-forbidding": ("fast", {"transition_tags": 0}),
    "rei": ("rei", {}),
    "pieces": ("fast", {"affixes": 50, "summary_size": 7, "vector_bytes": 5}),
    **{
        f"{kind}-{crf}": ("paper", {"features": kind, "crf": crf})
        for kind in ("word", "byte", "both")
        for crf in (False, True)
    },
}


def random_sentences(lengths):
    return Sentences(WORDS, np.random.default_rng(0).integers(30, size=sum(lengths)), offsets_of(np.array(lengths)))


def random_model(preset=None, changes=None):
    torch.manual_seed(0)
    settings, tag_set = choose_settings(preset, {}, SIZES | (changes or {})), TagSet.iobes(("X", "Y"))
    vectors = Vectors.rounded(WORDS[:20], np.random.default_rng(0).normal(size=(20, 12)))
    pieces = Vectors.rounded(pa.array(["w", "w1", "##1", "##2"]), np.random.default_rng(1).normal(size=(4, 6)))
    vocabulary, tables = build_lexicon(random_sentences([200]), vectors, settings, pieces if settings.affixes else None)
    tagger = Tagger(settings, tag_set, tables)
    for parameter in tagger.parameters():
        parameter.data = (parameter + torch.randn_like(parameter) * 0.3).half().float()
    info = ModelInfo(tag_set, vocabulary.lookup, affixes=vocabulary.affixes, compounds=vocabulary.compounds)
    return TrainedModel(tagger.eval(), info, vocabulary, dataclasses.asdict(settings))


def run(model, sentences, width):
    inputs, lanes = model_input(sentences, model.vocabulary, width)
    tensors = as_tensors(inputs, torch.device("cpu"))
    return model.tagger(tensors), tensors["tokens"] == SEPARATOR, lanes.cells


def torch_prediction(model, sentences):
    with torch.no_grad():
        outputs, separators, cells = run(model, sentences, 64)
        scores, transitions = crf.state_scores(outputs.tag_scores, separators), model.tagger.transitions()
        path = crf.best_path(scores, transitions)
        return [grid.flatten()[cells].numpy() for grid in (path, *crf.Posterior(scores, transitions).along(path))]


def assert_same(model, path, sentences):
    """The CPU's form is exact. The GPU's, run here on the CPU, is as near as float16 allows."""
    tags, *probabilities = torch_prediction(model, sentences)
    on_cpu = OnnxModel.load(str(path), "cpu").predict(sentences)
    assert on_cpu.tags.tolist() == tags.tolist()
    np.testing.assert_allclose([on_cpu.marginals, on_cpu.conditionals], probabilities, atol=1e-4)

    inputs, lanes = model_input(sentences, model.vocabulary, 64)
    wide_tags, marginals, _ = (
        grid.ravel()[lanes.cells] for grid in cpu_session(path.read_bytes()).run(OUTPUTS, inputs)
    )
    assert np.mean(wide_tags == tags) >= 0.995
    np.testing.assert_allclose(marginals[wide_tags == tags], probabilities[0][wide_tags == tags], atol=0.02)


def test_lanes_equal_a_plain_lstm_run_sentence_by_sentence():
    torch.manual_seed(0)
    ours, plain = LaneLSTM(5, 7), torch.nn.LSTM(5, 7, bidirectional=True)
    weights = [
        w for way in (0, 1) for w in (ours.input_weight[way], ours.state_weight[way], ours.bias[way], torch.zeros(28))
    ]
    plain.load_state_dict(dict(zip(plain.state_dict(), weights, strict=True)))
    inputs, separators = torch.randn(9, 1, 5) * 5, torch.tensor([0, 0, 0, 1, 0, 1, 0, 0, 1], dtype=torch.bool)[:, None]
    outputs = ours(inputs, separators)
    for part in (slice(0, 3), slice(4, 5), slice(6, 8)):
        torch.testing.assert_close(outputs[part], plain(inputs[part])[0])
    assert outputs[separators].abs().max() < 1e-20


@pytest.mark.parametrize("name", ["default", "rei"])
def test_sentences_are_independent_in_training_mode(name):
    model, sentences = random_model(*ARCHITECTURES[name]), random_sentences([4, 3, 2])
    changed = dataclasses.replace(
        sentences, tokens=np.where(np.arange(9) // 4 == 1, (sentences.tokens + 1) % 30, sentences.tokens)
    )
    changed.tokens[7] = sentences.tokens[7]
    scores = []
    for batch in (sentences, changed):
        torch.manual_seed(0)
        model.tagger.train()
        outputs, _, cells = run(model, batch, 1)
        scores.append(outputs.tag_scores.flatten(0, 1)[cells])
    same = (scores[0] - scores[1]).abs().amax(dim=1) < 1e-6
    assert same.tolist() == [True] * 4 + [False] * 3 + [True] * 2


def test_dropout_keeps_the_mean():
    torch.manual_seed(0)
    dropped = dropout(torch.ones(100_001), 0.3, training=True)
    assert (dropped.mean().item(), (dropped == 0).float().mean().item()) == pytest.approx((1, 0.3), abs=0.01)


def test_dropping_affixes_keeps_their_mean():
    torch.manual_seed(0)
    affixes, slots = Affixes(torch.tensor([0, 1]), torch.tensor([[0.0], [1.0]])), torch.ones(9, 5000, dtype=torch.int64)
    assert affixes.train()(slots, 0.3).mean().item() == pytest.approx(affixes.eval()(slots, 0.3).mean().item(), abs=0.1)


def test_no_language_model_head_sees_its_answer_or_another_sentence():
    torch.manual_seed(0)
    places = torch.tensor([0, 1, 2, SEPARATOR, 4, 5, SEPARATOR])[:, None]  # each word's class is its place
    inputs = torch.randn(7, 1, 3, requires_grad=True)
    seen_by = []
    for seen, answers in LanguageModel.examples(LaneLSTM(3, 4)(inputs, places == SEPARATOR), places):
        gradients = [torch.autograd.grad(state.sum(), inputs, retain_graph=True)[0][:, 0] for state in seen]
        sources = [(gradient.abs().amax(dim=1) > 1e-20).nonzero()[:, 0].tolist() for gradient in gradients]
        seen_by.append(dict(zip(answers.tolist(), sources, strict=True)))
    assert seen_by == [{1: [0], 2: [0, 1], 5: [4]}, {0: [1, 2], 1: [2], 4: [5]}]


def test_the_cosine_loss_moves_spellings_and_not_vectors():
    model = random_model("rei")
    run(model, random_sentences([5]), 1)[0].spelling_loss.backward()
    assert model.tagger.vectors.learned.grad is None
    assert model.tagger.speller.vectors.grad.abs().sum() > 0


def test_the_paper_forbids_no_transition_and_without_a_crf_each_token_takes_its_best_tag():
    transitions = random_model("paper").tagger.transitions()
    assert transitions[:-1, :-1].abs().max() < 10
    assert not transitions[-1].any()
    assert not transitions[:, -1].any()
    model, sentences = random_model(None, {"crf": False}), random_sentences([30, 5])
    outputs, _, cells = run(model, sentences, 64)
    assert torch_prediction(model, sentences)[0].tolist() == outputs.tag_scores.argmax(-1).flatten()[cells].tolist()


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_architecture_saves_and_exports_for_any_shape(name, tmp_path):
    model = random_model(*ARCHITECTURES[name])
    model.save(tmp_path)
    tagbeam.to_onnx(tmp_path, tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx")
    for lengths in ([1], [2], [500], [1, 2, 3] * 99 + [500, 1, 2]):
        assert_same(model, tmp_path / "m.onnx", random_sentences(lengths))
    torch.testing.assert_close(load_trained(tmp_path / "m.onnx").tagger.state_dict(), model.tagger.state_dict())


def test_compressed_vectors_are_near_the_real_ones():
    values = np.random.default_rng(0).normal(size=(2000, 7)) * np.linspace(0.1, 10, 2000)[:, None]
    small = compressed(Vectors.rounded(pa.array(map(str, range(2000))), values), most_bytes=4)
    table = FrozenVectors(*map(torch.from_numpy, (small.codes, small.scales, small.centroids)))
    errors = np.linalg.norm(table.rows(torch.arange(2000)).numpy() - np.pad(values, ((0, 0), (0, 1))), axis=1)
    assert small.codes.shape == (2000, 4)
    assert np.mean(errors / np.linalg.norm(values, axis=1)) < 0.12


def test_onnx_equals_pytorch_on_a_real_test_set(data, tmp_path):
    corpus = data / "data/conll2003-en"
    folder = tagbeam.train(corpus / "dev.conll.gz", tmp_path, epochs=1, skim=False, **TINY)
    assert_same(TrainedModel.load(folder), folder / "model.onnx", Reader().read(corpus / "test.conll.gz").sentences())


def test_a_graph_that_disagrees_is_not_written(toy_model, tmp_path, monkeypatch):
    def faulty(builder, scores, tokens, transitions):
        return crf_graph.decode_stepwise(builder, builder.op("Mul", scores, np.float32(1.1)), tokens, transitions)

    monkeypatch.setattr(graph, "decode_stepwise", faulty)
    with pytest.raises(tagbeam.TagbeamError, match="disagree"):
        tagbeam.to_onnx(toy_model, tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_the_export_script_writes_only_standard_operators(toy_model, tmp_path):
    subprocess.run([sys.executable, REPOSITORY / "export/to_onnx.py", toy_model, tmp_path / "m.onnx"], check=True)
    assert [opset.domain for opset in onnx.load(tmp_path / "m.onnx").opset_import] == [""]
    check_export((tmp_path / "m.onnx").read_bytes(), TrainedModel.load(toy_model))


def test_damaged_and_foreign_models_are_explained(cli, toy_model, tmp_path):
    folder = shutil.copytree(toy_model, tmp_path / "copy")
    (folder / "weights.safetensors").write_bytes(b"junk")
    assert "damaged" in cli("export", folder, tmp_path / "m.onnx").err
    (folder / "model.onnx").write_bytes(b"junk")
    assert "not a model made by" in cli("tag", "Hi", "-m", folder).err
    (folder / "model.json").write_text('{"format": 99}')
    assert "Upgrade tagbeam" in cli("export", folder, tmp_path / "m.onnx").err
