"""An export that succeeds has run in its target's runtime, and is good there, with or without samples."""

import decoders
import judge
import numpy as np
import onnx
import pytest
from graphs import Case
from judge import cli


def export(folder, precision, *options, status=0):
    return cli("export", folder, "--precision", precision, *options, "-o", folder / "out.onnx", status=status)


def deployed(folder, feeds=None):
    feeds = feeds or judge.read_feeds(folder / "samples")
    return judge.output_sqnr(
        judge.run_ort(folder / "model.onnx", feeds), judge.run_ort(folder / "out.onnx", feeds, True)
    )


def tokens(g, count):
    return g.input("input_ids", [1, 32], lambda _: g.rng.integers(0, count, (1, 32)))


def layers(g):
    x = g.input("x", [1, "rows", 64], lambda _: g.normal(1, 16, 64))
    g.output(g.dense(g.op("Tanh", g.dense(x, 64, 64, name="first")), 64, 64))


@pytest.mark.parametrize("precision", ["fp16", "bf16", "int8", "int8-dynamic", "w8a16", "w8", "w4", "fp8"])
def test_every_precision_has_run_and_reports_the_figure_that_it_has_there(precision, tmp_path):
    folder = Case(layers).write(tmp_path)
    (folder / "samples/0007.npz").unlink()  # with eight, the figure of w4 would be that of the one feed held out
    report = export(folder, precision, "--data", folder / "samples")
    assert report["ran_in"].startswith("ONNX Runtime")
    surplus = deployed(folder) - report["output_sqnr"]
    assert surplus >= -judge.PREVIEW_DB and (surplus <= judge.PREVIEW_DB or precision == "fp16")  # which runs in FP32


def test_the_figure_holds_for_all_the_samples_where_a_few_would_mislead(tmp_path):
    folder, rng = Case(layers).write(tmp_path), np.random.default_rng(0)
    np.save(folder / "x.npy", np.float32(rng.normal(size=(600, 1, 4, 64)) * rng.lognormal(0, 1, (600, 1, 1, 1))))
    quick, whole = (export(folder, "w8", "--data", folder / "x.npy", *more) for more in ([], ["--measure"]))
    assert 64 < quick["feeds"] <= whole["feeds"] and abs(quick["output_sqnr"] - whole["output_sqnr"]) < 0.5


def test_bf16_has_narrow_weights_and_computes_in_them_only_for_a_gpu(tmp_path):
    folder = Case(layers).write(tmp_path)
    for target, kind in (("onnxruntime", onnx.TensorProto.FLOAT), ("onnxruntime-cuda", onnx.TensorProto.BFLOAT16)):
        export(folder, "bf16", "--target", target)
        model = onnx.shape_inference.infer_shapes(onnx.load(folder / "out.onnx"))
        (first,) = (node for node in model.graph.node if node.name == "first")
        (result,) = (value for value in model.graph.value_info if value.name == first.output[0])
        assert judge.float_values(model) == 0 and result.type.tensor_type.elem_type == kind


def test_made_up_inputs_show_an_overflow(tmp_path):
    def norm(g):
        h = g.dense(g.op("Gather", g.normal(100, 64, std=20), tokens(g, 100)), 64, 512)
        g.output(g.op("Div", h, g.op("Sqrt", g.op("ReduceSum", g.op("Mul", h, h), [-1]))))

    folder = Case(norm).write(tmp_path)
    assert export(folder, "fp16", "--target", "simulate")["mac_shares"]["fp16"] == 1
    assert deployed(folder) > 50


def test_made_up_inputs_spare_a_head_that_reads_a_huge_channel(tmp_path):
    def predictor(g):
        x = g.dense(g.op("Gather", g.normal(64, 32), tokens(g, 64)), 32, 32, name="inner")
        head = g.normal(32, 64) * np.float32(np.arange(32) > 0)[:, None]
        g.output(
            g.op("MatMul", g.op("Add", g.op("Tanh", x), np.float32([1000] + [0] * 31)), head, out="logits", name="head")
        )

    folder = Case(predictor).write(tmp_path)
    left_out = [entry["node"] for entry in export(folder, "int8-dynamic")["left_out"]]
    assert "head" in left_out and "inner" not in left_out and deployed(folder) > 25


def test_a_spared_head_still_shares_its_table(tmp_path):
    def predictor(g):
        table = g.constant(g.normal(2048, 32) * np.float32(np.arange(32) > 0))
        x = g.op("Tanh", g.dense(g.op("Gather", table, tokens(g, 2048)), 32, 32))
        x = g.op("Add", x, np.float32([1000] + [0] * 31))
        g.output(g.op("MatMul", x, g.op("Transpose", table), out="logits"))

    report = export(Case(predictor).write(tmp_path), "int8-dynamic")
    assert report["mac_shares"]["fp32"] > 0.9 and report["bytes"] < 1.5 * 2048 * 32


