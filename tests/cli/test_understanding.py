"""A node that Quantlens does not fully understand goes to ONNX Runtime or is refused. No part of it is ignored."""

import judge
import numpy as np
import onnx
import pytest
from decoders import MICROSOFT
from graphs import Graph
from onnx import helper


@pytest.fixture
def g():
    return Graph(np.random.default_rng(4))


def save(g, folder, opset=21, ir_version=10):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(g.proto("g"), opset_imports=opsets, ir_version=ir_version), folder / "model.onnx")
    (folder / "samples").mkdir()
    np.savez(folder / "samples" / "0.npz", **{name: values[0] for name, values in g.feeds.items()})
    return folder / "model.onnx"


def refusal(folder, *options):
    words = ["run", folder / "model.onnx", "--data", folder / "samples", *options, "-o", folder / "run"]
    return judge.cli(*words, status=2)["error"]


def agreement(folder, *options):
    wanted = judge.run_ort(folder / "model.onnx", judge.read_feeds(folder / "samples"))
    return judge.output_sqnr(wanted, judge.read_feeds(judge.on_case(folder, "run", "run", *options)))


def quantized_product(g, x, **odd):
    rounded = g.op("DequantizeLinear", g.op("QuantizeLinear", x, 0.05), 0.05, name="odd", **odd)
    return g.op("MatMul", rounded, g.op("DequantizeLinear", np.ones((8, 8), np.int8), 0.1))


def fused_attention(g, x, **odd):
    return g.op(
        "MatMul", g.op("Softmax", g.op("MatMul", x, g.op("Transpose", x, perm=[0, 1, 3, 2])), name="odd", **odd), x
    )


# Each puts the attribute on a node that another path of the engine would take.
PATHS = {
    "a kernel": lambda g, x, **odd: g.op("Conv", x, g.kernel(2, 2, 1, 1), name="odd", **odd),
    "a product's activation": lambda g, x, **odd: g.op("Relu", g.dense(x, 8, 8), name="odd", **odd),
    "an element-wise program": lambda g, x, **odd: g.op("Neg", g.op("Tanh", g.op("Abs", x), name="odd", **odd)),
    "an integer product": quantized_product,
    "fused attention": fused_attention,
    "a function body": lambda g, x, **odd: g.op("MeanVarianceNormalization", x, name="odd", **odd),
    "an Einsum's rewrite": lambda g, x, **odd: g.op(
        "Einsum", x, g.matrix(8, 4), equation="abcd,de->abce", name="odd", **odd
    ),
    "a fused operator's rewrite": lambda g, x, **odd: g.op(
        "FusedMatMul", x, g.matrix(8, 4), name="odd", **odd, **MICROSOFT
    ),
    "a norm that ONNX Runtime does not check": lambda g, x, **odd: g.op(
        "LayerNormalization", x, g.normal(8), name="odd", **odd
    ),
}


@pytest.mark.parametrize("path", PATHS)
def test_an_unknown_attribute_is_refused_by_name(g, path, tmp_path):
    g.output(PATHS[path](g, g.input("x", [1, 2, 8, 8]), gain=2.0))
    save(g, tmp_path)
    assert "node 'odd': its attribute 'gain' is not known" in refusal(tmp_path)


@pytest.mark.parametrize("path", PATHS)
def test_a_tools_own_note_changes_nothing(g, path, tmp_path):
    g.output(PATHS[path](g, g.input("x", [1, 2, 8, 8]), __note=2.0))
    save(g, tmp_path)
    assert agreement(tmp_path, "--no-fallback") >= judge.SAME_DB


