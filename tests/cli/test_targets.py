"""The graphs that each target gets, and what is foretold of them. tests/runtimes gives them to the real runtimes."""

import h5py
import judge
import numpy as np
import onnx
import pytest
from graphs import FLOAT, Case
from hazards import CASES
from judge import cli
from target_cases import bytes_in, gathered_mask, residual, spelled_out_mean, uneven_result, upsampling


def export(folder, target, precision, *options, status=0):
    words = ["--data", folder / "samples", "--target", target, "--precision", precision, *options]
    report = cli("export", folder / "model.onnx", *words, "--measure", "-o", folder / "out.onnx", status=status)
    onnx.checker.check_model(folder / "out.onnx", full_check=True)
    return report, onnx.load(folder / "out.onnx")


def as_written(folder):
    feeds = judge.read_feeds(folder / "samples")
    return judge.output_sqnr(judge.run_ort(folder / "model.onnx", feeds), judge.run_ort(folder / "out.onnx", feeds))


def makers(model):
    return {name: node for node in model.graph.node for name in node.output}


def readers(model, node):
    return [other for other in model.graph.node if node.output[0] in other.input]


def weight(model, name):
    return next(onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer if tensor.name == name)


@pytest.mark.parametrize("target", ["tensorrt", "openvino"])
def test_only_the_skip_of_a_residual_add_is_quantized(target, tmp_path):
    report, model = export(Case(residual).write(tmp_path), target, "int8")
    made = makers(model)
    adds = [node for node in model.graph.node if node.op_type == "Add"]
    assert [[made[name].op_type for name in node.input] for node in adds] == [
        ["Conv", "DequantizeLinear"],
        ["DequantizeLinear", "Conv"],
    ]
    assert as_written(tmp_path) == pytest.approx(report["output_sqnr"], abs=judge.PREVIEW_DB)


def test_tensorrt_keeps_what_it_lacks_in_bf16_in_fp32(tmp_path):
    def build(g):
        g.output(g.conv(g.op("HardSwish", g.conv(g.input("x", [1, 8, 6, 6]), 8, 8)), 8, 8, out="y"))

    report, _ = export(Case(build).write(tmp_path), "tensorrt", "bf16")
    assert [entry["reason"] for entry in report["left_out"]] == ["TensorRT has no HardSwish in BF16"]


@pytest.mark.parametrize("target", ["tensorrt", "openvino", "qnn"])
def test_an_operator_that_the_target_lacks_is_named_and_fails_the_export(target, tmp_path):
    def build(g):
        g.output(g.op("Det", g.dense(g.input("x", [2, 8, 8]), 8, 8), name="volume", out="y"))

    report, _ = export(Case(build).write(tmp_path), target, "fp16", "--recovery", "none", status=1)
    (finding,) = [each for each in report["findings"] if each["kind"] == "target-refusal"]
    assert "Det node 'volume'" in finding["sentence"]


@pytest.mark.parametrize(
    ("target", "precision"), [("qnn", "w4"), ("qnn", "bf16"), ("qnn", "int8-dynamic"), ("openvino", "int8-dynamic")]
)
def test_a_precision_that_the_target_lacks_is_refused(target, precision, tmp_path):
    words = ["--target", target, "--precision", precision, "-o", tmp_path / "out.onnx"]
    assert precision in cli("export", judge.SAMPLE / "model.onnx", *words, status=2)["error"]
    assert not (tmp_path / "out.onnx").exists()


def test_openvino_multiplies_activations_without_a_zero_point(tmp_path):
    def build(g):
        a, b = (g.op("Add", g.input(name, [1, 16, 16]), 1.0) for name in "ab")
        g.output(g.op("MatMul", a, b, out="y"))

    _, model = export(Case(build).write(tmp_path), "openvino", "int8", "--set", "op:MatMul=int8")
    zeros = [weight(model, node.input[2]) for node in model.graph.node if node.op_type == "QuantizeLinear"]
    assert [(zero.dtype, zero) for zero in zeros] == [(np.int8, 0)] * 2


