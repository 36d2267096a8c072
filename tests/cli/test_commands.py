"""Samples in every form, bad input, and what is left on disk."""

import resource
import shutil
import signal
import subprocess
import time

import h5py
import judge
import numpy as np
import onnx
import pytest
from hazards import CASES
from judge import SAMPLE, cli

MODEL = SAMPLE / "model.onnx"
IMAGES = np.load(SAMPLE / "images.npz")["image"][:5]


def save_folder(folder):
    (folder / "feeds").mkdir()
    (folder / "feeds" / ".DS_Store").write_text("junk")
    for number, image in zip([1, 2, 10, 11, 100], IMAGES, strict=True):
        np.savez(folder / "feeds" / f"{number}.npz", image=image[None])


def save_test_layout(folder):
    for number, image in enumerate(IMAGES):
        (folder / "sets" / f"test_data_set_{number}").mkdir(parents=True)
        onnx.save_tensor(onnx.numpy_helper.from_array(image[None]), folder / f"sets/test_data_set_{number}/input_0.pb")


FORMS = {
    "npy": lambda d: np.save(d / "x.npy", IMAGES),
    "a feed in each row": lambda d: np.save(d / "x.npy", IMAGES[:, None]),
    "float64": lambda d: np.save(d / "x.npy", IMAGES.astype(np.float64)),
    "big-endian": lambda d: np.save(d / "x.npy", IMAGES.astype(">f4")),
    "Fortran order": lambda d: np.save(d / "x.npy", np.asfortranarray(IMAGES)),
    "arr_0": lambda d: np.savez(d / "данные.npz", IMAGES),
    "compressed, with other arrays": lambda d: np.savez_compressed(d / "x.npz", names=np.array(["a"]), image=IMAGES),
    "folder": save_folder,
    "ONNX's test layout": save_test_layout,
}


@pytest.mark.parametrize("form", FORMS)
def test_sample_forms(form, tmp_path):
    FORMS[form](tmp_path)
    (data,) = tmp_path.iterdir()
    cli("run", MODEL, "--data", data, "-o", tmp_path / "out")
    wanted = judge.run_ort(MODEL, [{"image": image[None]} for image in IMAGES])
    assert judge.output_sqnr(wanted, judge.read_feeds(tmp_path / "out")) >= judge.SAME_DB


def test_batches_and_noise(tmp_path):
    np.save(tmp_path / "x.npy", IMAGES)
    cli("run", MODEL, "--data", tmp_path / "x.npy", "--batch", 2, "-o", tmp_path / "out")
    assert [len(feed["logits"]) for feed in judge.read_feeds(tmp_path / "out")] == [2, 2, 1]
    report = cli("run", MODEL, "--data", "random:2", "--dim", "batch=3", "--precision", "int8", "-o", tmp_path / "out")
    assert [len(feed["logits"]) for feed in judge.read_feeds(tmp_path / "out")] == [3, 3]
    assert "random noise" in report["warnings"][0]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"image": IMAGES.transpose(0, 2, 3, 1)}, "NHWC"),
        ({"image": (IMAGES * 0).astype(np.uint8)}, "scale the bytes"),
        ({"image": np.where(np.arange(5)[:, None, None, None] == 3, np.nan, IMAGES)}, "[3]: input 'image'"),
        ({"image": np.array([None])}, "pickled"),
        ({"image": IMAGES[:0]}, "no samples"),
        ({"a": IMAGES, "b": IMAGES}, "no array is named after input 'image'"),
    ],
)
@pytest.mark.parametrize("command", ["run", "capture"])
def test_samples_that_do_not_fit(command, arrays, cause, tmp_path):
    np.savez(tmp_path / "x.npz", **arrays)
    error = cli(command, MODEL, "--data", tmp_path / "x.npz", "-o", tmp_path / "out", status=2)["error"]
    assert "x.npz" in error and cause in error
    assert [path.name for path in tmp_path.iterdir()] == ["x.npz"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), (b"", "empty"), (MODEL.read_bytes()[:9999], "truncated"), (b"hello", "not an ONNX")],
    ids=["missing", "empty", "truncated", "text"],
)
def test_bad_models(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "m.onnx").write_bytes(content)
    error = cli("inspect", tmp_path / "m.onnx", status=2)["error"]
    assert "m.onnx" in error and cause in error


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--precision", "int4"], 2, "not a precision"),
        (["--set", "nothing*=fp16"], 2, "matches no node"),
        (["--precision", "int8"], 2, "--data or --ranges"),
        (["--precision", "fp16", "--device", "cuda:99"], 2, "GPU"),
        (["--set", "op:Add=int8-dynamic"], 1, "no node was quantized"),
        ([], 2, "--precision"),
    ],
)
def test_bad_options(options, status, cause, tmp_path):
    assert cause in cli("export", MODEL, *options, "-o", tmp_path / "out.onnx", status=status)["error"]
    assert not list(tmp_path.iterdir())


