"""Models that make sound: the same noise for both runs, and a distance that a shift in time does not ruin."""

import judge
import numpy as np
import onnx
import pytest
from graphs import Case
from judge import cli
from scipy import signal

LENGTH = 16384


def chirps(seed):
    times = np.arange(LENGTH) / 16000
    pitch = 300 + 40 * seed
    tone = signal.chirp(times, pitch, times[-1], 3 * pitch) * (1.2 + np.sin(9 * times)) / 4
    return (tone + np.random.default_rng(seed).normal(0, 0.003, LENGTH)).astype(np.float32)[None]


def player(folder, change):
    def build(g):
        x = g.input("x", [1, "length"], chirps)
        g.output(change(g, x), [1, "values"])

    return Case(build).write(folder) / "model.onnx"


def verify(tmp_path, change):
    source = player(tmp_path / "source", lambda g, x: g.op("Identity", x, out="y"))
    return cli("verify", source, player(tmp_path / "other", change), "--data", source.parent / "samples")


def test_a_gain_is_its_decibels(tmp_path):
    report = verify(tmp_path, lambda g, x: g.op("Mul", x, 0.9, out="y"))
    assert report["metrics"]["mel"]["value"] == pytest.approx(-20 * np.log10(0.9), abs=0.01)
    assert report["sound"]["spectrum_sqnr"] == pytest.approx(20, abs=0.05)
    assert report["output_sqnr"] == pytest.approx(20, abs=0.01)
    assert not {"top1", "agreement", "kl"} & {*report, *report["metrics"]}


def test_a_change_of_phase_ruins_only_the_sqnr(tmp_path):
    report = verify(tmp_path, lambda g, x: g.op("Neg", x, out="y"))
    assert report["output_sqnr"] == pytest.approx(-6.02, abs=0.01)
    assert report["metrics"]["mel"]["value"] == 0


def test_a_longer_clip_is_aligned_and_the_difference_is_given(tmp_path):
    def repeated(g, x):
        return g.op(
            "Concat", g.op("Slice", x, [0], [6144], [1]), g.op("Slice", x, [5120], [LENGTH], [1]), axis=1, out="y"
        )

    report = verify(tmp_path, repeated)
    assert (report["metrics"]["length"]["reference"], report["metrics"]["length"]["value"]) == (LENGTH, LENGTH + 1024)
    assert report["sound"]["clips_of_other_length"] == report["sound"]["clips"] == 8
    assert report["metrics"]["mel"]["value"] < 0.3


def test_both_runs_draw_the_same_noise(tmp_path):
    def vocoder(g):
        x = g.op("Conv", g.input("x", [1, 16, "frames"], lambda k: g.normal(1, 16, 300 + k)), g.kernel(32, 16, 3))
        x = g.op("Add", x, g.op("RandomNormalLike", x, scale=2.0))
        x = g.op("ConvTranspose", x, g.normal(32, 1, 16, std=0.02), strides=[8])
        g.output(g.op("Tanh", x, out="audio"), [1, 1, "values"])

    folder = Case(vocoder).write(tmp_path)
    path = judge.on_case(folder, "export", "out.onnx", "--precision", "int8")
    assert "RandomNormalLike" in [node.op_type for node in onnx.load(path).graph.node]
    report = cli("verify", folder / "model.onnx", path, "--data", folder / "samples")
    assert report["output_sqnr"] > 30
    assert report["output_sqnr"] == pytest.approx(report["preview"]["output_sqnr"], abs=judge.PREVIEW_DB)
    feeds = judge.read_feeds(folder / "samples")
    drawn = judge.run_ort(folder / "model.onnx", feeds)[0]["audio"]
    assert judge.read_feeds(judge.on_case(folder, "run", "run"))[0]["audio"].std() == pytest.approx(
        drawn.std(), rel=0.1
    )