def test_a_file_that_could_not_be_run_is_no_success(tmp_path):
    def picky(g):
        x = g.input("x", [1, "length"], lambda _: g.normal(1, 77))
        g.output(g.dense(g.op("Reshape", x, [7, 11]), 11, 64))

    folder = Case(picky).write(tmp_path)
    assert "not-run" in [finding["kind"] for finding in export(folder, "w8", status=1)["findings"]]
    assert export(folder, "w8", "--dim", "length=77")["ran_in"]


def test_per_token_scales_take_a_tensor_of_no_rows(tmp_path):
    folder = Case(layers).write(tmp_path)
    export(folder, "int8-dynamic")
    (outputs,) = judge.run_ort(folder / "out.onnx", [{"x": np.zeros((1, 0, 64), np.float32)}], optimise=True)
    assert [value.shape for value in outputs.values()] == [(1, 0, 64)]


@pytest.mark.parametrize(("rows", "loudness"), [(64, 0.05), (2000, 1)])
def test_w4_depends_neither_on_the_first_samples_nor_on_other_outputs(rows, loudness, tmp_path):
    folder, rng = Case(layers).write(tmp_path), np.random.default_rng(0)
    mixing = rng.normal(size=(64, 64)) * 0.85 ** np.arange(64)[:, None]
    sizes = [(rows, loudness)] * 2 + [(24, 1)] * 38
    feeds = [{"x": np.float32(rng.normal(size=(1, count, 64)) @ mixing * gain)} for count, gain in sizes]
    (folder / "data").mkdir()
    for index, feed in enumerate(feeds[:32]):
        np.savez(folder / "data" / f"{index}.npz", **feed)
    export(folder, "w4", "--data", folder / "data")
    plain = (folder / "out.onnx").read_bytes()
    assert deployed(folder, feeds[32:]) > 25
    export(folder, "w4", "--data", folder / "data", "--ranges-json", folder / "ranges.json")
    assert (folder / "out.onnx").read_bytes() == plain


@pytest.mark.parametrize("precision", ["int8", "int8-dynamic", "w8"])
def test_pruned_weights_stay_pruned(precision, tmp_path):
    kept = np.random.default_rng(0).random((16, 4, 48)).argsort(1).reshape(64, 48) >= 2

    def pruned(g):
        mixing = g.matrix(64, 64) * np.float32(0.9 ** np.arange(64))[:, None]
        g.output(g.op("MatMul", g.input("x", [128, 64], lambda _: g.normal(128, 64) @ mixing), g.matrix(64, 48) * kept))

    folder = Case(pruned).write(tmp_path)
    report = export(folder, precision, "--data", folder / "samples", "--target", "simulate")
    assert "compensation" in [step["algorithm"] for step in report["recovery"]["layers"][0]["steps"]]
    stored = map(onnx.numpy_helper.to_array, onnx.load(folder / "out.onnx").graph.initializer)
    (levels,) = (array for array in stored if array.shape == kept.shape)
    assert not levels[~kept].any()


@pytest.mark.parametrize(("precision", "most"), [("w4", 0.85), ("w8", 1.3), ("int8-dynamic", 1.3)])
def test_a_table_behind_a_transpose_is_stored_once(precision, most, tmp_path):
    def tied(g):
        head = g.constant(g.matrix(128, 2048))
        x = g.op("Gather", g.op("Transpose", head, perm=[1, 0]), tokens(g, 2048))
        g.output(g.op("MatMul", g.dense(x, 128, 128), head, out="logits"))

    folder = Case(tied).write(tmp_path)
    size = export(folder, precision, "--set", f"op:MatMul={precision}")["bytes"]
    assert size < most * 128 * (2048 + 128) and deployed(folder) > (15 if precision == "w4" else 30)


def test_both_branches_of_a_merged_decoder_share_their_weights(tmp_path):
    counts = {}
    for form in ("cached", "merged"):
        (tmp_path / form).mkdir()
        folder = decoders.write(form, tmp_path / form)
        export(folder, "int8-dynamic")
        stored = [each for graph in judge.graphs_of(onnx.load(folder / "out.onnx")) for each in graph.initializer]
        counts[form] = sum(np.prod(each.dims) for each in stored if len(each.dims) == 2)
    assert counts["merged"] < 1.05 * counts["cached"]


@pytest.mark.parametrize(("rule", "cause"), [("first=w8", "anyway"), ("op:Tanh=w4", "cannot"), ("first=fp32", None)])
def test_a_rule_that_changes_nothing_says_so(rule, cause, tmp_path):
    said = [each for each in export(Case(layers).write(tmp_path), "w8", "--set", rule)["warnings"] if rule in each]
    assert cause in said[0] if cause else not said
