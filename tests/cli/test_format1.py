"""A recipe and a capture of format version 1, which every later release must open. Never write them again."""

import shutil
from pathlib import Path

import h5py
import judge
import onnx
import pytest

FILES = Path(__file__).with_name("format1")


def test_the_recipe_and_the_capture_keep_their_meaning(tmp_path):
    words = ["--recipe", FILES / "recipe.json", "--ranges", FILES / "capture.h5", "-o", tmp_path / "out.onnx"]
    report = judge.cli("export", judge.SAMPLE / "model.onnx", *words)
    assert {name: count for name, count in report["precisions"].items() if count} == {
        "fp32": 24,
        "fp16": 2,
        "bf16": 1,
        "int8": 2,
        "int8-dynamic": 1,
    }
    graph = onnx.load(tmp_path / "out.onnx").graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    scales = [float(constants[node.input[1]]) for node in graph.node if node.op_type == "QuantizeLinear"]
    with h5py.File(FILES / "capture.h5") as capture:
        captured = judge.group_of(capture, "/block1/expand/act/Relu_output_0").attrs["max"]
    assert scales == pytest.approx([captured / 255, 5.1 / 255])


def test_a_newer_capture_is_refused_by_name(tmp_path):
    with h5py.File(shutil.copy(FILES / "capture.h5", tmp_path), "a") as capture:
        capture.attrs["format_version"] = 2
    error = judge.cli("compare", tmp_path / "capture.h5", FILES / "capture.h5", status=2)["error"]
    assert "capture.h5: capture format 2 is from a newer Quantlens" in error
