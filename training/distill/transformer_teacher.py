"""A Hugging Face token-classification model as a teacher."""

import hashlib
import os
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from tagbeam.pipeline.annotators.annotator import TaggingAnnotator
from tagbeam.pipeline.system.onnx_sessions import Device
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_input import Sentences, normalise
from tagbeam.schemas.tags import Prediction, TagSet, is_prefixed
from tagbeam.training.network.model import has_fast_bfloat16

_MOST_PIECES = 512


class TransformerTeacher(TaggingAnnotator):
    """Each word takes the tag of its first piece."""

    def __init__(self, name: str, device: Device) -> None:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._model, loading = transformers.AutoModelForTokenClassification.from_pretrained(
                name, trust_remote_code=False, output_loading_info=True
            )
            self._pieces = transformers.AutoTokenizer.from_pretrained(
                name, add_prefix_space=True, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            reason = str(error).strip().splitlines()[0]
            raise TagbeamError(
                f"The teacher {name!r} is neither a tagbeam model nor a Hugging Face one: {reason}"
            ) from None
        if loading["missing_keys"]:
            raise TagbeamError(f"{name} was not trained for token classification, so its labels would be random.")

        digest = hashlib.sha256(self._model.config.to_json_string().encode())
        for parameter in self._model.parameters():
            digest.update(parameter.detach().flatten()[:1024].float().numpy().tobytes())
        self.digest = digest.hexdigest()
        names = tuple(self._model.config.id2label[number] for number in range(self._model.config.num_labels))
        self.tag_set = TagSet("spans" if "O" in names or all(map(is_prefixed, names)) else "tokens", names)

        place = torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")
        self.batch_pieces = 2048 if place.type == "cpu" else 65_536
        self._model.eval().to(place, torch.bfloat16 if has_fast_bfloat16(place) else torch.float32)

    def logits(self, padded: Any) -> torch.Tensor:
        return self._model(**padded.to(self._model.device)).logits

    @torch.no_grad()
    def predict(self, sentences: Sentences) -> Prediction:
        words = normalise(sentences.words).take(sentences.tokens).to_pylist()
        starts = sentences.offsets.tolist()
        windows = self._pieces(
            [words[start:end] for start, end in pairwise(starts)],
            is_split_into_words=True,
            truncation=True,
            max_length=min(self._pieces.model_max_length, _MOST_PIECES),
            return_overflowing_tokens=True,
        )
        # A word with no pieces stays outside.
        tags = np.full(len(words), np.argmax(self.tag_set.has_prefix("O")), np.int32)
        chances, first_window = np.ones(len(words), np.float32), np.full(len(words), len(windows["input_ids"]))
        waiting = sorted(range(len(windows["input_ids"])), key=lambda window: -len(windows["input_ids"][window]))
        while waiting:
            count = max(1, self.batch_pieces // len(windows["input_ids"][waiting[0]]))
            batch, waiting = waiting[:count], waiting[count:]
            padded = self._pieces.pad(
                {"input_ids": [windows["input_ids"][at] for at in batch]}, padding_side="right", return_tensors="pt"
            )
            best = self.logits(padded).float().softmax(dim=-1).cpu().max(dim=-1)
            for window, window_chances, window_tags in zip(
                batch, best.values.numpy(), best.indices.numpy(), strict=True
            ):
                owners, first_pieces = np.unique(
                    [-1 if word is None else word for word in windows.word_ids(window)], return_index=True
                )
                tokens = owners + starts[windows["overflow_to_sample_mapping"][window]]
                earliest = (owners >= 0) & (window < first_window[tokens])  # a word may straddle two windows
                tokens, first_pieces = tokens[earliest], first_pieces[earliest]
                tags[tokens], chances[tokens], first_window[tokens] = (
                    window_tags[first_pieces],
                    window_chances[first_pieces],
                    window,
                )
        return Prediction(tags, chances, chances)
