"""Comparison, sensitivity, tuning and findings, against ONNX Runtime's tools, SciPy, and planted faults."""

import csv
import io
import json
import subprocess
from pathlib import Path

import h5py
import judge
import numpy as np
import onnx
import pytest
from graphs import Case
from hazards import CASES
from judge import SAMPLE, cli
from onnxruntime import quantization
from onnxruntime.quantization import qdq_loss_debug
from scipy import spatial, stats

MODEL, IMAGES = SAMPLE / "model.onnx", np.load(SAMPLE / "images.npz")["image"]
FEEDS = [{"image": image[None]} for image in IMAGES[:8]]
PLAIN_INT8 = ["--precision", "int8", "--recovery", "none"]
ON_SAMPLE = ["--data", SAMPLE / "images.npz", "--samples", 8]


class Reader(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = iter(FEEDS)

    def get_next(self):
        return next(self.feeds, None)


def quantize(path, **options):
    quantization.quantize_static(
        MODEL,
        path,
        Reader(),
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        **options,
    )
    return path


def by_name(report, kind="activation"):
    return {row["name"]: row for row in report["tensors"] if row["kind"] == kind}


@pytest.mark.parametrize("keeps_relus", [False, True])
def test_sqnr_agrees_with_qdq_loss_debug(keeps_relus, tmp_path):
    quantized = quantize(tmp_path / "q.onnx", extra_options={"QDQKeepRemovableActivations": keeps_relus})
    activations = []
    for model in (quantized, MODEL):
        qdq_loss_debug.modify_model_output_intermediate_tensors(model, tmp_path / "all.onnx")
        activations.append(qdq_loss_debug.collect_activations(str(tmp_path / "all.onnx"), Reader()))
    theirs = qdq_loss_debug.compute_activation_error(qdq_loss_debug.create_activation_matching(*activations))
    ours = by_name(cli("compare", MODEL, quantized, *ON_SAMPLE))
    assert len(theirs) > 15
    for name, errors in theirs.items():
        row = ours[name]
        assert float(row["accumulated_sqnr"]) == pytest.approx(errors["xmodel_err"], abs=0.5), name
        assert min(float(row["qdq_sqnr"]), 100) == pytest.approx(min(errors["qdq_err"], 100), abs=0.5), name
        if keeps_relus or row["op"] != "Relu":
            assert row["local_sqnr"] == row["qdq_sqnr"]
        else:  # the Q does the dropped Relu's work, which is no error
            assert row["local_sqnr"] > 30 > row["qdq_sqnr"]


def anonymous(source, path):
    """With no name in common, and independent nodes in another order."""
    model = onnx.load(source)
    names = {}
    for item in (*model.graph.input, *model.graph.output, *model.graph.initializer):
        item.name = names.setdefault(item.name, f"t{len(names)}")
    for node in model.graph.node:
        node.name = ""
        for tensors in (node.input, node.output):
            tensors[:] = [name and names.setdefault(name, f"t{len(names)}") for name in tensors]
    nodes = list(model.graph.node)
    for i in range(len(nodes) - 1):
        if not set(nodes[i].output) & set(nodes[i + 1].input):
            nodes[i : i + 2] = nodes[i + 1], nodes[i]
    model.graph.CopyFrom(
        onnx.helper.make_graph(nodes, "g", model.graph.input, model.graph.output, model.graph.initializer)
    )
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "ours", "renamed"])
def test_tensors_are_matched_across_files(form, tmp_path):
    path = tmp_path / "q.onnx"
    if form == "ours":
        cli("export", MODEL, *ON_SAMPLE, "--precision", "int8", "-o", path)
    else:
        quantize(
            path,
            quant_format=quantization.QuantFormat.QOperator if form == "QOperator" else quantization.QuantFormat.QDQ,
        )
    report = cli("compare", MODEL, anonymous(path, path) if form == "renamed" else path, *ON_SAMPLE)
    rows = by_name(report)
    assert {node.output[0] for node in onnx.load(MODEL).graph.node if node.op_type == "Relu"} <= rows.keys()
    assert all(float(row["accumulated_sqnr"]) > 12 for row in rows.values())
    assert ("structure" in {row["matched_by"] for row in rows.values()}) == (form in ("QOperator", "renamed"))
    wanted, got = (
        ([next(iter(feed.values())) for feed in judge.run_ort(model, FEEDS)] for model in (MODEL, path))
        if form != "renamed"
        else ([], [])
    )
    assert form == "renamed" or report["output_sqnr"] == pytest.approx(judge.sqnr(wanted, got), abs=0.5)
    weights = by_name(report, "weight")
    assert form == "QOperator" or (len(weights) > 5 and all(row["accumulated_sqnr"] > 30 for row in weights.values()))


