"""The part of the network that looks at one word: its vectors, its spelling and the layers over them."""

from collections.abc import Callable, Mapping
from functools import partial, reduce

import numpy as np
from onnx.helper import np_dtype_to_tensor_dtype

from tagbeam.export.builder import FLOAT, INT32, Builder
from tagbeam.export.lstm_graph import LaneLSTM, table
from tagbeam.schemas.affixes import AFFIX_COUNT
from tagbeam.schemas.pieces import MOST_PIECES
from tagbeam.schemas.ragged import Floats

_NARROW_TYPES = {"int32": np.uint16, "float32": np.float16}


class WordNetwork:
    """Mirrors `training.network.model.Tagger` up to the word LSTM."""

    def __init__(self, graph: Builder, weights: Mapping[str, Floats]) -> None:
        self.graph, self.weights = graph, weights

    def features(self, stepwise: bool) -> str:
        """`[words, features]`"""
        op, weights = self.graph.op, self.weights
        parts = [self._vectors()] if "vectors.codes" in weights else []
        if "speller.vectors" in weights:
            parts.append(self._spellings(stepwise))
        if "affixes.rows" in weights:
            parts.append(self._affixes())
        if "gate.mix.weight" in weights:
            parts = [self._gated(*parts)]
        if "pieces.codes" in weights:
            parts.append(self._pieces())
        features = self._mixed(op("Concat", *parts, axis=1))
        if "summary_norm.weight" not in weights:
            return features
        return op("LayerNormalization", features, weights["summary_norm.weight"], weights["summary_norm.bias"])

    def _mixed(self, words: str) -> str:
        """Through the mixer and the summary, as far as the model has them."""
        op, weights = self.graph.op, self.weights
        if "mixer.weight" not in weights:
            return self._linear("summary", words) if "summary.weight" in weights else words
        mixed = op("Relu", self._linear("mixer", words))
        if "summary.weight" not in weights:
            return op("Concat", words, mixed, axis=1)
        of_words, of_mixed = np.split(weights["summary.weight"], [-len(weights["mixer.bias"])], axis=1)
        return op("Gemm", mixed, of_mixed, op("Gemm", words, of_words, weights["summary.bias"], transB=1), transB=1)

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

    def _rows(self, name: str, ids: str) -> str:
        """Rows of a large table, in half the room if that loses nothing, and under the name that training knows."""
        values = self.weights[name]
        narrow = values.astype(_NARROW_TYPES.get(values.dtype.name, values.dtype), copy=False)
        if not np.array_equal(narrow, values):
            narrow = values
        rows = self.graph.op("Gather", self.graph.constant(narrow, name), ids)
        return self.graph.op("Cast", rows, to=np_dtype_to_tensor_dtype(values.dtype)) if narrow is not values else rows

    def _frozen(self, name: str, ids: str) -> str:
        op, codes = self.graph.op, self._rows(f"{name}.codes", ids)
        if (centroids := self.weights.get(f"{name}.centroids")) is None:
            values = op("Cast", codes, to=FLOAT)
        else:
            picks = op("Add", op("Cast", codes, to=INT32), 256 * np.arange(len(centroids), dtype=np.int32))
            values = op("Flatten", op("Gather", np.concatenate(centroids), picks), axis=1)
        return op("Mul", values, op("Unsqueeze", self._rows(f"{name}.scales", ids), [1]))

    def _vectors(self) -> str:
        learned = self._rows("vectors.learned", self._rows("vectors.learned_rows", "word_ids"))
        return self.graph.op("Add", self._frozen("vectors", "word_ids"), learned)

    def _pieces(self) -> str:
        op = self.graph.op
        is_piece = op("Min", op("Cast", op("Unsqueeze", "piece_ids", [1]), to=FLOAT), np.float32(1))
        total, count = (
            self._summed("pieces", MOST_PIECES, partial(op, "Gather", rows))
            for rows in (self._frozen("pieces", "piece_ids"), is_piece)
        )
        return op("Div", total, op("Sqrt", op("Max", count, np.float32(1))))

    def _affixes(self) -> str:
        return self._summed(self._rows("affixes.rows", "affixes"), AFFIX_COUNT, partial(self._rows, "affixes.learned"))

    def _summed(self, indices: str, count: int, rows_of: Callable[[str], str]) -> str:
        """Over the first axis, in one order. That of ReduceSum may depend on how many words there are."""
        op = self.graph.op
        return reduce(partial(op, "Add"), (rows_of(op("Gather", indices, at)) for at in range(count)))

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
