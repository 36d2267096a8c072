"""Detectors from raw pictures: their preprocessing, their annotations, and COCO's mean average precision."""

import json

import numpy as np
import onnx
import pytest
from decoders import model_of
from feeding import feeds
from graphs import INT64, Graph
from judge import cli, run_ort
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

QUERIES, NAMES = 40, ["N/A", "cat", "N/A", "dog", "traffic light"]
PREPROCESSOR = {"image_processor_type": "DetrImageProcessor", "size": {"shortest_edge": 32, "longest_edge": 53}}
SIZES = [(60, 40), (33, 71), (48, 48), (200, 37), (57, 50), (32, 45)] * 3


def detr(folder, size=("height", "width"), in_pixels=False):
    """Its outputs depend on the picture's mean colour. With `in_pixels` they have YOLOv8's layout."""
    g = Graph(np.random.default_rng(3))
    colour = g.op("ReduceMean", g.declare("pixel_values", [1, 3, *size]), axes=[2, 3], keepdims=0)
    hidden = g.op("Sin", g.dense(g.op("Sin", g.dense(colour, 3, 64, gain=3)), 64, 64, gain=2))

    def head(width, gain, bias):
        return g.op("Add", g.op("Reshape", g.dense(hidden, 64, QUERIES * width, gain), [1, QUERIES, width]), bias)

    boxes = g.op("Sigmoid", head(4, 1, np.float32([0, 0, -1, -1])), out="pred_boxes")
    if in_pixels:
        rows = g.op("Concat", g.op("Mul", boxes, np.float32(size[::-1] * 2)), g.op("Sigmoid", head(5, 2, -3.0)), axis=2)
        g.output(g.op("Transpose", rows, perm=[0, 2, 1], out="output0"), [1, 9, QUERIES])
    else:
        g.declare("pixel_mask", [1, 8, 8], INT64)
        g.output(g.op("Identity", head(6, 3, np.float32([-9, 0, -9, 0, 0, 3])), out="logits"), [1, QUERIES, 6])
        g.output(boxes, [1, QUERIES, 4])
    onnx.save(model_of(g), folder / "model.onnx")
    (folder / "config.json").write_text(json.dumps({"id2label": dict(enumerate(NAMES))}))
    (folder / "pictures").mkdir()
    for k, (width, height) in enumerate(SIZES):
        Image.new("RGB", (width, height), tuple(g.rng.integers(0, 256, 3))).save(folder / f"pictures/{k}.png")
    return folder / "model.onnx"


@pytest.fixture
def model(tmp_path):
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(PREPROCESSOR))
    return detr(tmp_path)


def results_of(path, given):
    """As DETR's post-processing gives them, in COCO's form."""
    found = []
    for k, outputs in enumerate(run_ort(path, given, True)):
        odds = np.exp(outputs["logits"][0].astype(float))
        for shares, (x, y, w, h) in zip(odds / odds.sum(1, keepdims=True), outputs["pred_boxes"][0], strict=True):
            box = (np.array([x - w / 2, y - h / 2, w, h]) * (SIZES[k] * 2)).tolist()
            found.append(
                {"image_id": k, "category_id": int(shares[:-1].argmax()), "bbox": box, "score": shares[:-1].max()}
            )
    return found


def coco_of(results, crowds=True):
    """Moves some of the surer boxes a little. A few become crowds."""
    rng, objects = np.random.default_rng(4), []
    for each in (each for each in results if each["score"] > rng.uniform(0.1, 0.9)):
        box = np.array(each["bbox"]) * rng.uniform(0.9, 1.1, 4)
        objects.append(each | {"id": len(objects) + 1, "bbox": box.tolist(), "area": box[2] * box[3]})
        objects[-1]["iscrowd"] = int(crowds and rng.random() < 0.1)
    images = [{"id": k, "file_name": f"{k}.png", "width": w, "height": h} for k, (w, h) in enumerate(SIZES)]
    categories = [{"id": k, "name": name} for k, name in enumerate(NAMES) if name != "N/A"]
    return {"info": {}, "images": images[::-1], "annotations": objects, "categories": categories}


def map_of(file, results):
    truth = COCO(str(file))
    judge = COCOeval(truth, truth.loadRes([dict(each) for each in results]), "bbox")
    judge.evaluate()
    judge.accumulate()
    judge.summarize()
    return 100 * judge.stats[0]


@pytest.mark.parametrize("older", [False, True])
def test_detrs_preprocessing_keeps_the_proportions(older, model, tmp_path):
    if older:
        config = {"feature_extractor_type": "DetrFeatureExtractor", "size": 32, "max_size": 53}
        (tmp_path / "preprocessor_config.json").write_text(json.dumps(config))
    given, _ = feeds(model, tmp_path / "pictures", "--samples", 6)
    assert [feed["pixel_values"].shape[2:] for feed in given] == [
        (32, 48),
        (53, 25),
        (32, 32),
        (10, 53),
        (32, 36),
        (45, 32),
    ]
    assert all(np.array_equal(feed["pixel_mask"], np.ones((1, 8, 8))) for feed in given)