@pytest.mark.parametrize("shift", [1, 2])
def test_numbers_that_shift_between_exports_mislead_nothing(shift, tmp_path):
    def chain(start):
        def build(g):
            x = g.input("x", [4, 8])
            for index in range(start, start + 6, 2):
                x = g.op("Tanh", g.dense(x, 8, 8, out=str(index)), out=str(index + 1))
            g.output(x)

        return Case(build).write(tmp_path / str(start))

    first, second = chain(10), chain(10 + shift)
    rows = by_name(cli("compare", first / "model.onnx", second / "model.onnx", "--data", first / "samples"))
    assert len(rows) == 7 and {row["accumulated_sqnr"] for row in rows.values()} == {"inf"}


@pytest.mark.parametrize(("second", "status"), [("Tanh", 0), ("Softmax", 1), ("", 2)])
def test_every_output_counts(second, status, tmp_path):
    def model(name, op):
        def build(g):
            g.output(g.op("Relu", g.input("x", [4, 8]), out="a"))
            if op:
                g.output(g.op(op, g.op("Tanh", "x"), out="b") if op == "Softmax" else g.op(op, "x", out="b"))

        return Case(build).write(tmp_path / name) / "model.onnx"

    cli(
        "compare",
        model("a", "Tanh"),
        model("b", second),
        "--data",
        tmp_path / "a/samples",
        "--fail-below",
        40,
        status=status,
    )


def test_a_dropped_relu_misleads_in_neither_order(tmp_path):
    quantized = quantize(tmp_path / "q.onnx", quant_format=quantization.QuantFormat.QOperator)
    assert all(
        float(row["accumulated_sqnr"]) > 12 for row in by_name(cli("compare", quantized, MODEL, *ON_SAMPLE)).values()
    )


def test_siblings_are_told_apart_by_their_weights(tmp_path):
    def attention(g):
        x = g.input("x", [4, 16])
        q, k, v = (g.dense(x, 16, 16) for _ in range(3))
        g.output(g.op("Sub", g.op("Div", q, g.op("Exp", k)), v))

    folder = Case(attention).write(tmp_path)
    report = cli(
        "compare",
        folder / "model.onnx",
        anonymous(folder / "model.onnx", folder / "other.onnx"),
        "--data",
        folder / "samples",
    )
    assert len(by_name(report)) == 7 and not report["only_in_first"] + report["only_in_second"]
    assert {row["accumulated_sqnr"] for row in report["tensors"]} == {"inf"} and report["first_parting"] is None