@pytest.mark.parametrize(
    ("kind", "shape", "largest"),
    [
        ("Conv", (16, 3, 3, 3), 63),
        ("Conv", (16, 5, 4), 63),
        ("Conv", (16, 6, 3, 3), 127),
        ("ConvTranspose", (8, 8, 3, 3), 63),
    ],
)
def test_openvino_cannot_saturate_without_vnni(kind, shape, largest, tmp_path):
    """It pairs the input channels of each tap. The signs cancel in the pairs that ONNX Runtime would make."""
    axis = 1 if kind == "Conv" else 0

    def build(g):
        weights = g.uniform(*shape, low=0.8, high=1)
        if kind == "Conv":
            rows = np.moveaxis(weights, 1, -1)
            rows *= np.resize(np.float32([1, -1, -1, 1]), rows.shape[1:])
        size = [1, shape[axis], *[12] * (len(shape) - 2)]
        g.output(g.op(kind, g.input("x", size, lambda _: g.uniform(*size, low=0.8, high=1)), weights))

    def levels_of(*options):
        _, model = export(tmp_path, "openvino", "int8", *options)
        (stored,) = (tensor for tensor in model.graph.initializer if tuple(tensor.dims) == shape)
        return np.moveaxis(onnx.numpy_helper.to_array(stored).astype(int), axis, 0)

    Case(build).write(tmp_path)
    levels = levels_of()
    assert 255 * np.abs(levels[:-1:2] + levels[1::2]).max() < 2**15
    assert np.abs(levels).max() == largest
    assert np.abs(levels_of("--weight-bits", 8)).max() == 127


def test_openvino_gets_whole_stacked_blocks(tmp_path):
    def build(g):
        tokens = g.input("tokens", [1, 9], lambda _: g.rng.integers(0, 100, (1, 9)))
        g.output(g.dense(g.dense(g.op("Gather", g.normal(100, 64), tokens), 64, 40), 40, 64, out="y"))

    rules = ["--set", "op:*=w4"]
    report, model = export(Case(build).write(tmp_path), "openvino", "w4", *rules)
    nibbles = [list(tensor.dims) for tensor in model.graph.initializer if tensor.name.endswith("_quantized")]
    assert sorted(nibbles) == [[40, 2, 32], [40, 64], [100, 2, 32]]
    assert [entry["reason"] for entry in report["widened"]] == ["the target needs whole blocks of 32"]
    assert as_written(tmp_path) == pytest.approx(report["output_sqnr"], abs=judge.PREVIEW_DB)


def test_verify_takes_its_runtime_from_the_recipes_target(tmp_path):
    folder = CASES["unequal_columns"].write(tmp_path)
    report, _ = export(folder, "openvino", "int8")
    (folder / "recipe.json").write_text('{"format_version": 2, "target": "openvino"}')
    words = ["--data", folder / "samples", "--recipe", folder / "recipe.json"]
    found = cli("verify", folder / "model.onnx", folder / "out.onnx", *words)
    assert found["runtime"] == "openvino"
    assert found["output_sqnr"] == pytest.approx(report["output_sqnr"], abs=judge.PREVIEW_DB)


@pytest.mark.parametrize("precision", ["int8", "w8a16"])
@pytest.mark.parametrize("name", ["batch_norm_and_groups", "gemm_options", "mask_float_minimum", "tied_weight"])
def test_qnn_gets_a_q_after_each_integer_product_and_no_other_fp32(name, precision, tmp_path):
    report, model = export(CASES[name].write(tmp_path), "qnn", precision)
    made = makers(model)
    products = [node for node in model.graph.node if node.op_type in ("Conv", "ConvTranspose", "Gemm", "MatMul")]
    integer = [node for node in products if made[node.input[1]].op_type == "DequantizeLinear"]
    assert integer
    for node in integer:
        while (after := readers(model, node)[0]).op_type in ("Add", "Relu", "Clip"):
            node = after
        assert after.op_type == "QuantizeLinear"
    assert report["mac_shares"]["fp32"] == 0
    assert as_written(tmp_path) == pytest.approx(report["output_sqnr"], abs=judge.PREVIEW_DB)


