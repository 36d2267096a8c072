"""`verify` and `tune --cost measured` in each runtime. No assertion depends on how long anything took."""

import functools
import json
import os
import subprocess

import judge
import numpy as np
import onnx
import pytest
from graphs import BOOL, INT64, Case
from hazards import CASES
from judge import SAMPLE, cli

MODEL = SAMPLE / "model.onnx"
ON_SAMPLE = ("--data", SAMPLE / "images.npz", "--samples", 16)
PRODUCTS = [node.name for node in onnx.load(MODEL).graph.node if node.op_type in ("Conv", "Gemm")]
TITLES = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}


@functools.cache
def has_openvino():
    words = [judge.CLI, "verify", MODEL, MODEL, "--data", "random:1", "--runtime", "openvino"]
    return "libopenvino_c.so was not found" not in subprocess.run(words, capture_output=True, text=True).stderr


def need(runtime):
    if runtime == "openvino" and not has_openvino():
        pytest.skip("OpenVINO is not installed")
    return "--runtime", runtime


def verify_case(folder, path, runtime="openvino", status=0):
    return cli("verify", folder / "model.onnx", path, "--data", folder / "samples", *need(runtime), status=status)


def test_openvino_runs_the_export_as_the_preview_does(tmp_path):
    path = tmp_path / "out.onnx"
    settings = ["--set", f"{PRODUCTS[2]}=fp32", "--recovery", "none"]
    cli("export", MODEL, *ON_SAMPLE, "--precision", "int8", *settings, "-o", path)
    report = cli("verify", MODEL, path, *ON_SAMPLE, *need("openvino"), "--html", tmp_path / "report.html")
    feeds = [{"image": image[None]} for image in np.load(SAMPLE / "images.npz")["image"][:16]]
    wanted = judge.output_sqnr(judge.run_ort(MODEL, feeds), judge.run_ort(path, feeds))
    assert report["output_sqnr"] == pytest.approx(wanted, abs=judge.PREVIEW_DB)
    assert report["runtime"] == "openvino" and report["openvino"].startswith("20") and "onnxruntime" not in report
    nodes = {node["node"]: node for node in report["nodes"]}
    assert [name for name in PRODUCTS if not nodes[name]["integer"]] == [PRODUCTS[2]]
    assert nodes[PRODUCTS[2]]["reason"] == "the export leaves it in float"
    page = (tmp_path / "report.html").read_text()
    assert "out.onnx in OpenVINO" in page and PRODUCTS[0] in page
    assert "ONNX Runtime" not in page + json.dumps(report)


def test_openvino_takes_and_gives_scalars_integers_and_changing_shapes(tmp_path):
    def mixed(g):
        x = g.input("x", ["n", 8], lambda k: g.normal(k + 1, 8))
        rows = g.input("rows", [2], lambda k: np.array([0, k]))
        gain = g.input("gain", [], lambda k: np.float32(k + 1))
        y = g.op("Mul", g.op("Gather", x, rows), gain)
        g.output(g.op("Neg", x))
        g.output(g.op("ReduceSum", y, keepdims=0))
        g.output(g.op("ArgMax", x, axis=1), kind=INT64)
        g.output(g.op("Greater", y, 0.0), kind=BOOL)

    folder = Case(mixed).write(tmp_path)
    model = onnx.load(folder / "model.onnx")
    total = next(node for node in model.graph.node if node.op_type == "ReduceSum")
    model.graph.node.append(onnx.helper.make_node("Add", ["total", "gain"], [total.output[0]]))
    total.output[0] = "total"
    onnx.save(model, folder / "other.onnx")
    feeds = judge.read_feeds(folder / "samples")
    name = model.graph.output[1].name
    wanted = judge.sqnr(*([run[name] for run in judge.run_ort(m, feeds)] for m in (folder / "model.onnx", model)))
    assert verify_case(folder, folder / "other.onnx")["output_sqnr"] == pytest.approx(wanted, abs=1e-3)


def attention(g):
    x = g.input("x", [1, 32, 64])
    g.output(g.op("MatMul", g.op("Tanh", g.dense(x, 64, 32)), x))


@pytest.mark.parametrize(
    ("options", "reasons"),
    [
        (["--set", "op:MatMul=int8"], ["", "second operand is symmetric"]),
        (["--set", "op:MatMul=int8", "--symmetric"], ["", ""]),
        (["--precision", "int8-dynamic"], ["dynamic range", "leaves it in float"]),
        (["--precision", "w4"], ["only its weights", "leaves it in float"]),
    ],
    ids=str,
)
def test_openvinos_reasons_are_its_own(options, reasons, tmp_path):
    folder = Case(attention).write(tmp_path)
    report = verify_case(folder, judge.on_case(folder, "export", "out.onnx", "--recovery", "none", *options))
    products = [node for node in report["nodes"] if "MatMul" in node["op"]]
    for node, reason in zip(products, reasons, strict=True):
        assert node["integer"] == (not reason) and reason in node["reason"]


