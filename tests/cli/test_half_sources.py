"""Models that were published in 16 bits."""

import judge
import numpy as np
import onnx
import pytest
from graphs import FLOAT, INT64, Case
from judge import cli

HALF = onnx.TensorProto.FLOAT16


def half_model(g):
    """With 16-bit inputs and outputs, a norm in FP32, a branch, and constants that nodes make."""
    x = g.input("x", [1, 12, 48], lambda _: g.normal(1, 12, 48).astype(np.float16))
    for name in ("first", "second"):
        x = g.op("MatMul", x, g.matrix(48, 48, 1.4).astype(np.float16), name=name)
        x = g.op("Relu", g.op("Add", x, g.normal(48, std=0.1).astype(np.float16)))
        x = g.op("Cast", g.op("LayerNormalization", g.op("Cast", x, to=FLOAT), g.uniform(48)), to=HALF)
    ones = g.op("ConstantOfShape", g.op("Shape", x), value=onnx.numpy_helper.from_array(np.float16([1])))
    x = g.op("Add", g.op("Add", x, ones), g.op("Cast", g.input("step", [1], lambda k: np.int64([k % 2])), to=HALF))
    branches = {}
    for name, kind in (("then_branch", "Neg"), ("else_branch", "Abs")):
        body = g.body()
        body.output(body.op(kind, x), kind=HALF)
        branches[name] = body.proto(name)
    x = g.op("If", g.input("choice", [], lambda k: np.array(k % 2 == 0)), **branches)
    g.output(g.op("MatMul", x, g.matrix(48, 24).astype(np.float16), name="head", out="y"), kind=HALF)
    g.output(g.op("ArgMax", x, axis=1, out="place"), kind=INT64)


@pytest.fixture
def folder(tmp_path):
    return Case(half_model).write(tmp_path)


def export(folder, *options):
    path = folder / "out.onnx"
    report = cli("export", folder / "model.onnx", "--data", folder / "samples", *options, "--measure", "-o", path)
    onnx.checker.check_model(path, full_check=True)
    source, model = onnx.load(folder / "model.onnx"), onnx.load(path)
    assert (model.graph.input, model.graph.output) == (source.graph.input, source.graph.output)
    feeds = judge.read_feeds(folder / "samples")
    wanted, got = ([each["y"] for each in judge.run_ort(file, feeds, optimise=True)] for file in (source, model))
    return report, onnx.shape_inference.infer_shapes(model), judge.sqnr(wanted, got)


@pytest.mark.parametrize(("precision", "floor"), [("int8", 28), ("int8-dynamic", 28), ("w8", 34), ("w4", 16)])
def test_it_is_quantized_and_keeps_its_interface(folder, precision, floor):
    report, model, deployed = export(folder, "--precision", precision)
    assert sum(report["mac_shares"][name] for name in ("fp32", "fp16")) == 0
    halves = {t.name for t in model.graph.initializer if len(t.dims) == 2 and t.data_type == HALF}
    assert halves <= {node.input[2] for node in model.graph.node if node.domain == "com.microsoft"}  # their scales
    assert deployed >= floor
    assert deployed == pytest.approx(report["output_sqnr"], abs=judge.PREVIEW_DB)


def test_fp32_for_a_node_widens_it_alone(folder):
    report, model, deployed = export(folder, "--set", "second=fp32")
    types = {value.name: value.type.tensor_type.elem_type for value in (*model.graph.value_info, *model.graph.output)}
    products = {node.name: types[node.output[0]] for node in model.graph.node if node.op_type == "MatMul"}
    assert products == {"first": HALF, "second": FLOAT, "head": HALF}
    assert report["mac_shares"]["fp32"] == pytest.approx(0.4)
    assert deployed > 55


def test_without_a_choice_it_stays_as_it_is(folder):
    export(folder, "--precision", "fp32")
    assert onnx.load(folder / "out.onnx") == onnx.load(folder / "model.onnx")


def test_bf16_is_quantized_too(tmp_path):
    kind = onnx.TensorProto.BFLOAT16

    def build(g):
        weight = g.matrix(32, 32).astype(onnx.helper.tensor_dtype_to_np_dtype(kind))
        x = g.op("MatMul", g.op("Cast", g.input("x", [8, 32]), to=kind), weight)
        g.output(g.op("Cast", x, to=FLOAT, out="y"))

    folder = Case(build).write(tmp_path)
    feeds = judge.read_feeds(folder / "samples")
    weight = onnx.numpy_helper.to_array(onnx.load(folder / "model.onnx").graph.initializer[0]).astype(np.float32)
    got = judge.run_ort(judge.on_case(folder, "export", "out.onnx", "--precision", "int8"), feeds, optimise=True)
    assert judge.sqnr([feed["x"] @ weight for feed in feeds], [each["y"] for each in got]) > 34
