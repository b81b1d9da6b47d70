"""An exported model, loaded once for each process and device."""

import hashlib
import json
import threading
import weakref
from typing import Any

import numpy as np
import pyarrow as pa

from tagbeam.pipeline.annotators.annotator import TaggingAnnotator
from tagbeam.pipeline.annotators.catalogue import locate_model
from tagbeam.pipeline.annotators.graph_calls import Calls, CardCalls, CpuCalls, FirstFormatCpuCalls
from tagbeam.pipeline.system.cards import CardSession
from tagbeam.pipeline.system.onnx_sessions import Device, cpu_session, cuda_failure, resolve_device
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.model_info import INFO_KEY, PIECES_KEY, VOCABULARY_KEY, ModelInfo
from tagbeam.schemas.model_input import Sentences
from tagbeam.schemas.ragged import Floats
from tagbeam.schemas.tags import Prediction, Spans

# The launcher and a local runner's workers are one process, and share what is loaded.
_loaded: "weakref.WeakValueDictionary[tuple[str, Device], OnnxModel]" = weakref.WeakValueDictionary()
_loading = threading.Lock()


class OnnxModel(TaggingAnnotator):
    @classmethod
    def load(cls, source: str, device: Device = "auto", digest: str | None = None, share: float = 1.0) -> "OnnxModel":
        """From a built-in name, a path or a URI. With a digest, it must be that very model."""
        if digest and (model := _loaded.get((digest, resolve_device(device)))):
            return model
        return cls.of(locate_model(source).read(), source, device, share, digest)

    @classmethod
    def of(
        cls, serialised: bytes, source: str, device: Device = "auto", share: float = 1.0, digest: str | None = None
    ) -> "OnnxModel":
        """`share` is how much of each card the process may fill."""
        found = hashlib.sha256(serialised).hexdigest()
        if digest not in (None, found):
            raise TagbeamError(f"The model {source} has changed since the job started.")
        key = found, resolve_device(device)
        with _loading:
            model = _loaded[key] = _loaded.get(key) or cls(serialised, source, *key, share)
            return model

    def __init__(self, serialised: bytes, source: str, digest: str, device: Device, share: float) -> None:
        self.serialised, self.digest, self.device = serialised, digest, device
        try:
            session = CardSession(serialised, share) if device == "cuda" else cpu_session(serialised)
            metadata = session.get_modelmeta().custom_metadata_map
            stored = json.loads(metadata[INFO_KEY])
            info = ModelInfo.from_json(stored, source)
            vocabulary = info.vocabulary(metadata[VOCABULARY_KEY], metadata.get(PIECES_KEY, ""))
        except TagbeamError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            if "CUDA" in str(error):
                raise cuda_failure(str(error)) from None
            reason = "it lacks tagbeam's metadata" if isinstance(error, KeyError) else str(error)
            raise TagbeamError(f"{source} is not a model made by `tagbeam export`: {reason}") from None
        self.tag_set, self.tokenizer, self.context = info.tag_set, info.tokenizer, info.context
        kind = CardCalls if device == "cuda" else FirstFormatCpuCalls if stored["format"] == 1 else CpuCalls
        self._vocabulary = vocabulary
        self.calls: Calls = kind(session, vocabulary, info)
        if device == "cuda":
            try:  # cuDNN loads at the first call
                self.predict(Sentences.encode(pa.array(["a"]), np.array([0, 1])))
            except RuntimeError as error:
                raise cuda_failure(str(error)) from None

    def __getstate__(self) -> dict[str, Any]:
        """A worker process has no need of the file: its parent runs the graph."""
        return vars(self) | {"serialised": b""}

    @property
    def batch_tokens(self) -> int:
        return self.calls.batch_tokens

    def predict(self, sentences: Sentences) -> Prediction:
        return self.calls.predict(self._vocabulary.in_compounds(sentences))

    def predict_unskimmed(self, sentences: Sentences) -> Prediction:
        return self.calls.unskimmed().predict(self._vocabulary.in_compounds(sentences))

    def spans_of(self, sentences: Sentences, prediction: Prediction) -> tuple[Spans, Floats]:
        if self.context:
            return self.context.settle(sentences, prediction, self.tag_set)
        return super().spans_of(sentences, prediction)
