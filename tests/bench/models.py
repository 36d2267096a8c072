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
FEW = 8  # samples, for the models that take long over one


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

    def scalar(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))

    def ints(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def norm(self, x: str, width: int) -> str:
        gain = self.constant(np.ones(width, np.float32))
        return self.op("LayerNormalization", x, gain, self.normal((width,), 0.02))

    def gelu(self, x: str) -> str:
        gate = self.op("Add", self.op("Erf", self.op("Div", x, self.scalar(2**0.5))), self.scalar(1))
        return self.op("Mul", self.op("Mul", x, gate), self.scalar(0.5))

    def attention(self, x: str, width: int, heads: int, mask: str = "") -> str:
        def split_heads(perm: list[int]) -> str:
            y = self.op("Reshape", self.linear(x, width, width), self.ints(0, 0, heads, width // heads))
            return self.op("Transpose", y, perm=perm)

        scores = self.op("MatMul", split_heads([0, 2, 1, 3]), split_heads([0, 2, 3, 1]))
        scores = self.op("Div", scores, self.scalar((width / heads) ** 0.5))
        shares = self.op("Softmax", self.op("Add", scores, mask) if mask else scores, axis=-1)
        y = self.op("Transpose", self.op("MatMul", shares, split_heads([0, 2, 1, 3])), perm=[0, 2, 1, 3])
        return self.linear(self.op("Reshape", y, self.ints(0, 0, width)), width, width)

    def feed_forward(self, x: str, width: int) -> str:
        return self.linear(self.gelu(self.linear(x, width, width * 4)), width * 4, width)

    def pre_norm_layers(self, x: str, count: int, width: int, heads: int) -> str:
        for layer in range(count):
            self.scope = f"/layers.{layer}/attention"
            x = self.op("Add", x, self.attention(self.norm(x, width), width, heads))
            self.scope = f"/layers.{layer}/ffn"
            x = self.op("Add", x, self.feed_forward(self.norm(x, width), width))
        return self.norm(x, width)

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
    net.scope = "/embeddings"
    x = net.norm(net.op("Gather", net.normal((vocabulary, width), 1), "input_ids"), width)
    mask = net.op("Cast", net.op("Unsqueeze", "attention_mask", net.ints(1, 2)), to=TensorProto.FLOAT)
    mask = net.op("Mul", net.op("Sub", net.scalar(1), mask), net.scalar(float(np.finfo(np.float32).min)))
    for layer in range(6):
        net.scope = f"/encoder/layer.{layer}/attention"
        x = net.norm(net.op("Add", x, net.attention(x, width, heads, mask)), width)
        net.scope = f"/encoder/layer.{layer}/ffn"
        x = net.norm(net.op("Add", x, net.feed_forward(x, width)), width)
    inputs = [
        helper.make_tensor_value_info(n, TensorProto.INT64, ["batch", "seq"]) for n in ("input_ids", "attention_mask")
    ]
    samples = {
        "input_ids": net.rng.integers(0, vocabulary, (64, length)),
        "attention_mask": (np.arange(length) < net.rng.integers(16, length, (64, 1))).astype(np.int64),
    }
    return net.model(inputs, x, ["batch", "seq", width]), samples


def vit() -> tuple[onnx.ModelProto, Samples]:
    """ViT-Base, with patches of 16 pixels."""
    net, width = Net(), 768
    x = net.op("Conv", "input", net.normal((width, 3, 16, 16), 768**-0.5), net.normal((width,), 0.02), strides=[16, 16])
    x = net.op("Transpose", net.op("Reshape", x, net.ints(0, width, -1)), perm=[0, 2, 1])
    x = net.op("Concat", net.normal((1, 1, width), 1), x, axis=1)
    x = net.pre_norm_layers(net.op("Add", x, net.normal((197, width), 0.1)), 12, width, 12)
    net.scope = "/head"
    x = net.linear(net.op("Gather", x, net.constant(np.array(0)), axis=1), width, 1000)
    inputs = [helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, 224, 224])]
    return net.model(inputs, x, [1, 1000]), {"input": images(net)["input"][:FEW]}


def whisper_encoder() -> tuple[onnx.ModelProto, Samples]:
    """whisper-tiny's, on 30 seconds of sound."""
    net, width, x = Net(), 384, "input"
    for channels, stride in ((80, 1), (width, 2)):
        w, b = net.normal((width, channels, 3), (3 * channels) ** -0.5), net.normal((width,), 0.02)
        x = net.gelu(net.op("Conv", x, w, b, strides=[stride], pads=[1, 1]))
    x = net.op("Add", net.op("Transpose", x, perm=[0, 2, 1]), net.normal((1500, width), 0.1))
    x = net.pre_norm_layers(x, 4, width, 6)
    inputs = [helper.make_tensor_value_info("input", TensorProto.FLOAT, ["batch", 80, 3000])]
    samples = {"input": net.rng.standard_normal((FEW, 80, 3000), dtype=np.float32)}
    return net.model(inputs, x, ["batch", 1500, width]), samples


def smollm2() -> tuple[onnx.ModelProto, Samples]:
    """SmolLM2-135M on 256 tokens, without a cache: RMS norms, rotary positions, shared keys and a tied head."""
    net, width, inner, heads, shared, size, vocabulary, length = Net(), 576, 1536, 9, 3, 64, 49152, 256
    angles = np.tile(np.outer(np.arange(length), 1e5 ** -(np.arange(size // 2) / (size // 2))), 2).astype(np.float32)
    cosines, sines = net.constant(np.cos(angles)), net.constant(np.sin(angles))
    mask = net.constant(np.triu(np.full((length, length), np.finfo(np.float32).min), 1))

    def dense(x: str, rows: int, columns: int) -> str:
        return net.op("MatMul", x, net.normal((rows, columns), rows**-0.5))

    def norm(x: str) -> str:
        mean = net.op("Add", net.op("ReduceMean", net.op("Pow", x, net.scalar(2)), axes=[-1]), net.scalar(1e-5))
        x = net.op("Mul", x, net.op("Reciprocal", net.op("Sqrt", mean)))
        return net.op("Mul", net.constant(np.ones(width, np.float32)), x)

    def split_heads(x: str, count: int) -> str:
        x = net.op("Reshape", dense(x, width, count * size), net.ints(1, length, count, size))
        return net.op("Transpose", x, perm=[0, 2, 1, 3])

    def rotate(x: str) -> str:
        low, high = (net.op("Slice", x, net.ints(k), net.ints(k + size // 2), net.ints(3)) for k in (0, size // 2))
        turned = net.op("Concat", net.op("Neg", high), low, axis=3)
        return net.op("Add", net.op("Mul", x, cosines), net.op("Mul", turned, sines))

    def repeat(x: str) -> str:
        x = net.op("Expand", net.op("Unsqueeze", x, net.ints(2)), net.ints(1, shared, heads // shared, length, size))
        return net.op("Reshape", x, net.ints(1, heads, length, size))

    table = net.normal((vocabulary, width), 0.1)
    x = net.op("Gather", table, "input_ids")
    for layer in range(30):
        net.scope = f"/layers.{layer}/self_attn"
        h = norm(x)
        keys = net.op("Transpose", repeat(rotate(split_heads(h, shared))), perm=[0, 1, 3, 2])
        scores = net.op("Mul", net.op("MatMul", rotate(split_heads(h, heads)), keys), net.scalar(size**-0.5))
        shares = net.op("Softmax", net.op("Add", scores, mask), axis=-1)
        y = net.op("Transpose", net.op("MatMul", shares, repeat(split_heads(h, shared))), perm=[0, 2, 1, 3])
        x = net.op("Add", x, dense(net.op("Reshape", y, net.ints(1, length, width)), width, width))
        net.scope = f"/layers.{layer}/mlp"
        h = norm(x)
        gate = dense(h, width, inner)
        gate = net.op("Mul", gate, net.op("Sigmoid", gate))
        x = net.op("Add", x, dense(net.op("Mul", gate, dense(h, width, inner)), inner, width))
    net.scope = "/lm_head"
    x = net.op("MatMul", norm(x), net.op("Transpose", table))
    inputs = [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, length])]
    return net.model(inputs, x, [1, length, vocabulary]), {"input_ids": net.rng.integers(0, vocabulary, (FEW, length))}


def dense_layers(count: int) -> tuple[onnx.ModelProto, Samples]:
    """Each has 4 MB of weights."""
    net, x = Net(), "input"
    for _ in range(count):
        x = net.op("Tanh", net.linear(x, 1024, 1024))
    inputs = [helper.make_tensor_value_info("input", TensorProto.FLOAT, ["batch", 64, 1024])]
    samples = {"input": net.rng.standard_normal((FEW, 64, 1024), dtype=np.float32)}
    return net.model(inputs, x, ["batch", 64, 1024]), samples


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
    **{
        build.__name__: build
        for build in (resnet50, mobilenetv2, encoder, vit, whisper_encoder, smollm2, chain50k, fan5k)
    },
    "dense30mb": lambda: dense_layers(7),
    "dense300mb": lambda: dense_layers(70),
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
