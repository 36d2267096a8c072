"""What a command may replace: its own earlier output, and nothing else."""

import judge
import numpy as np
import onnx
import pytest
from hazards import CASES
from judge import cli

INT8 = ["--precision", "int8"]
WRITERS = {
    "export": ["export", *INT8, "-o"],
    "export in FP16": ["export", "--precision", "fp16", "-o"],
    "export unchanged": ["export", "--precision", "fp32", "-o"],
    "capture": ["capture", "-o"],
    "tune": ["tune", "--min-sqnr", 5, "-o"],
    "report": ["compare", *INT8, "--html"],
    "ranges": ["export", *INT8, "-o", "out.onnx", "--ranges-json"],
    "cache": ["export", *INT8, "-o", "out.onnx", "--calibration-cache"],
}


@pytest.fixture
def folder(tmp_path):
    return CASES["gemm_options"].write(tmp_path)


def write(folder, writer, *options, status=0):
    command, *words = WRITERS[writer]
    return cli(command, "model.onnx", "--data", "samples", *words, "target", *options, status=status, cwd=folder)


@pytest.mark.parametrize("writer", WRITERS)
def test_only_an_earlier_output_is_replaced(writer, folder):
    (folder / "target").write_text("a year of notes")
    assert "--overwrite" in write(folder, writer, status=2)["error"]
    assert (folder / "target").read_text() == "a year of notes"
    write(folder, writer, "--overwrite")
    write(folder, writer)
    assert (folder / "target").read_bytes() != b"a year of notes"


def test_an_export_spares_another_model(folder):
    other = (judge.SAMPLE / "model.onnx").read_bytes()
    (folder / "target").write_bytes(other)
    write(folder, "export", status=2)
    assert (folder / "target").read_bytes() == other
    write(folder, "export", "--overwrite")
    assert "DequantizeLinear" in {node.op_type for node in onnx.load(folder / "target", format="protobuf").graph.node}


def test_a_run_spares_samples_that_are_named_like_its_results(folder):
    (folder / "val").mkdir()
    np.savez(folder / "val" / "0000.npz", x=np.ones(3))
    judge.on_case(folder, "run", "val", status=2)
    assert [list(feed) for feed in judge.read_feeds(folder / "val")] == [["x"]]


def test_a_second_run_replaces_the_first_whole(folder):
    judge.on_case(folder, "run", "results")
    assert len(judge.read_feeds(judge.on_case(folder, "run", "results", "--samples", 3))) == 3


def test_no_option_replaces_an_input(folder):
    (folder / "labels.txt").write_text("0\n" * 8)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for output in ("model.onnx", "samples/0000.npz", "labels.txt"):
        judge.on_case(folder, "export", output, *INT8, "--labels", folder / "labels.txt", "--overwrite", status=2)
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
