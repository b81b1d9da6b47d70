"""An exported model: sentences in, scored spans out."""

import contextlib
import json
import threading
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.system.hardware import gpu_memory
from tagbeam.pipeline.system.onnx_sessions import Device, cuda_failure, open_session, resolve_device
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import INFO_KEY, OUTPUTS, STEPWISE_INPUT, VOCABULARY_KEY, ModelInfo
from tagbeam.schemas.model_input import Sentences, Vocabulary, model_input
from tagbeam.schemas.tags import Prediction

_GPU_CALLS = 4  # at once in a process: enough to keep the card busy between calls
_GPU_TURNS = threading.BoundedSemaphore(_GPU_CALLS)
_GPU_BYTES_PER_TOKEN = 8_000  # for one call, with cuDNN's workspace and room for the arena to fragment
_OUT_OF_MEMORY = ("out of memory", "failed to allocate", "alloc_failed", "bad_alloc")


@dataclass
class CallLimits:
    """The shape and size of one run of the graph."""

    lanes: int
    tokens: int
    words: int
    stepwise: bool

    @classmethod
    def for_device(cls, device: Device, tag_count: int) -> "CallLimits":
        cost = max(1.0, tag_count / 24)  # decoding's memory grows with the tags
        if device == "cpu":
            # One step's tensors stay in the core's cache, and a call within a few hundred megabytes.
            return cls(
                lanes=max(32, min(384, 18_000 // tag_count)), tokens=int(400_000 / cost), words=40_000, stepwise=True
            )
        # A step costs the same launches whatever its width, so the grid is wide and short.
        tokens = min(2_500_000, int((gpu_memory() or 16 << 30) / _GPU_CALLS / _GPU_BYTES_PER_TOKEN / cost**0.5))
        return cls(lanes=32_768, tokens=tokens, words=tokens // 16, stepwise=False)


class OnnxModel:
    """Safe to call from many threads."""

    def __init__(self, serialised: bytes, source: str, device: Device = "auto") -> None:
        self.device = resolve_device(device)
        try:
            self._session = open_session(serialised, self.device)
            metadata = self._session.get_modelmeta().custom_metadata_map
            self.info = ModelInfo.from_json(json.loads(metadata[INFO_KEY]), source)
            self.vocabulary = Vocabulary.from_text(metadata[VOCABULARY_KEY], self.info.lookup)
        except TagbeamError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            reason = "it lacks tagbeam's metadata" if isinstance(error, KeyError) else str(error)
            raise TagbeamError(f"{source} is not a model made by `tagbeam export`: {reason}") from None
        self.limits = CallLimits.for_device(self.device, len(self.info.tag_set.names))
        self._turn = _GPU_TURNS if self.device == "cuda" else contextlib.nullcontext()
        if self.device == "cuda":
            try:  # cuDNN loads at the first call
                self.predict(Sentences.encode(pa.array(["a"]), np.array([0, 1])))
            except Exception as error:
                raise cuda_failure(str(error)) from None

    def predict(self, sentences: Sentences) -> Prediction:
        if len(sentences) == 0:
            return Prediction(np.zeros(0, np.int32), np.zeros(0, np.float32), np.zeros(0, np.float32))
        limits = self.limits
        excess = max(len(sentences.tokens) / limits.tokens, len(sentences.words) / limits.words)
        if excess <= 1 or len(sentences) == 1:
            try:
                return self._run(sentences)
            except Exception as error:
                if len(sentences) == 1 or not any(sign in str(error).lower() for sign in _OUT_OF_MEMORY):
                    raise
                limits.tokens = min(limits.tokens, len(sentences.tokens) // 2)
        parts = np.array_split(np.arange(len(sentences)), min(len(sentences), max(2, int(np.ceil(excess)))))
        return Prediction.join([self.predict(sentences.take(part)) for part in parts])

    def _run(self, sentences: Sentences) -> Prediction:
        inputs, lanes = model_input(sentences, self.vocabulary, self.limits.lanes)
        with self._turn:
            outputs = self._session.run(OUTPUTS, inputs | {STEPWISE_INPUT: np.array(self.limits.stepwise)})
        return Prediction(*(output.ravel().take(lanes.cells) for output in outputs))
