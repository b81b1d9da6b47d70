"""What training minimises. Each loss is summed over tokens; the loop divides by the number of sentences."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
import torch
from torch import Tensor, nn
from torch.nn import functional

from tagbeam.schemas.lanes import SEPARATOR
from tagbeam.schemas.model_info import FORBIDDEN
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import Ints
from tagbeam.training.network import crf
from tagbeam.training.network.layers import linear
from tagbeam.training.network.model import Tagger

LM_WORDS, LM_HIDDEN = 7500, 50


class Guide(NamedTuple):
    """What the model made of a batch before fine-tuning."""

    tag_scores: Tensor
    transitions: Tensor


class TagLoss(NamedTuple):
    total: Tensor
    marginals: Tensor  # [time, lanes, tags]: the model's own probabilities, which are zero on separators


def tagging_loss(tagger: Tagger, tag_scores: Tensor, tags: Tensor) -> TagLoss:
    """The negative log-probability of the gold tags."""
    separators = tags == SEPARATOR
    if not tagger.settings.crf:
        total = functional.cross_entropy(
            tag_scores.flatten(0, 1), tags.flatten(), ignore_index=SEPARATOR, reduction="sum"
        )
        return TagLoss(total, tag_scores.softmax(dim=-1) * ~separators[..., None])
    scores, transitions = crf.state_scores(tag_scores, separators), tagger.transitions()
    gold = crf.path_scores(scores, transitions, tags.masked_fill(separators, len(transitions) - 1))
    whole, marginals = crf.log_normaliser(scores, transitions)
    return TagLoss(whole - gold.sum(), marginals[..., :-1])


def partial_loss(tagger: Tagger, tag_scores: Tensor, allowed: Tensor, guide: Guide | None) -> TagLoss:
    """The cross-entropy with a guide's distribution over the paths of `[time, lanes, tags]` that are allowed.

    Without a guide, it is the negative log-probability of all those paths together. A separator allows no tag.
    """
    separators = ~allowed.any(dim=-1)
    scores, transitions = crf.state_scores(tag_scores, separators), tagger.transitions()
    whole, marginals = crf.log_normaliser(scores, transitions)
    narrowed = crf.state_scores(
        (guide.tag_scores if guide else tag_scores).masked_fill(~allowed, FORBIDDEN), separators
    )
    if guide is None:
        return TagLoss(whole - crf.log_normaliser(narrowed, transitions)[0], marginals[..., :-1])
    wanted = crf.Posterior(narrowed, guide.transitions)
    expected = (wanted.marginals * scores).sum().float() + (wanted.transition_counts() * transitions).sum().float()
    return TagLoss(whole - expected, marginals[..., :-1])


def disagreement(tag_scores: Tensor, marginals: Tensor) -> Tensor:
    """Half the two-way KL divergence between the left and right lanes, which hold the same sentences.

    It is over whole paths. A softmax of each token's scores will not do: the network then lets one tag win everywhere,
    takes that back in the transitions, and so always agrees with itself.
    """
    return (torch.sub(*marginals.chunk(2, dim=1)) * torch.sub(*tag_scores.chunk(2, dim=1))).sum() / 2


def word_classes(sentences: Sentences) -> Ints:
    """Each word's class for the language model: its rank in lower case with digits as 0, or one class for the rest."""
    forms = pc.dictionary_encode(pc.replace_substring_regex(pc.utf8_lower(sentences.words), r"\d", "0"))
    form_of = forms.indices.to_numpy()
    counts = np.bincount(form_of[sentences.tokens], minlength=len(forms.dictionary))
    return np.minimum(np.argsort(np.argsort(-counts, kind="stable")), LM_WORDS)[form_of]


class LanguageModel(nn.Module):
    """Rei 2017: the forward LSTM predicts the next word and the backward LSTM the previous one.

    The softmax is sampled. It runs over the batch's own words, each corrected for its chance of being in a batch,
    which is about a twentieth of the work of all 7,501 classes.
    """

    shares: Tensor

    def __init__(self, units: int, token_classes: Ints) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(linear(units, LM_HIDDEN) for _ in range(2))
        self.output = nn.Parameter(torch.randn(2, LM_WORDS + 1, LM_HIDDEN + 1) * 0.02)  # the last column is the bias
        counts = torch.from_numpy(np.bincount(token_classes, minlength=LM_WORDS + 1) + 0.1)
        self.register_buffer("shares", (counts / counts.sum()).float(), persistent=False)
        self.output.data[..., -1] = self.shares.log()

    @staticmethod
    def examples(states: Tensor, classes: Tensor) -> list[tuple[Tensor, Tensor]]:
        """What each head sees and what it must predict, for every pair of neighbours in one sentence."""
        lanes = classes.shape[1]
        earlier = ((classes[:-1] != SEPARATOR) & (classes[1:] != SEPARATOR)).flatten().nonzero()[:, 0]
        later = earlier + lanes
        forward, backward = states.flatten(0, 1).chunk(2, dim=-1)
        return [
            (forward.index_select(0, earlier), classes.flatten()[later]),
            (backward.index_select(0, later), classes.flatten()[earlier]),
        ]

    def forward(self, states: Tensor, classes: Tensor) -> Tensor:
        loss = states.new_zeros((), dtype=torch.float32)
        for direction, (seen, answers) in enumerate(self.examples(states, classes)):
            candidates, answers = answers.unique(return_inverse=True)
            chance = -torch.expm1(-len(answers) * self.shares[candidates])
            weights = self.output.flatten(0, 1).index_select(0, candidates + direction * (LM_WORDS + 1))
            hidden = self.hidden[direction](seen).tanh()
            logits = functional.linear(hidden, weights[:, :-1], weights[:, -1] - chance.log())
            loss = loss + functional.cross_entropy(logits, answers, reduction="sum")
        return loss
