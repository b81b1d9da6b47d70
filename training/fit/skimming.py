"""After training: which words may lie in a span, and how little around them the model needs to read."""

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional

from tagbeam.schemas.excerpts import Skimming
from tagbeam.schemas.model_input import Sentences, word_input
from tagbeam.schemas.ragged import Ints
from tagbeam.training.fit.dev_set import DevSet
from tagbeam.training.fit.examples import Examples
from tagbeam.training.network.model import as_tensors
from tagbeam.training.network.model_folder import TrainedModel
from tagbeam.training.scoring.scores import are_correct

MOST_LOSS = 0.1  # of F1 on dev, with a standard error added
_MOST_READ = 0.9  # above this share of the tokens, skimming costs what it saves
_CHOICES = [Skimming(threshold, reach) for threshold in (-2.5, -4.0) for reach in (8, 10, 14, 256)]
_CHOICES.append(Skimming(-2.0, 256))
_RECASED = 0.1  # of the sentences, so that a name is of interest without its capital too
_WEIGHT_DECAY = 1.0
_WORDS_AT_ONCE = 10_000


def fit_skimming(model: TrainedModel, examples: Examples, dev: DevSet) -> Skimming | None:
    """The choice that reads least of those that dev shows to be harmless. A small dev set can show that of none."""
    gold = dev.gold
    if gold.tag_set.task != "spans":
        return None
    sentences = model.vocabulary.in_compounds(gold.sentences)
    head = _fit_interest(model, examples.with_case_variants().recased(_RECASED, np.random.default_rng(0)))
    with torch.no_grad():
        interest = head(_word_features(model, sentences.words, dev.device))[:, 0].cpu().numpy()
    token_count, full = len(gold.sentences.tokens), dev.best_tags(model.tagger)
    excerpts = {choice: choice.excerpts(sentences, interest) for choice in _CHOICES}
    for choice, chosen in sorted(excerpts.items(), key=lambda pair: len(pair[1].places)):
        if 0 < len(chosen.places) <= _MOST_READ * token_count:
            tags = np.zeros_like(full)
            tags[chosen.places] = dev.best_tags(model.tagger, chosen.of(sentences))
            loss = gold.score(full).headline - gold.score(tags).headline
            if max(loss, 0) + _standard_error(model, gold.sentences, full, tags) < MOST_LOSS:
                model.tagger.interest = head
                return choice
    return None


def _standard_error(model: TrainedModel, sentences: Sentences, first: Ints, second: Ints) -> float:
    """Of the difference in F1. Each span that only one side has moves it by about half its share, up or down."""
    ours, theirs = (model.info.tag_set.spans(tags, sentences.offsets) for tags in (first, second))
    changed = len(ours) + len(theirs) - 2 * int(are_correct(theirs, ours).sum())
    return 50 * (changed + 2) ** 0.5 / max(1, len(ours))


@torch.no_grad()
def _word_features(model: TrainedModel, words: pa.Array, device: torch.device) -> Tensor:
    parts = []
    for start in range(0, len(words), _WORDS_AT_ONCE):
        some = words[start : start + _WORDS_AT_ONCE]
        inputs = word_input(some, model.vocabulary, 512) | {"tokens": np.arange(len(some), dtype=np.int32)[None]}
        parts.append(model.tagger.eval().token_features(as_tensors(inputs, device))[0][0])
    return torch.cat(parts)


def _fit_interest(model: TrainedModel, examples: Examples) -> nn.Linear:
    """Logistic regression, from a word's features to the share of its uses that lie in a span."""
    sentences = model.vocabulary.in_compounds(examples.sentences).take(np.arange(len(examples.sentences)))
    features = _word_features(model, sentences.words, model.tagger.output.weight.device)
    uses = np.bincount(sentences.tokens)
    shares = features.new_tensor(np.bincount(sentences.tokens, examples.tags > 0) / uses)
    weights = features.new_tensor(np.sqrt(uses))  # rare words are most like the unseen ones
    head = nn.Linear(features.shape[1], 1).to(features.device)
    for parameter in head.parameters():
        nn.init.zeros_(parameter)
    optimiser = torch.optim.LBFGS(head.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        total = functional.binary_cross_entropy_with_logits(head(features)[:, 0], shares, weights, reduction="sum")
        total = total + _WEIGHT_DECAY * head.weight.square().sum()
        total.backward()
        return total.detach()

    optimiser.step(loss)
    return head
