"""The whole network as one ONNX graph."""

import json

import numpy as np
import onnx

from tagbeam.export.builder import BOOL, FLOAT, INT32, Builder
from tagbeam.export.crf_graph import decode
from tagbeam.export.lstm_graph import LaneLSTM
from tagbeam.schemas.model_info import INFO_KEY, OUTPUTS, STEPWISE_INPUT, VOCABULARY_KEY
from tagbeam.training.network.model_folder import TrainedModel

_GRID = ["time", "lanes"]
_INPUTS = {
    "word_ids": (INT32, ["words"]),
    "bytes": (INT32, ["byte_time", "byte_lanes"]),
    "first_bytes": (INT32, ["words"]),
    "last_bytes": (INT32, ["words"]),
    "tokens": (INT32, _GRID),
    STEPWISE_INPUT: (BOOL, []),
}


def build_model(trained: TrainedModel) -> onnx.ModelProto:
    network = _Network(trained)
    graph = network.graph
    graph.constant(False, STEPWISE_INPUT)
    decoded = decode(graph, network.tag_scores(), "tokens", trained.tagger.transitions().detach().numpy())
    outputs = zip(OUTPUTS, decoded, (INT32, FLOAT, FLOAT), strict=True)
    model = graph.model(_INPUTS, {name: (value, kind, _GRID) for name, value, kind in outputs})
    metadata = {INFO_KEY: json.dumps(trained.info.to_json()), VOCABULARY_KEY: trained.vocabulary.to_text()}
    onnx.helper.set_model_props(model, metadata)
    return model


class _Network:
    """Mirrors `training.model.Tagger`, but describes each distinct word once."""

    def __init__(self, trained: TrainedModel) -> None:
        self.graph = Builder()
        self.tagger = trained.tagger
        self.weights = {name: tensor.numpy() for name, tensor in trained.tagger.state_dict().items()}

    def tag_scores(self) -> str:
        op, first = self.graph.op, "tanh" if self.tagger.tanh else "output"
        projection = np.stack(np.split(self.weights[f"{first}.weight"].T, 2))
        words = self._words()
        if self.tagger.mixer:
            words = op("Concat", words, op("Relu", self._linear("mixer", words)), axis=1)

        def finish(projected: str) -> str:
            scores = op("Add", projected, self.weights[f"{first}.bias"])
            return self._linear("output", op("Tanh", scores)) if self.tagger.tanh else scores

        return self._lstm("lstm").joined(words, "tokens", projection, finish)

    def _words(self) -> str:
        op = self.graph.op
        parts = [self._vectors()] if self.tagger.vectors else []
        if self.tagger.speller:
            parts.append(self._spellings())
        if not self.tagger.gate:
            return op("Concat", *parts, axis=1)
        vectors, spellings = parts[0], op("Tanh", self._linear("gate.project", parts[1]))
        hidden = op("Tanh", self._linear("gate.hidden", op("Concat", vectors, spellings, axis=1)))
        share = op("Sigmoid", self._linear("gate.mix", hidden))
        return op("Add", spellings, op("Mul", share, op("Sub", vectors, spellings)))

    def _vectors(self) -> str:
        op, weights = self.graph.op, self.weights
        codes = op("Cast", op("Gather", weights["vectors.codes"], "word_ids"), to=FLOAT)
        frozen = op("Mul", codes, op("Gather", weights["vectors.scales"][:, None], "word_ids"))
        rows = op("Gather", weights["vectors.learned_rows"], "word_ids")
        return op("Add", frozen, op("Gather", weights["vectors.learned"], rows))

    def _spellings(self) -> str:
        op, lstm = self.graph.op, self._lstm("speller.lstm")
        outputs = lstm(self.graph.constant(self.weights["speller.vectors"]), "bytes")
        ends = zip(outputs, ("last_bytes", "first_bytes"), strict=True)
        return op("Concat", *(op("Gather", op("Flatten", output, axis=2), cells) for output, cells in ends), axis=1)

    def _lstm(self, name: str) -> LaneLSTM:
        return LaneLSTM(
            self.graph, *(self.weights[f"{name}.{part}"] for part in ("input_weight", "state_weight", "bias"))
        )

    def _linear(self, name: str, inputs: str) -> str:
        product = self.graph.op("MatMul", inputs, self.weights[f"{name}.weight"].T)
        return self.graph.op("Add", product, self.weights[f"{name}.bias"])
