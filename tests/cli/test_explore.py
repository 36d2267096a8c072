"""Explore's figures are those of its recipes' exports, and two sets of samples calibrate as one."""

import json

import judge
import numpy as np
import pytest
from graphs import Case
from judge import cli


def network(g):
    x = g.input("x", [4, 64])
    for _ in range(4):
        x = g.op("Relu", g.dense(x, 64, 64, gain=1.4))
    g.output(g.dense(x, 64, 64))


@pytest.fixture
def folder(tmp_path):
    return Case(network).write(tmp_path)


def explore(folder, *options, status=0):
    return cli("explore", "model.onnx", "--data", "samples", *options, status=status, cwd=folder)


def test_each_best_trade_off_exports_as_it_was_listed(folder):
    np.save(folder / "test.npy", np.random.default_rng(1).standard_normal((12, 64), np.float32))
    attempts = explore(folder, "--test-data", "test.npy", "-o", "best", "--html", "report.html")["attempts"]
    assert {each["recipe"]["precision"] for each in attempts} == {"fp16", "int8", "int8-dynamic", "w8", "w4"}
    assert {each["recipe"]["method"] for each in attempts} == {"mse", "minmax", "percentile", "entropy"}
    assert {each["recipe"]["recovery"] for each in attempts} == {"none", "auto", "best"}
    assert any(each["recipe"]["rules"] for each in attempts)
    best = [each for each in attempts if each["best"]]
    assert sorted(each["file"] for each in best) == sorted(f"best/{path.name}" for path in (folder / "best").iterdir())
    for each in attempts:
        quality = each["quality"]["output_sqnr"]
        assert any(other["bytes"] <= each["bytes"] and other["quality"]["output_sqnr"] >= quality for other in best)
    for each in best:
        words = [
            "--recipe",
            each["file"],
            "--data",
            "samples",
            "--test-data",
            "test.npy",
            "--measure",
            "-o",
            "out.onnx",
        ]
        report = cli("export", "model.onnx", *words, cwd=folder)
        assert report["output_sqnr"] == each["quality"]["output_sqnr"]
        assert report["test"]["output_sqnr"] == each["unseen"]["output_sqnr"]
        assert 0 <= each["bytes"] - (folder / "out.onnx").stat().st_size < 0.02 * each["bytes"]
    assert (folder / "report.html").read_text().count("<circle") == 2 * len(attempts)


def test_the_target_and_the_options_bound_what_is_tried(folder):
    attempts = explore(folder, "--target", "tensorrt", "--method", "minmax", "--recovery", "none")["attempts"]
    assert {each["recipe"]["precision"] for each in attempts} == {"fp16", "bf16", "int8", "w8", "w4", "fp8"}
    assert {(each["recipe"]["method"], each["recipe"]["recovery"]) for each in attempts} == {("minmax", "none")}
    assert "no 16-bit integers" in explore(folder, "--target", "tensorrt", "--allow", "w8a16", status=2)["error"]
    assert "below fp32" in explore(folder, "--allow", "fp32", status=2)["error"]


def test_a_file_that_is_no_recipe_is_not_replaced(folder):
    (folder / "best").mkdir()
    (folder / "best/fp16.json").write_text('{"mine": 1}')
    assert "not a recipe" in explore(folder, "--allow", "fp16", "-o", "best", status=2)["error"]
    assert (folder / "best/fp16.json").read_text() == '{"mine": 1}'


def test_more_data_calibrates_on_both(folder):
    loud = 5 * np.random.default_rng(1).standard_normal((8, 64), np.float32)
    np.save(folder / "loud.npy", loud)
    both = ["--data", "samples", "--more-data", "loud.npy"]
    [attempt] = explore(folder, *both[2:], "--allow", "int8", "--method", "minmax", "--recovery", "none", "-o", "best")[
        "attempts"
    ][:1]
    assert json.loads((folder / attempt["file"]).read_text())["more_samples"] == "../loud.npy"
    cli(
        "export",
        "model.onnx",
        "--recipe",
        attempt["file"],
        *both[:2],
        "--ranges-json",
        "ranges.json",
        "-o",
        "out.onnx",
        cwd=folder,
    )
    [first] = [each for each in json.loads((folder / "ranges.json").read_text())["tensors"] if each["name"] == "x"]
    assert first["high"] == pytest.approx(loud.max(), rel=0.01)
    assert (
        cli("feeds", "model.onnx", *both, "-o", "feeds", cwd=folder)["feeds"]
        == len(judge.read_feeds(folder / "samples")) + 2
    )
    assert (
        "loud.npy"
        in cli("capture", "model.onnx", *both, "--overwrite", "-o", "loud.npy", cwd=folder, status=2)["error"]
    )
