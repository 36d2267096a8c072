"""Real shapes, MACs and memory in `inspect`, and fixed sizes in an export."""

import h5py
import judge
import numpy as np
import onnx
import pytest
from graphs import Graph
from judge import cli
from onnx import helper

WIDTH = 8


def save(g, path):
    onnx.save(helper.make_model(g.proto("graph"), opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


@pytest.fixture
def attention(tmp_path):
    """Of any length, and with a Reshape that hides the sizes from shape inference."""
    g = Graph(np.random.default_rng(0))
    x = g.op("Reshape", g.declare("x", ["batch", "s22", WIDTH]), g.op("Abs", g.op("Shape", "x")), name="reshape")
    query = g.dense(x, WIDTH, WIDTH, name="query")
    scores = g.op("MatMul", query, g.op("Transpose", x, perm=[0, 2, 1]), name="scores", out="scores_out")
    g.output(g.op("MatMul", g.op("Softmax", scores), x, name="mix"), ["batch", "s22", WIDTH])
    (tmp_path / "samples").mkdir()
    for k, length in enumerate((4, 10, 7)):
        np.savez(tmp_path / f"samples/{k}.npz", x=g.normal(1, length, WIDTH))
    return save(g, tmp_path / "model.onnx")


def nodes_of(report):
    return {node["node"]: node for node in report["node_list"]}


def test_samples_give_each_layers_real_size(attention, tmp_path):
    report = cli("inspect", attention, "--data", tmp_path / "samples", "--nodes")
    nodes, squares = nodes_of(report), np.mean([4**2, 10**2, 7**2])
    assert nodes["scores"]["outputs"] == [
        {"name": "scores_out", "type": "float32", "shape": [1, 10, 10], "least_shape": [1, 4, 4]}
    ]
    assert [nodes[name]["macs"] for name in ("query", "scores", "mix")] == [7 * 64, squares * WIDTH, squares * WIDTH]
    assert (nodes["query"]["parameters"], nodes["scores"]["activation_bytes"]) == (64, 4 * squares)
    assert (report["macs"], report["sizes_from"]) == (7 * 64 + 2 * squares * WIDTH, "samples")


def test_dimensions_do_too_and_without_either_no_layer_has_a_figure(attention):
    report = cli("inspect", attention, "--dim", "s22=100", "--nodes")
    assert report["macs"] == 100 * 64 + 2 * 100 * 100 * WIDTH
    assert nodes_of(report)["mix"]["inputs"][0]["shape"] == [1, 100, 100]
    assert report["warnings"] == ["the other open sizes are taken as batch=1"]
    # At the Softmax, its input, its output and the reshaped x are alive.
    assert report["peak_activation_bytes"] == 4 * (2 * 100 * 100 + 100 * WIDTH)
    assert nodes_of(cli("inspect", attention, "--nodes"))["query"]["macs"] is None
    assert "the open ones are batch, s22" in cli("inspect", attention, "--dim", "length=3", status=2)["error"]


def test_a_capture_keeps_the_shapes(attention, tmp_path):
    cli("capture", attention, "--data", tmp_path / "samples", "-o", tmp_path / "run.h5")
    with h5py.File(tmp_path / "run.h5") as capture:
        assert judge.group_of(capture, "scores_out").attrs["shapes"].tolist() == [[1, 4, 4], [1, 10, 10]]


@pytest.mark.parametrize("target", ["onnxruntime", "tensorrt", "openvino"])
def test_an_export_gets_the_given_sizes_and_keeps_the_others_open(target, attention, tmp_path):
    words = ["--data", tmp_path / "samples", "--precision", "int8", "--target", target, "--dim", "s22=7"]
    cli("export", attention, *words, "-o", tmp_path / "out.onnx")
    dims = onnx.load(tmp_path / "out.onnx").graph.input[0].type.tensor_type.shape.dim
    assert [dim.dim_param or dim.dim_value for dim in dims] == ["batch", 7, WIDTH]
    report = cli("verify", attention, tmp_path / "out.onnx", "--data", tmp_path / "samples")
    assert any("only 1 of the 3" in warning for warning in report["warnings"])