@pytest.mark.parametrize(
    ("op", "inputs", "attribute"),
    [
        ("Gelu", [], {"approximate": "sigmoid"}),
        ("Resize", ["", np.array([1, 1, 2, 2], np.float32)], {"mode": "lanczos"}),
        ("Conv", [np.ones((2, 2, 3, 3), np.float32)], {"auto_pad": "SAME"}),
        ("LpNormalization", [], {"p": 3}),
    ],
)
def test_an_unknown_value_is_refused_by_name(g, op, inputs, attribute, tmp_path):
    g.output(g.op(op, g.input("x", [1, 2, 4, 4]), *inputs, **attribute))
    save(g, tmp_path)
    ((name, value),) = attribute.items()
    assert f"the value '{value}' of its attribute '{name}' is not known" in refusal(tmp_path, "--no-fallback")
    assert op in refusal(tmp_path)


def test_weights_that_are_packed_for_cuda_are_refused(g, tmp_path):
    sizes = {"K": 64, "N": 8, "bits": 4, "block_size": 32, "weight_prepacked": 1}
    operands = g.input("x", [1, 64]), np.ones((8, 2, 16), np.uint8), g.uniform(8, 2)
    g.output(g.op("MatMulNBits", *operands, **sizes, **MICROSOFT))
    save(g, tmp_path)
    assert "'weight_prepacked'" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("more", "options", "cause"),
    [([np.ones(1, np.float32)], {}, "its input 11"), ([], {"causal": 0}, "its attribute 'causal'")],
)
def test_what_only_onnx_runtime_knows_goes_to_it(g, more, options, cause, tmp_path):
    inputs = [g.input(name, [1, 4, 16]) for name in "qkv"] + ["", "", np.array([3], np.int32), np.array(4, np.int32)]
    heads = {"num_heads": 1, "kv_num_heads": 1, **options, **MICROSOFT}
    g.output(g.op("GroupQueryAttention", *inputs, "", "", "", "", *more, out=["y", "keys", "values"], **heads))
    save(g, tmp_path)
    assert cause in refusal(tmp_path, "--no-fallback")
    assert agreement(tmp_path) >= judge.SAME_DB


def test_a_newer_opset_is_not_run_as_an_older_one(g, tmp_path):
    g.output(g.op("Relu", g.dense(g.input("x", [1, 8]), 8, 8)))
    assert judge.cli("inspect", save(g, tmp_path, opset=99))["macs"] == 64
    assert "its opset, 99, is newer" in refusal(tmp_path)


def test_the_quantizer_folds_nothing_across_an_unknown_attribute(g, tmp_path):
    features = g.conv(g.input("x", [1, 2, 4, 4]), 2, 2)
    g.output(g.op("BatchNormalization", features, *(g.uniform(2) for _ in range(4)), name="odd", gain=2.0))
    judge.cli(
        "export", save(g, tmp_path), "--precision", "fp16", "-o", tmp_path / "out.onnx", status=1
    )  # as nothing runs it
    (kept,) = (node for node in onnx.load(tmp_path / "out.onnx").graph.node if node.name == "odd")
    assert [attribute.name for attribute in kept.attribute] == ["gain"]


@pytest.mark.parametrize(("opset", "ir_version", "precision"), [(25, 13, "int8"), (27, 14, "int8"), (28, 14, "fp16")])
def test_a_model_newer_than_the_checker_exports_without_a_complaint(g, opset, ir_version, precision, tmp_path):
    x = g.dense(g.input("x", [1, 6, 32]), 32, 32)
    g.op("Attention", x, x, x, out="y", q_num_heads=2, kv_num_heads=2, is_causal=1, left_window_size=2)
    g.output("y", [1, 6, 32])
    model, feeds = save(g, tmp_path, opset, ir_version), judge.read_feeds(tmp_path / "samples")
    assert agreement(tmp_path, "--no-fallback") >= judge.SAME_DB
    report = judge.cli(
        "export", model, "--data", tmp_path / "samples", "--precision", precision, "-o", tmp_path / "out"
    )
    assert not [warning for warning in report["warnings"] if "checker" in warning]
    onnx.checker.check_model(tmp_path / "out", full_check=True)
    assert judge.output_sqnr(judge.run_ort(model, feeds), judge.run_ort(tmp_path / "out", feeds)) > 25
