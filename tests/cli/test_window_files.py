"""Judges the files that tests/app/test_window.cpp made by clicking through the window."""

import os
import re
from pathlib import Path

import h5py
import judge
import numpy as np
import onnx

FILES = Path(os.environ["QUANTLENS_WINDOW_FILES"])
FEEDS = [{"image": image[None]} for image in np.load(judge.SAMPLE / "images.npz")["image"]]


def test_the_export_gives_the_figures_that_the_window_showed():
    exported = onnx.load(FILES / "export.onnx")
    onnx.checker.check_model(exported, full_check=True)
    dequantized = {node.output[0] for node in exported.graph.node if node.op_type == "DequantizeLinear"}
    assert sum(node.op_type == "Conv" and node.input[1] in dequantized for node in exported.graph.node) == 2
    shown = float(re.match(r"output (\S+) dB", (FILES / "figures.txt").read_text()).group(1))
    reference = judge.run_ort(judge.SAMPLE / "model.onnx", FEEDS)
    for optimise in (False, True):
        assert abs(judge.output_sqnr(reference, judge.run_ort(exported, FEEDS, optimise)) - shown) < 0.2


def test_the_capture_holds_what_onnx_runtime_computes():
    with h5py.File(FILES / "capture.h5") as capture:
        judge.check_capture(capture, judge.activations(onnx.load(judge.SAMPLE / "model.onnx"), FEEDS), 2)


def test_the_command_line_makes_the_same_bytes_from_the_recipe(tmp_path):
    words = ["--recipe", FILES / "recipe.json", "--data", judge.SAMPLE / "images.npz", "-o", tmp_path / "again.onnx"]
    judge.cli("export", judge.SAMPLE / "model.onnx", *words)
    assert (tmp_path / "again.onnx").read_bytes() == (FILES / "export.onnx").read_bytes()


def test_the_windows_capture_gives_the_samples_ranges(tmp_path):
    words = ["export", judge.SAMPLE / "model.onnx", "--recipe", FILES / "recipe.json", "--recovery", "none"]
    judge.cli(*words, "--ranges", FILES / "capture.h5", "-o", tmp_path / "a.onnx")
    judge.cli(*words, "--data", judge.SAMPLE / "images.npz", "-o", tmp_path / "b.onnx")
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()
