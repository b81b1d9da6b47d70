"""The PyTorch model on dev data: its score after each epoch, and its calibration at the end."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from tagbeam.schemas.lanes import SEPARATOR
from tagbeam.schemas.model_input import Sentences, Vocabulary, model_input
from tagbeam.schemas.ragged import Bools, Ints
from tagbeam.schemas.tags import Prediction
from tagbeam.training.network import crf
from tagbeam.training.network.model import Tagger, as_tensors
from tagbeam.training.scoring.evaluation import Gold
from tagbeam.training.scoring.scores import Scores

_BATCH_SENTENCES = 500
_LEAST_SPANS = 30  # fewer say too little about calibration
_TEMPERATURES = np.geomspace(0.5, 4, 22)
_ERROR_SHIFTS = sorted(np.linspace(-2, 2, 21).tolist(), key=abs)

_Batch = tuple[dict[str, Tensor], Ints]  # the network's inputs, and each token's cell


@torch.no_grad()
def _state_scores(tagger: Tagger, batches: list[_Batch]) -> list[Tensor]:
    tagger.eval()
    return [crf.state_scores(tagger(inputs).tag_scores, inputs["tokens"] == SEPARATOR) for inputs, _ in batches]


def _per_token(grids: Sequence[Tensor], batches: list[_Batch]) -> np.ndarray:
    return np.concatenate([grid.cpu().numpy().ravel()[cells] for grid, (_, cells) in zip(grids, batches, strict=True)])


def _decoded(tagger: Tagger, scores: list[Tensor], batches: list[_Batch]) -> Ints:
    transitions = tagger.transitions()
    return _per_token([crf.best_path(batch, transitions) for batch in scores], batches)


class DevSet:
    def __init__(self, gold: Gold, vocabulary: Vocabulary, device: torch.device, unmarked: Bools | None = None) -> None:
        """Spans of the `unmarked` labels count neither for a model nor against it."""
        self.gold, self.vocabulary, self.device = gold, vocabulary, device
        self._batches = self._batched(gold.sentences)
        self._ignored = np.isin(gold.tag_set.label_of, np.flatnonzero(() if unmarked is None else unmarked))

    def _batched(self, sentences: Sentences) -> list[_Batch]:
        parts = np.array_split(np.arange(len(sentences)), -(-len(sentences) // _BATCH_SENTENCES))
        laid_out = (model_input(sentences.take(part), self.vocabulary, 128) for part in parts)
        return [(as_tensors(inputs, self.device), lanes.cells) for inputs, lanes in laid_out]

    def best_tags(self, tagger: Tagger, sentences: Sentences | None = None) -> Ints:
        """Of the dev sentences, or of others."""
        batches = self._batches if sentences is None else self._batched(sentences)
        return _decoded(tagger, _state_scores(tagger, batches), batches)

    def score(self, tagger: Tagger) -> Scores:
        return self.score_tags(self.best_tags(tagger))

    def score_tags(self, tags: Ints) -> Scores:
        return self.gold.score(self._marked(tags))

    def _marked(self, tags: Ints) -> Ints:
        return np.where(self._ignored[tags], 0, tags)

    def predict(self, tagger: Tagger) -> Prediction:
        return self._predictor(tagger)(1.0)

    def _predictor(self, tagger: Tagger) -> Callable[[float], Prediction]:
        """The prediction at any temperature."""
        scores, transitions = _state_scores(tagger, self._batches), tagger.transitions().detach()
        paths = [crf.best_path(batch, transitions) for batch in scores]

        def predict(temperature: float) -> Prediction:
            along = [
                crf.Posterior(batch / temperature, transitions / temperature).along(path)
                for batch, path in zip(scores, paths, strict=True)
            ]
            chances = (_per_token(grids, self._batches) for grids in zip(*along, strict=True))
            return Prediction(self._marked(_per_token(paths, self._batches)), *chances)

        return predict

    @torch.no_grad()
    def fit_error_threshold(self, tagger: Tagger) -> float:
        """Shift the error tag's bias to where F0.5 is highest, and return the shift."""
        tag_set, scores = self.gold.tag_set, _state_scores(tagger, self._batches)
        is_error = torch.tensor([name == tag_set.error_tag for name in tag_set.names] + [False]).to(scores[0])

        def headline(shift: float) -> float:
            shifted = [batch + shift * is_error for batch in scores]
            return self.gold.score(_decoded(tagger, shifted, self._batches)).headline

        shift = max(_ERROR_SHIFTS, key=headline)
        tagger.output.bias.add_(shift * is_error[:-1])
        return shift

    @torch.no_grad()
    def fit_temperature(self, tagger: Tagger) -> float:
        """Divide all scores by the number that makes span probabilities truest. The best path stays as it is."""
        predict = self._predictor(tagger)

        def log_loss(temperature: float) -> float:
            probabilities, right = self.gold.judge(predict(temperature))
            if len(right) < _LEAST_SPANS or right.all():
                return abs(np.log(temperature))
            return -np.log(np.where(right, probabilities, 1 - probabilities) + 1e-6).mean()

        temperature = float(min(np.append(1, _TEMPERATURES), key=log_loss))
        for weight in (tagger.output.weight, tagger.output.bias, tagger.transition_weight):
            weight /= temperature
        return temperature
