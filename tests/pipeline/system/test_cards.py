"""The GPU path on fake cards, which run the GPU's form of the graph on the CPU."""

import os
import signal
import threading
from collections import Counter
from types import SimpleNamespace

import pytest
from helpers import found, read_output, toy_texts, write_parquet

import tagbeam
from tagbeam.pipeline.annotators import onnx_model
from tagbeam.pipeline.system import cards
from tagbeam.pipeline.system.cards import CardMemory, budgets
from tagbeam.pipeline.system.onnx_sessions import cpu_session

GIB = 1 << 30
TEXTS = toy_texts(12_000)


@pytest.fixture
def machine(monkeypatch):
    """Three cards, of which another program has filled the first."""
    state = SimpleNamespace(arenas={}, calls=[], before=lambda inputs: None)

    def session(model, card):
        real = cpu_session(model)

        def run(outputs, inputs, options):
            state.before(inputs)
            state.calls.append((card, threading.get_ident(), inputs["tokens"].size))
            return real.run(outputs, inputs)

        return SimpleNamespace(run=run, get_modelmeta=real.get_modelmeta)

    memories = [CardMemory(GIB // 2, 8 * GIB), *[CardMemory(3 * GIB, 8 * GIB)] * 2]
    monkeypatch.setattr(cards, "card_memories", lambda: memories)
    monkeypatch.setattr(cards, "_register_arena", state.arenas.__setitem__)
    monkeypatch.setattr(cards, "cuda_session", session)
    monkeypatch.setattr(cards, "_cards", None)
    monkeypatch.setattr(onnx_model, "_loaded", {})
    monkeypatch.setattr(onnx_model, "resolve_device", lambda device: device)
    return state


def test_sixteen_processes_together_fit_one_card():
    assert 16 * budgets([CardMemory(22 * GIB, 22 * GIB)], 1 / 16)[0] <= 11 * GIB


def test_models_share_the_free_cards_and_workers_give_the_cpus_spans(cli, machine, tmp_path, ner):
    source = write_parquet(tmp_path / "in.parquet", {"text": TEXTS})
    result = cli("label", source, tmp_path / "out", "-m", "ner", "-m", "pos", "--device", "cuda", "--workers", 2)
    assert result.status == 0, result.err
    assert machine.arenas == {1: 2 * GIB, 2: 2 * GIB}
    assert Counter(card for card, _, _ in machine.calls).keys() == {1, 2}
    assert len({thread for _, thread, _ in machine.calls}) <= 2 * cards.CALLS_PER_CARD
    on_cards = read_output(tmp_path / "out")["ner"].to_pylist()
    assert list(map(found, on_cards)) == list(map(found, ner.label(TEXTS)))


@pytest.mark.parametrize(
    "message", ["BFCArena: Failed to allocate", "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"]
)
def test_calls_shrink_when_memory_runs_out_and_then_recover(machine, ner, message):
    def crowded(inputs):
        if inputs["tokens"].size > 3000:
            raise RuntimeError(message)

    model = tagbeam.load("ner", device="cuda", workers=1)
    roomy, machine.before = model._model.batch_tokens, crowded
    assert list(map(found, model.label(TEXTS[:2000]))) == list(map(found, ner.label(TEXTS[:2000])))
    assert 1000 < model._model.batch_tokens < roomy
    for _ in range(100):
        model.label("Maria left")
    assert model._model.batch_tokens == roomy


def test_a_card_that_is_quite_full_is_explained(machine):
    def full(inputs):
        raise RuntimeError("CUDA failure 2: out of memory")

    model, machine.before = tagbeam.load("ner", device="cuda"), full
    with pytest.raises(tagbeam.TagbeamError, match="no memory left"):
        model.label(TEXTS[:100])


def test_a_dead_worker_ends_the_job_and_loses_nothing(cli, machine, tmp_path, monkeypatch):
    from tagbeam.pipeline.system import processes

    started, start = [], processes._Worker.__init__
    monkeypatch.setattr(
        processes._Worker, "__init__", lambda worker: start(worker) or started.append(worker.process.pid)
    )
    machine.before = lambda inputs: started and os.kill(started.pop(), signal.SIGKILL)
    command = ("label", write_parquet(tmp_path / "in.parquet", {"text": TEXTS}), tmp_path / "out", "--device", "cuda")
    result = cli(*command, "--workers", 2)
    assert (result.status, "killed by signal 9" in result.err, (tmp_path / "out/_SUCCESS").exists()) == (1, True, False)
    machine.before = lambda inputs: None
    assert cli(*command, "--workers", 2).status == 0
    assert read_output(tmp_path / "out")["text"].to_pylist() == TEXTS
