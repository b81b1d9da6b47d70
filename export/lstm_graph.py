"""A BiLSTM over lanes, in two forms.

Both read the input's share of the gates from tables that have a row for each distinct input, so no cell pays for it.
A table's last row is the separator's, which its index of -1 finds.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from tagbeam.export.builder import FLOAT, HALF, INT32, Builder, Kind
from tagbeam.schemas.model_info import SEPARATOR_WEIGHT
from tagbeam.schemas.ragged import Floats

_ONNX_GATE_ORDER = [0, 3, 1, 2]  # input, output, forget, cell; from PyTorch's input, forget, cell, output


def table(graph: Builder, rows: str, weight: Floats, bias: Floats, separator: Floats) -> str:
    """A linear layer over the rows, and then the separator's row."""
    return graph.op("Concat", graph.op("Gemm", rows, weight, bias, transB=1), separator[None], axis=0)


class LaneLSTM:
    def __init__(self, graph: Builder, input_weight: Floats, state_weight: Floats, bias: Floats) -> None:
        self.graph = graph
        _, _, self.units = state_weight.shape
        self.input_weight, self.state_weight, self.bias = (
            weight.reshape(2, 4, self.units, -1)[:, _ONNX_GATE_ORDER].reshape(weight.shape)
            for weight in (input_weight, state_weight, bias)
        )

    def gate_tables(self, rows: str) -> list[str]:
        """`[rows + 1, 4 * units]` for each direction."""
        closing = np.repeat(np.array([SEPARATOR_WEIGHT, 0, SEPARATOR_WEIGHT, 0], np.float32), self.units)
        return [table(self.graph, rows, *pair, closing) for pair in zip(self.input_weight, self.bias, strict=True)]

    def at_once(self, gates: Sequence[str], grid: str) -> str:
        """`[time, lanes, 2 * units]` in float16, from the LSTM operator, which is cuDNN on a GPU."""
        op, size = self.graph.op, 4 * self.units
        identity = op("EyeLike", op("ConstantOfShape", [2 * size, 2 * size]))
        outputs = op(
            "LSTM",
            op("Gather", op("Cast", op("Concat", *gates, axis=1), to=HALF), grid),
            op("Cast", op("Reshape", identity, [2, size, -1]), to=HALF),
            self.state_weight.astype(np.float16),
            direction="bidirectional",
            hidden_size=self.units,
        )
        return op("Reshape", op("Transpose", outputs, perm=[0, 2, 1, 3]), [0, 0, -1])

    def stepwise(
        self, gates: str, grid: str, direction: int, emit: Callable[..., str], beside: Mapping[str, Kind]
    ) -> str:
        """One direction as a scan, which is several times as fast on CPU.

        `emit` gets each step's output and its part of each grid in `beside`; its answers are stacked.
        """
        op = self.graph.op

        def step(hidden: str, cell: str, indices: str, *parts: str) -> list[str]:
            sums = op("Gemm", hidden, self.state_weight[direction], op("Gather", gates, indices), transB=1)
            *openings, new = self.graph.ops("Split", 4, sums, axis=1, num_outputs=4)
            taken, shown, kept = (op("Sigmoid", opening) for opening in openings)
            cell = op("Add", op("Mul", kept, cell), op("Mul", taken, op("Tanh", new)))
            output = op("Mul", shown, op("Tanh", cell))
            return [output, cell, emit(output, *parts)]

        shape = op("Concat", op("Shape", grid, start=1), [self.units], axis=0)
        states = {op("ConstantOfShape", shape): (FLOAT, 2) for _ in range(2)}
        return self.graph.scan(step, states, {grid: (INT32, 1), **beside}, [(FLOAT, 2)], reverse=direction == 1)[-1]
