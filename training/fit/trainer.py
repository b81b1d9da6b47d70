"""One epoch of gradient steps, for every preset."""

import copy
from collections.abc import Callable
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from tagbeam.schemas.model_input import Vocabulary, model_input
from tagbeam.schemas.ragged import Bools
from tagbeam.schemas.tags import TagSet
from tagbeam.training.fit.examples import Examples
from tagbeam.training.fit.rehearsal import Rehearsal
from tagbeam.training.fit.settings import Settings
from tagbeam.training.network import losses
from tagbeam.training.network.model import Tagger, as_tensors, has_fast_bfloat16

# A GPU takes as long for a wide step as for a narrow one, so there the longest sentence alone sets the height.
_LANES = {"cpu": 64, "cuda": 4096}
_AVERAGED_SHARE = 0.1  # the average reaches back over about this share of the steps so far


def _copy(tagger: Tagger) -> Tagger:
    """The buffers never change, and the frozen vectors among them are most of a model."""
    return copy.deepcopy(tagger, {id(buffer): buffer for buffer in tagger.buffers()})


class Trainer:
    def __init__(
        self,
        tagger: Tagger,
        settings: Settings,
        vocabulary: Vocabulary,
        tag_set: TagSet,
        examples: Examples,
        device: torch.device,
        old_labels: Bools | None = None,
    ) -> None:
        """With `old_labels`, the tagger as it is now guides itself wherever the examples leave those unmarked."""
        self.tagger, self.vocabulary, self.tag_set, self.device = tagger, vocabulary, tag_set, device
        self.settings = settings
        self.examples = examples.with_case_variants() if settings.recase_rate else examples
        fitting = len(examples.sentences) // settings.least_steps if settings.least_steps else settings.batch_sentences
        self.batch_sentences = min(settings.batch_sentences, max(4, fitting))
        self.bfloat16 = settings.bfloat16 and device.type == "cpu" and has_fast_bfloat16(device)

        self.modules = nn.ModuleDict({"tagger": tagger})
        if settings.lm_weight:
            self.modules["language_model"] = losses.LanguageModel(settings.word_units, examples.word_classes)
        parameters = list(self.modules.to(device).parameters())
        if settings.average:
            self.modules["average"] = _copy(tagger)
        self.rehearsal = None if old_labels is None else Rehearsal(vocabulary, examples, old_labels)
        self.guide = None if old_labels is None else _copy(tagger).train()
        self.optimiser = (
            torch.optim.AdamW(parameters, weight_decay=settings.weight_decay, fused=True)
            if settings.optimiser == "adam"
            else torch.optim.Adadelta(parameters, rho=0.95)
        )

    @property
    def result(self) -> Tagger:
        """The tagger to score and keep."""
        return cast(Tagger, self.modules["average"]) if self.settings.average else self.tagger

    def run_epoch(self, epoch: int, on_progress: Callable[[float], None]) -> float:
        """Train for the epoch with this index, and return the loss per sentence.

        Its randomness depends on the seed and the index alone, so a resumed run repeats an unbroken one.
        """
        settings, examples = self.settings, self.examples
        random = np.random.default_rng([settings.seed, epoch])
        torch.manual_seed(int(random.integers(2**62)))
        if settings.mention_swap:
            examples = examples.with_swapped_mentions(self.tag_set, settings.mention_swap, random)
        if settings.made_up_errors:
            examples = examples.with_made_up_errors(self.tag_set, settings.made_up_errors, random)
        if settings.recase_rate:
            examples = examples.recased(settings.recase_rate, random)
        if self.rehearsal:
            examples = self.rehearsal.added_to(examples, random)

        self.modules.train()
        total, done, count = torch.zeros((), device=self.device), 0, len(examples.sentences)
        for batch in examples.batches(self.batch_sentences, random):
            self.optimiser.param_groups[0]["lr"] = settings.rate_at(epoch + done / count)
            self.optimiser.zero_grad()
            loss = self._loss(batch)
            (loss / len(batch.sentences)).backward()
            if settings.clip:
                nn.utils.clip_grad_norm_(self.optimiser.param_groups[0]["params"], settings.clip, foreach=True)
            self.optimiser.step()
            total += loss.detach()
            done += len(batch.sentences)
            if settings.average:
                self._update_average(len(batch.sentences) / (epoch * count + done))
            on_progress(epoch + done / count)
        return float(total) / count

    @torch.no_grad()
    def _update_average(self, step_share: float) -> None:
        for average, latest in zip(self.result.parameters(), self.tagger.parameters(), strict=True):
            average.lerp_(latest, min(1.0, step_share / _AVERAGED_SHARE))

    def _loss(self, examples: Examples) -> Tensor:
        settings = self.settings
        arrays, lanes = model_input(examples.sentences, self.vocabulary, _LANES[self.device.type])
        # For R-Drop the grid holds each sentence twice; the bytes are read once.
        passes = 2 if settings.consistency else 1
        arrays["tokens"], arrays["tags"] = np.tile(arrays["tokens"], passes), np.tile(lanes.grid(examples.tags), passes)
        batch = as_tensors(arrays | {"classes": lanes.grid(examples.word_classes)}, self.device)

        with torch.autocast("cpu", enabled=self.bfloat16):
            guide = self._guidance(batch)
            outputs = self.tagger(batch)
        if examples.unmarked is None:
            loss, marginals = losses.tagging_loss(self.tagger, outputs.tag_scores, batch["tags"])
        else:
            allowed = np.pad(examples.allowed_tags(self.tag_set), ((0, 1), (0, 0)))  # the last row is a separator's
            grid = torch.from_numpy(allowed[np.tile(lanes.grid(np.arange(len(examples.tags))), passes)]).to(self.device)
            loss, marginals = losses.partial_loss(self.tagger, outputs.tag_scores, grid, guide)
        loss = (loss + outputs.spelling_loss) / passes
        if settings.consistency:
            loss = loss + settings.consistency * losses.disagreement(outputs.tag_scores, marginals)
        if settings.lm_weight:
            first_pass = outputs.states[:, : lanes.width].float()
            loss = loss + settings.lm_weight * self.modules["language_model"](first_pass, batch["classes"])
        return loss

    @torch.no_grad()
    def _guidance(self, batch: dict[str, Tensor]) -> losses.Guide | None:
        """With the same dropout as the tagger is about to get, so that it has nothing to unlearn at the start."""
        if self.guide is None:
            return None
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            return losses.Guide(self.guide(batch).tag_scores, self.guide.transitions())