def test_map_is_pycocotools(model, tmp_path):
    pictures, export, labels = tmp_path / "pictures", tmp_path / "w4.onnx", tmp_path / "coco.json"
    given, _ = feeds(model, pictures)
    labels.write_text(json.dumps(coco_of(results_of(model, given))))
    cli("export", model, "--data", pictures, "--precision", "w4", "--recovery", "none", "-o", export)
    report = cli("verify", model, export, "--data", pictures, "--labels", labels, "--html", tmp_path / "report.html")
    wanted = [map_of(labels, results_of(path, given)) for path in (model, export)]
    assert 0 < wanted[1] < wanted[0] - 1
    assert next(iter(report["metrics"])) == "map"
    assert [report["metrics"]["map"][key] for key in ("reference", "value")] == pytest.approx(wanted, abs=1e-3)
    page = (tmp_path / "report.html").read_text()
    assert 'class="kept"' in page and 'class="changed"' in page and "<span>dog " in page


def test_other_numbers_and_yolos_files_give_the_same_map(model, tmp_path):
    pictures, labels = tmp_path / "pictures", tmp_path / "coco.json"
    coco = coco_of(results_of(model, feeds(model, pictures)[0]), crowds=False)

    def measured(path):
        return cli("evaluate", model, "--data", pictures, "--labels", path)["metrics"]["map"]["reference"]

    labels.write_text(json.dumps(coco))
    wanted = measured(labels)
    (tmp_path / "yolo").mkdir()
    for each in coco["annotations"]:
        x, y, w, h = np.array(each["bbox"]) / (SIZES[each["image_id"]] * 2)
        with (tmp_path / f"yolo/{each['image_id']}.txt").open("a") as file:
            file.write(f"{each['category_id']} {x + w / 2} {y + h / 2} {w} {h}\r\n")
    assert measured(tmp_path / "yolo") == pytest.approx(wanted, abs=1e-3)

    for each in coco["categories"]:
        each |= {"id": 90 - each["id"], "name": each["name"].title().replace(" ", "_")}
    for each in coco["annotations"]:
        each["category_id"] = 90 - each["category_id"]
    labels.write_text(json.dumps(coco))
    assert measured(labels) == wanted
    (tmp_path / "config.json").unlink()
    assert "--class-names" in cli("evaluate", model, "--data", pictures, "--labels", labels, status=2)["error"]


def test_boxes_in_pixels_are_found_through_a_letterbox(tmp_path):
    model, pictures = detr(tmp_path, (48, 64), in_pixels=True), tmp_path / "pictures"
    (tmp_path / "yolo").mkdir()
    rows = run_ort(model, feeds(model, pictures, "--preset", "yolo")[0])[0]["output0"][0].T
    best, inner = rows[rows[:, 4:].max(1).argmax()], np.array([64, 43])  # the first picture gets bars of 2 and 3 rows
    box = [*(best[:2] - [0, 2]) / inner, *best[2:4] / inner]
    (tmp_path / "yolo/0.txt").write_text(" ".join(map(str, [best[4:].argmax(), *box])))
    words = ["--data", pictures, "--samples", 1, "--preset", "yolo", "--labels", tmp_path / "yolo"]
    assert cli("evaluate", model, *words)["metrics"]["map"]["reference"] == pytest.approx(100)


def test_the_detectors_measure_leads_a_search(model, tmp_path):
    words = ["--data", tmp_path / "pictures", "--precision", "w4", "--recovery", "none"]
    plain = cli("evaluate", model, *words)["box_f1"]["value"]
    assert plain < 97
    cli("tune", model, *words, "--max-drop", 3, "-o", tmp_path / "recipe.json", status=(0, 1))
    tuned = cli("evaluate", model, "--data", tmp_path / "pictures", "--recipe", tmp_path / "recipe.json")
    assert tuned["box_f1"]["value"] >= 97


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[1, 2]", "not a COCO file"),
        ('{"images": [{"id": 1, "file_name": "0.png"}], "annotations": []}', "no row names"),
    ],
)
def test_bad_annotations_are_named(text, cause, model, tmp_path):
    (tmp_path / "coco.json").write_text(text)
    words = ["--data", tmp_path / "pictures", "--labels", tmp_path / "coco.json"]
    assert cause in cli("evaluate", model, *words, status=2)["error"]


def test_a_matmul_whose_shape_only_onnx_runtime_works_out_runs_in_integers(tmp_path):
    """As in DETR with a fixed size. ONNX Runtime would make a float Gemm of the MatMul and its bias."""
    g = Graph(np.random.default_rng(5))
    x = g.input("x", [1, 12, 32])
    sizes = g.op("Cast", g.op("Floor", g.op("Cast", g.op("Shape", x), to=1)), to=INT64)
    rows = g.op("Reshape", g.op("Sin", x), g.op("Concat", [1], g.op("Slice", sizes, [1], [3]), axis=0))
    g.output(g.op("Sin", g.op("Add", g.dense(rows, 32, 32), g.normal(32))), [1, 12, 32])
    model, data = tmp_path / "model.onnx", tmp_path / "x.npy"
    onnx.save(model_of(g), model)
    np.save(data, np.stack(g.feeds["x"]))
    cli("export", model, "--data", data, "--precision", "int8", "-o", tmp_path / "int8.onnx")
    nodes = cli("verify", model, tmp_path / "int8.onnx", "--data", data)["nodes"]
    assert [node["integer"] for node in nodes if node["op"] == "MatMul"] == [True]


def test_a_stated_crop_is_never_replaced_by_the_side_files_resizing(model, tmp_path):
    words = ["--data", tmp_path / "pictures", "--preset", "unit", "-o", tmp_path / "feeds"]
    assert "give --size" in cli("feeds", model, *words, "--fit", "letterbox", status=2)["error"]
    assert any("shorter side" in warning for warning in cli("feeds", model, *words)["warnings"])
