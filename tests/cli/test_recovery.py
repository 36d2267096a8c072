"""Each algorithm of recovery on a small graph that needs it, judged in ONNX Runtime on feeds that it never saw."""

import json
import math
from collections import Counter

import h5py
import judge
import numpy as np
import onnx
import pytest
from graphs import Case
from judge import cli

WIDE = np.where(np.arange(64) % 16 == 3, 40, 1).astype(np.float32)  # four outlier channels
INT8 = ["--precision", "int8"]


class Trial:
    """A case whose first six feeds calibrate, and whose last two judge."""

    def __init__(self, build, folder, **options):
        self.folder = Case(build, **options).write(folder)
        self.words = [folder / "model.onnx", "--data", folder / "samples", "--samples", 6]
        self.feeds = judge.read_feeds(folder / "samples")[6:]
        self.path = folder / "out.onnx"

    def export(self, *options, status=0):
        """The deployed SQNR, which the preview must predict."""
        self.report = cli("export", *self.words, *options, "--measure", "-o", self.path, status=status)
        self.model = onnx.load(self.path)
        self.operators = Counter(node.op_type for node in self.model.graph.node)
        self.steps = Counter(
            step["algorithm"] for layer in self.report["recovery"]["layers"] for step in layer["steps"]
        )
        seen = judge.read_feeds(self.folder / "samples")[:6]
        assert abs(self.deployed(seen) - self.report["output_sqnr"]) <= judge.PREVIEW_DB
        return self.deployed(self.feeds)

    def deployed(self, feeds):
        return judge.output_sqnr(judge.run_ort(self.words[0], feeds), judge.run_ort(self.path, feeds, optimise=True))

    def gain(self, *options, status=0):
        plain = self.export(*options, "--recovery", "none", status=judge.MAY_BE_RUINED)
        self.plain_operators = self.operators
        assert not self.steps
        return self.export(*options, status=status) - plain

    def added(self):
        """Nodes that run. The DQ of a new bias does not."""
        return self.operators - self.plain_operators - Counter(DequantizeLinear=9)


def reader(g, x, columns=64, bias=True):
    """A layer that weighs the outlier channels little, as trained ones do."""
    y = g.op("MatMul", x, g.matrix(64, columns) / WIDE[:, None])
    return g.op("Add", y, g.normal(columns, std=0.1)) if bias else y


def tokens(g):
    return g.input("x", [2, 96, 64])


def pre_norm(g):
    x = g.op("LayerNormalization", tokens(g), WIDE, 2 * (WIDE - 1), out="normed")
    g.output(g.op("Mul", reader(g, x), reader(g, x)))


def post_norm(g):
    x = g.op("LayerNormalization", tokens(g), WIDE, 2 * (WIDE - 1), out="normed")
    g.output(g.op("Add", reader(g, x, bias=False), g.op("Div", x, WIDE)))


def spelled_out_norm(g):
    g.output(reader(g, g.op("Add", g.op("Mul", g.op("Tanh", tokens(g)), WIDE), 2 * (WIDE - 1), out="normed")))


def reshaped_for_gemm(g):
    x = g.op("Reshape", g.op("LayerNormalization", tokens(g), WIDE, out="normed"), [-1, 64])
    g.output(g.op("Gemm", x, (g.matrix(64, 48) / WIDE[:, None]).T.copy(), g.normal(48), transB=1, alpha=0.5))


def gated(g):
    x = tokens(g)
    gate = g.op("Sigmoid", g.dense(x, 64, 64))
    g.output(reader(g, g.op("Mul", gate, g.op("MatMul", x, g.matrix(64, 64) * WIDE), out="normed"), bias=False))


def convs(g, activation=lambda g, x: g.op("Relu", x, out="normed")):
    first = g.kernel(64, 8, 3, 3) * WIDE[:, None, None, None] / 40
    x = activation(g, g.op("Conv", g.input("x", [2, 8, 12, 12]), first, pads=[1] * 4))
    x = g.op(
        "Conv", x, g.kernel(64, 1, 3, 3) * 40 / WIDE[:, None, None, None], g.normal(64, std=0.1), group=64, pads=[1] * 4
    )
    g.output(g.op("Conv", x, g.kernel(16, 64, 1, 1)))


def convs_with_relu6(g):
    convs(g, lambda g, x: g.op("Clip", x, 0.0, 6.0, out="normed"))


FOLDED = [pre_norm, spelled_out_norm, reshaped_for_gemm, gated, convs, convs_with_relu6]


