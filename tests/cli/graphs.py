"""Builds small seeded models, with their feeds."""

import itertools
import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FEEDS = 8
FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
Shape = Sequence[int | str]
Operand = str | np.ndarray | float | list[int]  # a tensor's name, or a constant: float is float32, a list int64


@dataclass
class Graph:
    """Collects a graph and its feeds. A call that adds a tensor returns its name."""

    rng: np.random.Generator
    serial: Iterator[int] = field(default_factory=itertools.count)
    scope: str = ""
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    weights: list[onnx.TensorProto] = field(default_factory=list)
    inputs: list[onnx.ValueInfoProto] = field(default_factory=list)
    outputs: list[onnx.ValueInfoProto] = field(default_factory=list)
    functions: list[onnx.FunctionProto] = field(default_factory=list)
    feeds: dict[str, list[np.ndarray]] = field(default_factory=dict)

    def normal(self, *shape: int, std: float = 1.0) -> np.ndarray:
        return (self.rng.standard_normal(shape) * std).astype(np.float32)

    def uniform(self, *shape: int, low: float = 0.5, high: float = 1.5) -> np.ndarray:
        return self.rng.uniform(low, high, shape).astype(np.float32)

    def matrix(self, rows: int, columns: int, gain: float = 1.0) -> np.ndarray:
        """A MatMul weight that multiplies its input's size by `gain`."""
        return self.normal(rows, columns, std=gain / math.sqrt(rows))

    def kernel(self, *shape: int, gain: float = 1.0) -> np.ndarray:
        """A Conv weight that multiplies its input's size by `gain`."""
        return self.normal(*shape, std=gain / math.sqrt(math.prod(shape[1:])))

    def declare(self, name: str, shape: Shape, kind: int = FLOAT) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def input(self, name: str, shape: Shape, sample: Callable[[int], np.ndarray] | None = None) -> str:
        """A model input. `sample(k)` is feed k's value; unit noise by default."""
        self.feeds[name] = [np.asarray(sample(k) if sample else self.normal(*map(int, shape))) for k in range(FEEDS)]
        return self.declare(name, shape, helper.np_dtype_to_tensor_dtype(self.feeds[name][0].dtype))

    def blank_input(self, name: str, shape: Shape) -> str:
        """A noise input whose channel 0 is always zero: see `lopsided`."""
        self.input(name, shape)
        for value in self.feeds[name]:
            value[:, 0] = 0
        return name

    def output(self, name: str, shape: Shape | None = None, kind: int = FLOAT) -> str:
        """Without a shape, shape inference supplies it."""
        self.outputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def constant(self, value: np.ndarray | float | list[int], name: str = "") -> str:
        if not isinstance(value, np.ndarray):
            value = np.array(value, np.int64 if isinstance(value, list) else np.float32)
        self.weights.append(numpy_helper.from_array(value, name or f"w{next(self.serial)}"))
        return self.weights[-1].name

    def op(self, kind: str, *inputs: Operand, out: str | list[str] = "", name: str = "", **attributes: Any) -> str:
        """Adds a node and returns its first output."""
        name = name or f"{self.scope}/{kind}_{next(self.serial)}"
        outputs = out if isinstance(out, list) else [out or f"{name}_out"]
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, outputs, name, **attributes))
        return outputs[0]

    def dense(self, x: str, rows: int, columns: int, gain: float = 1.0, **options: Any) -> str:
        return self.op("MatMul", x, self.matrix(rows, columns, gain), **options)

    def conv(self, x: str, channels: int, filters: int, gain: float = 1.0, **options: Any) -> str:
        """A 3x3 Conv with a bias, which keeps the image's size."""
        weight, bias = self.kernel(filters, channels, 3, 3, gain=gain), self.normal(filters, std=0.1)
        return self.op("Conv", x, weight, bias, pads=[1] * 4, **options)

    def body(self) -> "Graph":
        """An empty subgraph whose generated names differ from this graph's."""
        return Graph(self.rng, self.serial, self.scope)

    def proto(self, name: str) -> onnx.GraphProto:
        return helper.make_graph(self.nodes, name, self.inputs, self.outputs, self.weights)


@dataclass
class Case:
    """A model to build. `annotated` keeps the inner tensors' value_info; `options` go to the INT8 commands."""

    build: Callable[[Graph], None]
    opset: int = 17
    external: bool = False
    annotated: bool = False
    options: Sequence[str] = ()
    float_share: float = 0.5  # of the float32 constants, the most that may stay under INT8
    seed: int = 0

    def model(self, graph: Graph) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", self.opset)]
        ir_version = max(helper.find_min_ir_version_for(opsets), 8) if self.opset > 9 else 3
        if ir_version == 3:  # which requires every initializer to be an input too
            for weight in graph.weights:
                graph.declare(weight.name, list(weight.dims), weight.data_type)
        opsets += [helper.make_opsetid(function.domain, 1) for function in graph.functions]
        model = helper.make_model(
            graph.proto(self.build.__name__), opset_imports=opsets, ir_version=ir_version, functions=graph.functions
        )
        model = onnx.shape_inference.infer_shapes(model, strict_mode=True)
        if not self.annotated:
            model.graph.ClearField("value_info")
        return model

    def write(self, folder: Path) -> Path:
        """Writes model.onnx and samples/ in the folder, and returns the folder."""
        graph = Graph(np.random.default_rng(zlib.crc32(self.build.__name__.encode()) + self.seed))
        self.build(graph)
        (folder / "samples").mkdir(parents=True)
        for k in range(FEEDS):
            np.savez(folder / "samples" / f"{k:04}.npz", **{name: values[k] for name, values in graph.feeds.items()})
        path = folder / "model.onnx"
        onnx.save(
            self.model(graph), path, save_as_external_data=self.external, location="weights.bin", convert_attribute=True
        )
        onnx.checker.check_model(path, full_check=True)
        return folder
