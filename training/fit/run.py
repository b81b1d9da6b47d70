"""A training run, from labelled files to a model folder."""

import hashlib
import json
import math
import os
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from tagbeam.pipeline.system.hardware import usable_cores
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import ONNX_FILE, ModelInfo
from tagbeam.training.data.dataset import Dataset
from tagbeam.training.data.options import Say
from tagbeam.training.data.vectors import Vectors, coverage_note
from tagbeam.training.fit.checkpoint import Checkpoint, copy_parameters
from tagbeam.training.fit.dev_set import DevSet
from tagbeam.training.fit.examples import Examples
from tagbeam.training.fit.history import CURVE_FILE, HISTORY_FILE, Epoch, History, plot_histories
from tagbeam.training.fit.row_context import fit_row_context
from tagbeam.training.fit.settings import Settings
from tagbeam.training.fit.skimming import fit_skimming
from tagbeam.training.fit.trainer import Trainer
from tagbeam.training.network.lexicon import build_lexicon, with_new_affixes
from tagbeam.training.network.model import Tagger
from tagbeam.training.network.model_folder import DESCRIPTION_FILE, TrainedModel
from tagbeam.training.scoring.evaluation import Gold
from tagbeam.training.scoring.scores import HEADLINE_NAMES


def training_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise TagbeamError("PyTorch cannot use CUDA here. Install a CUDA build of torch, or pass --device cpu.")
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(min(usable_cores(), 8))  # the matrices are too small for more
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def _lexicon_digest(model: TrainedModel) -> str:
    """Of the words and their frozen vectors, of which a run's id has only the scales."""
    digest = hashlib.sha256(model.vocabulary.to_text().encode())
    for table in (model.tagger.vectors, model.tagger.pieces):
        digest.update(table.codes.numpy().tobytes() if table else b"")
    return digest.hexdigest()


@dataclass(frozen=True)
class Start:
    vectors: Vectors | None = None
    pieces: Vectors | None = None
    init: TrainedModel | None = None
    licence: str | None = None  # that a model inherits from these, where it is known