@pytest.mark.parametrize("build", FOLDED)
def test_smoothing_is_folded_into_what_comes_before(build, tmp_path):
    trial = Trial(build, tmp_path)
    assert trial.gain(*INT8) > 10
    assert trial.steps["smoothing"] > 0 and not trial.added()


def test_a_residual_path_keeps_the_sources_values(tmp_path):
    trial = Trial(post_norm, tmp_path)
    assert trial.gain(*INT8) > 10
    assert trial.added()["Mul"] == 1
    assert [node.input[0] for node in trial.model.graph.node if node.op_type == "Div"] == ["normed"]


@pytest.mark.parametrize("build", [pre_norm, post_norm, reshaped_for_gemm, gated, convs])
def test_compare_captures_and_range_files_stay_in_the_sources_terms(build, tmp_path):
    trial = Trial(build, tmp_path)
    rows = cli("compare", *trial.words, *INT8)["tensors"]
    assert all(float(row["accumulated_sqnr"]) > 25 for row in rows) and any(row["kind"] == "weight" for row in rows)
    smoothed = [row for row in rows if "clipped" in row and row["name"] != "x"]
    assert smoothed and all(row["local_sqnr"] > 25 and row["clipped"] < 0.01 for row in smoothed)

    cli("capture", *trial.words, *INT8, "-o", tmp_path / "run.h5")
    with h5py.File(tmp_path / "run.h5") as capture:
        for name, wanted in judge.activations(onnx.load(trial.words[0]), judge.read_feeds(tmp_path / "samples")[:1])[
            0
        ].items():
            assert judge.sqnr([wanted], [judge.group_of(capture, name)["samples/0"][()]]) > 25, name

    trial.export(*INT8, "--ranges-json", tmp_path / "ranges.json")
    assert judge.check_range_files(trial.path, tmp_path / "ranges.json") > 0
    assert any("channel_scales" in row for row in json.loads((tmp_path / "ranges.json").read_text())["tensors"])
    rows = cli("compare", trial.words[0], trial.path, *trial.words[1:])["tensors"]
    assert all(float(row["accumulated_sqnr"]) > 25 for row in rows) and "normed" in [row["name"] for row in rows]


def test_the_clipped_share_of_a_smoothed_tensor_is_by_its_own_ranges(tmp_path):
    trial = Trial(gated, tmp_path)
    np.save(tmp_path / "loud.npy", [feed["x"] * np.float32(1.5) for feed in trial.feeds])
    trial.export(*INT8, "--ranges-json", tmp_path / "ranges.json")
    (entry,) = (row for row in json.loads((tmp_path / "ranges.json").read_text())["tensors"] if row["name"] == "normed")
    seen = judge.activations(trial.model, [{"x": x} for x in np.load(tmp_path / "loud.npy")])
    levels = np.round(np.array([feed["normed_smoothed"] for feed in seen]) / entry["scale"]) + entry["zero_point"]
    rows = cli("compare", *trial.words, *INT8, "--other-data", tmp_path / "loud.npy")["tensors"]
    (share,) = (row["clipped"] for row in rows if row["name"] == "normed")
    assert share == pytest.approx(np.mean((levels < 0) | (levels > 255)), rel=0.1) and share > 0.001


def test_a_typed_range_is_of_the_sources_values(tmp_path):
    trial = Trial(pre_norm, tmp_path)
    (tmp_path / "r.json").write_text(
        json.dumps({"format_version": 2, "precision": "int8", "ranges": {"normed": [-255, 255]}})
    )
    trial.export("--recipe", tmp_path / "r.json", status=1)
    (quantizer,) = (node for node in trial.model.graph.node if node.op_type == "QuantizeLinear")
    (scale,) = (onnx.numpy_helper.to_array(t) for t in trial.model.graph.initializer if t.name == quantizer.input[1])
    assert (quantizer.input[0], scale) == ("normed", 2)


@pytest.mark.parametrize("other", ["fp32", "fp16", "int8", "int8-dynamic"])
@pytest.mark.parametrize(("build", "form"), [(pre_norm, []), (gated, []), (convs, []), (convs, ["--per-tensor"])])
def test_any_one_node_may_have_another_precision(build, form, other, tmp_path):
    trial = Trial(build, tmp_path)
    status = judge.MAY_BE_RUINED if other == "int8" else 0  # a rule can force INT8 on a tensor with huge channels
    for node in onnx.load(trial.words[0]).graph.node:
        rule = ["--set", f"{node.name}={other}"]
        assert trial.gain(*INT8, *form, "--target", "simulate", *rule, status=status) > -0.5, node.name


