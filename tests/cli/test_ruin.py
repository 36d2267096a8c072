"""Layers whose small errors ruin the output are found by measuring, and an output that stays ruined is no success."""

import json
import os
import subprocess

import judge
import numpy as np
import onnx
import pytest
from graphs import FLOAT, INT64, Case
from judge import cli


def head(g, x, width):
    g.output(g.dense(g.op("Relu", g.dense(x, width, 96)), 96, 64, out="y"))


def logarithm(g):
    """The square between the layer and the Log hides it from any rule."""
    x = g.input("x", [16, 16], lambda _: g.normal(16, 16) * np.float32([[1], [1e-3]] * 8))
    head(g, g.op("Log", g.op("Add", g.op("Pow", g.dense(x, 16, 16, name="culprit"), 2.0), 1e-12)), 16)


def phase(g):
    x = g.input("x", [16, 16], lambda _: g.normal(16, 16) * np.float32([[1], [1e-3]] * 8))
    head(g, g.op("Atan", g.op("Div", g.dense(x, 16, 8, name="culprit"), g.dense(x, 16, 8))), 8)


def faint_ratio(g):
    """FP16 makes it 0 / 0."""
    x = g.input("x", [16, 16], lambda _: g.normal(16, 16) * np.float32([[0.1], [1e-9]] * 8))
    head(g, g.op("Tanh", g.op("Div", g.op("Abs", x, name="culprit"), g.op("ReduceL1", x, axes=[1]))), 16)


def durations(g):
    x = g.input("x", [40, 16])
    ends = g.op("CumSum", g.op("Ceil", g.op("Softplus", g.dense(x, 16, 1, 4, name="culprit"))), np.array(0))
    frames = g.op("Range", 0.0, g.op("ReduceMax", ends, keepdims=0), 1.0)
    owners = g.op("ReduceSum", g.op("Cast", g.op("LessOrEqual", ends, frames), to=INT64), [0], keepdims=0)
    head(g, g.op("Gather", x, owners), 16)


def shifted_boxes(g):
    x = g.input("x", [24, 16])
    corners = np.repeat(np.arange(12, dtype=np.float32) * 21 + 10, 2)[:, None] + np.float32([0, 0, 7, 7])
    classes = g.input("classes", [24, 1], lambda _: np.repeat(g.rng.integers(1, 4, (12, 1)), 2, axis=0))
    offsets = g.op("Mul", g.op("Cast", classes, to=FLOAT), 7680.0)
    boxes = g.op("Add", g.op("Add", g.dense(x, 16, 4, gain=0.1), corners), offsets, name="culprit")
    scores = np.linspace(0.9, 0.4, 24, dtype=np.float32).reshape(1, 1, 24)
    chosen = g.op("NonMaxSuppression", g.op("Unsqueeze", boxes, [0]), scores, [24], np.float32([0.5]))
    head(g, g.op("Gather", x, g.op("Gather", chosen, np.array(2), axis=1)), 16)


def export(folder, precision, *options, status=0):
    words = ["--data", folder / "samples", "--precision", precision, *options, "-o", folder / "out.onnx"]
    return cli("export", folder / "model.onnx", *words, status=status)


def kinds_in(report):
    return [finding["kind"] for finding in report["findings"]]


@pytest.mark.parametrize(
    ("build", "precision", "floor"),
    [
        (logarithm, "int8", 25),
        (phase, "int8", 25),
        (faint_ratio, "fp16", 50),
        (durations, "int8", 25),
        (durations, "bf16", 35),
        (shifted_boxes, "fp16", 50),
    ],
)
def test_the_layer_to_blame_stays_in_fp32_and_the_rest_does_not(build, precision, floor, tmp_path):
    folder = Case(build).write(tmp_path)
    report = export(folder, precision, "--target", "simulate")
    reasons = {entry["node"]: entry["reason"] for entry in report["left_out"]}
    assert ("set a size" if build is durations else "for it alone") in reasons["culprit"]
    assert report["mac_shares"][precision] > 0.9
    feeds = judge.read_feeds(folder / "samples")
    assert (
        judge.output_sqnr(judge.run_ort(folder / "model.onnx", feeds), judge.run_ort(folder / "out.onnx", feeds))
        > floor
    )


def test_a_choice_for_the_layer_wins(tmp_path):
    report = export(Case(logarithm).write(tmp_path), "int8", "--set", "culprit=int8", status=1)
    assert report["mac_shares"]["int8"] == 1


def test_angles_of_a_few_turns_keep_no_layer_in_float(tmp_path):
    def snake(g):
        x = g.input("x", [64, 32])
        for _ in range(2):
            x = g.dense(x, 32, 32, 1.5)
            x = g.op("Add", x, g.op("Mul", g.op("Pow", g.op("Sin", g.op("Mul", x, 3.0)), 2.0), 1 / 3))
        g.output(x)

    assert export(Case(snake).write(tmp_path), "int8")["mac_shares"]["int8"] == 1


