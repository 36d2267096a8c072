"""What rests on the backward pass: estimated sensitivity, ranges, wider layers, and the knapsack of formats."""

import json

import decoders
import numpy as np
import pytest
from graphs import Case
from judge import cli
from scipy.stats import spearmanr


def uneven(g, between=lambda x: x):
    """Branches whose errors reach the output with very different gains."""
    x = g.input("x", [64, 64])
    parts = [g.op("Mul", g.dense(g.op("Tanh", g.dense(x, 64, 64)), 64, 64), 2.0**-k) for k in range(5)]
    g.output(g.dense(between(g.op("Sum", *parts)), 64, 64))


def ranking(folder, precision, *options, data="samples"):
    report = cli("sensitivity", "model.onnx", "--data", data, "--precision", precision, *options, cwd=folder)
    return report, {row["node"]: row for row in report["nodes"]}


@pytest.mark.parametrize("precision", ["int8", "w4"])
def test_estimates_agree_with_measurements(precision, tmp_path):
    folder = Case(uneven).write(tmp_path)
    measured, estimated = (ranking(folder, precision, *options)[1] for options in ([], ["--estimate"]))
    assert measured.keys() == estimated.keys()
    assert all(row["estimated"] for row in estimated.values())
    assert not any(row["estimated"] for row in measured.values())
    assert all(abs(estimated[name]["output_sqnr"] - row["output_sqnr"]) < 3 for name, row in measured.items())


@pytest.mark.parametrize("form", ["cached", "genai"])
def test_a_decoders_estimates_are_of_its_kl(form, tmp_path):
    folder = decoders.write(form, tmp_path)
    measured, estimated = (ranking(folder, "w4", *more, data="text.txt")[1] for more in ([], ["--estimate"]))
    assert all(row["estimated"] for row in estimated.values())
    pairs = np.array([[row["kl"], estimated[name]["kl"]] for name, row in measured.items()])
    assert spearmanr(pairs).statistic > 0.8
    assert 0.5 < pairs[:, 1].sum() / pairs[:, 0].sum() < 2


def test_layers_before_a_node_without_a_gradient_are_measured(tmp_path):
    folder = Case(lambda g: uneven(g, lambda x: g.op("Round", g.op("Mul", x, 100.0), name="steps"))).write(tmp_path)
    report, rows = ranking(folder, "w4", "--estimate")
    assert report["no_gradient_through"] == ["steps"]
    assert sorted(row["estimated"] for row in rows.values()) == [False] * 10 + [True]


def test_a_range_leaves_out_what_a_later_relu_ignores(tmp_path):
    def skewed(g):
        x = g.input("x", [1, 8, 32, 32])
        bias = np.float32([0, 0, 0, 0, -60, -60, -60, -60])
        branch = g.op("Conv", x, g.kernel(8, 8, 1, 1), bias, out="branch")
        g.output(g.conv(g.op("Relu", g.op("Add", branch, g.conv(x, 8, 8))), 8, 8))

    folder = Case(skewed).write(tmp_path)
    words = ["export", "model.onnx", "--data", "samples", "--precision", "int8", "--ranges-json", "ranges.json"]
    found = {}
    for recovery in ("none", "auto"):
        sqnr = cli(*words, "--recovery", recovery, "-o", f"{recovery}.onnx", cwd=folder)["output_sqnr"]
        tensors = json.loads((folder / "ranges.json").read_text())["tensors"]
        found[recovery] = sqnr, next(row["low"] for row in tensors if row["name"] == "branch")
    assert found["none"][1] < -55 and -12 < found["auto"][1] < -2
    assert found["auto"][0] > found["none"][0] + 6


def test_a_size_goal_spends_its_bytes_on_the_sensitive_layers(tmp_path):
    def wide(g):
        x = g.input("x", [128, 256])
        gains = {"mild": 0.01, "harsh": 1.0, "middling": 0.2, "mildest": 0.001}
        layers = [g.op("Mul", g.op("MatMul", x, g.matrix(256, 256), name=name), gain) for name, gain in gains.items()]
        g.output(g.op("Sum", *layers))

    folder = Case(wide).write(tmp_path)
    report = cli("tune", "model.onnx", "--data", "samples", "--max-mb", 0.225, "-o", "r.json", cwd=folder)
    assert sorted(report["raised"]) == ["harsh", "middling"]
    cli("export", "model.onnx", "--data", "samples", "--recipe", "r.json", "-o", "out.onnx", cwd=folder)
    assert 200_000 < (folder / "out.onnx").stat().st_size <= 225_000
