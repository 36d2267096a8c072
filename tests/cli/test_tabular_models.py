"""Models as scikit-learn's converter writes them: with missing values at one end, and a ZipMap at the other."""

import math

import numpy as np
import onnx
import pytest
from feeding import feeds, refusal
from graphs import Graph
from judge import cli, run_ort, sqnr
from onnx import TensorProto, helper

ML = {"domain": "ai.onnx.ml"}


def save(g, folder):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 1)]
    onnx.save(helper.make_model(g.proto("graph"), opset_imports=opsets, ir_version=9), folder / "model.onnx")
    return folder / "model.onnx"


def imputing(folder, replaced=math.nan):
    g = Graph(np.random.default_rng(1))
    x = g.op("Cast", g.declare("X", ["rows", 3]), to=TensorProto.FLOAT)
    filled = g.op("Imputer", x, imputed_value_floats=[1.0, 2.0, 3.0], replaced_value_float=replaced, **ML)
    g.output(g.dense(filled, 3, 4), ["rows", 4])
    return save(g, folder)


@pytest.mark.parametrize("missing", ["", " ", "NaN", "NA", "n/a", "#N/A", "null", "?"])
def test_a_model_that_imputes_gets_nan_for_a_missing_cell(missing, tmp_path):
    (tmp_path / "a.csv").write_text(f"a,b,c\n1,2,3\n4,{missing},6\n7,8,{missing}\n")
    (feed,), _ = feeds(imputing(tmp_path), tmp_path / "a.csv", "--batch", 3)
    np.testing.assert_array_equal(feed["X"], [[1, 2, 3], [4, np.nan, 6], [7, 8, np.nan]])


def test_an_imputer_of_another_value_takes_no_nan(tmp_path):
    (tmp_path / "a.csv").write_text("a,b,c\n1,2,3\n4,,6\n")
    np.save(tmp_path / "a.npy", np.float32([[1, np.nan, 3]]))
    model = imputing(tmp_path, replaced=-1.0)
    assert "line 3, column 'b': the cell is empty" in refusal(model, tmp_path / "a.csv")
    assert "holds NaN" in refusal(model, tmp_path / "a.npy")


@pytest.mark.parametrize("classes", [["low", "middle", "high"], [1, 2, 3], [1, -1, 0]])
def test_a_zip_map_is_scored_with_its_own_classes(classes, tmp_path):
    g = Graph(np.random.default_rng(1))
    shares = g.op("Softmax", g.dense(g.op("Relu", g.dense(g.declare("X", ["rows", 24]), 24, 64)), 64, 3, gain=4))
    is_text = isinstance(classes[0], str)
    g.op("ZipMap", shares, out="maps", **{"classlabels_strings" if is_text else "classlabels_int64s": classes}, **ML)
    floats = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    maps = helper.make_map_type_proto(TensorProto.STRING if is_text else TensorProto.INT64, floats)
    g.outputs.append(helper.make_value_info("maps", helper.make_sequence_type_proto(maps)))
    model, rows = save(g, tmp_path), g.normal(48, 24)

    def probabilities(path):
        return np.array([[row[key] for key in classes] for row in run_ort(path, [{"X": rows}], True)[0]["maps"]])

    labels = [classes[best] for best in probabilities(model).argmax(1)]
    lines = [",".join(map(str, [*row, label])) for row, label in zip(rows, labels, strict=True)]
    data = tmp_path / "rows.csv"
    data.write_text("\n".join([",".join([f"f{k}" for k in range(24)] + ["label"]), *lines]))
    cli("export", model, "--data", data, "--precision", "int8", "-o", tmp_path / "int8.onnx")
    report = cli("verify", model, tmp_path / "int8.onnx", "--data", data)
    assert report["metrics"]["top1"]["reference"] == 100
    wanted = sqnr([probabilities(model)], [probabilities(tmp_path / "int8.onnx")])
    assert report["output_sqnr"] == pytest.approx(wanted, abs=0.1)
    assert report["preview"]["output_sqnr"] == pytest.approx(wanted, abs=1)
