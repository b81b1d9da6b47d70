"""The part of the network that reads sentences: from tables with a row for each word to tag scores."""

from collections.abc import Mapping, Sequence

import numpy as np

from tagbeam.export.builder import FLOAT, HALF, INT32, Builder
from tagbeam.export.lstm_graph import LaneLSTM, table
from tagbeam.schemas.lanes import SEPARATOR
from tagbeam.schemas.ragged import Floats


class TokenNetwork:
    """Mirrors `training.network.model.Tagger` from the word LSTM on. Scores are `[time, tags + 1, lanes]`.

    The tables are the gates of both directions, and then what a word says about the token before, itself and the next.
    """

    def __init__(self, graph: Builder, weights: Mapping[str, Floats], lstm: LaneLSTM) -> None:
        self.graph, self.lstm = graph, lstm
        self.has_tanh = "tanh.weight" in weights
        # One more output, always zero, is the score of the CRF's boundary state.
        self.output = np.pad(weights["output.weight"], ((0, 1), (0, 0))), np.pad(weights["output.bias"], (0, 1))
        self.first = (weights["tanh.weight"], weights["tanh.bias"]) if self.has_tanh else self.output
        said = np.split(weights["neighbours.weight"], 3) if "neighbours.weight" in weights else []
        self.said = [np.pad(part, ((0, len(self.first[1]) - len(part)), (0, 0))) for part in said]

    @property
    def table_widths(self) -> list[int]:
        return [4 * self.lstm.units] * 2 + [len(part) for part in self.said]

    def tables(self, features: str) -> list[str]:
        nothing = np.zeros_like(self.first[1])
        said = [table(self.graph, features, part, nothing, nothing) for part in self.said]
        return [*self.lstm.gate_tables(features), *said]

    def at_once(self, tables: Sequence[str]) -> str:
        op, (weight, bias) = self.graph.op, (part.astype(np.float16) for part in self.first)
        sums = op("Add", op("MatMul", self.lstm.at_once(tables[:2], "tokens"), weight.T), bias)
        for said, speakers in zip(tables[2:], self._speakers(), strict=True):
            sums = op("Add", sums, op("Gather", op("Cast", said, to=HALF), speakers))
        scores = op("Cast", sums, to=FLOAT)
        if self.has_tanh:
            scores = op("Add", op("MatMul", op("Tanh", scores), self.output[0].T), self.output[1])
        return op("Transpose", scores, perm=[0, 2, 1])

    def stepwise(self, tables: Sequence[str]) -> str:
        """The layers after the LSTM run inside its backward pass, while their inputs are in the core's cache."""
        op, (weight, bias) = self.graph.op, self.first
        forward_weight, backward_weight = np.split(weight, 2, axis=1)

        def project(forward: str) -> str:
            return op("Gemm", forward, forward_weight, bias, transB=1)

        def finish(backward: str, sums: str, *speakers: str) -> str:
            for said, words in zip(tables[2:], speakers, strict=True):
                sums = op("Add", sums, op("Gather", said, words))
            sums = op("Gemm", backward, backward_weight, sums, transB=1)
            if not self.has_tanh:
                return op("Transpose", sums)
            return op("Gemm", self.output[0], op("Tanh", sums), self.output[1][:, None], transB=1)

        projected = self.lstm.stepwise(tables[0], "tokens", 0, project, {})
        beside = {projected: (FLOAT, 2)} | dict.fromkeys(self._speakers(), (INT32, 1))
        return self.lstm.stepwise(tables[1], "tokens", 1, finish, beside)

    def _speakers(self) -> list[str]:
        """For each cell, the word after it, its own and the word before."""
        if not self.said:
            return []
        op, end = self.graph.op, np.iinfo(np.int32).max
        edge = op("Expand", np.int32(SEPARATOR), op("Concat", [1], op("Shape", "tokens", start=1), axis=0))
        padded = op("Concat", edge, "tokens", edge, axis=0)
        return [op("Slice", padded, [start], [stop]) for start, stop in ((2, end), (1, -1), (0, -2))]
