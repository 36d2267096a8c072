"""Shards, what a capture refuses, and ranges against a direct computation and ONNX Runtime's."""

import json
import shutil
import signal
import subprocess
import time
import zipfile

import h5py
import judge
import numpy as np
import pytest
from graphs import Case
from hazards import CASES
from judge import SAMPLE, cli
from onnxruntime.quantization import calibrate
from scipy import stats


def contents(path):
    found = {}

    def visit(name, item):
        found.update({f"{name}@{key}": value for key, value in item.attrs.items()})
        if isinstance(item, h5py.Dataset):
            found[name] = item[()]

    with h5py.File(path) as capture:
        visit("", capture)
        capture.visititems(visit)
    return found


@pytest.mark.parametrize(
    ("name", "precision"), [("loop_body", "fp32"), ("if_branches", "fp32"), ("batch_norm_and_groups", "int8")]
)
def test_merged_shards_equal_the_single_run(name, precision, tmp_path):
    folder = CASES[name].write(tmp_path)
    options = ["--keep", "all", "--precision", precision]
    whole = contents(judge.on_case(folder, "capture", "whole.h5", *options))
    shards = [judge.on_case(folder, "capture", f"{i}.h5", *options, "--shard", f"{i}/3") for i in (2, 0, 1)]
    (folder / "model.onnx").unlink()
    assert cli("merge", *shards, "-o", folder / "all.h5")["feeds"] == 8
    merged = contents(folder / "all.h5")
    assert merged.keys() == whole.keys()
    for key, value in whole.items():
        if key.endswith(("@mean", "@std")):
            np.testing.assert_allclose(merged[key], value, rtol=1e-12, atol=1e-12, err_msg=key)
        else:
            np.testing.assert_array_equal(merged[key], value, err_msg=key)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--shard", "0/4"], "both hold feed 0"),
        (["--shard", "1/2", "--precision", "fp16"], "another recipe"),
        (["--shard", "1/2", "--tensors", "x"], "other tensors"),
    ],
)
def test_shards_that_do_not_belong_together(options, cause, tmp_path):
    folder = CASES["gemm_options"].write(tmp_path)
    shards = (
        judge.on_case(folder, "capture", "a.h5", "--shard", "0/2"),
        judge.on_case(folder, "capture", "b.h5", *options),
    )
    assert cause in cli("merge", *shards, "-o", folder / "all.h5", status=2)["error"]
    assert not (folder / "all.h5").exists()


def test_free_space_is_checked_first(tmp_path):
    words = [
        "capture",
        SAMPLE / "model.onnx",
        "--data",
        "random:1000000000000",
        "--keep",
        "all",
        "-o",
        tmp_path / "run.h5",
    ]
    assert "free; keep fewer" in cli(*words, status=2)["error"]


def test_a_kill_leaves_the_earlier_capture(tmp_path):
    (tmp_path / "run.h5").write_text("earlier")
    words = [judge.CLI, "capture", SAMPLE / "model.onnx", "--data", "random:100000000", "-o", tmp_path / "run.h5"]
    with subprocess.Popen([*words, "--overwrite"]) as process:
        while process.poll() is None and not any(p.stat().st_size > 1e6 for p in tmp_path.glob(".*/run.h5")):
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert (tmp_path / "run.h5").read_text() == "earlier"
    cli("capture", SAMPLE / "model.onnx", "--data", "random:1", "--overwrite", "-o", tmp_path / "run.h5")
    assert [path.name for path in tmp_path.iterdir()] == ["run.h5"]


def test_a_capture_is_not_followed_out_of_its_file(tmp_path):
    folder = CASES["gemm_options"].write(tmp_path)
    path = judge.on_case(folder, "capture", "run.h5")
    shutil.copy(path, folder / "other.h5")
    with h5py.File(path, "a") as capture:
        del capture["tensors/x/histogram"]
        capture["tensors/x/histogram"] = h5py.ExternalLink(str(folder / "other.h5"), "tensors/x/histogram")
    assert "is a link" in cli("compare", path, folder / "other.h5", status=2)["error"]


def test_a_zip64_archive(tmp_path):
    images = np.load(SAMPLE / "images.npz")["image"][:3]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 100)
        np.savez(tmp_path / "x.npz", image=images)
    assert b"PK\x06\x06" in (tmp_path / "x.npz").read_bytes()
    cli("run", SAMPLE / "model.onnx", "--data", (tmp_path / "x.npz").rename(tmp_path / "X.NPZ"), "-o", tmp_path / "out")
    wanted = judge.run_ort(SAMPLE / "model.onnx", [{"image": image[None]} for image in images])
    assert judge.output_sqnr(wanted, judge.read_feeds(tmp_path / "out")) >= judge.SAME_DB