@pytest.mark.parametrize("build", [convs, convs_with_relu6])
def test_equalization_saves_weights_that_have_one_scale(build, tmp_path):
    trial = Trial(build, tmp_path)
    assert trial.gain(*INT8, "--per-tensor") > 10
    assert trial.steps["equalization"] >= 2 and not trial.added()
    scales = {node.input[1] for node in trial.model.graph.node if node.op_type == "DequantizeLinear"}
    assert {len(tensor.dims) for tensor in trial.model.graph.initializer if tensor.name in scales} == {0}


def correlated(kind):
    def build(g):
        mixing = g.matrix(6, 64)
        rows = g.input("x", [256, 64], lambda _: g.normal(256, 6) @ mixing)
        if kind == "Conv":
            image = g.op("Reshape", g.op("Transpose", rows), [1, 64, 16, 16])
            g.output(g.op("Conv", image, g.kernel(32, 32, 3, 3), group=2))
        else:
            g.output(g.op(kind, rows, g.matrix(64, 64), **({"transB": 1} if kind == "Gemm" else {})))

    return build


@pytest.mark.parametrize("kind", ["MatMul", "Gemm", "Conv"])
def test_compensation_gains_and_cannot_saturate(kind, tmp_path):
    trial = Trial(correlated(kind), tmp_path)
    assert trial.gain(*INT8, "--weight-bits", 7, "--target", "tensorrt") > 2
    assert trial.steps["compensation"] == 1
    trial.export(*INT8)
    (levels,) = (onnx.numpy_helper.to_array(t).astype(int) for t in trial.model.graph.initializer if len(t.dims) > 1)
    columns = levels.T if kind == "MatMul" else np.moveaxis(levels, 1, -1).reshape(len(levels), -1)
    assert trial.steps["compensation"] == 1 and np.abs(columns[:, ::2] + columns[:, 1::2]).max() <= 128
    trial.export(*INT8, "--rounding", "nearest")
    assert not trial.steps["compensation"]


@pytest.mark.parametrize("kind", ["Conv", "Gemm"])
def test_bias_correction_takes_the_mean_error(kind, tmp_path):
    def offset(g):
        shape = [256, 64] if kind == "Gemm" else [1, 64, 16, 16]
        g.output(
            g.op(
                kind,
                g.input("x", shape, lambda _: 3 + g.normal(*shape, std=0.3)),
                g.matrix(64, 64) if kind == "Gemm" else g.kernel(64, 64, 1, 1),
            )
        )

    trial = Trial(offset, tmp_path)
    (tmp_path / "r.json").write_text(json.dumps({"format_version": 2, "precision": "int8", "ranges": {"x": [0, 5]}}))
    assert trial.gain("--recipe", tmp_path / "r.json", "--rounding", "nearest", "--weight-bits", 7) > 3
    assert set(trial.steps) == {"bias correction"}


def test_nothing_is_kept_that_only_fits_its_own_rows(tmp_path):
    trial = Trial(lambda g: g.output(g.dense(g.input("x", [16, 512]), 512, 256)), tmp_path)
    trial.export(*INT8, "--recovery", "none")
    plain = max(trial.model.graph.initializer, key=lambda weight: weight.ByteSize())
    trial.export(*INT8)
    assert not trial.steps and plain in trial.model.graph.initializer


@pytest.mark.parametrize(("length", "sharpness", "in_float"), [(768, 9, 1), (24, 0.3, 0)])
def test_attention_stays_in_float_where_it_loses_much(length, sharpness, in_float, tmp_path):
    def attention(g):
        x = g.input("x", [length, 32])
        scores = g.op("MatMul", g.dense(x, 32, 32, 0.05), g.op("Transpose", g.dense(x, 32, 32)))
        scores = g.op("Add", scores, np.pad(np.full((1, 1), sharpness, np.float32), (0, length - 1)))  # one sharp row
        g.output(g.op("MatMul", g.op("Softmax", scores), g.op("Add", g.dense(x, 32, 32), g.normal(32)), name="context"))

    trial = Trial(attention, tmp_path)
    assert trial.gain(*INT8) > (3 if in_float else -0.5)
    assert [entry["node"] for entry in trial.report["left_out"] if "two activations" in entry["reason"]].count(
        "context"
    ) == in_float
    trial.export(*INT8, "--set", "context=int8")
    assert "context" not in [entry["node"] for entry in trial.report["left_out"]]