def test_what_openvino_refuses_exits_1(tmp_path):
    folder = Case(lambda g: g.output(g.op("Neg", g.input("x", [4, 4]), out="y"))).write(tmp_path)
    model = onnx.load(folder / "model.onnx")
    model.graph.node[0].op_type, model.graph.node[0].domain = "Mystery", "nobody"
    model.opset_import.add(domain="nobody", version=1)
    onnx.save(model, folder / "out.onnx")
    error = verify_case(folder, folder / "out.onnx", status=1)["error"]
    assert "OpenVINO says" in error and "Mystery" in error and "Exception from" not in error


def test_a_missing_runtime_says_how_to_get_it(tmp_path):
    words = ["verify", MODEL, MODEL, *ON_SAMPLE]
    for error in (
        cli(*words, "--openvino", tmp_path, status=2)["error"],
        cli(*words, "--runtime", "openvino", status=2, env={**os.environ, "QUANTLENS_OPENVINO": str(tmp_path)})[
            "error"
        ],
    ):
        assert f"{tmp_path} holds no libopenvino_c.so" in error and "pip install openvino" in error
    assert "choose onnxruntime, openvino" in cli(*words, "--runtime", "tflite", status=2)["error"]
    assert "the runtime is ONNX" in cli(*words, "--runtime", "onnxruntime", "--openvino", "x", status=2)["error"]


@pytest.mark.parametrize("has_names", [True, False])
@pytest.mark.parametrize("runtime", TITLES)
def test_each_product_of_the_source_has_its_times(runtime, has_names, tmp_path):
    model = onnx.load(MODEL)
    for node in [] if has_names else model.graph.node:
        node.name = ""
    source, path = tmp_path / "source.onnx", tmp_path / "out.onnx"
    onnx.save(model, source)
    labels = [n.name or f"{n.op_type}@{n.output[0]}" for n in model.graph.node if n.op_type in ("Conv", "Gemm")]
    cli("export", source, *ON_SAMPLE, "--precision", "int8", "--recovery", "none", "-o", path)
    report = cli("verify", source, path, *ON_SAMPLE, *need(runtime))
    layers = {layer["node"]: layer for layer in report["layers"]}
    assert all(layers[label]["source_ms"] > 0 and layers[label]["ms"] > 0 for label in labels)
    assert 0 < layers[labels[0]]["converting_ms"] < layers[labels[0]]["ms"]  # the input's Q
    assert not {layer["op"] for layer in report["layers"]} & {"Relu", "QuantizeLinear"}
    assert report["unmapped"] == [] and report["runtime"] == runtime and report[runtime]


@pytest.mark.parametrize(
    ("runtime", "case"), [("onnxruntime", "local_function"), ("openvino", "batch_norm_and_groups")]
)
def test_products_keep_their_times_where_names_are_lost(runtime, case, tmp_path):
    folder = CASES[case].write(tmp_path)
    report = verify_case(folder, judge.on_case(folder, "export", "out.onnx", "--precision", "int8"), runtime)
    timed = [layer["op"] for layer in report["layers"] if layer["source_ms"] > 0 and layer["ms"] > 0]
    wanted = ["MatMul", "MatMul"] if case == "local_function" else ["Conv", "Conv"]
    assert sorted(op for op in timed if op in wanted) == wanted


def test_openvino_does_not_tell_of_nodes_in_branches(tmp_path):
    folder = CASES["if_branches"].write(tmp_path)
    report = verify_case(folder, judge.on_case(folder, "export", "out.onnx", "--precision", "int8"))
    assert ["inside a branch" in node["reason"] for node in report["nodes"] if not node["known"]] == [True, True]


@pytest.mark.parametrize("runtime", TITLES)
def test_a_measured_recipe_is_faster_or_fp32(runtime, tmp_path):
    words = [*ON_SAMPLE, "--min-sqnr", 5, "--recovery", "none", "--cost", "measured", *need(runtime)]
    report = cli("tune", MODEL, *words, "-o", tmp_path / "recipe.json")
    measured = report["measured"]
    assert measured["runtime"] == runtime
    assert (report["precisions"]["int8"] > 0) == measured["faster"]
    assert measured["faster"] == (measured.get("ms_per_feed", 1) < 0.97 * measured.get("source_ms_per_feed", 1))


def test_tune_refuses_what_it_cannot_measure(tmp_path):
    words = ["tune", MODEL, *ON_SAMPLE, "-o", tmp_path / "recipe.json"]
    assert "needs --cost measured" in cli(*words, "--min-sqnr", 5, "--runtime", "openvino", status=2)["error"]
    assert "searches by size" in cli(*words, "--max-mb", 5, "--cost", "measured", status=2)["error"]
    in_bf16 = ["--allow", "bf16,fp32", "--target", "onnxruntime-cuda"]
    error = cli(*words, "--min-sqnr", 5, "--cost", "measured", *in_bf16, status=2)["error"]
    assert error.startswith("timing bf16: ONNX Runtime says") and PRODUCTS[0] in error
