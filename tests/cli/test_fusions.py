"""Each operator that ONNX Runtime fuses with Q and DQ nodes, or moves them across: the deployed values are the
preview's."""

import judge
import numpy as np
import pytest
from graphs import Case

SHAPE = [2, 8, 10, 10]
SCALES = np.array([1, 1, 2, 2], np.float32)


def pool(kind, **attributes):
    return lambda g, x, _: g.op(kind, x, **{"kernel_shape": [3, 3], **attributes})


BETWEEN = {
    "Add": lambda g, x, y: g.op("Add", x, y),
    "Add a constant": lambda g, x, _: g.op("Add", g.op("Tanh", x), g.normal(8, 1, 1)),
    "AveragePool": pool("AveragePool", pads=[1] * 4),
    "AveragePool counting pads": pool("AveragePool", pads=[1] * 4, count_include_pad=1),
    "AveragePool past the end": pool("AveragePool", strides=[2, 2], ceil_mode=1),
    "AveragePool past the pads": pool("AveragePool", strides=[2, 2], pads=[1] * 4, ceil_mode=1, count_include_pad=1),
    "AveragePool padded the same": pool("AveragePool", kernel_shape=[2, 2], auto_pad="SAME_LOWER"),
    "AveragePool dilated": pool("AveragePool", dilations=[2, 2]),
    "AveragePool not dilated": pool("AveragePool", dilations=[1, 1]),
    "Clip": lambda g, x, _: g.op("Clip", g.op("Transpose", x, perm=[0, 1, 3, 2]), -0.3, 0.7),
    "Concat": lambda g, x, y: g.op("Concat", x, y, axis=2),
    "Conv in wide padding": lambda g, x, _: g.op("Conv", x, g.kernel(8, 8, 1, 1), g.normal(8), pads=[2] * 4),
    "ConvTranspose": lambda g, x, _: g.op("ConvTranspose", x, g.kernel(8, 8, 2, 2), g.normal(8), strides=[2, 2]),
    "DepthToSpace": lambda g, x, y: g.op("DepthToSpace", g.op("Concat", x, y, x, y, axis=1), blocksize=2),
    "Gather": lambda g, x, _: g.op("Gather", x, [3, 1, 4, 1, 5], axis=2),
    "GlobalAveragePool": lambda g, x, y: g.op("Mul", x, g.op("GlobalAveragePool", y)),
    "LeakyRelu": lambda g, x, _: g.op("LeakyRelu", x, alpha=0.2),
    "MatMul": lambda g, x, y: g.op("MatMul", x, y),
    "MaxPool": pool("MaxPool", pads=[1] * 4),
    "Mul": lambda g, x, y: g.op("Mul", x, y),
    "Pad": lambda g, x, _: g.op("Pad", x, [0, 0, 1, 2, 0, 0, 2, 1], 0.5),
    "ReduceMax": lambda g, x, _: g.op("ReduceMax", x, [3]),
    "ReduceMean": lambda g, x, _: g.op("ReduceMean", x, [3]),
    "Relu": lambda g, x, _: g.op("Relu", g.op("Transpose", x, perm=[0, 1, 3, 2])),
    "Reshape": lambda g, x, _: g.op("Reshape", x, [2, 8, 20, 5]),
    "Resize cubic": lambda g, x, _: g.op("Resize", x, "", SCALES, mode="cubic"),
    "Resize linear": lambda g, x, _: g.op("Resize", x, "", SCALES, mode="linear"),
    "Resize nearest": lambda g, x, _: g.op("Resize", x, "", SCALES),
    "Sigmoid": lambda g, x, _: g.op("Sigmoid", x),
    "SiLU": lambda g, x, _: g.op("Mul", x, g.op("Sigmoid", x)),
    "Slice": lambda g, x, _: g.op("Slice", x, [1], [7], [2]),
    "Softmax": lambda g, x, _: g.op("Softmax", x, axis=1),
    "Softmax, nearly uniform": lambda g, x, _: g.op("Softmax", g.conv(x, 8, 8, gain=0.02), axis=3),
    "Split": lambda g, x, _: g.op("Split", x, [4, 6], axis=2, out=["near", "far"]),
    "Where": lambda g, x, y: g.op("Where", g.rng.random(SHAPE) < 0.5, x, y),
}
CHOICES = {"by default": ["--precision", "int8"], "forced": ["--set", "*=int8"], "around": ["--set", "op:Conv=int8"]}


