import itertools
import json
import math
import random

import numpy as np
import pytest
import torch
from helpers import PEOPLE, PLACES, TINY, found, toy_sentences, toy_texts, write_conll, write_parquet

import tagbeam
from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.schemas.lanes import SEPARATOR
from tagbeam.schemas.model_input import model_input
from tagbeam.schemas.tags import TagSet
from tagbeam.training.data.dataset import DataOptions, load_dataset
from tagbeam.training.data.reader import Reader
from tagbeam.training.fit.examples import Examples
from tagbeam.training.fit.trainer import Trainer
from tagbeam.training.network import crf
from tagbeam.training.network.model import as_tensors
from tagbeam.training.network.model_folder import TrainedModel

FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def description(folder):
    return json.loads((folder / "model.json").read_text())


def test_a_run_leaves_a_whole_folder(toy_model):
    names = ["history.json", "learning-curve.png", "model.json", "model.onnx", "vocabulary.txt", "weights.safetensors"]
    assert sorted(path.name for path in toy_model.iterdir()) == names
    assert found(tagbeam.load(toy_model).label("Anna Berg lives in Paris.")) == [("PER", "Anna Berg"), ("LOC", "Paris")]


def test_an_interrupted_run_resumes_to_the_same_model(cli, toy_files, toy_model, tmp_path, monkeypatch):
    command = ("train", toy_files[0], "--dev", toy_files[1], "--out", tmp_path, "--epochs", 4, *FLAGS)
    run_epoch = Trainer.run_epoch

    def interrupted(trainer, epoch, on_progress):
        loss = run_epoch(trainer, epoch, on_progress)
        if epoch == 2:
            raise KeyboardInterrupt
        return loss

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "run_epoch", interrupted)
        assert cli(*command).status == 130
    assert "unfinished run" in cli(*command, "--seed", 2).err
    assert "Resuming after epoch 2" in cli(*command).err
    assert weights(tmp_path) == weights(toy_model)

    assert "already holds another model" in cli(*command, "--seed", 2).err
    assert cli(*command, "--seed", 2, "--overwrite").status == 0
    assert weights(tmp_path) != weights(toy_model)


def test_the_model_kept_is_the_running_average_of_the_steps(toy_files, tmp_path, monkeypatch):
    biases, run_epoch = [], Trainer.run_epoch

    def watched(trainer, epoch, on_progress):
        return run_epoch(trainer, epoch, lambda _: biases.append(trainer.tagger.output.bias.detach().numpy().copy()))

    monkeypatch.setattr(Trainer, "run_epoch", watched)
    options = {"dev": toy_files[1], "epochs": 2, "calibrate": False, **TINY, "batch_sentences": 10, "least_steps": 0}
    folder = tagbeam.train(toy_files[0], tmp_path, **options)
    steps = len(biases) // 2 * description(folder)["training"]["best_epoch"]
    weights_of_steps = [math.comb(step, 9) for step in range(steps)]  # the closed form of moving by 10 / step
    expected = np.average(biases[:steps], axis=0, weights=weights_of_steps)
    assert TrainedModel.load(folder).tagger.output.bias.detach().numpy() == pytest.approx(expected, abs=1e-5)
    assert biases[steps - 1] != pytest.approx(expected, abs=1e-5)


def test_unused_weights_decay_unless_the_model_is_being_fine_tuned(toy_files, tmp_path):
    def unused_byte(name, **options):
        folder = tagbeam.train(toy_files[0], tmp_path / name, dev=toy_files[1], epochs=1, **options)
        return TrainedModel.load(folder).tagger.speller.vectors[255].detach().numpy()

    options = TINY | {"schedule": "constant", "average": False, "batch_sentences": 10, "least_steps": 0}
    steps = math.ceil(len(Reader().read(toy_files[0])) / 10)
    start, decayed = unused_byte("plain", weight_decay=0.0, **options), unused_byte("decayed", **options)
    assert decayed == pytest.approx(start * (1 - 0.1 * TINY["learning_rate"]) ** steps, rel=1e-4)
    assert unused_byte("tuned", init=tmp_path / "decayed").tolist() == decayed.tolist()


def test_r_drop_makes_two_dropout_passes_agree(toy_files, tmp_path):
    def disagreement(weight):
        folder = tagbeam.train(toy_files[0], tmp_path / str(weight), epochs=3, consistency=weight, **TINY)
        model, sentences = TrainedModel.load(folder), Reader().read(toy_files[1]).sentences()
        inputs = as_tensors(model_input(sentences, model.vocabulary, 64)[0], torch.device("cpu"))
        with torch.no_grad():
            passes = [model.tagger.train()(inputs).tag_scores for _ in range(2)]
            states = (crf.state_scores(scores, inputs["tokens"] == SEPARATOR) for scores in passes)
            first, second = (crf.Posterior(scores, model.tagger.transitions()).marginals for scores in states)
        return (first - second).abs().sum()

    assert disagreement(1.0) < 0.7 * disagreement(0.0)


