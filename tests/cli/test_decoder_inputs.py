"""The inputs of decoders that are more than tokens and a cache of keys and values."""

import decoders
import numpy as np
import onnx
import pytest
from graphs import INT64, Graph
from judge import cli, float_values, read_feeds, run_ort, sqnr


def test_a_decoder_of_embeddings_gets_its_other_inputs(tmp_path):
    g = Graph(np.random.default_rng(1))
    g.output(g.dense(g.declare("inputs_embeds", ["batch", "tokens", 8]), 8, 16, out="logits"), ["batch", "tokens", 16])
    g.declare("attention_mask", ["batch", "total"], INT64)
    g.declare("position_ids", [3, "batch", "tokens"], INT64)
    g.declare("cache_position", ["tokens"], INT64)
    g.declare("past_key_values.0.key", ["batch", 2, "past", 4])
    onnx.save(decoders.model_of(g), tmp_path / "model.onnx")
    np.save(tmp_path / "embeddings.npy", g.normal(2, 5, 8))
    cli("feeds", tmp_path / "model.onnx", "--data", tmp_path / "embeddings.npy", "-o", tmp_path / "feeds")
    feed = read_feeds(tmp_path / "feeds")[1]
    assert feed["attention_mask"].tolist() == [[1] * 5]
    assert feed["position_ids"].tolist() == [[[0, 1, 2, 3, 4]]] * 3
    assert feed["cache_position"].tolist() == [0, 1, 2, 3, 4]
    assert feed["past_key_values.0.key"].shape == (1, 2, 0, 4)


def test_generating_carries_fixed_states_and_positions_of_three_axes(tmp_path):
    """The outputs list the two states in the other order than the inputs do."""
    decoders.write("cached", tmp_path)
    g = Graph(np.random.default_rng(2))
    tokens, positions = g.declare("input_ids", [1, "tokens"], INT64), g.declare("position_ids", [3, 1, "tokens"], INT64)
    g.declare("attention_mask", [1, "total"], INT64)
    places = g.op("ReduceSum", g.op("Gather", g.normal(64, 32, std=0.5), positions), [0], keepdims=0)
    x = g.op("Add", g.op("Gather", g.normal(decoders.VOCABULARY, 32), tokens), places)
    sums = {}
    for name, gain in (("conv", 1.0), ("recurrent", -0.3)):
        state = g.declare(f"past_{name}.0", [1, 1, 32])
        sums[name] = g.op("Add", g.op("CumSum", g.op("Mul", x, gain), np.array(1)), state)
    mixed = g.op("Add", g.op("Sin", sums["conv"]), sums["recurrent"])
    g.output(g.dense(mixed, 32, decoders.VOCABULARY, out="logits"), [1, "tokens", decoders.VOCABULARY])
    for name in ("recurrent", "conv"):
        g.output(g.op("Slice", sums[name], [-1], [1000], [1], out=f"present_{name}.0"), [1, 1, 32])
    onnx.save(decoders.model_of(g), tmp_path / "model.onnx")

    text = [7, 150, 33]
    for _ in range(12):
        feed = dict.fromkeys(("past_conv.0", "past_recurrent.0"), np.zeros((1, 1, 32), np.float32))
        feed |= {"input_ids": np.array([text]), "attention_mask": np.ones((1, len(text)), np.int64)}
        feed["position_ids"] = np.tile(np.arange(len(text)), (3, 1, 1))
        text.append(int(run_ort(tmp_path / "model.onnx", [feed])[0]["logits"][0, -1].argmax()))
    made = cli("generate", tmp_path / "model.onnx", "--prompt", "w7 w150 w33", "--tokens", 12)
    assert made["reference"]["tokens"] == text[3:]


@pytest.mark.parametrize("precision", ["w4", "int8"])
def test_experts_that_a_computed_index_picks_are_stored_in_bytes(precision, tmp_path):
    g = Graph(np.random.default_rng(3))
    x = g.input("x", [16, 64])
    experts = g.normal(8, 64, 64, std=0.1)
    experts[:, 0] *= 50  # one scale for a whole expert would round its other rows away
    best = g.op("ArgMax", g.op("ReduceSum", g.op("Slice", x, [0], [8], [1]), [0], keepdims=0), keepdims=0)
    picked = g.op("Transpose", g.op("Gather", experts, best))
    g.output(g.op("Slice", g.op("MatMul", g.dense(x, 64, 64), picked), [1], [64], [1], out="y"), [16, 63])
    model, export = tmp_path / "model.onnx", tmp_path / "export.onnx"
    onnx.save(decoders.model_of(g), model)
    np.save(tmp_path / "x.npy", np.stack(g.feeds["x"]))
    cli("export", model, "--data", tmp_path / "x.npy", "--precision", precision, "-o", export)
    feeds = [{"x": each} for each in g.feeds["x"]]
    assert float_values(onnx.load(export)) < 0.05 * experts.size
    assert sqnr(*([each["y"] for each in run_ort(path, feeds, True)] for path in (model, export))) > 18
