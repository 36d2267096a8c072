"""The measures of `verify`, their intervals, and the test set, against NumPy and SciPy."""

import json

import decoders
import judge
import numpy as np
import pytest
from feeding import model_taking
from graphs import Case
from judge import SAMPLE, cli
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from scipy import special, stats

RNG = np.random.default_rng(0)
IMAGES, LABELS = np.load(SAMPLE / "images.npz")["image"], np.load(SAMPLE / "labels.npy")


def verified(folder, wanted, got, *options, status=0):
    """Of two models that look up these outputs, by name and then by sample, for a picture that holds its number."""
    for name, outputs in (("source", wanted), ("export", got)):
        nodes = [
            helper.make_node("ReduceMax", ["x"], ["peak"], axes=[1, 2, 3], keepdims=0),
            helper.make_node("Cast", ["peak"], ["index"], to=TensorProto.INT64),
            *(helper.make_node("Gather", [f"all {key}", "index"], [key]) for key in outputs),
        ]
        weights = [numpy_helper.from_array(np.float32(value), f"all {key}") for key, value in outputs.items()]
        results = [
            helper.make_tensor_value_info(key, TensorProto.FLOAT, ["n", *np.shape(value)[1:]])
            for key, value in outputs.items()
        ]
        model_taking(folder / name, (nodes, results, weights), x=(np.float32, ["n", 3, 2, 2]))
    count = len(next(iter(wanted.values())))
    np.save(folder / "x.npy", np.arange(count, dtype=np.float32).repeat(12).reshape(-1, 3, 2, 2))
    return cli("verify", folder / "source", folder / "export", "--test-data", folder / "x.npy", *options, status=status)


def assert_mean(metric, reference, values):
    assert (metric["reference"], metric["value"]) == pytest.approx((reference, np.mean(values)), 1e-4)
    # tests/core/test_coverage.cpp tests how often an interval holds the truth. It allows for more than Student's does.
    student = stats.ttest_1samp(np.subtract(values, reference), 0).confidence_interval()
    assert metric["interval"][0] <= student.low and student.high <= metric["interval"][1]


@pytest.mark.parametrize("batch", [1, 7])
def test_a_classifier(batch, tmp_path):
    labels = RNG.integers(0, 10, 200)
    wanted = RNG.normal(size=(200, 10)) + 2 * np.eye(10)[labels]
    got = wanted + RNG.normal(0, 0.4, wanted.shape)
    np.save(tmp_path / "y.npy", labels)
    report = verified(
        tmp_path, {"logits": wanted}, {"logits": got}, "--test-labels", tmp_path / "y.npy", "--batch", batch
    )
    metrics = report["metrics"]
    assert (list(metrics), report["set"], report["samples"]) == (["top1", "top5", "agreement", "kl"], "test", 200)
    for name, top in (("top1", 1), ("top5", 5)):
        before, after = (100.0 * (np.argsort(-x)[:, :top] == labels[:, None]).any(1) for x in (wanted, got))
        assert (metrics[name]["reference"], metrics[name]["value"]) == pytest.approx((before.mean(), after.mean()))
        # Bonett and Price's is Wald's interval, with one more sample lost and one more gained.
        changes = np.append(after - before, [100, -100])
        wald = stats.norm.interval(0.95, changes.mean(), changes.std() / np.sqrt(len(changes)))
        assert metrics[name]["interval"] == pytest.approx(list(wald), 1e-5)
    wilson = stats.binomtest(int((wanted.argmax(1) == got.argmax(1)).sum()), 200).proportion_ci(method="wilson")
    assert metrics["agreement"]["interval"] == pytest.approx(100 * np.array(wilson) - 100)
    assert_mean(metrics["kl"], 0, special.rel_entr(special.softmax(wanted, 1), special.softmax(got, 1)).sum(1))
    worst = report["worst_samples"][0]
    assert worst["reference"].startswith(worst["label"]) and not worst["answer"].startswith(worst["label"])