def test_distances_agree_with_scipy_and_tell_drift_from_rounding(tmp_path):
    np.save(tmp_path / "x.npy", IMAGES[:32])
    np.save(tmp_path / "drifted.npy", IMAGES[:32] + IMAGES.std())
    for name, data, precision in (("fp32", "x", "fp32"), ("int8", "x", "int8"), ("drift", "drifted", "fp32")):
        cli(
            "capture",
            MODEL,
            "--data",
            tmp_path / f"{data}.npy",
            "--precision",
            precision,
            "--recovery",
            "none",
            "--keep",
            "all",
            "-o",
            tmp_path / f"{name}.h5",
        )
    reports = {
        name: by_name(cli("compare", tmp_path / "fp32.h5", tmp_path / f"{name}.h5")) for name in ("int8", "drift")
    }
    for other, rows in reports.items():
        with h5py.File(tmp_path / "fp32.h5") as first, h5py.File(tmp_path / f"{other}.h5") as second:
            for name, row in rows.items():
                a, b = (
                    np.concatenate([v[()].ravel() for v in judge.group_of(c, name)["samples"].values()])
                    for c in (first, second)
                )
                assert ("accumulated_sqnr" in row) == (other == "int8")
                if other == "int8":
                    assert float(row["accumulated_sqnr"]) == pytest.approx(judge.sqnr([a], [b]))
                    assert row["largest_error"] == pytest.approx(np.abs(a - b).max())
                    assert row["cosine"] == pytest.approx(1 - spatial.distance.cosine(a.astype(float), b.astype(float)))
                if a.size < 10000:  # too few for the stored bins, which blur each value by up to 0.4%
                    continue
                edges = np.linspace(row["grid"]["low"], row["grid"]["high"], row["grid"]["bins"] + 1)
                p, q = (np.histogram(np.clip(values.astype(float), edges[0], edges[-1]), edges)[0] for values in (a, b))
                assert row["jensen_shannon"] == pytest.approx(spatial.distance.jensenshannon(p, q, 2), abs=0.02), name
                assert row["kolmogorov_smirnov"] == pytest.approx(
                    stats.ks_2samp(*(np.repeat(edges[1:], n) for n in (p, q)), method="asymp").statistic, abs=0.02
                ), name
                assert row["wasserstein"] == pytest.approx(
                    stats.wasserstein_distance(edges[1:], edges[1:], p, q), abs=0.05 * (edges[1] - edges[0])
                ), name
    for distance in ("jensen_shannon", "kolmogorov_smirnov", "wasserstein"):
        assert sum(row[distance] for row in reports["int8"].values()) < 0.5 * sum(
            reports["drift"][name][distance] for name in reports["int8"]
        )
    live = by_name(cli("compare", MODEL, "--data", tmp_path / "x.npy", "--other-data", tmp_path / "drifted.npy"))
    assert live == reports["drift"]
    assert (
        "no output SQNR"
        in cli("compare", tmp_path / "fp32.h5", tmp_path / "drift.h5", "--fail-below", 10, status=2)["error"]
    )


def test_the_first_overflow_is_found(tmp_path):
    folder = CASES["rms_norm_overflow"].write(tmp_path)
    report = cli(
        "compare", folder / "model.onnx", "--data", folder / "samples", "--set", "*=fp16", "--fail-below", 20, status=1
    )
    assert by_name(report)[report["first_not_finite"]]["op"] == "Pow"


def test_the_worst_feed_is_named_and_two_recipes_compare(tmp_path):
    np.save(tmp_path / "x.npy", np.concatenate([IMAGES[:5], IMAGES[5:6] * 9]))
    for name, recipe in (("a", {"precision": "fp16"}), ("b", {"precision": "int8", "ranges": {"image": [-1, 3]}})):
        (tmp_path / f"{name}.json").write_text(json.dumps({"format_version": 1, "model": str(MODEL), **recipe}))
    report = cli("compare", tmp_path / "a.json", tmp_path / "b.json", "--data", tmp_path / "x.npy")
    assert (
        report["worst_feeds"][0]["feed"].endswith("x.npy[5]") and report["first_parting"] == "/stem/conv/Conv_output_0"
    )
    assert by_name(report)["image"]["clipped"] == pytest.approx(
        np.mean(np.abs(np.load(tmp_path / "x.npy") - 1) > 2.01), abs=0.005
    )


def test_the_clipped_share_is_the_other_datas(tmp_path):
    def two_convs(g):
        g.output(g.conv(g.op("Relu", g.conv(g.input("x", [1, 8, 16, 16]), 8, 8), out="inner"), 8, 8))

    folder = Case(two_convs).write(tmp_path)
    loud = [{"x": 3 * feed["x"]} for feed in judge.read_feeds(folder / "samples")]
    np.save(folder / "loud.npy", [feed["x"] for feed in loud])
    judge.on_case(folder, "export", "out.onnx", *PLAIN_INT8, "--ranges-json", folder / "ranges.json")
    ranges = {row["name"]: row for row in json.loads((folder / "ranges.json").read_text())["tensors"]}
    words = ["--data", "samples", "--other-data", "loud.npy", *PLAIN_INT8]
    rows = by_name(cli("compare", "model.onnx", *words, cwd=folder))
    exported = onnx.load(folder / "out.onnx")
    seen = judge.activations(exported, loud)
    (unrounded,) = (node.input[0] for node in exported.graph.node if node.output[0] == "inner_quantized")
    for name, values in (("x", [feed["x"] for feed in loud]), ("inner", [feed[unrounded] for feed in seen])):
        levels = np.round(np.array(values) / ranges[name]["scale"]) + ranges[name]["zero_point"]
        assert rows[name]["clipped"] == pytest.approx(np.mean((levels < 0) | (levels > 255)), rel=0.05)


