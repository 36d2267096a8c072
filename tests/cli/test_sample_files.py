"""Files of samples and weights that are damaged, compressed, locked or linked."""

import fcntl
import os
import subprocess
from pathlib import Path

import h5py
import judge
import numpy as np
import pytest
from graphs import Case
from hazards import CASES
from judge import SAMPLE, cli

MODEL, IMAGES = SAMPLE / "model.onnx", np.load(SAMPLE / "images.npz")["image"]


@pytest.mark.parametrize(("count", "options"), [(1, []), (40, []), (40, ["--samples", 30]), (40, ["--shard", "1/2"])])
def test_a_flipped_bit_in_an_npz(count, options, tmp_path):
    np.savez(tmp_path / "x.npz", image=IMAGES[:count])
    content = bytearray((tmp_path / "x.npz").read_bytes())
    content[len(content) // 8 * 4] ^= 1
    (tmp_path / "x.npz").write_bytes(content)
    error = cli("capture", MODEL, "--data", tmp_path / "x.npz", *options, "-o", tmp_path / "run.h5", status=2)["error"]
    assert "x.npz" in error and "CRC" in error


def bytes_read_by(*words):
    """A process's count includes those of the children that it has waited for."""
    script = '"$@" > /dev/null && cat /proc/$$/io'
    counts = subprocess.check_output(["sh", "-c", script, "sh", judge.CLI, *map(str, words)], text=True)
    return int(counts.split()[1])


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="the kernel does not count reads")
def test_a_compressed_chunk_is_read_once(tmp_path):
    model = Case(lambda g: g.output(g.op("ReduceMax", g.input("x", [1, 8192])))).write(tmp_path) / "model.onnx"
    values = np.random.default_rng(0).standard_normal((256, 8192), np.float32)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("x", data=values, compression="gzip", chunks=(64, 1024))
    np.save(tmp_path / "x.npy", values)
    plain, packed = (
        bytes_read_by("run", model, "--data", tmp_path / name, "-o", tmp_path / "out") for name in ("x.npy", "x.h5")
    )
    assert packed < plain + 2 * values.nbytes
    assert [feed.popitem()[1].item() for feed in judge.read_feeds(tmp_path / "out")] == values.max(1).tolist()


def test_hdf5_needs_no_lock(tmp_path):
    """Another holder makes flock() fail, as a mount without locks does."""
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["image"] = IMAGES[:3]
    environment = {name: value for name, value in os.environ.items() if name != "HDF5_USE_FILE_LOCKING"}
    with (tmp_path / "x.h5").open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert cli("run", MODEL, "--data", tmp_path / "x.h5", "-o", tmp_path / "out", env=environment)["feeds"] == 3


@pytest.mark.parametrize(
    ("marked", "store", "status"), [("hub", "hub", 0), ("", "hub", 2), ("other", "other", 2), ("hub", "other", 2)]
)
def test_weights_in_the_shared_store_of_a_hugging_face_cache(marked, store, status, tmp_path):
    folder = CASES["external_data"].write(tmp_path / "case")
    repository = tmp_path / "hub" / "models--a--b"
    for path in (
        tmp_path / "hub/blobs/ab",
        tmp_path / "other/blobs/ab",
        repository / "blobs",
        repository / "snapshots/main",
    ):
        path.mkdir(parents=True)
    if marked:
        (tmp_path / marked / "blobs" / ".huggingface-shared-blobs").touch()
    (folder / "model.onnx").rename(repository / "blobs/1111")
    (repository / "blobs/2222").symlink_to((folder / "weights.bin").rename(tmp_path / store / "blobs/ab/ab22"))
    (repository / "snapshots/main/model.onnx").symlink_to("../../blobs/1111")
    (repository / "snapshots/main/weights.bin").symlink_to("../../blobs/2222")
    report = cli(
        "run",
        repository / "snapshots/main/model.onnx",
        "--data",
        folder / "samples",
        "-o",
        tmp_path / "out",
        status=status,
    )
    assert "leaves the model's folder" in report["error"] if status else report["feeds"] == 8
