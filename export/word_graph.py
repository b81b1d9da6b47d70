"""The part of the network that looks at one word: its vector, its spelling and the layers over both."""

from collections.abc import Mapping

from tagbeam.export.builder import FLOAT, Builder
from tagbeam.export.lstm_graph import LaneLSTM, table
from tagbeam.schemas.ragged import Floats


class WordNetwork:
    """Mirrors `training.network.model.Tagger` up to the word LSTM."""

    def __init__(self, graph: Builder, weights: Mapping[str, Floats]) -> None:
        self.graph, self.weights = graph, weights

    def features(self, stepwise: bool) -> str:
        """`[words, features]`"""
        op = self.graph.op
        parts = [self._vectors()] if "vectors.codes" in self.weights else []
        if "speller.vectors" in self.weights:
            parts.append(self._spellings(stepwise))
        words = self._gated(*parts) if "gate.mix.weight" in self.weights else op("Concat", *parts, axis=1)
        if "mixer.weight" in self.weights:
            return op("Concat", words, op("Relu", self._linear("mixer", words)), axis=1)
        return words

    def interest(self, features: str) -> list[str]:
        """A table of one column, if the model skims."""
        if "interest.weight" not in self.weights:
            return []
        weight, bias = self.weights["interest.weight"], self.weights["interest.bias"]
        return [table(self.graph, features, weight, bias, bias)]

    def lstm(self, name: str) -> LaneLSTM:
        parts = ("input_weight", "state_weight", "bias")
        return LaneLSTM(self.graph, *(self.weights[f"{name}.{part}"] for part in parts))

    def _gated(self, vectors: str, spellings: str) -> str:
        op = self.graph.op
        spellings = op("Tanh", self._linear("gate.project", spellings))
        hidden = op("Tanh", self._linear("gate.hidden", op("Concat", vectors, spellings, axis=1)))
        share = op("Sigmoid", self._linear("gate.mix", hidden))
        return op("Add", spellings, op("Mul", share, op("Sub", vectors, spellings)))

    def _vectors(self) -> str:
        op, weights = self.graph.op, self.weights
        codes = op("Cast", op("Gather", weights["vectors.codes"], "word_ids"), to=FLOAT)
        frozen = op("Mul", codes, op("Gather", weights["vectors.scales"][:, None], "word_ids"))
        rows = op("Gather", weights["vectors.learned_rows"], "word_ids")
        return op("Add", frozen, op("Gather", weights["vectors.learned"], rows))

    def _spellings(self, stepwise: bool) -> str:
        op, lstm = self.graph.op, self.lstm("speller.lstm")
        gates = lstm.gate_tables(self.graph.constant(self.weights["speller.vectors"]))
        if stepwise:
            outputs = [lstm.stepwise(gates[way], "bytes", way, lambda output: output, {}) for way in (0, 1)]
        else:
            outputs = self.graph.ops("Split", 2, lstm.at_once(gates, "bytes"), axis=2, num_outputs=2)
        ends = zip(outputs, ("last_bytes", "first_bytes"), strict=True)
        spellings = op(
            "Concat", *(op("Gather", op("Flatten", output, axis=2), cells) for output, cells in ends), axis=1
        )
        return op("Cast", spellings, to=FLOAT)

    def _linear(self, name: str, inputs: str) -> str:
        return self.graph.op("Gemm", inputs, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"], transB=1)
