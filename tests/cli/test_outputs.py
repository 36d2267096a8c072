"""What a command may replace: its own earlier output, and nothing else."""

import os
import signal
import subprocess
import time

import h5py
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


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_a_capture_spares_another_programs_hdf5_file(is_cut_short, folder):
    with h5py.File(folder / "target", "w") as file:
        file.attrs.update(model_hash="of another program", format_version=1)
        file["tensors/x"] = np.ones(1000)
    other = (folder / "target").read_bytes()[: 500 if is_cut_short else None]
    (folder / "target").write_bytes(other)
    assert "not a capture" in write(folder, "capture", status=2)["error"]
    assert (folder / "target").read_bytes() == other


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


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_is_not_written_under_a_folders_name(writer, folder):
    command, *words = WRITERS[writer]
    report = cli(command, "model.onnx", "--data", "samples", *words, "target/", status=2, cwd=folder)
    assert "is a folder" in report["error"]
    assert sorted(path.name for path in folder.iterdir()) == ["model.onnx", "samples"]


@pytest.mark.parametrize("command", ["run", "feeds"])
def test_a_folder_may_be_named_with_a_slash(command, folder):
    for count in (3, 2):
        cli(command, "model.onnx", "--data", "samples", "--samples", count, "-o", "target/", cwd=folder)
        assert len(judge.read_feeds(folder / "target")) == count


def test_a_replaced_export_takes_its_data_with_it(folder):
    words = ["export", "model.onnx", "--precision", "fp16", "-o", "out.onnx"]
    cli(*words, cwd=folder)
    external = {"save_as_external_data": True, "location": "out.onnx.data", "size_threshold": 0}
    onnx.save(onnx.load(folder / "out.onnx"), folder / "out.onnx", **external)
    assert (folder / "out.onnx.data").exists()
    cli(*words, cwd=folder)
    assert sorted(path.name for path in folder.iterdir()) == ["model.onnx", "out.onnx", "samples"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_capture_goes_beside_an_earlier_one(number, tmp_path):
    words = ["capture", judge.SAMPLE / "model.onnx", "--keep", "2000", "-o", tmp_path / "run.h5", "--data"]
    cli(*words, "random:2")
    earlier = (tmp_path / "run.h5").read_bytes()
    with subprocess.Popen([judge.CLI, *words, "random:100000000"]) as process:
        while process.poll() is None and not any(p.stat().st_size > 5e6 for p in tmp_path.glob(".*/run.h5")):
            time.sleep(0.01)
        process.send_signal(number)
    assert process.returncode == 130
    assert (tmp_path / "run.h5").read_bytes() == earlier
    with h5py.File(tmp_path / "run.partial.h5") as capture:
        assert len(capture["tensors/logits/samples"]) == capture.attrs["samples"] > 0


@pytest.mark.parametrize("words", [["tune", "--min-sqnr", 5, "-o", "r.json"], ["explore", "-o", "recipes"]])
def test_no_recipe_is_saved_that_cannot_name_its_model(words, folder):
    model = (folder / "model.onnx").rename(folder / os.fsdecode(b"caf\xe9.onnx"))
    report = cli(*words, model, "--data", "samples", status=2, cwd=folder)
    assert '"model" has a name that is not UTF-8' in report["error"]
    assert not list(folder.rglob("*.json"))


def test_a_recipe_may_lie_in_a_folder_whose_name_is_not_utf8(tmp_path):
    folder = CASES["gemm_options"].write(tmp_path / "plain").rename(tmp_path / os.fsdecode(b"caf\xe9"))
    cli("tune", "model.onnx", "--data", "samples", "--min-sqnr", 5, "-o", "r.json", cwd=folder)
    assert '"model": "model.onnx"' in (folder / "r.json").read_text()
