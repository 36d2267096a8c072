"""The task that `inspect` shows: each setting's origin, how a recipe keeps it, and the user's corrections."""

import json

import decoders
import numpy as np
import onnx
import pytest
from judge import SAMPLE, cli
from test_metrics import detections, verified
from test_preprocessors import CONVNEXT, configured, convolving


def task_of(model, *options):
    return {row["setting"]: (row["value"], row["origin"]) for row in cli("inspect", model, *options)["task"]}


def test_each_step_says_where_it_came_from(tmp_path):
    configured(tmp_path, CONVNEXT)
    model, pictures, _ = convolving(tmp_path)
    task = task_of(model, "--data", pictures, "--std", 2, "--size", 32)
    assert task["mean"] == ("0.5, 0.4, 0.3", "side file")
    assert task["std"] == ("2", "option")
    assert task["layout"] == ("nchw", "inference")
    assert task_of(model)["std"] == ("0.2, 0.3, 0.4", "side file")


def test_a_recipe_keeps_the_settings_and_their_origins(tmp_path):
    configured(tmp_path, CONVNEXT)
    model, pictures, _ = convolving(tmp_path)
    recipe = tmp_path / "recipe.json"
    cli("tune", model, "--data", pictures, "--std", 2, "--min-sqnr", 10, "-o", recipe)
    (tmp_path / "preprocessor_config.json").unlink()
    task = task_of(model, "--recipe", recipe)
    assert (task["mean"], task["std"]) == (("0.5, 0.4, 0.3", "side file"), ("2", "option"))

    edited = json.loads(recipe.read_text())
    edited["preprocessing"]["mean"] = [0.1]
    recipe.write_text(json.dumps(edited))
    assert task_of(model, "--recipe", recipe)["mean"] == ("0.1", "option")


def test_a_side_file_that_cannot_be_followed_is_part_of_the_description(tmp_path):
    model, _ = configured(tmp_path, {"image_processor_type": "StrangeImageProcessor"})
    [row] = [row for row in cli("inspect", model)["task"] if row["setting"] == "preprocessing"]
    assert row["value"] == "not known" and "StrangeImageProcessor" in row["source"]


NAMES = {"attention_mask": "keep", "position_ids": "places", "logits": "scores"}


def renamed_decoder(folder):
    """Writes a decoder, and beside it odd.onnx, in which the mask, the positions and the logits have unusual names."""
    model = onnx.load(decoders.write("cached", folder) / "model.onnx")
    for node in model.graph.node:
        node.input[:] = [NAMES.get(name, name) for name in node.input]
        node.output[:] = [NAMES.get(name, name) for name in node.output]
    for value in (*model.graph.input, *model.graph.output):
        value.name = NAMES.get(value.name, value.name)
    onnx.save(model, folder / "odd.onnx")
    return folder / "odd.onnx"


def test_roles_can_be_stated_where_the_names_do_not_tell(tmp_path):
    odd = renamed_decoder(tmp_path)
    words = ["--data", tmp_path / "text.txt", "--precision", "w8", "--measure", "-o", tmp_path / "out.onnx"]
    assert "'keep' cannot be made from text" in cli("export", odd, *words, status=2)["error"]
    roles = ["--role", "keep=mask", "--role", "places=positions"]
    assert cli("export", odd, *words, *roles)["kl"] == cli("export", tmp_path / "model.onnx", *words)["kl"]
    task = task_of(odd, *roles)
    assert (task["role of keep"], task["role of scores"]) == (("mask", "option"), ("logits", "inference"))

    (tmp_path / "r.json").write_text(
        json.dumps({"format_version": 3, "roles": {"keep": "mask", "places": "positions"}})
    )
    assert task_of(odd, "--recipe", tmp_path / "r.json") == task
    assert "kl" not in cli("export", odd, *words, *roles, "--role", "scores=other", "--overwrite")


@pytest.mark.parametrize(
    ("role", "words"),
    [
        ("nothing=mask", "no such input or output"),
        ("keep=logits", "needs an output"),
        ("keep=past", "needs floats with three axes or more"),
        ("keep=hat", "'hat' is not a role"),
        ("keep", "not of the form NAME=ROLE"),
    ],
)
def test_a_role_that_does_not_fit_is_refused(role, words, tmp_path):
    assert words in cli("inspect", renamed_decoder(tmp_path), "--role", role, status=2)["error"]


def test_the_form_of_boxes_can_be_stated(tmp_path):
    """YOLOv8's rows, but transposed as YOLOv5 has them, so that the first class's score passes for an objectness."""

    def outputs(boxes):
        return {"output": detections("YOLOv8", boxes)["output0"].transpose(0, 2, 1)}

    wanted, got = outputs([(50, 0.9, 0), (100, 0.8, 1)]), outputs([(50, 0.9, 0), (100, 0.1, 1)])
    assert "YOLOv5" in verified(tmp_path, wanted, got)["metrics_method"]
    report = verified(tmp_path, wanted, got, "--boxes", "yolov8")
    assert "YOLOv8" in report["metrics_method"] and report["metrics"]["boxes"]["value"] == pytest.approx(50)


@pytest.mark.parametrize("text", ["{}\n", "\ufeff{}\r\n\r\n"])
def test_class_names_can_be_stated(text, tmp_path):
    names = [f"kind-{letter}" for letter in "jihgfedcba"]
    (tmp_path / "names.txt").write_text(text.format(("\r\n" if "\r" in text else "\n").join(names)), "utf-8")
    labels = np.load(SAMPLE / "labels.npy")
    (tmp_path / "labels.txt").write_text("".join(names[label] + "\n" for label in labels))
    words = [
        "--data",
        SAMPLE / "images.npz",
        "--labels",
        tmp_path / "labels.txt",
        "--class-names",
        tmp_path / "names.txt",
    ]
    assert cli("feeds", SAMPLE / "model.onnx", *words, "-o", tmp_path / "feeds")["labels"] == labels.tolist()
    assert task_of(SAMPLE / "model.onnx", *words)["class names"] == ("10: kind-j; kind-i; kind-h; …", "option")


@pytest.mark.parametrize(
    ("key", "text", "is_read"),
    [
        ("classes", "a,b,c,d,e,f,g,h,i,j", True),
        ("labels", json.dumps(list("abcdefghij")), True),
        ("id2label", json.dumps(dict(reversed(list(enumerate("abcdefghij"))))), True),
        ("labels", "production, reviewed", False),
    ],
)
def test_class_names_come_from_the_models_metadata(key, text, is_read, tmp_path):
    model = onnx.load(SAMPLE / "model.onnx")
    onnx.helper.set_model_props(model, {key: text})
    onnx.save(model, tmp_path / "model.onnx")
    names, origin = task_of(tmp_path / "model.onnx")["class names"]
    assert (names.startswith("10: a; b; c"), origin) == (is_read, "inference")
