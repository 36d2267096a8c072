"""w4, w8, w8a16 and fp8: on every hazard, in random mixes, and in the forms that each target needs."""

import os

import judge
import numpy as np
import onnx
import pytest
from graphs import Case
from hazards import CASES
from onnx import TensorProto
from test_random_graphs import random_case

FLOORS = {"w8a16": 30, "w8": 30, "w4": 12, "fp8": 16}


def deployed_and_preview(folder, *options):
    feeds = judge.read_feeds(folder / "samples")
    reference = judge.run_ort(folder / "model.onnx", feeds)
    path = judge.on_case(folder, "export", "out.onnx", *options)
    onnx.checker.check_model(path, full_check=True)
    preview = judge.output_sqnr(
        reference, judge.read_feeds(judge.on_case(folder, "run", "run", *options, "--no-fallback"))
    )
    for optimise in (False, True):
        deployed = judge.output_sqnr(reference, judge.run_ort(path, feeds, optimise))
        assert abs(min(deployed, judge.SAME_DB) - min(preview, judge.SAME_DB)) <= judge.PREVIEW_DB
    return deployed


@pytest.mark.parametrize("precision", FLOORS)
@pytest.mark.parametrize("name", CASES)
def test_hazards(name, precision, tmp_path):
    folder = CASES[name].write(tmp_path)
    assert deployed_and_preview(folder, "--precision", precision, *CASES[name].options) >= FLOORS[precision]


@pytest.mark.parametrize("seed", range(200, 260))
def test_random_mixes(seed, tmp_path):
    rng = random_case(seed, tmp_path)
    precisions = [*FLOORS, "int8", "int8-dynamic", "fp16", "fp32"]
    options = ["--precision", rng.choice(list(FLOORS)), "--target", "simulate"]
    for node in judge.nodes_of(onnx.load(tmp_path / "model.onnx"))[1:]:
        options += ["--set", f"{node.name}={rng.choice(precisions)}"] * (rng.random() < 0.35)
    assert deployed_and_preview(tmp_path, *options, *["--per-tensor"] * (seed % 4 == 0)) >= 10


def layers(g):
    """A table whose rows end inside a block, a norm with three readers, and every kind of Gemm."""
    x = g.op("Gather", g.normal(50, 80), g.input("rows", [96], lambda _: g.rng.integers(0, 50, 96)), name="table")
    gain = g.uniform(128)
    gain[5] = 20
    x = g.op("LayerNormalization", g.dense(x, 80, 128, name="ragged"), gain, g.normal(128))
    g.output(g.op("Add", g.dense(x, 128, 40, name="a"), g.normal(40)))
    g.output(g.op("Gemm", x, g.normal(24, 128), g.normal(24), transB=1, alpha=0.5, name="b"))
    g.output(g.op("Gemm", x, g.normal(128, 24), g.normal(96, 24), beta=2.0, name="c"))


@pytest.mark.parametrize("target", ["onnxruntime", "simulate"])
@pytest.mark.parametrize("seed", range(12))
def test_the_readers_of_one_tensor_may_differ(target, seed, tmp_path):
    rng = np.random.default_rng(seed)
    rules = [
        f"--set={name}={rng.choice([*FLOORS, 'int8', 'int8-dynamic', 'fp32'])}" for name in ("table", "a", "b", "c")
    ]
    assert deployed_and_preview(Case(layers).write(tmp_path), "--precision", "w8", "--target", target, *rules) >= 15


@pytest.mark.parametrize("block", [16, 32, 256])
@pytest.mark.parametrize(("precision", "least"), [("w4", 15), ("w8", 35)])
def test_onnx_runtime_gets_its_block_kernels(precision, least, block, tmp_path):
    assert deployed_and_preview(Case(layers).write(tmp_path), "--precision", precision, "--block", block) >= least
    nodes = [n for n in onnx.load(tmp_path / "out.onnx").graph.node if n.domain]
    assert [n.op_type for n in nodes] == ["GatherBlockQuantized"] + ["MatMulNBits"] * 4
    for node in nodes:
        attributes = {a.name: a.i for a in node.attribute}
        assert (attributes["bits"], attributes["block_size"]) == (int(precision[1]), block)
        assert attributes.get("accuracy_level", 4) == 4