@pytest.mark.parametrize("lost", [0, 1])
def test_one_sample_in_32_is_no_proof_and_none_is_no_certainty(lost, tmp_path):
    wanted = np.eye(2)[np.arange(32) % 2]
    np.save(tmp_path / "y.npy", wanted.argmax(1))
    got = np.concatenate([1 - wanted[:lost], wanted[lost:]])
    top1 = verified(tmp_path, {"y": wanted}, {"y": got}, "--test-labels", tmp_path / "y.npy")["metrics"]["top1"]
    assert top1["value"] == 100 - 100 * lost / 32 and top1["interval"][0] < -5 and top1["interval"][1] > 3


def test_embeddings(tmp_path):
    wanted = RNG.normal(size=(12, 40))
    got = wanted + RNG.normal(0, 0.2, wanted.shape)
    metrics = verified(tmp_path, {"embedding": wanted}, {"embedding": got}, "--batch", 5)["metrics"]
    assert list(metrics) == ["cosine"]
    assert_mean(
        metrics["cosine"], 1, (wanted * got).sum(1) / np.linalg.norm(wanted, axis=1) / np.linalg.norm(got, axis=1)
    )


@pytest.mark.parametrize(("name", "classes"), [("segmentation", 6), ("mask", 1)])
def test_masks(name, classes, tmp_path):
    wanted = RNG.normal(size=(8, classes, 16, 20))
    got = wanted + RNG.normal(0, 0.3, wanted.shape)
    a, b = (x.argmax(1) if classes > 1 else x[:, 0] > 0 for x in (wanted, got))
    ious = [
        ((a == k) & (b == k)).sum((1, 2)) / ((a == k) | (b == k)).sum((1, 2))
        for k in (range(6) if classes > 1 else [1])
    ]
    assert_mean(verified(tmp_path, {name: wanted}, {name: got})["metrics"]["iou"], 100, 100 * np.mean(ious, 0))


@pytest.mark.parametrize("peak", [1, 255])
def test_pictures(peak, tmp_path):
    wanted = RNG.uniform(0, peak, (8, 3, 12, 12))
    got = wanted + RNG.normal(0, peak / 50, wanted.shape)
    psnr = 10 * np.log10(peak**2 / np.square(wanted - got).mean((1, 2, 3)))
    assert_mean(verified(tmp_path, {"y": wanted}, {"y": got})["metrics"]["psnr"], 100, psnr)


def detections(layout, boxes):
    """Each of `boxes` is a centre's x, a score and a class, in each of four samples."""
    rows = np.float32([*boxes, *[(400, 0.01, 0)] * (40 - len(boxes))])
    x, score, label = np.broadcast_to(rows.T[:, None, :, None], (3, 4, 40, 1))
    size = np.full_like(x, 20)
    centred, corners = (
        np.concatenate([x, size, size, size], -1),
        np.concatenate([x - 10, size - 10, x + 10, size + 10], -1),
    )
    scores = score * (label == np.arange(3))
    logits = np.log(np.concatenate([scores, 1 - score], -1) + 1e-9)
    return {
        "YOLOv8": {"output0": np.concatenate([centred, scores], -1).transpose(0, 2, 1)},
        "YOLOv5": {"output": np.concatenate([centred, score**0.5, scores**0.5], -1)},
        "corners, score and class": {"output": np.concatenate([corners, score, label], -1)},
        "background": {"scores": np.concatenate([1 - score, scores], -1), "boxes": corners},
        "no object": {"logits": logits, "pred_boxes": centred},
        "classes in 'labels'": {"boxes": corners, "labels": label[..., 0], "scores": score[..., 0]},
    }[layout]


@pytest.mark.parametrize(
    "layout", ["YOLOv8", "YOLOv5", "corners, score and class", "background", "no object", "classes in 'labels'"]
)
def test_boxes(layout, tmp_path):
    twin = [(51, 0.5, 0)] if layout in ("YOLOv8", "YOLOv5", "background") else []  # which suppression removes
    wanted = [(50, 0.9, 0), (100, 0.8, 1), (150, 0.7, 2), (200, 0.6, 1), (250, 0.3, 0), *twin]
    got = [(52, 0.9, 0), (100, 0.5, 1), (162, 0.7, 2), (200, 0.6, 2), (250, 0.2, 0)]  # moved, relabelled, and unsure
    report = verified(tmp_path, detections(layout, wanted), detections(layout, got), "--batch", 2)
    assert layout in report["metrics_method"]
    assert (report["metrics"]["boxes"]["reference"], report["metrics"]["boxes"]["value"]) == (100, pytest.approx(40))
    assert (report["metrics"]["invented"]["reference"], report["metrics"]["invented"]["value"]) == (
        0,
        pytest.approx(50),
    )
    assert report["metrics"]["box_f1"]["value"] == pytest.approx(100 * 4 / 9)
    surer = verified(tmp_path, detections(layout, wanted), detections(layout, got), "--box-threshold", 0.75)
    assert (surer["metrics"]["boxes"]["value"], surer["metrics"]["invented"]["value"]) == (pytest.approx(50), 0)