@dataclass(frozen=True)
class Run:
    data: Dataset
    settings: Settings
    out: Path
    device: torch.device
    start: Start
    overwrite: bool
    say: Say
    on_progress: Callable[[float], None]  # gets the number of epochs done

    def execute(self) -> None:
        """Train, resuming if the folder holds this run's checkpoint, and save the best epoch."""
        run_id = self._run_id()
        model = self._new_model()
        checkpoint = Checkpoint(self.out, run_id, _lexicon_digest(model))
        if (self.out / DESCRIPTION_FILE).exists() and not self.overwrite and not checkpoint.path.exists():
            saved = TrainedModel.load(self.out)
            if (saved.notes["run_id"], _lexicon_digest(saved)) == (run_id, checkpoint.lexicon):
                self.say(f"{self.out} already holds this model.")
                return
            raise TagbeamError(f"{self.out} already holds another model. Choose another --out, or pass --overwrite.")
        self.out.mkdir(parents=True, exist_ok=True)

        gold = Gold(self.data.dev, self.data.tag_set)
        self._describe(gold)
        unmarked = self.data.unmarked if self.settings.keep_unmarked else None
        examples = Examples.from_corpus(self.data.train, gold.tag_set, unmarked, self.data.sources)
        dev = DevSet(gold, model.vocabulary, self.device, None if unmarked is None else self.data.unmarked_in_dev())
        history = self._train(model, examples, dev, checkpoint)

        if model.tagger.affixes:  # the export stores them in half the room
            model.tagger.affixes.learned.data = model.tagger.affixes.learned.data.half().float()
        model.notes = {"run_id": run_id, "best_epoch": history.best.number}
        if self.start.licence:
            model.notes["licence"] = self.start.licence
        if self.settings.calibrate:
            if self.data.tag_set.task == "errors":
                model.notes["error_shift"] = dev.fit_error_threshold(model.tagger)
            model.notes["temperature"] = dev.fit_temperature(model.tagger)
        scores = dev.score(model.tagger)
        model.notes["dev"] = scores.total.to_json() | {"accuracy": scores.accuracy}
        if self.settings.row_context:
            context = fit_row_context(model.tagger, dev, self.start.init.info.context if self.start.init else None)
            model.info = replace(model.info, context=context)
        if self.settings.skim and unmarked is None:  # or the data cannot say which words are of interest
            model.info = replace(model.info, skimming=fit_skimming(model, examples, dev))
        model.tagger.cpu()
        for stale in (ONNX_FILE, DESCRIPTION_FILE):
            (self.out / stale).unlink(missing_ok=True)
        model.save(self.out)
        plot_histories({self.out.resolve().name: history}, self.out / CURVE_FILE)
        checkpoint.path.unlink()
        self.say(f"Kept epoch {history.best.number}: dev {history.metric} {scores.headline:.2f}.")

    def _run_id(self) -> str:
        digest = hashlib.sha256(json.dumps([self.settings.digested(), self.data.digest()]).encode())
        for table in (self.start.vectors, self.start.pieces):
            digest.update(table.scales.tobytes() if table else b"")
        digest.update(self.start.init.notes["run_id"].encode() if self.start.init else b"")
        return digest.hexdigest()[:16]

    def _new_model(self) -> TrainedModel:
        torch.manual_seed(self.settings.seed)
        if self.start.init:
            vocabulary, tagger = self.start.init.vocabulary, self.start.init.retagged(self.settings, self.data.tag_set)
            if tagger.affixes:
                tagger.affixes = with_new_affixes(
                    tagger.affixes, self.data.train.sentences(), vocabulary, self.settings.affixes
                )
        else:
            vocabulary, tables = build_lexicon(
                self.data.train.sentences(), self.start.vectors, self.settings, self.start.pieces
            )
            tagger = Tagger(self.settings, self.data.tag_set, tables)
        info = ModelInfo(self.data.tag_set, vocabulary.lookup, self.data.tokenizer)
        info = replace(info, affixes=vocabulary.affixes, compounds=vocabulary.compounds)
        return TrainedModel(tagger, info, vocabulary, asdict(self.settings))

    def _describe(self, gold: Gold) -> None:
        train, tag_set = self.data.train, self.data.tag_set
        self.say(f"Task: {tag_set.task} ({', '.join(tag_set.labels)}); --task picks another.")
        self.say(
            f"Training on {len(train):,} sentences ({len(train.tokens):,} tokens) "
            f"on {self.device}; dev has {len(self.data.dev):,}."
        )
        if unseen := gold.labels[len(tag_set.labels) :]:
            self.say(f"Warning: only the dev data has {', '.join(unseen)}. These count as misses.")
        if self.settings.keep_unmarked and self.data.unmarked is not None:
            names = ", ".join(np.array(tag_set.labels)[self.data.unmarked.any(axis=0)])
            self.say(f"Some of the data never marks {names}, and is not taken to say that it has none.")
        if self.start.licence:
            escape = "" if self.start.init else " With --vectors none it inherits no licence."
            self.say(f"The model starts from a built-in one, and inherits its licence, {self.start.licence}.{escape}")
        if self.start.vectors and not self.start.pieces:
            self.say(coverage_note(self.start.vectors, train.sentences()))

    def _train(self, model: TrainedModel, examples: Examples, dev: DevSet, checkpoint: Checkpoint) -> History:
        """Leave the best epoch's parameters in the model."""
        settings, tag_set, train = self.settings, self.data.tag_set, self.data.train
        old_labels = None
        if self.start.init and examples.unmarked is not None:
            known = np.isin(tag_set.labels, self.start.init.info.tag_set.labels)
            old_labels = known if examples.unmarked[:, known].any() else None
        trainer = Trainer(model.tagger, settings, model.vocabulary, tag_set, examples, self.device, old_labels)
        best, history = checkpoint.restore(trainer, self.overwrite) or ({}, History(HEADLINE_NAMES[tag_set.task], []))
        if history.epochs:
            self.say(f"Resuming after epoch {len(history.epochs)}.")

        for done in range(len(history.epochs), settings.epochs):
            if settings.patience and done and done - history.best.number >= settings.patience:
                break
            started = time.perf_counter()
            loss = trainer.run_epoch(done, self.on_progress)
            seconds = time.perf_counter() - started
            if not math.isfinite(loss):
                raise TagbeamError(f"Training diverged in epoch {done + 1}. Try a lower --learning-rate.")
            epoch = Epoch(done + 1, loss, dev.score(trainer.result).headline, seconds, len(train.tokens) / seconds)
            history.epochs.append(epoch)
            if history.best is epoch:
                best = copy_parameters(trainer.result)
            checkpoint.save(trainer, best, history)
            Location.parse(self.out / HISTORY_FILE).write(history.to_json().encode())
            self.say(
                f"Epoch {epoch.number}/{settings.epochs}: loss {loss:.3f}, dev {history.metric} {epoch.dev_score:.2f}, "
                f"{epoch.tokens_per_second:,.0f} tokens/s{', best so far' if history.best is epoch else ''}"
            )
        model.tagger.load_state_dict(best, strict=False)
        return history