def test_inputs_and_other_files_are_never_replaced(tmp_path):
    folder = CASES["external_data"].write(tmp_path)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for command, output in [
        ("export", "model.onnx"),
        ("export", "weights.bin"),
        ("run", "samples"),
        ("run", "."),
        ("capture", "samples/0000.npz"),
    ]:
        judge.on_case(folder, command, output, "--precision", "fp16", status=2)
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    ("command", "limit", "options"),
    [
        ("export", 20000, []),
        ("capture", 20000, []),
        ("capture", 900000, []),
        ("capture", 100, ["--keep", 0]),
        ("capture", 90000, ["--keep", 0]),
    ],
)
def test_a_failed_write_leaves_the_earlier_file(command, limit, options, tmp_path):
    (tmp_path / "out").write_text("earlier")
    words = [command, MODEL, "--data", "random", "--precision", "fp16", *options, "--overwrite", "-o", tmp_path / "out"]
    report = cli(*words, status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "cannot write" in report["error"]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_ctrl_c_leaves_a_valid_capture(tmp_path):
    words = [judge.CLI, "capture", MODEL, "--data", "random:100000000", "--keep", "2000", "-o", tmp_path / "run.h5"]
    with subprocess.Popen(words) as process:
        while process.poll() is None and not any(p.stat().st_size > 5e6 for p in tmp_path.glob(".*/run.h5")):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    with h5py.File(tmp_path / "run.h5") as capture:
        feeds = capture.attrs["samples"]
        assert len(capture["tensors/image/samples"]) == len(capture["tensors/logits/samples"]) == feeds > 0
        assert capture["tensors/image"].attrs["count"] == feeds * 28 * 28


def test_ranges_from_another_model_are_refused(tmp_path):
    other = judge.on_case(CASES["gemm_options"].write(tmp_path), "capture", "run.h5")
    report = cli("export", MODEL, "--precision", "int8", "--ranges", other, "-o", tmp_path / "out.onnx", status=2)
    assert "another model" in report["error"]


def test_external_data_of_length_zero_is_read_by_its_shape(tmp_path):
    folder = CASES["external_data"].write(tmp_path)
    wanted = judge.run_ort(folder / "model.onnx", judge.read_feeds(folder / "samples"))
    model = onnx.load(folder / "model.onnx", load_external_data=False)
    lengths = [entry for weight in model.graph.initializer for entry in weight.external_data if entry.key == "length"]
    assert lengths
    for entry in lengths:
        entry.value = "0"
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    assert judge.output_sqnr(wanted, judge.read_feeds(judge.on_case(folder, "run", "run"))) >= judge.SAME_DB
    export = judge.on_case(folder, "export", "out.onnx", "--precision", "fp16")
    assert judge.output_sqnr(wanted, judge.run_ort(export, judge.read_feeds(folder / "samples"))) > 40


def test_external_data(tmp_path):
    folder = CASES["external_data"].write(tmp_path / "blobs")
    (tmp_path / "snapshot").mkdir()
    for name in ("model.onnx", "weights.bin"):  # as a Hugging Face cache links them
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{name}")
    cli("run", tmp_path / "snapshot/model.onnx", "--data", folder / "samples", "-o", tmp_path / "out")

    model = onnx.load(folder / "model.onnx", load_external_data=False)
    shutil.move(folder / "weights.bin", tmp_path)
    assert cli("inspect", folder / "model.onnx")["parameters"] > 0  # no weight is read
    assert (
        "weights.bin"
        in cli("run", folder / "model.onnx", "--data", "random", "-o", tmp_path / "out", status=2)["error"]
    )
    model.graph.initializer[0].external_data[0].value = "../weights.bin"
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    assert "outside the model's folder" in cli("inspect", folder / "model.onnx", status=2)["error"]


def test_inspect_and_profile(tmp_path):
    report, model = cli("inspect", MODEL), onnx.load(MODEL)
    assert report["inputs"] == [{"name": "image", "type": "float32", "shape": ["batch", 1, 28, 28]}]
    assert report["nodes"] == sum(report["operators"].values()) == len(model.graph.node)
    steps = cli("run", MODEL, "--data", "random", "--profile", "-o", tmp_path / "out")["profile"]
    convolutions = [step for step in steps if "Conv" in step["operators"]]
    assert len(convolutions) == report["operators"]["Conv"]
    assert all(step["device"] == "cpu" and step["kernel"] != "reference" for step in convolutions)


def test_the_operator_table_is_current():
    table = subprocess.run([judge.CLI, "operators"], capture_output=True, text=True, check=True).stdout
    assert table in (SAMPLE.parent.parent / "docs" / "operators.md").read_text()
