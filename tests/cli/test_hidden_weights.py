"""Weights that lie inside fused operators, Einsum and recurrent layers, or behind other nodes."""

import subprocess

import judge
import numpy as np
import onnx
import pytest
from graphs import Case
from judge import cli

ORT = "com.microsoft"


class OrtCase(Case):
    """It may use ONNX Runtime's own operators, whose outputs must then be given their shapes."""

    def model(self, graph):
        opsets = [onnx.helper.make_opsetid("", self.opset), onnx.helper.make_opsetid(ORT, 1)]
        return onnx.helper.make_model(graph.proto("graph"), opset_imports=opsets, ir_version=8)


def fused_products(g):
    x = g.input("x", [1, 16, 6, 6])
    for settings in (
        {"activation": "Clip", "activation_params": [0.0, 6.0]},
        {"activation": "LeakyRelu", "activation_params": [0.2]},
    ):
        x = g.op("FusedConv", x, g.kernel(16, 16, 3, 3), g.normal(16, std=0.1), x, pads=[1] * 4, domain=ORT, **settings)
    x = g.op("FusedGemm", g.op("Flatten", x), g.kernel(32, 576), g.normal(32), transB=1, activation="Tanh", domain=ORT)
    g.output(g.op("FusedMatMul", x, g.kernel(24, 32), transB=1, alpha=0.5, domain=ORT, out="y"), [1, 24])


def bert(g):
    def integers(name, make):
        return g.input(name, [2, 12], lambda k: make(k).astype(np.int32))

    words, segments = (
        integers(name, lambda _, top=top: g.rng.integers(0, top, (2, 12))) for name, top in (("w", 200), ("s", 2))
    )
    mask = integers("mask", lambda k: np.arange(12) < [[12], [3 + k]])
    tables = g.normal(200, 32), g.normal(16, 32), g.normal(2, 32), g.uniform(32), g.normal(32, std=0.1)
    x = g.op("EmbedLayerNormalization", words, segments, *tables, mask, domain=ORT, out=["embedded", "lengths"])
    for hidden, settings in (("lengths", {}), (mask, {"unidirectional": 1, "scale": 0.2})):
        mixed = g.op(
            "Attention", x, g.matrix(32, 96), g.normal(96, std=0.1), hidden, num_heads=4, domain=ORT, **settings
        )
        x = g.op("Add", mixed, x)
    g.output(g.op("Identity", x, out="y"), [2, 12, 32])


def einsums(g):
    x = g.op("Einsum", g.input("x", [2, 12, 48]), g.normal(48, 4, 12, std=0.14), equation="...d,dhk->...hk")
    x = g.op("Einsum", g.normal(12, 40, 4, std=0.14), x, equation="keh,bshk->bes")
    g.output(g.op("Einsum", x, g.normal(40, 24, std=0.16), equation="bes, ef -> sbf", out="y"), [12, 2, 24])


def recurrent(kind, gates):
    def build(g):
        weights = g.normal(2, 32 * gates, 48, std=0.15), g.normal(2, 32 * gates, 32, std=0.15)
        biases = g.normal(2, 64 * gates, std=0.1)
        x = g.input("x", [10, 1, 48])
        g.output(g.op(kind, x, *weights, biases, hidden_size=32, direction="bidirectional", out="y"), [10, 2, 1, 32])

    build.__name__ = kind
    return build


def modulated(g):
    """No kernel is a constant, since a style scales each."""
    gains = g.op("Reshape", g.op("Add", g.dense(g.input("style", [1, 16]), 16, 24, gain=0.3), 1.0), [1, 24, 1, 1])
    kernel = g.op("Mul", g.kernel(24, 24, 3, 3), gains)
    g.output(g.op("Conv", g.input("x", [1, 24, 6, 6]), kernel, name="styled", out="y"), [1, 24, 4, 4])


def export(folder, precision, *options):
    path = folder / "out.onnx"
    words = ["--data", folder / "samples", "--precision", precision, "--measure", *options]
    report = cli("export", folder / "model.onnx", *words, "-o", path)
    onnx.checker.check_model(path, full_check=True)
    feeds = judge.read_feeds(folder / "samples")
    deployed = judge.output_sqnr(judge.run_ort(folder / "model.onnx", feeds), judge.run_ort(path, feeds, optimise=True))
    share = judge.float_values(onnx.load(path)) / judge.float_values(onnx.load(folder / "model.onnx"))
    return report, deployed, share


@pytest.mark.parametrize("opset", [12, 18])
@pytest.mark.parametrize("build", [fused_products, bert, einsums])
def test_the_plain_operators_compute_the_same(build, opset, tmp_path):
    folder = OrtCase(build, opset).write(tmp_path)
    got = judge.read_feeds(judge.on_case(folder, "run", "run", "--no-fallback"))
    assert judge.output_sqnr(judge.run_ort(folder / "model.onnx", judge.read_feeds(folder / "samples")), got) > 100
    assert onnx.load(judge.on_case(folder, "export", "same.onnx", "--precision", "fp32")) == onnx.load(
        folder / "model.onnx"
    )
    assert export(folder, "fp16")[1] > 55


@pytest.mark.parametrize("precision", ["int8", "int8-dynamic", "w8"])
@pytest.mark.parametrize("build", [fused_products, bert, einsums, recurrent("LSTM", 4), recurrent("GRU", 3), modulated])
def test_their_weights_become_bytes(build, precision, tmp_path):
    report, deployed, share = export(OrtCase(build).write(tmp_path), precision)
    assert share < 0.15
    assert deployed > 26
    assert deployed == pytest.approx(report["output_sqnr"], abs=judge.PREVIEW_DB)