def test_a_capture_without_a_graph_compares():
    capture = Path(__file__).with_name("format1") / "capture.h5"
    assert {row["jensen_shannon"] for row in cli("compare", capture, capture)["tensors"]} == {0}


def test_names_stay_text_in_every_report(tmp_path):
    names = ["=1+1", '<script>"a",\n\x1b[2J</script>']

    def odd(g):
        g.output(g.op("MatMul", g.input(names[0], [4, 8]), g.matrix(8, 8), out=names[1]))

    folder = Case(odd).write(tmp_path)
    words = [judge.CLI, "compare", folder / "model.onnx", "--data", folder / "samples", "--precision", "int8"]
    table = subprocess.check_output([*words, "--html", folder / "r.html"], text=True)
    rows = list(csv.DictReader(io.StringIO(subprocess.check_output([*words, "--csv"], text=True))))
    html = (folder / "r.html").read_text()
    assert (
        "\x1b" not in table
        and "<script" not in html
        and "<svg" in html
        and "http" not in html.replace("http-equiv", "")
    )
    assert (
        rows[0]["tensor"] == "'=1+1"
        and rows[1]["tensor"].startswith('<script>"a",\n')
        and float(rows[1]["accumulated dB"]) > 30
    )


def planted(place):
    """A chain in which one product reads a tensor with a huge channel that it ignores."""

    def chain(g):
        x = g.input("x", [16, 32])
        for index in range(6):
            weight = g.matrix(32, 32)
            if index == place:
                weight[0] = 0
                x = g.op("Mul", x, np.array([60] + [1] * 31, np.float32))
            x = g.op("Tanh", g.op("MatMul", x, weight, name=f"layer{index}"))
        g.output(x, [16, 32])

    return Case(chain, seed=place)


@pytest.mark.parametrize("place", [0, 2, 5])
def test_a_planted_fragile_node(place, tmp_path):
    folder = planted(place).write(tmp_path)
    source = [folder / "model.onnx", "--data", folder / "samples", "--recovery", "none"]  # which would cure it
    ranked = cli("sensitivity", *source, "--precision", "int8")["nodes"]
    assert len(ranked) == 6 and ranked[0]["node"] == f"layer{place}"
    feeds = judge.read_feeds(folder / "samples")

    def deployed(*options):
        path = judge.on_case(folder, "export", "out.onnx", *options, "--recovery", "none", status=judge.MAY_BE_RUINED)
        return judge.output_sqnr(
            judge.run_ort(source[0], feeds),
            judge.run_ort(path, feeds, True),
        )

    for entry in (ranked[0], ranked[-1]):
        assert entry["output_sqnr"] == pytest.approx(deployed("--set", f"{entry['node']}=int8"), abs=0.1)
    assert cli("tune", *source, "--min-sqnr", 27, "-o", folder / "r.json")["raised"] == [f"layer{place}"]
    assert deployed("--recipe", folder / "r.json") >= 27
    report = cli("export", *source, "--precision", "int8", "-o", folder / "out.onnx", status=judge.MAY_BE_RUINED)
    ruin = ["ruined-output"] if report["output_sqnr"] < 10 else []
    assert [finding["kind"] for finding in report["findings"]] == ["outlier-channels", *ruin]