@pytest.mark.parametrize("opset", [13, 18])
@pytest.mark.parametrize("transposed", [0, 1])
def test_dynamic_int8_scales_each_token_in_an_integer_kernel(transposed, opset, tmp_path):
    def loud_tokens(g):
        x = g.input("x", [64, 64], lambda _: g.normal(64, 64) * WIDE[:, None] * (np.arange(64) > 0)[:, None])
        y = g.op(
            "Gemm",
            x,
            g.matrix(64, 48).T.copy() if transposed else g.matrix(64, 48),
            g.normal(48, std=0.1),
            transB=transposed,
        )
        g.output(g.op("Softsign", y))

    trial = Trial(loud_tokens, tmp_path, opset=opset)
    assert trial.gain("--precision", "int8-dynamic") > 8
    kernels = cli("verify", trial.words[0], trial.path, *trial.words[1:])["nodes"]
    assert [entry["kernel"] for entry in kernels if entry["op"] == "MatMul"] == ["DynamicQuantizeMatMul"]


@pytest.mark.parametrize("precision", ["int8", "int8-dynamic", "fp16", "bf16"])
@pytest.mark.parametrize("head", ["Transpose", "copy", "Gemm"])
def test_a_tied_table_is_stored_once(head, precision, tmp_path):
    def language_model(g):
        values = g.normal(500, 64) / WIDE**0.5
        table = g.constant(values)
        x = g.op("Gather", table, g.input("ids", [192], lambda _: g.rng.integers(0, 500, 192)))
        x = g.op("LayerNormalization", x, WIDE, WIDE - 1)
        weights = g.op("Transpose", table) if head == "Transpose" else values.T.copy()
        g.output(g.op("Gemm", x, table, transB=1) if head == "Gemm" else g.op("MatMul", x, weights))

    trial = Trial(language_model, tmp_path)
    assert trial.gain("--precision", precision, "--target", "simulate") > (3 if "int8" in precision else -0.01)
    assert sum(math.prod(tensor.dims) == 500 * 64 for tensor in trial.model.graph.initializer) == 1


def test_a_capture_gives_smoothing_and_says_what_it_cannot(tmp_path):
    trial = Trial(pre_norm, tmp_path)
    plain = trial.export(*INT8, "--recovery", "none", status=1)
    cli("capture", *trial.words, "--keep", 0, "-o", tmp_path / "run.h5")
    report = cli("export", trial.words[0], "--ranges", tmp_path / "run.h5", *INT8, "-o", trial.path)
    assert trial.deployed(trial.feeds) > plain + 10
    assert any("compensation" in warning and "left out" in warning for warning in report["warnings"])


def test_a_recipe_of_format_1_means_no_recovery_and_tune_tries_some_first(tmp_path):
    trial = Trial(pre_norm, tmp_path)
    plain = trial.export(*INT8, "--recovery", "none", status=1)
    wanted = trial.path.read_bytes()
    (tmp_path / "old.json").write_text(json.dumps({"format_version": 1, "precision": "int8"}))
    trial.export("--recipe", tmp_path / "old.json", status=1)
    assert trial.path.read_bytes() == wanted

    words = [
        "tune",
        *trial.words,
        "--recipe",
        tmp_path / "old.json",
        "--min-sqnr",
        plain + 10,
        "-o",
        tmp_path / "r.json",
    ]
    report = cli(*words)
    assert (report["raised"], report["recovery"]["level"]) == ([], "auto")
    assert cli(*words, "--recovery", "none", status=1)["verdict"] == "missed"  # its only layer would stay in FP32


def test_best_is_no_worse_and_the_same_input_gives_the_same_bytes(tmp_path):
    trial = Trial(gated, tmp_path)
    quick = trial.export(*INT8)
    first = trial.path.read_bytes()
    trial.export(*INT8)
    assert trial.path.read_bytes() == first
    assert trial.export(*INT8, "--recovery", "best") > quick - 0.3


@pytest.mark.parametrize("seed", range(12))
def test_recovery_never_measures_worse_on_few_samples(seed, tmp_path):
    def sharp_classifier(g):
        """A few close calls decide its error, so a layer's gain may be the output's loss."""
        x = g.op("Relu", g.conv(g.input("x", [2, 8, 8, 8]), 8, 16))
        g.output(g.op("Softmax", g.dense(g.op("Flatten", g.conv(x, 16, 4)), 256, 2, gain=20)))

    words = [*Trial(sharp_classifier, tmp_path, seed=seed).words, *INT8]
    assert (
        float(cli("compare", *words)["output_sqnr"])
        >= float(cli("compare", *words, "--recovery", "none")["output_sqnr"]) - 0.3
    )
