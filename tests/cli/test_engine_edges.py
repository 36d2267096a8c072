"""Corners of the engine that ONNX's node tests miss, against ONNX Runtime."""

import judge
import numpy as np
import onnx
import pytest
from graphs import BOOL, INT64, Case
from onnx import helper

SHAPE = [1, 16, 8, 8]


def nan_through_a_fused_relu(g):
    x = g.op("Sqrt", g.input("x", SHAPE, lambda k: g.uniform(*SHAPE) - (np.arange(8) == 2) * np.float32(k % 2 * 2)))
    g.output(g.op("Clip", g.conv(g.op("Relu", g.op("Conv", x, g.kernel(16, 16, 1, 1))), 16, 16), 0.0, 6.0))


def nan_weight_before_a_relu(g):
    weight = g.kernel(16, 16, 1, 1)
    weight[3, 3] = np.nan
    g.output(g.op("Relu", g.op("Conv", g.input("x", SHAPE), weight)))


def pool_of_masked_values(g):
    masked = g.op("Add", g.input("x", SHAPE), np.where(np.arange(8) < 4, -np.inf, 0).astype(np.float32))
    g.output(g.op("MaxPool", masked, kernel_shape=[2, 2], strides=[2, 2]))


def pool_larger_than_its_input(g):
    g.output(g.op("AveragePool", g.input("x", [1, 4, 5, 5]), kernel_shape=[7, 7], strides=[7, 7]))


def negative_result_scale(g):
    x = g.op("DequantizeLinear", g.input("x", [8, 32], lambda _: g.rng.integers(0, 9, (8, 32), np.uint8)), 0.5)
    product = g.op("MatMul", x, g.op("DequantizeLinear", g.rng.integers(-9, 9, (32, 16), np.int8), 0.25))
    g.output(g.op("QuantizeLinear", product, -0.4137, np.array(100, np.uint8)), [8, 16], onnx.TensorProto.UINT8)


def loop_counter_of_rank_one(g):
    body = g.body()
    counter = body.declare("counter", [1], INT64)
    body.output(body.op("Identity", body.declare("again", [], BOOL)), [], BOOL)
    body.output(body.op("Concat", counter, counter, axis=0), [2], INT64)
    g.output(
        g.op("Loop", g.input("trips", [], lambda k: np.array(k + 1)), "", body=body.proto("body")), [None, 2], INT64
    )


def sparse_weights(g):
    values, indices = (
        onnx.numpy_helper.from_array(g.normal(3), "sparse"),
        onnx.numpy_helper.from_array(np.array([1, 8, 30])),
    )
    g.output(
        g.op(
            "MatMul",
            g.input("x", [2, 8]),
            g.op("Constant", sparse_value=helper.make_sparse_tensor(values, indices, [8, 4])),
        )
    )


def empty_batch(g):
    x = g.input("x", ["batch", 4, 6, 6], lambda k: g.normal(k % 2, 4, 6, 6))
    g.output(g.op("Softmax", g.dense(g.op("GlobalAveragePool", g.op("Relu", g.conv(x, 4, 8))), 1, 3)))


@pytest.mark.parametrize(
    "build",
    [
        nan_through_a_fused_relu,
        nan_weight_before_a_relu,
        pool_of_masked_values,
        pool_larger_than_its_input,
        negative_result_scale,
        loop_counter_of_rank_one,
        sparse_weights,
        empty_batch,
    ],
)
def test_same_as_onnx_runtime(build, tmp_path):
    folder = Case(build).write(tmp_path)
    wanted = judge.run_ort(folder / "model.onnx", judge.read_feeds(folder / "samples"))
    for expected, got in zip(wanted, judge.read_feeds(judge.on_case(folder, "run", "run")), strict=True):
        for name, values in expected.items():
            if values.dtype.kind == "f":
                np.testing.assert_allclose(got[name], values, rtol=1e-5, atol=1e-5, strict=True)
            else:
                np.testing.assert_array_equal(got[name], values, strict=True)


def test_large_integers_are_exact(tmp_path):
    def build(g):
        square = g.op("Pow", g.input("x", [], lambda _: np.array(94906267)), np.array(2))
        g.output(g.op("Range", square, g.op("Add", square, np.array(3)), np.array(1), out="y"), [None], INT64)

    results = judge.read_feeds(judge.on_case(Case(build).write(tmp_path), "run", "run"))
    assert results[0]["y"].tolist() == [94906267**2 + step for step in range(3)]


def test_nodes_after_an_unknown_type_are_converted(tmp_path):
    def build(g):
        g.output(g.dense(g.op("Relu", g.dense(g.op("Abs", g.input("x", [8, 32])), 32, 32)), 32, 32))

    folder = Case(build).write(tmp_path)
    model = onnx.load(folder / "model.onnx")
    model.graph.node[0].op_type, model.graph.node[0].domain = "Gelu", "com.microsoft"
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    onnx.save(model, folder / "model.onnx")
    assert [entry["op"] for entry in judge.cli("inspect", folder / "model.onnx")["fallback"]] == ["com.microsoft.Gelu"]
    exported = onnx.load(judge.on_case(folder, "export", "out.onnx", "--precision", "int8"))
    assert [node.op_type for node in exported.graph.node].count("QuantizeLinear") == 2


def test_bf16_reaches_a_node_that_onnx_runtime_computes(tmp_path):
    folder = Case(lambda g: g.output(g.op("Det", g.dense(g.input("x", [9, 2, 2]), 2, 2)))).write(tmp_path)
    wanted = judge.run_ort(folder / "model.onnx", judge.read_feeds(folder / "samples"))
    assert (
        25
        < judge.output_sqnr(wanted, judge.read_feeds(judge.on_case(folder, "run", "run", "--precision", "bf16")))
        < 60
    )
