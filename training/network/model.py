"""The tagger: word features, word BiLSTM, tag scores, CRF."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from tagbeam.schemas.lanes import SEPARATOR
from tagbeam.schemas.model_info import FORBIDDEN, SCORE_LIMIT
from tagbeam.schemas.model_input import UNKNOWN_WORD
from tagbeam.schemas.tags import TagSet
from tagbeam.training.network.layers import LaneLSTM, dropout, linear
from tagbeam.training.network.settings import NetworkSettings
from tagbeam.training.network.word_features import Speller, SpellingGate, Tables


def as_tensors(arrays: Mapping[str, NDArray[np.int32]], device: torch.device) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array).to(device, torch.int64) for name, array in arrays.items()}


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Neighbours(nn.Module):
    """What each word says about the token before it, itself and the token after.

    In labelling these are rows of a table, which cost far less than the LSTM units that they replace.
    """

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(3 * size, inputs).uniform_(-1, 1) / inputs**0.5)

    def forward(self, features: Tensor, separators: Tensor) -> Tensor:
        said = functional.linear(features, self.weight).masked_fill(separators[..., None], 0)
        before, own, after = said.chunk(3, dim=-1)
        return before.roll(-1, 0) + own + after.roll(1, 0)  # what rolls round is a separator's or lands on one


@dataclass(frozen=True)
class Outputs:
    tag_scores: Tensor  # [time, lanes, tags]
    states: Tensor  # [time, lanes, 2 * word units]
    spelling_loss: Tensor | float


class Tagger(nn.Module):
    learns_transition: Tensor
    fixed_transitions: Tensor

    def __init__(self, settings: NetworkSettings, tag_set: TagSet, tables: Tables) -> None:
        super().__init__()
        self.settings = settings
        self.vectors = tables.vectors if settings.features != "byte" else None
        self.pieces, self.affixes = tables.pieces, tables.affixes
        self.speller = Speller(settings) if settings.features != "word" and not self.affixes else None
        self.gate = SpellingGate(2 * settings.byte_units, tables.vectors.size) if settings.spelling_gate else None
        size = sum(table.size for table in (self.vectors, self.pieces) if table)
        size += 2 * settings.byte_units if settings.features != "word" and not self.gate else 0
        # These two cost little in labelling, where they run once per distinct word.
        self.mixer = linear(size, settings.mixer_size) if settings.mixer_size else None
        self.summary = linear(size + settings.mixer_size, settings.summary_size) if settings.summary_size else None
        self.summary_norm = nn.LayerNorm(settings.summary_size) if self.summary and settings.summary_norm else None
        size = settings.summary_size or size + settings.mixer_size
        self.lstm = LaneLSTM(size, settings.word_units, settings.recurrent_dropout)
        self.tanh = linear(2 * settings.word_units, settings.tanh_size) if settings.tanh_size else None
        self.output = linear(settings.tanh_size or 2 * settings.word_units, len(tag_set.names))
        self.interest: nn.Linear | None = None  # fitted after training, if the model is to skim
        self.neighbours = None
        if settings.neighbours:
            self.neighbours = Neighbours(size, settings.tanh_size or len(tag_set.names))

        states = len(tag_set.names) + 1
        self.transition_weight = nn.Parameter(torch.zeros(states, states))
        constrained = settings.crf and settings.constrained
        legal = torch.from_numpy(tag_set.legal_transitions()) | (not constrained)
        learns = legal & (settings.crf and len(tag_set.names) <= settings.transition_tags)
        learns[-1, -1] = False
        if not constrained:
            learns[-1, :] = learns[:, -1] = False
        self.register_buffer("learns_transition", learns, persistent=False)
        self.register_buffer("fixed_transitions", torch.where(legal, 0.0, FORBIDDEN), persistent=False)

    def transitions(self) -> Tensor:
        """`[previous, next]`, with the sentence boundary as the last state. All zero without a CRF."""
        return torch.where(self.learns_transition, self.transition_weight, self.fixed_transitions)

    def forward(self, inputs: Mapping[str, Tensor]) -> Outputs:
        """Run on the arrays of `schemas.model_input`."""
        features, spelling_loss = self.token_features(inputs)
        separators = inputs["tokens"] == SEPARATOR
        states = self.lstm(features, separators)
        scores = (self.tanh or self.output)(dropout(states, self.settings.output_dropout, self.training))
        if self.neighbours:
            scores = scores + self.neighbours(features, separators)
        if self.tanh:
            scores = self.output(scores.tanh())
        return Outputs(scores.float().clamp(-SCORE_LIMIT, SCORE_LIMIT), states, spelling_loss)

    def token_features(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor | float]:
        """What each token's word alone gives, `[time, lanes, features]`, and the spelling gate's loss."""
        features, spelling_loss = self._describe_tokens(inputs)
        features = dropout(features, self.settings.input_dropout, self.training)
        if self.mixer:
            mixed = dropout(self.mixer(features).relu(), self.settings.mixer_dropout, self.training)
            features = torch.cat([features.to(mixed.dtype), mixed], dim=-1)
        for layer in filter(None, (self.summary, self.summary_norm)):
            features = layer(features)
        return features, spelling_loss

    def _describe_tokens(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor | float]:
        parts = []
        if self.vectors:
            ids = functional.pad(inputs["word_ids"], (0, 1), value=UNKNOWN_WORD)
            words = self._hide(inputs["tokens"], self.settings.unknown_rate, len(ids) - 1)
            parts.append(functional.embedding(words, self.vectors(ids)))

        def add(rows: Tensor, hidden_share: float) -> None:
            shown = self._hide(inputs["tokens"], hidden_share, len(rows))
            parts.append(functional.embedding(shown, functional.pad(rows.float(), (0, 0, 0, 1))))

        settings, spelling_loss = self.settings, 0.0
        if self.speller:
            add(self.speller(inputs["bytes"], inputs["first_bytes"], inputs["last_bytes"]), settings.spelling_dropout)
        if self.affixes:
            add(self.affixes(inputs["affixes"], settings.byte_dropout), settings.spelling_dropout)
        if self.gate:
            mixed, distance = self.gate(*parts)
            parts, spelling_loss = [mixed], distance[ids[words] != UNKNOWN_WORD].sum()
        if self.pieces:
            add(self.pieces(inputs["piece_ids"], inputs["pieces"]), settings.unknown_rate)
        return torch.cat(parts, dim=-1), spelling_loss

    def _hide(self, tokens: Tensor, rate: float, blank: int) -> Tensor:
        """Point separators, and in training a share of the tokens, at a blank row."""
        hidden = tokens == SEPARATOR
        if self.training and rate:
            hidden = hidden | (torch.rand(tokens.shape, device=tokens.device) < rate)
        return tokens.masked_fill(hidden, blank)
