"""Tune's figures are those of its recipe's export, and its verdict is the held-out samples'."""

import json

import numpy as np
import pytest
from graphs import Case
from judge import SAMPLE, cli


def gated(g):
    x = g.input("x", [1, 16, 16, 16])
    for _ in range(5):
        x = g.conv(x, 16, 16, gain=2)
        x = g.op("Mul", x, g.op("Sigmoid", x))
    g.output(g.conv(x, 16, 8))


def tune(folder, *options, data="samples", status=0):
    return cli("tune", "model.onnx", "--data", data, *options, "-o", "r.json", status=status, cwd=folder)


@pytest.mark.parametrize("goal", [5, 30])
def test_the_figure_is_the_exports_in_any_order_of_precisions(goal, tmp_path):
    folder = Case(gated).write(tmp_path)
    figures = {
        tune(folder, "--min-sqnr", goal, "--allow", order)["search"]["output_sqnr"]
        for order in ("int8,fp32", "fp32,int8")
    }
    words = ["--data", "samples", "--recipe", "r.json", "--measure", "-o", "out.onnx"]
    assert figures == {cli("export", "model.onnx", *words, cwd=folder)["output_sqnr"]}


@pytest.mark.parametrize(
    ("count", "goal", "verdict"), [(8, 50, "unconfirmed"), (32, 99, "unconfirmed"), (128, 80, "met")]
)
def test_few_samples_confirm_nothing(count, goal, verdict, tmp_path):
    words = ["--data", SAMPLE / "images.npz", "--samples", count, "--min-agreement", goal, "-o", tmp_path / "r.json"]
    report = cli("tune", SAMPLE / "model.onnx", *words)
    assert (report["verdict"], report["met"]) == (verdict, verdict == "met")


def test_a_goal_that_the_held_out_samples_miss_is_not_met(tmp_path):
    folder = Case(lambda g: g.output(g.dense(g.input("x", [1, 64]), 64, 64))).write(tmp_path)
    x = np.random.default_rng(0).standard_normal((32, 64), np.float32)
    x[[k for k in range(32) if (k + k // 4) % 4 == 3]] *= 0.01  # those that are held out
    np.save(folder / "x.npy", x)
    report = tune(folder, "--min-sqnr", 25, "--allow", "int8", data="x.npy", status=1)
    assert report["search"]["output_sqnr"] > 25 > report["unseen"]["output_sqnr"]
    assert (report["verdict"], report["met"]) == ("missed", False)


def test_the_rows_of_one_feed_count_as_one_sample(tmp_path):
    """512 rows agree, but they come from only eight held-out feeds."""
    folder = Case(lambda g: g.output(g.dense(g.input("x", [64, 8]), 8, 2, out="logits"))).write(tmp_path)
    np.save(folder / "x.npy", np.random.default_rng(0).standard_normal((32, 1, 8), np.float32).repeat(64, 1))
    report = tune(folder, "--min-agreement", 90, data="x.npy")
    assert (report["unseen"]["agreement"], report["verdict"]) == (1, "unconfirmed")


def test_no_goal_is_met_by_quantizing_nothing(tmp_path):
    folder = Case(gated).write(tmp_path)
    report = tune(folder, "--min-sqnr", 90, status=1)
    assert report["verdict"] == "missed" and report["precisions"]["int8"] > 0
    cli("export", "model.onnx", "--data", "samples", "--recipe", "r.json", "-o", "out.onnx", cwd=folder)


def test_every_changed_range_is_listed(tmp_path):
    def two_tails(g):
        """The first product needs the extremes of its input, and the second is better off without them."""
        spiky = g.input(
            "spiky",
            [64, 64],
            lambda _: g.normal(64, 64) * np.where(g.rng.random((64, 64)) < 0.001, 9, 1).astype(np.float32),
        )
        first = g.dense(spiky, 64, 64)
        g.output(g.op("Add", first, g.op("Tanh", g.dense(g.op("Pow", g.input("x", [64, 64]), 5.0), 64, 64, gain=0.3))))

    folder = Case(two_tails).write(tmp_path)
    report = tune(folder, "--min-sqnr", 60, "--allow", "int8", "--method", "minmax", "--recovery", "none", status=1)
    recipe = json.loads((folder / "r.json").read_text())
    assert report["method"] == recipe["method"]
    assert {row["name"]: [row["low"], row["high"]] for row in report["changed_ranges"]} == recipe["ranges"] != {}


@pytest.mark.parametrize(
    "command",
    [
        ["tune", "--min-sqnr", 60, "-o", "r.json"],
        ["sensitivity", "--precision", "int8"],
        ["export", "--precision", "int8", "--measure", "-o", "out.onnx"],
    ],
)
def test_a_reference_of_nans_scores_nothing(command, tmp_path):
    def nans(g):
        g.output(g.op("Sqrt", g.op("Sub", g.conv(g.input("x", [1, 8, 8, 8]), 8, 8), 100.0)))

    folder = Case(nans).write(tmp_path)
    assert "NaN" in cli(command[0], "model.onnx", "--data", "samples", *command[1:], status=2, cwd=folder)["error"]


def test_convolutions_with_quantized_weights_alone_are_not_expected_to_be_faster(tmp_path):
    folder = Case(gated).write(tmp_path)
    search = tune(folder, "--min-sqnr", 5, "--allow", "w8", "--cost", "time")["search"]
    assert search["mac_share"] == 1 and search["cost"] >= 1
