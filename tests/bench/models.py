"""The benchmark models and their samples: real architectures with seeded random weights.

Random weights time like trained ones and need no download. They say nothing about accuracy.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

Samples = dict[str, np.ndarray]


class Net:
    """Collects nodes and weights; every call returns the name of the tensor it made."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.rng = np.random.default_rng(0)
        self.scope = ""

    def constant(self, value: np.ndarray) -> str:
        name = f"model{self.scope.replace('/', '.')}.w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(value, name))
        return name

    def normal(self, shape: tuple[int, ...], std: float) -> str:
        return self.constant((self.rng.standard_normal(shape) * std).astype(np.float32))

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{self.scope}/{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name + "_out"], name, **attributes))
        return name + "_out"

    def conv(self, x: str, cin: int, cout: int, k: int, stride: int = 1, group: int = 1, gain: float = 2) -> str:
        w = self.normal((cout, cin // group, k, k), (gain / (cin // group * k * k)) ** 0.5)
        b = self.normal((cout,), 0.05)
        return self.op("Conv", x, w, b, kernel_shape=[k, k], strides=[stride] * 2, pads=[k // 2] * 4, group=group)

    def linear(self, x: str, cin: int, cout: int) -> str:
        return self.op("Add", self.op("MatMul", x, self.normal((cin, cout), cin**-0.5)), self.normal((cout,), 0.02))

    def classifier(self, x: str, width: int) -> str:
        self.scope = "/head"
        x = self.op("Flatten", self.op("GlobalAveragePool", x))
        return self.op("Gemm", x, self.normal((1000, width), width**-0.5), self.normal((1000,), 0.01), transB=1)

    def model(self, inputs: list[onnx.ValueInfoProto], output: str, shape: list[str | int]) -> onnx.ModelProto:
        self.nodes.append(helper.make_node("Identity", [output], ["output"], "/output"))
        result = helper.make_tensor_value_info("output", TensorProto.FLOAT, shape)
        graph = helper.make_graph(self.nodes, "bench", inputs, [result], self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def image_input() -> list[onnx.ValueInfoProto]:
    return [helper.make_tensor_value_info("input", TensorProto.FLOAT, ["batch", 3, 224, 224])]


def images(net: Net) -> Samples:
    return {"input": net.rng.standard_normal((64, 3, 224, 224), dtype=np.float32)}


def resnet50() -> tuple[onnx.ModelProto, Samples]:
    net = Net()
    x = net.op("Relu", net.conv("input", 3, 64, 7, 2))
    x, cin = net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 64
    for stage, (width, blocks) in enumerate([(64, 3), (128, 4), (256, 6), (512, 3)]):
        for block in range(blocks):
            net.scope = f"/layer{stage + 1}/layer{stage + 1}.{block}"
            stride = 2 if stage and not block else 1
            y = net.op("Relu", net.conv(x, cin, width, 1))
            y = net.op("Relu", net.conv(y, width, width, 3, stride))
            y = net.conv(y, width, width * 4, 1, gain=0.2)
            skip = x if block else net.conv(x, cin, width * 4, 1, stride, gain=1)
            x, cin = net.op("Relu", net.op("Add", y, skip)), width * 4
    return net.model(image_input(), net.classifier(x, cin), ["batch", 1000]), images(net)


def mobilenetv2() -> tuple[onnx.ModelProto, Samples]:
    net = Net()
    low, high = net.constant(np.array(0, np.float32)), net.constant(np.array(6, np.float32))
    x, cin = net.op("Clip", net.conv("input", 3, 32, 3, 2), low, high), 32
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    for stage, (expand, cout, blocks, first_stride) in enumerate(stages):
        for block in range(blocks):
            net.scope = f"/features/stage{stage}/block{block}"
            stride, mid = (1 if block else first_stride), cin * expand
            y = x if expand == 1 else net.op("Clip", net.conv(x, cin, mid, 1), low, high)
            y = net.op("Clip", net.conv(y, mid, mid, 3, stride, group=mid), low, high)
            y = net.conv(y, mid, cout, 1, gain=1)
            x, cin = (net.op("Add", x, y) if stride == 1 and cin == cout else y), cout
    x = net.op("Clip", net.conv(x, cin, 1280, 1), low, high)
    return net.model(image_input(), net.classifier(x, 1280), ["batch", 1000]), images(net)


def encoder() -> tuple[onnx.ModelProto, Samples]:
    """A BERT-style encoder of MiniLM-L6's size, with the additive float-minimum mask that exporters write."""
    net, width, heads, vocabulary, length = Net(), 384, 12, 30522, 128

    def scalar(value: float) -> str:
        return net.constant(np.array(value, np.float32))

    def ints(*values: int) -> str:
        return net.constant(np.array(values, np.int64))

    def norm(x: str) -> str:
        return net.op("LayerNormalization", x, net.constant(np.ones(width, np.float32)), net.normal((width,), 0.02))

    def split_heads(x: str, perm: list[int]) -> str:
        x = net.op("Reshape", net.linear(x, width, width), ints(0, 0, heads, width // heads))
        return net.op("Transpose", x, perm=perm)

    net.scope = "/embeddings"
    x = norm(net.op("Gather", net.normal((vocabulary, width), 1), "input_ids"))
    mask = net.op("Cast", net.op("Unsqueeze", "attention_mask", ints(1, 2)), to=TensorProto.FLOAT)
    mask = net.op("Mul", net.op("Sub", scalar(1), mask), scalar(float(np.finfo(np.float32).min)))
    for layer in range(6):
        net.scope = f"/encoder/layer.{layer}/attention"
        scores = net.op("MatMul", split_heads(x, [0, 2, 1, 3]), split_heads(x, [0, 2, 3, 1]))
        scores = net.op("Softmax", net.op("Add", net.op("Div", scores, scalar((width / heads) ** 0.5)), mask), axis=-1)
        y = net.op("Transpose", net.op("MatMul", scores, split_heads(x, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        x = norm(net.op("Add", x, net.linear(net.op("Reshape", y, ints(0, 0, width)), width, width)))
        net.scope = f"/encoder/layer.{layer}/ffn"
        y = net.linear(x, width, width * 4)
        gate = net.op("Add", net.op("Erf", net.op("Div", y, scalar(2**0.5))), scalar(1))
        x = norm(net.op("Add", x, net.linear(net.op("Mul", net.op("Mul", y, gate), scalar(0.5)), width * 4, width)))
    inputs = [
        helper.make_tensor_value_info(n, TensorProto.INT64, ["batch", "seq"]) for n in ("input_ids", "attention_mask")
    ]
    samples = {
        "input_ids": net.rng.integers(0, vocabulary, (64, length)),
        "attention_mask": (np.arange(length) < net.rng.integers(16, length, (64, 1))).astype(np.int64),
    }
    return net.model(inputs, x, ["batch", "seq", width]), samples


def wide(blocks: int) -> tuple[onnx.ModelProto, Samples]:
    """Blocks of eight small nodes with skip connections, and one tensor that all read: a load for layout and plans."""
    net = Net()
    x, shared = "input", net.op("Sigmoid", "input")
    for block in range(blocks):
        net.scope = f"/stage.{block // 100}/block.{block % 100}"
        left, right = net.op("Relu", net.linear(x, 8, 8)), net.op("Mul", net.linear(x, 8, 8), shared)
        x = net.op("Tanh", net.op("Sum", x, left, right))
    return narrow_model(net, x)


def chain50k() -> tuple[onnx.ModelProto, Samples]:
    net, x = Net(), "input"
    for _ in range(50000):
        x = net.op("Tanh", x)
    return narrow_model(net, x)


def fan5k() -> tuple[onnx.ModelProto, Samples]:
    net = Net()
    return narrow_model(net, net.op("Sum", *(net.op("Tanh", "input") for _ in range(5000))))


def narrow_model(net: Net, output: str) -> tuple[onnx.ModelProto, Samples]:
    inputs = [helper.make_tensor_value_info("input", TensorProto.FLOAT, ["batch", 8])]
    return net.model(inputs, output, ["batch", 8]), {"input": net.rng.standard_normal((64, 8), dtype=np.float32)}


MODELS: dict[str, Callable[[], tuple[onnx.ModelProto, Samples]]] = {
    **{build.__name__: build for build in (resnet50, mobilenetv2, encoder, chain50k, fan5k)},
    "wide5k": lambda: wide(625),
    "wide50k": lambda: wide(6250),
}


def write(name: str, folder: Path) -> tuple[Path, Path]:
    """The paths of the model and its samples, which are made if they are not there."""
    paths = folder / f"{name}.onnx", folder / f"{name}.npz"
    if not all(path.exists() for path in paths):
        folder.mkdir(parents=True, exist_ok=True)
        model, samples = MODELS[name]()
        onnx.save(model, paths[0])
        np.savez(paths[1], allow_pickle=False, **samples)
    return paths