def test_a_segmenters_prototypes_are_no_classes(tmp_path):
    rows = detections("YOLOv8", [(50, 0.9, 0), (100, 0.8, 1)])["output0"]
    outputs = {
        "output0": np.concatenate([rows, RNG.normal(size=(4, 32, 40))], 1),
        "output1": RNG.normal(size=(4, 32, 16, 16)),
    }
    report = verified(tmp_path, outputs, outputs)
    assert list(report["metrics"]) == ["box_f1", "boxes", "invented"] and "3 class scores" in report["metrics_method"]


@pytest.mark.parametrize("is_decoded", [False, True])
def test_only_decoded_boxes_are_counted(is_decoded, tmp_path):
    def detector(g):
        x = g.input("x", [1, 3, 64, 64])

        def head(width):
            planes = g.op("Conv", x, g.kernel(width, 3, 8, 8, gain=0.2), np.ones(width, np.float32), strides=[8, 8])
            return g.op("Reshape", g.op("Transpose", planes, perm=[0, 2, 3, 1]), [1, -1, width])

        g.output(g.op("Sigmoid", head(1), out="scores"))
        anchors = np.float32(np.arange(64)[:, None] * 30 + [0, 0, 20, 20])
        g.output(g.op("Add", head(4), anchors, out="boxes") if is_decoded else g.op("Identity", head(4), out="boxes"))

    folder = Case(detector).write(tmp_path)
    words = ["--data", folder / "samples", "--precision", "fp16", "--measure", "-o", folder / "out.onnx"]
    assert ("boxes" in cli("export", folder, *words)["metrics"]) == is_decoded


def test_a_measure_can_be_chosen_if_it_fits(tmp_path):
    wanted = {"y": RNG.uniform(size=(4, 3, 12, 12))}
    assert list(verified(tmp_path, wanted, wanted, "--metric", "iou")["metrics"]) == ["iou"]
    assert "needs class scores" in verified(tmp_path, wanted, wanted, "--metric", "top1", status=2)["error"]


def test_a_language_model_is_judged_by_its_lines(tmp_path):
    folder = decoders.write("cached", tmp_path)
    cli("export", folder, "--precision", "w4", "-o", tmp_path / "out.onnx")
    report = cli("verify", folder, tmp_path / "out.onnx", "--test-data", folder / "text.txt", "--batch", 5)
    metrics = report["metrics"]
    assert (metrics["kl"]["value"], metrics["agreement"]["value"]) == pytest.approx(
        (report["kl"], 100 * report["agreement"])
    )
    perplexity = metrics["perplexity"]
    assert (perplexity["reference"], perplexity["value"]) == pytest.approx(
        (report["reference_perplexity"], report["perplexity"])
    )
    assert perplexity["interval"][0] < perplexity["value"] - perplexity["reference"] < perplexity["interval"][1]
    assert report["samples"] == 24 and "“w" in report["worst_samples"][0]["answer"]


@pytest.fixture
def sets(tmp_path):
    for name, part in (("own", slice(32)), ("test", slice(32, 96)), ("both", slice(29, 93))):
        np.save(tmp_path / f"{name}.npy", IMAGES[part])
        np.save(tmp_path / f"{name} labels.npy", LABELS[part])
    return tmp_path


def on_sets(folder, command, *options, **settings):
    return cli(command, SAMPLE / "model.onnx", "--data", "own.npy", *options, cwd=folder, **settings)


