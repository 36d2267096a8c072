"""What a 4-bit model gets beyond GPTQ: FP16 scales, solving in sequence, and samples that it writes itself."""

import decoders
import judge
import numpy as np
import onnx
import pytest
from graphs import Case
from onnx import TensorProto
from scipy.special import log_softmax


def export(folder, *options, name="out.onnx"):
    return judge.cli("export", "model.onnx", "--precision", "w4", *options, "-o", name, cwd=folder)


def scale_types(path):
    model = onnx.load(path)
    types = {weight.name: weight.data_type for weight in model.graph.initializer}
    return {node.name: types[node.input[2]] for node in model.graph.node if node.op_type == "MatMulNBits"}


def unseen_kl(folder, form, name):
    feeds = [
        decoders.feed_of(form, line) for line in np.random.default_rng(9).integers(0, decoders.VOCABULARY, (16, 50))
    ]
    wanted, got = (
        log_softmax(np.concatenate([each["logits"][0] for each in judge.run_ort(folder / file, feeds, True)]), axis=-1)
        for file in ("model.onnx", name)
    )
    return (np.exp(wanted) * (wanted - got)).sum(-1).mean()


def steps_of(report):
    return {step["algorithm"] for layer in report["recovery"]["layers"] for step in layer["steps"]}


def test_scales_are_fp16_only_where_the_activations_fit(tmp_path):
    def sizes(g):
        x = g.input("x", [64, 64])
        g.output(g.op("MatMul", x, g.matrix(64, 64), name="usual"))
        g.output(g.op("MatMul", x, g.matrix(64, 64, gain=5000), name="huge output"))
        g.output(g.op("MatMul", g.op("Mul", x, 5000.0), g.matrix(64, 64, gain=1e-3), name="huge input"))
        g.output(g.op("MatMul", g.op("Mul", x, 1e-5), g.matrix(64, 64, gain=1e4), name="tiny input"))

    folder = Case(sizes).write(tmp_path)
    report = export(folder, "--data", "samples", "--measure")
    wide = dict.fromkeys(["huge output", "huge input", "tiny input"], TensorProto.FLOAT)
    assert scale_types(folder / "out.onnx") == wide | {"usual": TensorProto.FLOAT16}
    feeds = judge.read_feeds(folder / "samples")
    wanted = judge.run_ort(folder / "model.onnx", feeds)
    for optimise in (False, True):
        got = judge.run_ort(folder / "out.onnx", feeds, optimise)
        assert judge.output_sqnr(wanted, got) == pytest.approx(report["output_sqnr"], abs=0.1)
    export(folder, name="blind.onnx")
    assert set(scale_types(folder / "blind.onnx").values()) == {TensorProto.FLOAT}


@pytest.mark.parametrize("form", ["cached", "genai"])
def test_solving_in_sequence_is_judged_on_feeds_that_it_was_not_fitted_to(form, tmp_path):
    folder = decoders.write(form, tmp_path)
    report = export(folder, "--data", "text.txt")
    assert "solving in sequence" in steps_of(report)
    assert report["feeds"] == 3 and report["kl"] == pytest.approx(unseen_kl(folder, form, "out.onnx"), rel=0.4)
    assert "solving in sequence" not in steps_of(export(folder, "--data", "text.txt", "--samples", 7, name="few.onnx"))
    assert unseen_kl(folder, form, "out.onnx") < unseen_kl(folder, form, "few.onnx")


@pytest.mark.parametrize("form", ["cached", "genai"])
def test_a_decoder_without_samples_writes_its_own(form, tmp_path):
    folder = decoders.write(form, tmp_path)
    assert export(folder)["own_samples"] == 96
    assert "own_samples" not in export(folder, "--recovery", "none", name="plain.onnx")
    assert unseen_kl(folder, form, "out.onnx") < 0.9 * unseen_kl(folder, form, "plain.onnx")
    export(folder, name="again.onnx")
    assert (folder / "again.onnx").read_bytes() == (folder / "out.onnx").read_bytes()


def test_a_decoder_mixes_its_own_text_into_narrow_samples(tmp_path):
    folder = decoders.write("cached", tmp_path)
    (folder / "narrow").mkdir()
    for k, line in enumerate(np.random.default_rng(3).integers(0, 4, (8, 20))):
        np.savez(folder / "narrow" / f"{k}.npz", **decoders.feed_of("cached", line))
    assert export(folder, "--data", "narrow")["own_samples"] == 32
    assert "own_samples" not in export(folder, "--data", "narrow", "--samples", 7, name="few.onnx")
    assert unseen_kl(folder, "cached", "out.onnx") < 0.8 * unseen_kl(folder, "cached", "few.onnx")


def test_only_such_a_decoder_can_be_tuned_without_samples(tmp_path):
    words = ["tune", "model.onnx", "--max-mb", 0.1, "-o", "r.json"]
    assert judge.cli(*words, cwd=decoders.write("genai", tmp_path))["verdict"] == "met"
    assert "--data" in judge.cli(*words, status=2, cwd=decoders.write("merged", tmp_path))["error"]
