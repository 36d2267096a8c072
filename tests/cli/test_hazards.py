"""Every command on every hazard, judged by ONNX Runtime, ONNX's checker and h5py."""

import h5py
import judge
import onnx
import pytest
from hazards import CASES
from onnx.reference import ReferenceEvaluator

FLOORS = {"fp16": 55, "bf16": 38, "int8": 28, "int8-dynamic": 28}


@pytest.fixture(scope="module", params=CASES)
def folder(request, tmp_path_factory):
    return CASES[request.param].write(tmp_path_factory.mktemp("case") / request.param)


def interface(model):
    weights = {tensor.name for tensor in model.graph.initializer}
    return [v for v in (*model.graph.input, *model.graph.output) if v.name not in weights]


def test_run_and_capture(folder):
    feeds = judge.read_feeds(folder / "samples")
    results = judge.read_feeds(judge.on_case(folder, "run", "run", "--no-fallback"))
    assert judge.output_sqnr(judge.run_ort(folder / "model.onnx", feeds), results) >= judge.SAME_DB
    with h5py.File(judge.on_case(folder, "capture", "run.h5", "--keep", "2")) as capture:
        judge.check_capture(capture, judge.activations(onnx.load(folder / "model.onnx"), feeds), 2)


def test_fp32_changes_nothing(folder):
    source, exported = (
        onnx.load(folder / "model.onnx"),
        onnx.load(judge.on_case(folder, "export", "same.onnx", "--precision", "fp32")),
    )
    if CASES[folder.name].external:  # the weights move into the file
        assert [n.op_type for n in exported.graph.node] == [n.op_type for n in source.graph.node]
    else:
        assert exported == source


@pytest.mark.parametrize("precision", FLOORS)
def test_export(folder, precision):
    case, feeds = CASES[folder.name], judge.read_feeds(folder / "samples")
    is_integer = precision.startswith("int8")
    options = ["--precision", precision, *(case.options if is_integer else [])]
    source, path = onnx.load(folder / "model.onnx"), judge.on_case(folder, "export", "out.onnx", *options)
    onnx.checker.check_model(path, full_check=True)
    assert interface(onnx.load(path)) == interface(source)
    assert judge.float_values(onnx.load(path)) <= (case.float_share if is_integer else 0.5) * judge.float_values(source)
    if not is_integer:  # ONNX Runtime's CPU provider has no 16-bit arithmetic
        path = judge.on_case(folder, "export", "twin.onnx", *options, "--target", "simulate")
    reference = judge.run_ort(source, feeds)
    preview = judge.output_sqnr(reference, judge.read_feeds(judge.on_case(folder, "run", "preview", *options)))
    for optimise in (False, True):
        deployed = judge.output_sqnr(reference, judge.run_ort(path, feeds, optimise))
        assert deployed >= FLOORS[precision]
        assert abs(deployed - preview) <= judge.PREVIEW_DB


@pytest.mark.parametrize("name", ["gemm_options", "intermediate_output", "local_function", "shared_bias"])
def test_real_bf16_runs_in_the_reference_evaluator(name, tmp_path):
    folder = CASES[name].write(tmp_path)
    path = judge.on_case(folder, "export", "out.onnx", "--precision", "bf16", "--target", "tensorrt")
    evaluator = ReferenceEvaluator(str(path))
    feeds = judge.read_feeds(folder / "samples")
    got = [dict(zip(evaluator.output_names, evaluator.run(None, feed), strict=True)) for feed in feeds]
    assert judge.output_sqnr(judge.run_ort(folder / "model.onnx", feeds), got) >= 30  # it may sum in 16 bits


def test_a_loop_body_is_captured_for_each_iteration(tmp_path):
    folder = CASES["loop_body"].write(tmp_path)
    with h5py.File(judge.on_case(folder, "capture", "run.h5", "--keep", "all")) as capture:
        (body,) = capture["scopes"].values()
        assert list(body["tensors/state/samples/2"]) == ["0", "1", "2"]
        assert body["tensors/state"].attrs["count"] == 2 * (1 + 2 + 3 + 4) * 8 * 64


def test_a_capture_under_a_recipe_lines_up_by_name(tmp_path):
    folder = CASES["batch_norm_and_groups"].write(tmp_path)
    model = onnx.load(folder / "model.onnx")
    wanted = judge.activations(model, judge.read_feeds(folder / "samples"))[0]
    conv, norm, relu = (node.output[0] for node in model.graph.node[:3])
    with h5py.File(judge.on_case(folder, "capture", "run.h5", "--precision", "int8")) as capture:
        assert dict(judge.group_of(capture, conv).attrs) == {"folded_into": norm}
        assert len(judge.group_of(capture, relu)["histogram/counts"]) <= 255
        assert 30 < judge.sqnr([wanted[relu]], [judge.group_of(capture, relu)["samples/0"][()]]) < 55


def test_an_explicit_choice_wins_with_a_warning(tmp_path):
    folder = CASES["rms_norm_overflow"].write(tmp_path)
    words = [
        "export",
        folder / "model.onnx",
        "--data",
        folder / "samples",
        "-o",
        folder / "out.onnx",
        "--precision",
        "fp16",
    ]
    assert "Pow" in [entry["op"] for entry in judge.cli(*words)["left_out"]]
    forced = judge.cli(*words, "--set", "op:Pow=fp16", status=1)
    assert "Pow" not in [entry["op"] for entry in forced["left_out"]]
    assert any("Pow" in warning and "float16" in warning for warning in forced["warnings"])


def test_one_scale_for_each_weight_works_in_a_function(tmp_path):
    folder = CASES["local_function"].write(tmp_path / "local_function")
    export = judge.on_case(folder, "export", "int8.onnx", "--precision", "int8", "--per-tensor")
    feeds = judge.read_feeds(folder / "samples")
    assert judge.output_sqnr(judge.run_ort(folder / "model.onnx", feeds), judge.run_ort(export, feeds)) > FLOORS["int8"]
