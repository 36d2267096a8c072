"""A model with a memory runs over whole clips, on its own states."""

import numpy as np
import onnx
import pytest
import soundfile
from decoders import model_of
from feeding import feeds, refusal
from graphs import INT64, Graph
from judge import cli, run_ort, sqnr

CHUNK, CONTEXT, LENGTHS = 48, 16, (2000, 500, 1730)
OPTIONS = ["--sample-rate", 8000, "--chunk", CHUNK, "--chunk-context", CONTEXT]


def write(folder, next_state="stateN"):
    g = Graph(np.random.default_rng(9))
    heard, state = g.dense(g.declare("input", ["batch", "samples"]), 64, 64, gain=3), g.declare("state", ["batch", 64])
    g.declare("sr", [], INT64)
    g.op("Tanh", g.op("Add", heard, g.dense(state, 64, 64, gain=1.2)), out=next_state)
    g.output(g.op("Sigmoid", g.dense(next_state, 64, 1, gain=3), out="output"), ["batch", 1])
    g.output(next_state, ["batch", 64])
    onnx.save(model_of(g), folder / "model.onnx")
    (folder / "clips").mkdir()
    clips = [g.uniform(length, low=-0.5, high=0.5) for length in LENGTHS]
    for k, clip in enumerate(clips):
        soundfile.write(folder / f"clips/{k}.wav", clip, 8000, "FLOAT")
    return folder / "model.onnx", clips


def streamed(path, clips):
    """Each step's feed, and its probability."""
    steps, answers = [], []
    for clip in clips:
        padded, state = np.pad(clip, (CONTEXT, -len(clip) % CHUNK)), np.zeros((1, 64), np.float32)
        for start in range(0, len(clip), CHUNK):
            steps.append({"input": padded[None, start : start + CONTEXT + CHUNK], "state": state, "sr": np.array(8000)})
            answer, state = run_ort(path, steps[-1:], True)[0].values()
            answers.append(answer.item())
    return steps, np.array(answers)


def test_each_chunk_gets_the_state_of_the_one_before(tmp_path):
    model, clips = write(tmp_path)
    got, _ = feeds(model, tmp_path / "clips", *OPTIONS)
    for feed, wanted in zip(got, streamed(model, clips)[0], strict=True):
        for name, value in wanted.items():
            np.testing.assert_allclose(feed[name], value, atol=1e-4)


def test_the_export_is_judged_on_its_own_states(tmp_path):
    model, clips = write(tmp_path)
    words, export = ["--data", tmp_path / "clips", *OPTIONS], tmp_path / "w4.onnx"
    said = cli("export", model, *words, "--precision", "w4", "--w4-input", "fp32", "--measure", "-o", export)
    wanted, got = (streamed(path, clips)[1] for path in (model, export))
    for report in (said, cli("verify", model, export, *words)):
        assert report["output_sqnr"] == pytest.approx(sqnr([wanted], [got]), abs=0.05)
        assert report["metrics"]["agreement"]["value"] == pytest.approx(100 * np.mean((wanted > 0.5) == (got > 0.5)))


def test_what_the_model_does_not_tell_is_asked_for(tmp_path):
    model, _ = write(tmp_path, next_state="memory")
    clips = tmp_path / "clips"
    assert "'input', 'state' are left; say which output" in refusal(model, clips, *OPTIONS)
    assert "give --chunk" in refusal(model, clips, "--feed-back", "memory=state")
    assert "cannot feed" in refusal(model, clips, "--feed-back", "state=memory")
    assert feeds(model, clips, *OPTIONS, "--feed-back", "memory=state")[0][1]["state"].any()