SHAPES = {
    "normal": lambda rng, size: rng.normal(0.5, 2, size),
    "heavy tails": lambda rng, size: rng.standard_t(4, size),
    "after a Relu": lambda rng, size: np.maximum(rng.laplace(0, 1, size), 0),
    "lopsided": lambda rng, size: rng.gamma(1.5, 2, size) - 1,
}


@pytest.fixture(scope="module", params=SHAPES)
def calibrated(request, tmp_path_factory):
    """A folder, its input's values, and a function that gives the input's range."""

    def doubled(g):
        g.output(
            g.op(
                "Mul",
                g.input("x", [1, 25000], lambda _: SHAPES[request.param](g.rng, (1, 25000)).astype(np.float32)),
                2.0,
            )
        )

    folder = Case(doubled).write(tmp_path_factory.mktemp("ranges"))

    def range_of(*options):
        judge.on_case(folder, "export", "out.onnx", "--precision", "fp32", "--ranges-json", folder / "r.json", *options)
        entry = json.loads((folder / "r.json").read_text())["tensors"][0]
        return entry["low"], entry["high"]

    return (
        folder,
        np.concatenate([feed["x"][0] for feed in judge.read_feeds(folder / "samples")]).astype(np.float64),
        range_of,
    )


def test_minmax_and_percentile_against_numpy_and_onnx_runtime(calibrated):
    folder, values, range_of = calibrated

    def theirs(method, **options):
        calibrator = calibrate.create_calibrator(
            folder / "model.onnx", None, str(folder / "peer.onnx"), method, extra_options=options
        )
        feeds = iter(judge.read_feeds(folder / "samples"))
        calibrator.collect_data(type("Reader", (), {"get_next": lambda _: next(feeds, None)})())
        return [float(np.ravel(end)[0]) for end in calibrator.compute_data()["x"].range_value]

    assert (
        range_of("--method", "minmax")
        == (values.min(), values.max())
        == tuple(theirs(calibrate.CalibrationMethod.MinMax))
    )
    ours = range_of("--percentile", 99.9)
    assert ours == pytest.approx(np.percentile(values, [0.1, 99.9]), rel=2**-7)
    # Its percentile is of both tails together, and each of its 2048 bins spans 1/1024 of the greatest magnitude.
    peer = theirs(calibrate.CalibrationMethod.Percentile, percentile=99.8, symmetric=False)
    assert ours == pytest.approx(peer, abs=np.abs(values).max() / 512, rel=2**-7)


def test_mse_against_a_search_on_the_values(calibrated):
    _, values, range_of = calibrated

    def error(low, high):
        scale = (high - low) / 255
        zero = np.round(-low / scale)
        return np.mean(((np.clip(np.round(values / scale) + zero, 0, 255) - zero) * scale - values) ** 2)

    shares = np.linspace(0.3, 1, 15)
    assert error(*range_of("--method", "mse")) <= 1.02 * min(
        error(a * values.min(), b * values.max()) for a in shares for b in shares
    )


def test_entropy_against_a_search_on_the_values(calibrated):
    _, values, range_of = calibrated
    greatest = np.abs(values).max()
    counts = np.histogram(np.abs(values[values != 0]), 2048, (0, greatest))[0].astype(float)

    def divergence(kept):
        clipped, levels = counts[:kept].copy(), np.zeros(kept)
        clipped[-1] += counts[kept:].sum()
        for level in range(128):
            part = slice(level * kept // 128, (level + 1) * kept // 128)
            levels[part] = counts[part].sum() / max(np.count_nonzero(clipped[part]), 1) * (clipped[part] > 0)
        return stats.entropy(clipped, levels)

    ours = round(np.abs(range_of("--method", "entropy")).max() / greatest * 2048)
    # A lone value may lie in the bin next to where the stored histogram puts it.
    assert min(map(divergence, range(ours - 8, min(ours + 9, 2049)))) <= 1.1 * min(
        divergence(kept) for kept in range(128, 2049, 16)
    )


def test_a_long_run_lists_every_feed(tmp_path):
    model = judge.SAMPLE / "model.onnx"
    for shard in (0, 1):
        judge.cli(
            "capture",
            model,
            "--data",
            "random:601",
            "--keep",
            0,
            "--shard",
            f"{shard}/2",
            "-o",
            tmp_path / f"{shard}.h5",
        )
    judge.cli("merge", tmp_path / "0.h5", tmp_path / "1.h5", "-o", tmp_path / "all.h5")
    with h5py.File(tmp_path / "all.h5") as capture:
        assert capture.attrs["samples"] == len(set(capture["feeds/hash"])) == 601
        assert capture["feeds/index"][:].tolist() == list(range(601))
