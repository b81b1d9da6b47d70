"""The tagger: byte BiLSTM and word vectors, word BiLSTM, tag scores, CRF."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from tagbeam.schemas.lanes import SEPARATOR
from tagbeam.schemas.model_info import FORBIDDEN, SCORE_LIMIT, SEPARATOR_WEIGHT
from tagbeam.schemas.model_input import UNKNOWN_WORD
from tagbeam.schemas.tags import TagSet
from tagbeam.training.network.settings import NetworkSettings


def as_tensors(arrays: Mapping[str, NDArray[np.int32]], device: torch.device) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array).to(device, torch.int64) for name, array in arrays.items()}


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """Several times as fast on CPU as torch's own, since one random number serves four values."""
    if not training or not rate:
        return values
    bits = torch.empty(values.numel() // 4 + 1, dtype=torch.int64, device=values.device).random_(-(2**63), None)
    kept = bits.view(torch.int16)[: values.numel()].view(values.shape) >= int((rate - 0.5) * 2**16)
    return values * kept.to(values.dtype).div_(1 - rate)


def linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class LaneLSTM(nn.Module):
    """A BiLSTM whose state and output are zero on separators. Gates are in the order input, forget, cell, output."""

    separator_weight: Tensor

    def __init__(self, inputs: int, units: int, recurrent_dropout: float = 0.0) -> None:
        super().__init__()
        self.units, self.recurrent_dropout = units, recurrent_dropout
        bound = (6 / (inputs + 5 * units)) ** 0.5
        self.input_weight = nn.Parameter(torch.empty(2, 4 * units, inputs).uniform_(-bound, bound))
        self.state_weight = nn.Parameter(torch.empty(2, 4 * units, units).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.tensor([0.0, 1.0, 0.0, 0.0]).repeat_interleave(units).repeat(2, 1))
        closing = torch.tensor([SEPARATOR_WEIGHT, SEPARATOR_WEIGHT, 0.0, 0.0]).repeat_interleave(units)
        self.register_buffer("separator_weight", closing.repeat(2, 1)[..., None], persistent=False)

    def forward(self, inputs: Tensor, separators: Tensor) -> Tensor:
        """`[time, lanes, 2 * units]`: the forward outputs, then the backward ones."""
        inputs = torch.cat([inputs, separators[..., None].to(inputs.dtype)], dim=-1)
        input_weight = torch.cat([self.input_weight, self.separator_weight], dim=-1)
        state_weight = dropout(self.state_weight, self.recurrent_dropout, self.training)
        directions = zip(input_weight, state_weight, self.bias, torch.zeros_like(self.bias), strict=True)
        weights = [weight for direction in directions for weight in direction]
        start = inputs.new_zeros(2, inputs.shape[1], self.units)
        return torch.lstm(inputs, (start, start), weights, True, 1, 0.0, self.training, True, False)[0]


class WordVectors(nn.Module):
    """A frozen 8-bit vector plus a learned one. Words that do not train share learned row 0, which stays zero."""

    codes: Tensor
    scales: Tensor
    learned_rows: Tensor

    def __init__(self, codes: Tensor, scales: Tensor, learned_rows: Tensor, learned: Tensor) -> None:
        super().__init__()
        self.register_buffer("codes", codes)
        self.register_buffer("scales", scales)
        self.register_buffer("learned_rows", learned_rows)
        self.learned = nn.Parameter(learned)
        self.size = learned.shape[1]

    def forward(self, ids: Tensor) -> Tensor:
        learned = functional.embedding(self.learned_rows[ids], self.learned, padding_idx=0)
        return self.codes[ids] * self.scales[ids, None] + learned


class Speller(nn.Module):
    """Describes each word by the final outputs of a BiLSTM over its bytes."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.dropout = settings.byte_dropout
        self.vectors = nn.Parameter(torch.randn(256, settings.byte_size))
        self.lstm = LaneLSTM(settings.byte_size, settings.byte_units)

    def forward(self, grid: Tensor, first_bytes: Tensor, last_bytes: Tensor) -> Tensor:
        vectors = dropout(functional.embedding(grid.clamp(min=0), self.vectors), self.dropout, self.training)
        outputs = self.lstm(vectors, grid == SEPARATOR).flatten(0, 1)
        forward, backward = outputs.index_select(0, last_bytes), outputs.index_select(0, first_bytes)
        return torch.cat([forward[:, : self.lstm.units], backward[:, self.lstm.units :]], dim=1)


class SpellingGate(nn.Module):
    """Rei et al. 2016: each feature is a learned mix of the word's vector and its spelling."""

    def __init__(self, spelling_size: int, word_size: int) -> None:
        super().__init__()
        self.project = linear(spelling_size, word_size)
        self.hidden = linear(2 * word_size, word_size)
        self.mix = linear(word_size, word_size)

    def forward(self, vectors: Tensor, spellings: Tensor) -> tuple[Tensor, Tensor]:
        """The mix, and the cosine distance that pulls the spelling towards the vector."""
        spellings = self.project(spellings).tanh()
        share = self.mix(self.hidden(torch.cat([vectors, spellings], dim=-1)).tanh()).sigmoid()
        distance = 1 - functional.cosine_similarity(spellings, vectors.detach(), dim=-1)
        return share * vectors + (1 - share) * spellings, distance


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

    def __init__(self, settings: NetworkSettings, tag_set: TagSet, vectors: WordVectors) -> None:
        super().__init__()
        self.settings = settings
        self.vectors = vectors if settings.features != "byte" else None
        self.speller = Speller(settings) if settings.features != "word" else None
        self.gate = SpellingGate(2 * settings.byte_units, vectors.size) if settings.spelling_gate else None
        size = (vectors.size if self.vectors else 0) + (
            2 * settings.byte_units if self.speller and not self.gate else 0
        )
        # The mixer costs next to nothing in labelling, where it runs once per distinct word.
        self.mixer = linear(size, settings.mixer_size) if settings.mixer_size else None
        self.lstm = LaneLSTM(size + settings.mixer_size, settings.word_units, settings.recurrent_dropout)
        self.tanh = linear(2 * settings.word_units, settings.tanh_size) if settings.tanh_size else None
        self.output = linear(settings.tanh_size or 2 * settings.word_units, len(tag_set.names))
        self.interest: nn.Linear | None = None  # fitted after training, if the model is to skim
        self.neighbours = None
        if settings.neighbours:
            self.neighbours = Neighbours(size + settings.mixer_size, settings.tanh_size or len(tag_set.names))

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
        return features, spelling_loss

    def _describe_tokens(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor | float]:
        parts = []
        if self.vectors:
            ids = functional.pad(inputs["word_ids"], (0, 1), value=UNKNOWN_WORD)
            words = self._hide(inputs["tokens"], self.settings.unknown_rate, len(ids) - 1)
            parts.append(functional.embedding(words, self.vectors(ids)))
        if self.speller:
            spellings = self.speller(inputs["bytes"], inputs["first_bytes"], inputs["last_bytes"]).float()
            spelt = self._hide(inputs["tokens"], self.settings.spelling_dropout, len(spellings))
            parts.append(functional.embedding(spelt, functional.pad(spellings, (0, 0, 0, 1))))
        if self.gate:
            mixed, distance = self.gate(*parts)
            return mixed, distance[ids[words] != UNKNOWN_WORD].sum()
        return torch.cat(parts, dim=-1), 0.0

    def _hide(self, tokens: Tensor, rate: float, blank: int) -> Tensor:
        """Point separators, and in training a share of the tokens, at a blank row."""
        hidden = tokens == SEPARATOR
        if self.training and rate:
            hidden = hidden | (torch.rand(tokens.shape, device=tokens.device) < rate)
        return tokens.masked_fill(hidden, blank)