def chaotic(g):
    """No one layer is to blame: each adds a little of the noise."""
    x = g.input("x", [32, 32])
    weights = [g.matrix(32, 32) for _ in range(96)]
    parts = [g.op("MatMul", x, weight, name=f"part{k}") for k, weight in enumerate(weights)]
    nearly = (sum(weights) + g.matrix(32, 32, 0.25)).astype(np.float32)
    g.output(g.op("Sub", g.op("Sum", *parts), g.op("MatMul", x, nearly), out="y"))


@pytest.mark.parametrize("words", [["int8", "--set", "part3=fp32"], ["int8", "--recovery", "none"]])
def test_the_verdict_holds_for_any_recipe(words, tmp_path):
    assert "ruined-output" in kinds_in(export(Case(chaotic).write(tmp_path), *words, status=1))


def test_a_ruined_language_model_is_no_success(tmp_path):
    def sharp(g):
        x = g.op("Gather", g.normal(64, 32), g.input("input_ids", [1, 40], lambda _: g.rng.integers(0, 64, (1, 40))))
        for _ in range(60):
            x = g.op("MatMul", x, np.float32(np.linalg.qr(g.normal(32, 32))[0]))
        g.output(g.dense(x, 32, 64, gain=12, out="logits"))

    folder = Case(sharp).write(tmp_path)
    report = export(folder, "w4", "--samples", 7, status=1)
    assert "ruined-output" in kinds_in(report) and report["kl"] > 1
    report = export(folder, "w4")  # eight feeds are enough to solve in sequence, which cures it
    assert "ruined-output" not in kinds_in(report) and report["kl"] < 0.5


@pytest.mark.parametrize(("high", "status"), [(0.5, 1), (4, 0)])
def test_a_range_that_has_gone_stale_is_named(high, status, tmp_path):
    folder = Case(lambda g: head(g, g.op("Relu", g.dense(g.input("x", [16, 64]), 64, 64), out="r"), 64)).write(tmp_path)
    (folder / "r.json").write_text(json.dumps({"format_version": 2, "ranges": {"r": [0, high]}}))
    report = export(folder, "int8", "--recipe", folder / "r.json", status=status)
    assert [each["kind"] for each in report["findings"] if "'r'" in each["sentence"]] == ["stale-range"] * status


def test_a_lack_of_memory_blames_no_layer(tmp_path):
    def wide(g):
        g.output(g.conv(g.op("Relu", g.conv(g.input("x", [1, 8, 128, 128]), 8, 64)), 64, 8))

    folder = Case(wide).write(tmp_path)
    for limit in range(4, 20, 3):
        words = [judge.CLI, "export", folder, "--data", folder / "samples", "--precision", "fp16", "--json", "-o"]
        environment = os.environ | {"QUANTLENS_MEMORY_MB": str(limit)}
        done = subprocess.run([*words, folder / "out.onnx"], capture_output=True, check=False, env=environment)
        report = json.loads(done.stdout)
        assert "memory" in report["error"] if done.returncode else not report["left_out"]


def test_an_output_that_stays_ruined_is_reported_with_its_layers(tmp_path):
    report = export(Case(chaotic).write(tmp_path), "int8", status=1)
    (finding,) = [each for each in report["findings"] if each["kind"] == "ruined-output"]
    assert "MatMul node" in finding["sentence"]
    assert (tmp_path / "out.onnx").exists()


def test_an_unstable_model_is_named_as_such_and_keeps_no_layer_for_it(tmp_path):
    def unstable(g):
        x = g.dense(g.input("x", [64, 32]), 32, 32)
        g.output(g.op("Add", g.op("Mul", g.op("Sin", g.op("Mul", x, 1e7)), 0.1), x, out="y"))

    report = export(Case(unstable).write(tmp_path), "int8")
    assert any("unstable" in warning for warning in report["warnings"])
    assert report["mac_shares"]["int8"] == 1


def test_a_running_count_stays_in_fp32_however_short_the_samples_are(tmp_path):
    def counting(g):
        ends = g.op("CumSum", g.op("Ceil", g.op("Abs", g.input("x", [8, 16]))), np.array(0), name="ends")
        head(g, ends, 16)

    left = export(Case(counting).write(tmp_path), "fp16")["left_out"]
    assert [entry["reason"][:9] for entry in left if entry["node"] == "ends"] == ["it counts"]


def test_a_table_that_stays_float_is_widened_only_where_it_is_looked_up(tmp_path):
    def faint_table(g):
        """The rows differ by less than a 4-bit step."""
        common = np.float32([-2, 2] * 32)
        rows = g.op(
            "Gather",
            common + 0.1 * g.normal(900, 64),
            g.input("ids", [40], lambda _: g.rng.integers(0, 900, 40)),
            name="culprit",
        )
        head(g, g.op("Sub", rows, common), 64)

    folder = Case(faint_table).write(tmp_path)
    export(folder, "w4")
    model = onnx.load(folder / "out.onnx")
    (table,) = (weight for weight in model.graph.initializer if tuple(weight.dims) == (900, 64))
    assert table.data_type == onnx.TensorProto.INT8
    assert [node.op_type for node in model.graph.node if table.name in node.input] == ["Gather"]
    feeds = judge.read_feeds(folder / "samples")
    assert (
        judge.output_sqnr(judge.run_ort(folder / "model.onnx", feeds), judge.run_ort(folder / "out.onnx", feeds)) > 12
    )