def test_tensorrt_gets_symmetric_whole_blocks_and_bare_fp8(tmp_path):
    folder = Case(layers).write(tmp_path)

    def stored(*options):
        model = onnx.load(judge.on_case(folder, "export", "out.onnx", "--target", "tensorrt", *options))
        assert not any(node.domain or node.op_type == "Sum" for node in model.graph.node)
        types = {tensor.name: tensor.data_type for tensor in model.graph.initializer}
        reads = [n for n in model.graph.node if n.op_type == "DequantizeLinear" and n.input[0] in types]
        return [(types[n.input[0]], {a.name: a.i for a in n.attribute}.get("block_size")) for n in reads]

    assert stored("--precision", "w4") == [(TensorProto.INT8, None)] + [(TensorProto.INT4, 64)] * 3
    assert stored("--precision", "fp8") == [(TensorProto.FLOAT8E4M3FN, None)] * 4
    words = [
        "export",
        folder / "model.onnx",
        "--data",
        folder / "samples",
        "--target",
        "tensorrt",
        "-o",
        folder / "out.onnx",
    ]
    assert "no blocks of 32" in judge.cli(*words, "--precision", "w4", "--block", 32, status=2)["error"]
    assert "no 16-bit integers" in judge.cli(*words, "--precision", "w8a16", status=2)["error"]


def test_two_files_in_blocks_can_be_compared(tmp_path):
    folder = Case(layers).write(tmp_path)
    fine, coarse = (judge.on_case(folder, "export", f"{p}.onnx", "--precision", p) for p in ("w8", "w4"))
    feeds = judge.read_feeds(folder / "samples")
    report = judge.cli("compare", fine, coarse, "--data", folder / "samples", "--no-fallback")
    wanted = judge.output_sqnr(judge.run_ort(fine, feeds), judge.run_ort(coarse, feeds))
    assert report["output_sqnr"] == pytest.approx(wanted, abs=0.1)


def deep(g):
    x = g.input("x", [8, 512])
    for _ in range(48):
        x = g.op("Add", x, g.op("Tanh", g.op("MatMul", x, g.op("Transpose", g.matrix(512, 512, 0.3)))))
    g.output(x)


@pytest.mark.parametrize("external", [False, True])
def test_a_model_that_is_larger_than_the_memory_gives_the_same_export(external, tmp_path):
    folder = Case(deep, external=external).write(tmp_path)
    words = ["export", folder / "model.onnx", "--data", folder / "samples", "--precision", "w4", "--measure"]
    roomy = judge.cli(*words, "-o", folder / "roomy.onnx")
    limit = {"QUANTLENS_MEMORY_MB": "45" if external else "60"}  # the weights take 50, and a file is read whole once
    tight = judge.cli(*words, "-o", folder / "tight.onnx", env=os.environ | limit)
    assert tight["bytes"] == roomy["bytes"]
    assert tight["output_sqnr"] == pytest.approx(roomy["output_sqnr"], abs=0.3)


@pytest.mark.parametrize("target", ["onnxruntime", "simulate"])
@pytest.mark.parametrize("precision", FLOORS)
def test_compare_and_capture_see_what_the_export_computes(precision, target, tmp_path):
    folder, options = Case(layers).write(tmp_path), ["--precision", precision, "--target", target]
    source = [folder / "model.onnx", "--data", folder / "samples"]
    measured = judge.cli("export", *source, *options, "--measure", "-o", folder / "out.onnx")["output_sqnr"]
    judge.on_case(folder, "capture", "a.h5", "--keep", "all")
    judge.on_case(folder, "capture", "b.h5", "--keep", "all", *options)
    for sides in (
        [*source, *options],
        [source[0], folder / "out.onnx", *source[1:]],
        [folder / "a.h5", folder / "b.h5"],
    ):
        report = judge.cli("compare", *sides)
        assert report["output_sqnr"] == pytest.approx(measured, abs=0.1)
        assert all(float(row.get("accumulated_sqnr", "inf")) > 10 for row in report["tensors"])
