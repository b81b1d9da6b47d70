"""A small way to write ONNX graphs as ordinary expressions."""

import hashlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

HALF, FLOAT, DOUBLE = TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE
INT32, INT64, BOOL = TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL
OPSET, IR_VERSION = 18, 9

Kind = tuple[int, int]  # a value's element type and rank
Axes = Sequence[str | int]
Body = Callable[..., Sequence[str]]


class Builder:
    """Collects nodes. A value is its name; any other argument becomes a constant of the outermost graph."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[bytes, TensorProto] = {}
        self._numbers = itertools.count()

    def _name(self, stem: str) -> str:
        return f"{stem}_{next(self._numbers)}"

    def constant(self, value: Any, name: str | None = None) -> str:
        """Equal values are stored once, however many branches use them."""
        tensor = numpy_helper.from_array(np.asarray(value), name)
        key = hashlib.sha256(tensor.SerializeToString()).digest()
        tensor.name = name or self._name("constant")
        return self._constants.setdefault(key, tensor).name

    def ops(self, kind: str, count: int, *inputs: Any, **attributes: Any) -> list[str]:
        """Add a node with `count` outputs."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = [self._name(kind) for _ in range(count)]
        self._nodes.append(helper.make_node(kind, names, outputs, outputs[0], **attributes))
        return outputs

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def scan(
        self, step: Body, states: Mapping[str, Kind], rows: Mapping[str, Kind], emits: list[Kind], reverse: bool = False
    ) -> list[str]:
        """Run `step(*states, *rows) -> (*new states, *emitted)` along the first axis.

        Returns the last states, then everything emitted, stacked.
        """
        body = self._subgraph(step, [*states.values(), *rows.values()], [*states.values(), *emits])
        return self.ops(
            "Scan",
            len(states) + len(emits),
            *states,
            *rows,
            body=body,
            num_scan_inputs=len(rows),
            scan_input_directions=[int(reverse)] * len(rows),
            scan_output_directions=[int(reverse)] * len(emits),
        )

    def choose(self, condition: str, if_true: Body, if_false: Body, outputs: list[Kind]) -> list[str]:
        then_branch, else_branch = self._subgraph(if_true, [], outputs), self._subgraph(if_false, [], outputs)
        return self.ops("If", len(outputs), condition, then_branch=then_branch, else_branch=else_branch)

    def _subgraph(self, body: Body, inputs: list[Kind], outputs: list[Kind]) -> onnx.GraphProto:
        outer, self._nodes = self._nodes, []
        names = [self._name("input") for _ in inputs]
        results = list(body(*names))
        made = {name for node in self._nodes for name in node.output}
        results = [
            name if name in made and name not in results[:at] else self.op("Identity", name)
            for at, name in enumerate(results)
        ]
        nodes, self._nodes = self._nodes, outer
        return helper.make_graph(nodes, self._name("body"), _declare(names, inputs), _declare(results, outputs))

    def model(
        self, inputs: Mapping[str, tuple[int, Axes]], outputs: Mapping[str, tuple[str, int, Axes]]
    ) -> onnx.ModelProto:
        """Finish. Inputs are `name: (type, axes)` and outputs, which no node reads, `name: (value, type, axes)`."""
        renamed = {value: name for name, (value, _, _) in outputs.items()}
        for node in self._nodes:
            node.output[:] = [renamed.get(value, value) for value in node.output]
        graph = helper.make_graph(
            self._nodes,
            "tagbeam",
            [helper.make_tensor_value_info(name, kind, axes) for name, (kind, axes) in inputs.items()],
            [helper.make_tensor_value_info(name, kind, axes) for name, (_, kind, axes) in outputs.items()],
            list(self._constants.values()),
        )
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION, producer_name="tagbeam"
        )


def _declare(names: list[str], kinds: list[Kind]) -> list[onnx.ValueInfoProto]:
    pairs = zip(names, kinds, strict=True)
    return [helper.make_tensor_value_info(name, kind, [None] * rank) for name, (kind, rank) in pairs]
