"""A trained model on disk: JSON, text and safetensors, so loading runs no stored code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import ModelInfo
from tagbeam.schemas.model_input import Vocabulary
from tagbeam.schemas.tags import TagSet
from tagbeam.training.network.model import Tagger
from tagbeam.training.network.settings import LATER_SETTINGS, NetworkSettings
from tagbeam.training.network.word_features import Tables

DESCRIPTION_FILE, WEIGHTS_FILE, VOCABULARY_FILE = "model.json", "weights.safetensors", "vocabulary.txt"
PIECES_FILE = "pieces.txt"


@dataclass
class TrainedModel:
    tagger: Tagger
    info: ModelInfo
    vocabulary: Vocabulary
    settings: dict[str, Any]  # all of the run's, of which the tagger holds the network's
    notes: dict[str, Any] = field(default_factory=dict)  # how it was trained, and its dev scores

    def save(self, folder: Path) -> None:
        description = self.info.to_json() | {"settings": self.settings, "training": self.notes}
        place = Location.parse(folder)
        (place / WEIGHTS_FILE).write(safetensors.torch.save(self.tagger.state_dict()))
        (place / VOCABULARY_FILE).write(self.vocabulary.to_text().encode())
        if self.vocabulary.pieces:
            (place / PIECES_FILE).write(self.vocabulary.pieces.text.encode())
        (place / DESCRIPTION_FILE).write(json.dumps(description, indent=2).encode())

    @torch.no_grad()
    def retagged(self, settings: NetworkSettings, tag_set: TagSet) -> Tagger:
        """A copy to fine-tune. Tags that it knew keep their weights, and new ones start afresh."""
        weights = dict(self.tagger.state_dict())
        tagger = Tagger(settings, tag_set, Tables.stored({name: value.clone() for name, value in weights.items()}))
        shared = [name for name in tag_set.names if name in self.info.tag_set.names]
        new, old = (torch.tensor([*map(tags.names.index, shared), -1]) for tags in (tag_set, self.info.tag_set))
        tagger.output.weight[new[:-1]] = weights.pop("output.weight")[old[:-1]]
        tagger.output.bias[new[:-1]] = weights.pop("output.bias")[old[:-1]]
        if tagger.neighbours and not tagger.tanh:  # then they speak of tags
            said = weights.pop("neighbours.weight").unflatten(0, (3, -1))
            tagger.neighbours.weight.unflatten(0, (3, -1))[:, new[:-1]] = said[:, old[:-1]]
        tagger.transition_weight[new[:, None], new] = weights.pop("transition_weight")[old[:, None], old]
        tagger.load_state_dict(weights, strict=False)
        return tagger

    @classmethod
    def load(cls, folder: Path) -> "TrainedModel":
        if not (folder / DESCRIPTION_FILE).is_file():
            raise TagbeamError(f"{folder} is not a finished model folder: it has no {DESCRIPTION_FILE}.")
        with _unless_damaged(str(folder)):
            description = json.loads((folder / DESCRIPTION_FILE).read_bytes())
            ModelInfo.from_json(description, str(folder))  # a newer format may have other files
            weights = safetensors.torch.load_file(folder / WEIGHTS_FILE)
            words = (folder / VOCABULARY_FILE).read_bytes().decode()
            pieces = (folder / PIECES_FILE).read_bytes().decode() if "pieces.codes" in weights else ""
        return cls.of(description, weights, words, pieces, str(folder))

    @classmethod
    def of(
        cls, description: dict[str, Any], weights: dict[str, torch.Tensor], words: str, pieces: str, source: str
    ) -> "TrainedModel":
        with _unless_damaged(source):
            info, settings = ModelInfo.from_json(description, source), LATER_SETTINGS | description["settings"]
            network = NetworkSettings(**{entry.name: settings[entry.name] for entry in fields(NetworkSettings)})
            tagger = Tagger(network, info.tag_set, Tables.stored(weights))
            if info.skimming:
                tagger.interest = torch.nn.Linear(weights["interest.weight"].shape[1], 1)
            tagger.load_state_dict(weights)
            vocabulary = info.vocabulary(words, pieces)
            return cls(tagger.eval(), info, vocabulary, settings, description["training"])


@contextmanager
def _unless_damaged(source: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        raise TagbeamError(f"The model {source} is damaged: {error}") from None
