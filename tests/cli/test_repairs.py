"""Files that ONNX's checker rejects though runtimes run them, and nodes that ONNX Runtime has no kernel for."""

import judge
import numpy as np
import onnx
import pytest
from graphs import Case


def layers(g):
    x = g.op("Relu", g.dense(g.input("x", [2, 6, 32]), 32, 32), name="middle")
    g.output(g.dense(x, 32, 16, out="y"))


def with_norm(kind, opset):
    def edit(model):
        node = next(node for node in model.graph.node if node.name == "middle")
        node.op_type = kind
        node.input.append("gain")
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.linspace(0.5, 2, 32, dtype=np.float32), "gain"))
        model.opset_import[0].version = opset

    return edit


def without_output_shape(model):
    model.graph.output[0].type.tensor_type.ClearField("shape")


def with_stale_shapes(model):
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("middle_out", onnx.TensorProto.FLOAT, [2, 6, 9]))
    model.graph.output[0].type.tensor_type.shape.dim[2].dim_value = 9


EDITS = {
    "the first with LayerNormalization": with_norm("LayerNormalization", 12),
    "spelled out in 1 place": with_norm("SimplifiedLayerNormalization", 14),
    "outputs without a shape": without_output_shape,
    "inner tensors are dropped": with_stale_shapes,
}


@pytest.mark.parametrize(("precision", "floor"), [("fp32", 120), ("fp16", 55), ("int8", 30)])
@pytest.mark.parametrize("words", EDITS)
def test_the_export_is_valid_and_says_what_was_mended(words, precision, floor, tmp_path):
    folder = Case(layers).write(tmp_path)
    source, path = onnx.load(folder / "model.onnx"), folder / "out.onnx"
    EDITS[words](source)
    onnx.save(source, folder / "model.onnx")
    with pytest.raises((onnx.checker.ValidationError, onnx.shape_inference.InferenceError)):
        onnx.checker.check_model(source, full_check=True)
    report = judge.cli(
        "export", folder / "model.onnx", "--data", folder / "samples", "--precision", precision, "-o", path
    )
    onnx.checker.check_model(path, full_check=True)
    assert any(words in warning for warning in report["warnings"])
    feeds = judge.read_feeds(folder / "samples")
    assert judge.output_sqnr(judge.run_ort(source, feeds), judge.run_ort(path, feeds, optimise=True)) > floor


@pytest.mark.parametrize("kind", ["ScatterND", "ScatterElements"])
def test_a_scatter_that_adds_stays_in_fp32(kind, tmp_path):
    def build(g):
        x = g.dense(g.input("x", [6, 16]), 16, 16)
        places = np.int64([[0], [2], [2], [1], [0], [5]]).repeat(1 if kind == "ScatterND" else 16, axis=1)
        g.output(g.op(kind, x, places, g.dense(x, 16, 16), reduction="add", out="y"))

    folder = Case(build).write(tmp_path)
    feeds = judge.read_feeds(folder / "samples")
    got = judge.run_ort(judge.on_case(folder, "export", "out.onnx", "--precision", "fp16"), feeds, optimise=True)
    assert judge.output_sqnr(judge.run_ort(folder / "model.onnx", feeds), got) > 55