def test_flags_win_over_the_file_and_the_file_over_the_preset(cli, toy_files, tmp_path):
    (tmp_path / "a.toml").write_text('\ufeffpreset = "paper"\nepochs = 9\ninput-dropout = 0.02\n')
    result = cli("train", toy_files[0], "--out", tmp_path / "m", "--config", tmp_path / "a.toml", "--epochs", 1, *FLAGS)
    assert "Task: spans (LOC, PER)" in result.err
    settings = description(tmp_path / "m")["settings"]
    assert (settings["epochs"], settings["input_dropout"], settings["schedule"]) == (1, 0.02, "inverse")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch = 3", "Did you mean 'epochs'"),
        ('epochs = "3"', "type int"),
        ("input_dropout = 1.5", "between"),
        ("epochs", "not valid TOML"),
    ],
)
def test_faulty_settings(cli, toy_files, tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    assert message in cli("train", toy_files[0], "--out", tmp_path / "m", "--config", tmp_path / "a.toml").err


def test_a_zero_typed_for_the_letter_o_is_not_learned(cli, toy_files, tmp_path):
    (tmp_path / "train").write_text(toy_files[0].read_text().replace("\tO", "\t0"))
    assert "not the letter O" in cli("train", tmp_path / "train", "--out", tmp_path / "m").err


def test_a_file_without_blank_lines_is_cut_into_sentences(cli, toy_files, tmp_path):
    (tmp_path / "train").write_text(toy_files[0].read_text().replace("\n\n", "\n"))
    assert (
        "Training on 8 sentences"
        in cli("train", tmp_path / "train", "--out", tmp_path / "m", "--epochs", 1, *FLAGS).err
    )


def test_warnings_come_before_training(cli, toy_files, tmp_path):
    write_conll(tmp_path / "dev", [[("Peter", "B-PER"), ("at", "O"), ("Acme", "B-ORG")]])
    (tmp_path / "vectors").write_text("der 1 2\ndie 3 4\n")
    options = ("--dev", tmp_path / "dev", "--vectors", tmp_path / "vectors", "--epochs", 2)
    before = cli("train", toy_files[0], "--out", tmp_path / "m", *options).err.partition("Epoch 1")[0]
    assert "only the dev data has ORG" in before
    assert "cover 0.0%" in before
    assert description(tmp_path / "m")["training"]["dev"]["recall"] == 50


def test_fine_tuning_adds_tags(cli, toy_model, tmp_path):
    sentences = toy_sentences(200, random.Random(1), {"PER": PEOPLE, "LOC": PLACES})
    write_conll(
        tmp_path / "new", [[(word, "B-DAY" if word == "Monday" else tag) for word, tag in s] for s in sentences]
    )
    assert (
        "shape" in cli("train", tmp_path / "new", "--init", toy_model, "--out", tmp_path / "m", "--word-units", 5).err
    )
    assert cli("train", tmp_path / "new", "--init", toy_model, "--out", tmp_path / "m", "--epochs", 8).status == 0
    spans = tagbeam.load(tmp_path / "m").label("She flew from Paris to Berlin on Monday.")
    assert found(spans) == [("LOC", "Paris"), ("LOC", "Berlin"), ("DAY", "Monday")]


@pytest.mark.parametrize(("preset", "rate"), [("default", 0.03), ("rei", 1.0)])
def test_error_detection(tmp_path, preset, rate):
    chance = random.Random(0)
    verbs = [chance.choice(["goes", "goes", "go"]) for _ in range(300)]
    write_conll(tmp_path / "train", [[("She", "c"), (verb, "ci"[verb == "go"]), ("home", "c")] for verb in verbs])
    folder = tagbeam.train(
        tmp_path / "train", tmp_path / "m", preset=preset, epochs=3, **TINY | {"learning_rate": rate}
    )
    assert json.loads((folder / "history.json").read_text())["metric"] == "F0.5"
    assert not description(folder)["settings"]["crf"]
    assert [found(spans) for spans in tagbeam.load(folder).label(["She go home", "She goes home"])] == [
        [("i", "go")],
        [],
    ]


def test_the_language_model_leaves_the_export_no_larger(toy_files, tmp_path):
    folders = [tagbeam.train(toy_files[1], tmp_path / str(w), epochs=1, lm_weight=w, **TINY) for w in (0.0, 0.1)]
    assert len({(folder / "model.onnx").stat().st_size for folder in folders}) == 1
    assert weights(folders[0]) != weights(folders[1])


def test_swapped_mentions_keep_their_labels_and_contexts(toy_files):
    tag_set = TagSet.iobes(("LOC", "PER"))
    before = Examples.from_corpus(Reader().read(toy_files[0]), tag_set)
    after = before.with_swapped_mentions(tag_set, 0.5, np.random.default_rng(0))
    words = after.sentences.words.take(after.sentences.tokens).to_pylist()
    spans = tag_set.spans(after.tags, after.sentences.offsets)
    assert not np.array_equal(before.sentences.tokens, after.sentences.tokens)
    assert spans.labels.tolist() == tag_set.spans(before.tags, before.sentences.offsets).labels.tolist()
    assert all(
        " ".join(words[a:b]) in (PLACES, PEOPLE)[c]
        for a, b, c in zip(spans.starts, spans.ends, spans.labels, strict=True)
    )
    assert after.sentences.tokens[after.tags == 0].tolist() == before.sentences.tokens[before.tags == 0].tolist()


def test_mentions_are_swapped_within_their_own_file(tmp_path):
    rows = {"en": [("in", "O"), ("London", "B-LOC")], "ru": [("в", "O"), ("Москве", "B-LOC")]}
    files = [write_conll(tmp_path / name, [row] * 50) for name, row in rows.items()]
    data = load_dataset(files, files[0], DataOptions(Reader()))
    before = Examples.from_corpus(data.train, data.tag_set, sources=data.sources)
    after = before.with_swapped_mentions(data.tag_set, 0.9, np.random.default_rng(0))
    assert after.sentences.tokens.tolist() == before.sentences.tokens.tolist()


def test_made_up_errors_are_marked_where_the_text_changed(tmp_path):
    right, wrong = "She/c walks/c to/c town/c", "She/c walking/i to/c town/c"
    write_conll(tmp_path / "train", [[pair.split("/") for pair in row.split()] for row in [right] * 300 + [wrong]])
    tag_set = TagSet("errors", ("c", "i"), "i")
    made = Examples.from_corpus(Reader().read(tmp_path / "train"), tag_set)
    made = made.with_made_up_errors(tag_set, 0.1, np.random.default_rng(0))
    words = made.sentences.words.take(made.sentences.tokens).to_pylist()
    pairs = [f"{word}/{tag_set.names[tag]}" for word, tag in zip(words, made.tags, strict=True)]
    rows = {" ".join(pairs[start:end]) for start, end in itertools.pairwise(made.sentences.offsets)}
    shortened = {"She/c to/i town/c", "She/c walks/c town/i", "She/c walking/i town/i", "She/c town/i"}
    assert {right, wrong, "She/c to/i town/c"} <= rows <= {right, wrong, *shortened}


def test_the_fitted_tokenizer_is_used_in_labelling(tmp_path):
    write_conll(
        tmp_path / "train", [[("We", "O"), ("saw", "O"), (f"IL-{n % 9}", "B-GENE"), (".", "O")] for n in range(100)]
    )
    folder = tagbeam.train(tmp_path / "train", tmp_path / "m", epochs=3, **TINY)
    assert not description(folder)["tokenizer"]["split_hyphens"]
    assert found(tagbeam.load(folder).label("We saw IL-2.")) == [("GENE", "IL-2")]


def test_runs_are_plotted_together(cli, toy_model, tmp_path):
    assert cli("plot", toy_model, toy_model / ".", "--out", tmp_path / "a.png").status == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_distilling_from_our_own_models_caches_their_labels(cli, toy_model, toy_files, tmp_path, monkeypatch):
    source = write_parquet(tmp_path / "in.parquet", {"text": toy_texts(150)})
    command = (
        "distill",
        source,
        "--teacher",
        "ner",
        "--teacher",
        toy_model,
        "--gold",
        toy_files[1],
        "--out",
        tmp_path / "m",
    )
    assert cli(*command, "--epochs", 1, *FLAGS).status == 0
    monkeypatch.setattr(OnnxModel, "predict", None)
    assert cli(*command, "--epochs", 4, "--overwrite", *FLAGS).status == 0
    monkeypatch.undo()
    assert found(tagbeam.load(tmp_path / "m").label("Sarah lives in Canada.")) == [("PER", "Sarah"), ("LOC", "Canada")]
    assert "different tasks" in cli(*command, "--teacher", "pos").err