def test_the_test_set_only_judges(sets):
    test = ["--test-data", "test.npy", "--test-labels", "test labels.npy"]
    on_sets(sets, "export", "--precision", "int8", "-o", "plain.onnx")
    report = on_sets(sets, "export", "--precision", "int8", *test, "-o", "judged.onnx")
    assert (sets / "plain.onnx").read_bytes() == (sets / "judged.onnx").read_bytes()
    logits = judge.run_ort(SAMPLE / "model.onnx", [{"image": IMAGES[32:96]}])[0]["logits"]
    assert report["metrics"]["top1"]["reference"] == 100 * (logits.argmax(1) == LABELS[32:96]).mean()
    assert (report["set"], report["test"]["feeds"], report["findings"]) == ("test", 64, [])

    on_sets(sets, "tune", "--min-sqnr", 20, "-o", "plain.json")
    assert on_sets(sets, "tune", "--min-sqnr", 20, *test, "-o", "judged.json")["test"]["verdict"] == "met"
    plain, judged = (json.loads((sets / f"{name}.json").read_text()) for name in ("plain", "judged"))
    assert judged == plain | {"test_samples": "test.npy", "test_labels": "test labels.npy"}
    assert (
        "test.npy"
        in on_sets(sets, "export", "--precision", "fp16", *test, "--overwrite", "-o", "test.npy", status=2)["error"]
    )


def test_a_goal_that_the_test_set_misses_is_not_met(sets):
    np.save(sets / "other.npy", 30 * IMAGES[32:64])
    report = on_sets(sets, "tune", "--min-sqnr", 20, "--test-data", "other.npy", "-o", "r.json", status=1)
    assert (report["met"], report["verdict"]) == (False, "missed")


def test_samples_in_both_sets_and_labels_at_chance_are_findings(sets):
    options = ["--test-data", "both.npy", "--test-labels", "test labels.npy", "--batch", 8]
    report = on_sets(sets, "export", "--precision", "fp16", *options, "-o", "out.onnx")
    findings = {finding["kind"]: finding["sentence"] for finding in report["findings"]}
    assert findings["test-overlap"].startswith("3 test samples are") and "guessing gets 10%" in findings["near-chance"]


def test_the_report_has_the_figures_the_worst_pictures_and_the_recipe(tmp_path):
    for index in range(10):
        (tmp_path / "pictures").mkdir(exist_ok=True)
        Image.fromarray(RNG.integers(0, 256, (28, 28), np.uint8)).save(tmp_path / "pictures" / f"<b>{index}.png")
    recipe = {"format_version": 2, "precision": "int8-dynamic", "preprocessing": {"preset": "signed"}}
    (tmp_path / "r.json").write_text(json.dumps(recipe))
    cli("export", SAMPLE / "model.onnx", "--recipe", "r.json", "-o", "out.onnx", cwd=tmp_path)
    common = ["--recipe", "r.json", "--data", tmp_path / "pictures", "--html", "report.html"]
    for command in (["verify", SAMPLE / "model.onnx", "out.onnx"], ["compare", SAMPLE / "model.onnx"]):
        cli(*command, *common, cwd=tmp_path)
        page = (tmp_path / "report.html").read_text()
        assert "agreement with FP32" in page and "not a test set" in page and "int8-dynamic" in page
        assert page.count("data:image/png;base64,iVBOR") == 8 and "<b>" not in page


def test_the_worst_token_is_never_padding(tmp_path):
    """Token 0 pads on the left, and its logits are the ones that differ most."""
    table = RNG.normal(size=(40, 40)).astype(np.float32)
    changed = table.copy()
    changed[0] *= -9
    changed[7] *= 0.5
    for name, rows in (("source", table), ("export", changed)):
        logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["n", "tokens", 40])
        graph = (
            [helper.make_node("Gather", ["table", "input_ids"], ["logits"])],
            [logits],
            [numpy_helper.from_array(rows, "table")],
        )
        model_taking(
            tmp_path / name, graph, input_ids=(np.int64, ["n", "tokens"]), attention_mask=(np.int64, ["n", "tokens"])
        )
    tokens = np.array([[0, 0, 5, 7, 9]])
    np.savez(tmp_path / "x.npz", input_ids=tokens, attention_mask=np.int64(tokens > 0))
    report = cli("verify", tmp_path / "source", tmp_path / "export", "--test-data", tmp_path / "x.npz")
    assert "at token 4" in json.dumps(report["worst_samples"][0])