@pytest.mark.parametrize("build", [bytes_in, gathered_mask, spelled_out_mean, upsampling])
def test_what_qnn_gets_wrong_is_rewritten_to_the_same_numbers(build, tmp_path):
    _, model = export(Case(build).write(tmp_path), "qnn", "int8")
    assert as_written(tmp_path) > 28
    made, kinds = makers(model), [node.op_type for node in model.graph.node]
    assert "GatherND" not in kinds
    for node in model.graph.node:
        if node.op_type == "Cast" and node.input[0] == "pixels":
            assert node.attribute[0].i != FLOAT
        if node.op_type == "ReduceSum":
            assert made[node.input[0]].input[1] in [tensor.name for tensor in model.graph.initializer]
        if node.op_type == "ConvTranspose":
            assert weight(model, made[node.input[1]].input[1]).shape == ()


def test_qnn_gives_16_bits_to_a_result_with_outliers(tmp_path):
    report, _ = export(Case(uneven_result).write(tmp_path), "qnn", "int8")
    assert [entry["node"] for entry in report["widened"] if entry["precision"] == "w8a16"] == ["uneven"]


def test_qnn_foretells_an_overflow_of_fp16(tmp_path):
    report, _ = export(CASES["rms_norm_overflow"].write(tmp_path), "qnn", "int8", status=1)
    assert any("Pow" in each["sentence"] and "overflows FP16" in each["sentence"] for each in report["findings"])


def test_qnn_fixes_the_shapes_and_says_so(tmp_path):
    def build(g):
        x = g.input("x", [1, "length", 16], lambda k: g.normal(1, 5 + k % 2, 16))
        g.output(g.dense(x, 16, 8, out="y"), [1, "length", 8])

    def sizes(model):
        return [[d.dim_value for d in v.type.tensor_type.shape.dim] for v in (*model.graph.input, *model.graph.output)]

    folder = Case(build).write(tmp_path)
    report, model = export(folder, "qnn", "int8")
    assert sizes(model) == [[1, 5, 16], [1, 5, 8]]
    assert any("as in the first feed" in warning and "Other feeds differ" in warning for warning in report["warnings"])
    verified = cli("verify", folder / "model.onnx", folder / "out.onnx", "--data", folder / "samples")
    assert verified["feeds"] == 4
    assert sizes(export(folder, "qnn", "int8", "--dim", "length=32")[1]) == [[1, 32, 16], [1, 32, 8]]
    words = ["export", folder / "model.onnx", "--target", "qnn", "--precision", "fp16", "-o", folder / "other.onnx"]
    assert "--dim length=SIZE" in cli(*words, status=2)["error"]
    assert "'width'" in cli(*words, "--dim", "length=3", "--dim", "width=3", status=2)["error"]


def test_qnn_doubts_a_logarithm_of_what_fp16_loses(tmp_path):
    def build(g):
        x = g.op("Log", g.input("x", [8, 16], lambda _: g.uniform(8, 16) * np.float32(1e-7)), name="tiny")
        g.output(g.dense(g.op("Add", x, 16.0), 16, 8, out="y"))

    report, _ = export(Case(build).write(tmp_path), "qnn", "int8")
    assert [each["kind"] for each in report["findings"] if "Log node 'tiny'" in each["sentence"]] == ["target-doubt"]


def test_a_result_that_qnn_clips_early_is_not_compared(tmp_path):
    def build(g):
        hidden = g.op("Relu", g.dense(g.input("x", [1, 8, 16]), 16, 16, out="before"), out="after")
        g.output(g.dense(hidden, 16, 8, out="y"))

    folder = Case(build).write(tmp_path)
    with h5py.File(judge.on_case(folder, "capture", "run.h5", "--precision", "int8", "--target", "qnn")) as capture:
        assert dict(judge.group_of(capture, "before").attrs) == {"folded_into": "after"}