def test_tune_keeps_pins_and_says_when_it_cannot(tmp_path):
    folder = planted(2).write(tmp_path)
    words = ["tune", folder / "model.onnx", "--data", folder / "samples", "--min-sqnr", 27, "-o", folder / "r.json"]
    words += ["--recovery", "none"]
    report = cli(*words, "--set", "layer2=int8", status=1)
    assert not report["met"] and report["search"]["output_sqnr"] == max(
        trial["output_sqnr"] for trial in report["frontier"]
    )
    assert json.loads((folder / "r.json").read_text())["rules"][-1] == {"name": "layer2", "precision": "int8"}
    cli(*words, "--allow", "int8,fp16,fp32", "--cost", "size")
    assert json.loads((folder / "r.json").read_text())["rules"] == [{"node": "layer2", "precision": "fp16"}]


@pytest.mark.parametrize("goal", [["--min-agreement", 100], ["--max-drop", 0], ["--min-sqnr", 20]])
def test_tune_reports_on_feeds_that_it_did_not_use(goal, tmp_path):
    words = ["--data", SAMPLE / "images.npz", "--labels", SAMPLE / "labels.npy", "--samples", 32]
    report = cli("tune", MODEL, *words, *goal, "-o", tmp_path / "r.json")
    assert (report["search"]["feeds"], report["unseen"]["feeds"]) == (24, 8)
    whole = cli("export", MODEL, *words, "--recipe", tmp_path / "r.json", "--measure", "-o", tmp_path / "out.onnx")
    assert whole["accuracy"] == pytest.approx((3 * report["search"]["accuracy"] + report["unseen"]["accuracy"]) / 4)


def dying(g):
    bias = np.where(np.arange(8) < 3, -100, 0).astype(np.float32)
    g.output(g.op("Relu", g.op("Conv", g.input("x", [2, 4, 8, 8]), g.kernel(8, 4, 3, 3), bias)))


@pytest.mark.parametrize(
    ("case", "options", "kind", "words"),
    [
        (CASES["mask_float_minimum"], ["--set", "op:Add=int8"], "hazard", "mask"),
        (CASES["rms_norm_overflow"], ["--set", "op:Pow=fp16"], "hazard", "float16"),
        (CASES["boxes_and_scores"], ["--set", "op:Concat=int8"], "mixed-concat", "joins values"),
        (CASES["batch_norm_and_groups"], ["--precision", "int8", "--per-tensor"], "per-tensor-depthwise", "one scale"),
        (Case(dying), ["--precision", "int8"], "dead-channels", "3 of 8"),
        (Case(dying), ["--precision", "int8", "--samples", 2], "few-samples", "4 samples"),
        (Case(dying), ["--precision", "int8", "--data", "random"], "random-samples", "noise"),
    ],
)
def test_findings(case, options, kind, words, tmp_path):
    folder = case.write(tmp_path)
    given = ["--data", folder / "samples", *options, "-o", folder / "out.onnx"]
    findings = cli("export", folder, *given, status=1 if "--set" in options else 0)["findings"]
    assert any(f["kind"] == kind and words in f["sentence"] and not f["avoided"] for f in findings), findings


def test_dead_channels_in_many_layers_are_one_finding(tmp_path):
    def build(g):
        x = g.input("x", [1, 8, 6, 6])
        for dead in (2, 5, 3):
            bias = np.where(np.arange(8) < dead, -1e3, 1).astype(np.float32)
            x = g.op("Relu", g.op("Conv", x, g.kernel(8, 8, 1, 1), bias, name=f"dead{dead}"))
        g.output(x)

    folder = Case(build).write(tmp_path)
    words = ["--data", folder / "samples", "--precision", "fp16", "-o", folder / "out.onnx"]
    findings = cli("export", folder / "model.onnx", *words)["findings"]
    (sentence,) = (str(finding) for finding in findings if finding["kind"] == "dead-channels")
    assert "dead5" in sentence and "5 of 8 channels" in sentence and "2 other layers" in sentence


def test_a_dip_that_a_relu_heals_is_not_the_steepest_drop():
    words = ["--data", SAMPLE / "resnet/pictures", "--precision", "int8"]
    assert cli("compare", SAMPLE / "resnet/model.onnx", *words)["steepest_drop"] == "/neck/conv/Conv_output_0"
