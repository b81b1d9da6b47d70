"""A BiLSTM over lanes, in two forms that share their weights."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tagbeam.export.builder import FLOAT, INT32, Builder
from tagbeam.schemas.model_info import SEPARATOR_WEIGHT, STEPWISE_INPUT
from tagbeam.schemas.ragged import Floats

_ONNX_GATE_ORDER = [0, 3, 1, 2]  # input, output, forget, cell; from PyTorch's input, forget, cell, output


class LaneLSTM:
    def __init__(self, graph: Builder, input_weight: Floats, state_weight: Floats, bias: Floats) -> None:
        self.graph = graph
        _, _, self.inputs = input_weight.shape
        _, _, self.units = state_weight.shape

        def by_gate(weight: Floats) -> Floats:
            return weight.reshape(2, 4, self.units, -1)[:, _ONNX_GATE_ORDER]

        # The separator's input comes last, after zeros that bring the width to a multiple of 8 for cuDNN.
        self.padding = 8 - self.inputs % 8
        widened = np.pad(by_gate(input_weight), ((0, 0), (0, 0), (0, 0), (0, self.padding)))
        widened[:, [0, 2], :, -1] = SEPARATOR_WEIGHT
        self.input_weight = graph.constant(widened)
        self.state_weight = graph.constant(by_gate(state_weight))
        self.bias = graph.constant(by_gate(bias)[..., 0])

    def __call__(self, rows: str, grid: str) -> list[str]:
        """The forward and backward outputs, `[time, lanes, units]`, for a grid of indices into `rows`."""
        rows = self._with_separator(rows)
        return self.graph.choose(
            STEPWISE_INPUT,
            lambda: [self._stepwise(rows, grid, direction, lambda output: output) for direction in (0, 1)],
            partial(self._operator, rows, grid),
            [(FLOAT, 3)] * 2,
        )

    def joined(self, rows: str, grid: str, projection: Floats, finish: Callable[[str], str]) -> str:
        """`finish` of the sum of both directions' outputs, each times its `[units, size]` half of `projection`.

        Stepwise, all of it happens inside the backward pass, so that only one grid of `size` is ever held.
        """
        op, rows = self.graph.op, self._with_separator(rows)
        matrices = [self.graph.constant(matrix) for matrix in projection]

        def project(forward: str) -> str:
            return op("MatMul", forward, matrices[0])

        def join(backward: str, projected: str) -> str:
            return finish(op("Add", projected, op("MatMul", backward, matrices[1])))

        def stepwise() -> list[str]:
            return [self._stepwise(rows, grid, 1, join, self._stepwise(rows, grid, 0, project))]

        def operator() -> list[str]:
            forward, backward = self._operator(rows, grid)
            return [join(backward, project(forward))]

        return self.graph.choose(STEPWISE_INPUT, stepwise, operator, [(FLOAT, 3)])[0]

    def _with_separator(self, rows: str) -> str:
        """A separator's index, -1, finds the row that is added here."""
        separator = np.zeros((1, self.inputs + self.padding), np.float32)
        separator[0, -1] = 1
        return self.graph.op("Concat", self.graph.op("Pad", rows, [0, 0, 0, self.padding]), separator, axis=0)

    def _operator(self, rows: str, grid: str) -> list[str]:
        """The LSTM operator, which is cuDNN on a GPU."""
        op = self.graph.op
        outputs = op(
            "LSTM",
            op("Gather", rows, grid),
            op("Reshape", self.input_weight, [2, 4 * self.units, -1]),
            op("Reshape", self.state_weight, [2, 4 * self.units, -1]),
            op("Pad", op("Reshape", self.bias, [2, -1]), [0, 0, 0, 4 * self.units]),
            direction="bidirectional",
            hidden_size=self.units,
        )
        return [op("Gather", outputs, direction, axis=1) for direction in (0, 1)]

    def _stepwise(self, rows: str, grid: str, direction: int, emit: Callable[..., str], *beside: str) -> str:
        """Two to four times as fast on CPU: the input's share of each gate is computed once per row, not per cell.

        `emit` gets each step's output, and that step's part of each grid in `beside`.
        """
        op = self.graph.op

        def gate_parts(weight: str) -> list[str]:
            return [op("Gather", op("Gather", weight, direction), gate) for gate in range(4)]

        tables = [
            op("Gemm", rows, weight, bias, transB=1)
            for weight, bias in zip(gate_parts(self.input_weight), gate_parts(self.bias), strict=True)
        ]
        state_weights = gate_parts(self.state_weight)

        def step(hidden: str, cell: str, indices: str, *parts: str) -> list[str]:
            def gate(number: int, activation: str) -> str:
                from_input = op("Gather", tables[number], indices)
                return op(activation, op("Gemm", hidden, state_weights[number], from_input, transB=1))

            cell = op("Add", op("Mul", gate(2, "Sigmoid"), cell), op("Mul", gate(0, "Sigmoid"), gate(3, "Tanh")))
            output = op("Mul", gate(1, "Sigmoid"), op("Tanh", cell))
            return [output, cell, emit(output, *parts)]

        shape = op("Concat", op("Shape", grid, start=1), [self.units], axis=0)
        states = {op("ConstantOfShape", shape): (FLOAT, 2) for _ in range(2)}
        inputs = {grid: (INT32, 1)} | dict.fromkeys(beside, (FLOAT, 2))
        return self.graph.scan(step, states, inputs, [(FLOAT, 2)], reverse=direction == 1)[-1]