def test_an_lstm_multiplies_in_integers_where_the_target_can(tmp_path):
    folder = OrtCase(recurrent("LSTM", 4)).write(tmp_path)
    assert export(folder, "int8")[0]["mac_shares"]["int8"] == 1
    assert [node.op_type for node in onnx.load(folder / "out.onnx").graph.node] == ["DynamicQuantizeLSTM"]
    (left,) = export(folder, "int8", "--target", "openvino")[0]["float"]
    assert (left["reason"], left["weight_bits"], left["mac_share"]) == ("OpenVINO has no LSTM in INT8", 8, 1)


@pytest.mark.parametrize(
    ("weights", "reason"),
    [
        (np.ones((1, 16, 0), np.float32), "are empty"),
        (np.full((1, 16, 8), np.nan, np.float32), "hold infinities or NaN"),
        (np.full((1, 16, 8), np.inf, np.float32), "hold infinities or NaN"),
        (np.ones((1, 16, 8), np.int8), "are not float32"),
    ],
)
def test_an_lstm_whose_weights_have_no_scale_stays_float(weights, reason, tmp_path):
    def build(g):
        x = g.input("x", [3, 1, weights.shape[2]])
        g.output(g.op("LSTM", x, g.normal(*weights.shape), g.normal(1, 16, 4), hidden_size=4, out="y"))

    source = onnx.load(model := Case(build).write(tmp_path) / "model.onnx")
    stored = next(each for each in source.graph.initializer if tuple(each.dims) == weights.shape)
    stored.CopyFrom(onnx.numpy_helper.from_array(weights, stored.name))
    onnx.save(source, model)
    words = [judge.CLI, "export", model, "--precision", "int8-dynamic", "-o", tmp_path / "out.onnx"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert f"its weights {reason}" in done.stderr


def test_what_stays_float_is_listed_with_its_shares(tmp_path):
    report = export(OrtCase(modulated).write(tmp_path), "int8")[0]
    by_node = {node: each for each in report["float"] for node in each["nodes"]}
    assert by_node["styled"]["reason"] == "its kernel is computed in each run"
    assert by_node["styled"]["mac_share"] == pytest.approx(1 - report["mac_shares"]["int8"])
    assert max(each["weight_share"] for each in report["float"]) == pytest.approx(5184 / (5184 + 384 + 1))


def test_trained_scales_are_kept_and_their_weights_become_integers(tmp_path):
    def build(g):
        def rounded(x, step, **axis):
            parts = g.constant(step.astype(np.float32)), g.constant(np.zeros(step.shape, np.int8))
            return g.op("DequantizeLinear", g.op("QuantizeLinear", x, *parts, **axis), *parts, **axis)

        weight = g.kernel(16, 16, 3, 3)
        kernel = rounded(weight, np.abs(weight).max(axis=(1, 2, 3)) / 31, axis=0)
        g.output(g.op("Conv", rounded(g.input("x", [1, 16, 6, 6]), np.array(0.03)), kernel, out="y"))

    folder = Case(build).write(tmp_path)
    report, _, share = export(folder, "int8")
    assert share < 0.01
    assert float(report["output_sqnr"]) > 120
    levels = [
        onnx.numpy_helper.to_array(t) for t in onnx.load(folder / "out.onnx").graph.initializer if len(t.dims) == 4
    ]
    assert [(each.dtype, np.abs(each).max()) for each in levels] == [(np.int8, 31)]


def test_the_float_head_of_a_four_bit_body_is_quantized(tmp_path):
    def build(g):
        parts = g.rng.integers(0, 256, (64, 2, 16), np.uint8), g.uniform(128) / 40
        x = g.op("MatMulNBits", g.input("x", [4, 64]), *parts, K=64, N=64, bits=4, block_size=32, domain=ORT)
        g.output(g.dense(g.op("Relu", x), 64, 100, out="y"), [4, 100])

    _, deployed, share = export(OrtCase(build).write(tmp_path), "int8")
    assert share < 0.1
    assert deployed > 30


def test_a_matrix_that_layers_share_is_stored_once(tmp_path):
    def build(g):
        x, weight = g.op("Mul", g.input("x", [16, 64]), g.uniform(64, high=20)), g.constant(g.matrix(64, 64))
        for _ in range(4):
            x = g.op("Tanh", g.op("MatMul", x, weight))
        g.output(x)

    export(Case(build).write(tmp_path), "int8")
    assert [list(t.dims) for t in onnx.load(tmp_path / "out.onnx").graph.initializer if len(t.dims) == 2] == [[64, 64]]


def test_an_lstm_in_a_branch_is_quantized(tmp_path):
    def build(g):
        x, branches = g.input("x", [10, 1, 48]), {}
        for name in ("then_branch", "else_branch"):
            body = g.body()
            steps = body.op("LSTM", x, g.normal(1, 128, 48, std=0.15), g.normal(1, 128, 32, std=0.15), hidden_size=32)
            body.output(body.op("Squeeze", steps, [1]))
            branches[name] = body.proto(name)
        g.output(g.op("If", g.input("choice", [], lambda k: np.array(k % 2 == 0)), out="y", **branches))

    report, deployed, _ = export(Case(build).write(tmp_path), "int8")
    assert report["mac_shares"]["int8"] == 1
    assert deployed > 30