def check_values(folder, *options):
    """A value that lands on a tie may round the other way, so the two differ by far less than either does from FP32."""
    feeds = judge.read_feeds(folder / "samples")
    preview = judge.read_feeds(judge.on_case(folder, "run", "preview", *options))
    path = judge.on_case(folder, "export", "out.onnx", *options)
    noise = judge.output_sqnr(judge.run_ort(folder / "model.onnx", feeds), preview)
    assert judge.output_sqnr(preview, judge.run_ort(path, feeds, optimise=True)) >= noise + 10


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("name", BETWEEN)
def test_an_operator_between_convs(name, choice, tmp_path):
    def between(g):
        x = g.input("x", SHAPE)
        # Where the channels fill its vectors, ONNX Runtime gets this pool wrong in the FP32 source too.
        channels = 6 if name == "AveragePool past the pads" else 8
        y = BETWEEN[name](g, g.conv(x, 8, channels), g.conv(x, 8, channels, gain=2))
        g.output(g.op("Conv", y, g.kernel(8, channels, 1, 1), g.normal(8, std=0.1)))

    check_values(Case(between, opset=19).write(tmp_path), *CHOICES[choice])


@pytest.mark.parametrize("padding", [1, 3, 4, 9])
@pytest.mark.parametrize("kernel", [1, 3])
def test_padding_wider_than_the_kernel(kernel, padding, tmp_path):
    def padded(g):
        g.output(
            g.op(
                "Conv", g.input("x", [1, 16, 8, 8]), g.kernel(16, 16, kernel, kernel), g.normal(16), pads=[padding] * 4
            )
        )

    check_values(Case(padded).write(tmp_path), "--precision", "int8")


@pytest.mark.parametrize("options", [["--precision", "fp16"], ["--set", "affine*=fp16"], ["--set", "norm*=fp16"]])
@pytest.mark.parametrize("opset", [11, 13, 16, 17, 19, 21])
@pytest.mark.parametrize("size", [1, 300])  # at which the squares pass FP16's range, and stay in FP32
def test_a_spelled_out_layer_norm_in_fp16_loads(size, opset, options, tmp_path):
    def mean(g, x):
        return g.op("ReduceMean", x, [-1]) if opset >= 18 else g.op("ReduceMean", x, axes=[-1])

    def norm(g):
        x = g.dense(g.input("x", [2, 5, 32]), 32, 32, gain=size if "--precision" in options else 1)
        g.scope = "norm"
        centred = g.op("Sub", x, mean(g, x))
        x = g.op("Div", centred, g.op("Sqrt", g.op("Add", mean(g, g.op("Pow", centred, 2.0)), 1e-5)))
        g.scope = "affine"
        g.output(g.dense(g.op("Add", g.op("Mul", x, g.uniform(32)), g.normal(32)), 32, 8))

    folder = Case(norm, opset=opset).write(tmp_path)
    feeds = judge.read_feeds(folder / "samples")
    got = judge.run_ort(judge.on_case(folder, "export", "out.onnx", *options), feeds, optimise=True)
    assert judge.output_sqnr(judge.run_ort(folder / "model.onnx", feeds), got) >= 50


@pytest.mark.parametrize("place", ["before", "after"])
def test_signed_activations_beside_a_move_load_in_opset_21(place, tmp_path):
    def build(g):
        x = g.input("x", [1, 8, 8, 8])
        if place == "before":
            g.output(g.conv(g.op("Transpose", g.op("Tanh", x), perm=[0, 1, 3, 2]), 8, 8))
        else:
            g.output(g.op("MaxPool", g.conv(x, 8, 8), kernel_shape=[2, 2]))

    folder = Case(build, 21).write(tmp_path)
    path = judge.on_case(folder, "export", "out.onnx", "--precision", "int8", "--symmetric")
    feeds = judge.read_feeds(folder / "samples")
    assert judge.output_sqnr(judge.run_ort(folder / "model.onnx", feeds), judge.run_ort(path, feeds, True)) > 30
