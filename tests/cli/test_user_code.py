"""Samples and metrics from FILE.py:NAME, which run in a Python process of their own."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import judge
import numpy as np
import pytest

MODEL = judge.SAMPLE / "model.onnx"
CODE = f"""
import os, pathlib, time
import numpy as np
pathlib.Path(__file__).with_name("ran").write_text(str(os.getpid()))
print("chatter")
images = np.load({str(judge.SAMPLE / "images.npz")!r})["image"][:24]
labels = np.load({str(judge.SAMPLE / "labels.npy")!r})
def feeds():
    for image, label in zip(images, labels):
        yield {{"image": image[None], "label": label}}
def right(outputs, index, feed):
    return 100 * (outputs["logits"].argmax() == feed["label"])
class Whole:
    def collect(self, outputs, index):
        return outputs["logits"].argmax() == labels[index]
    def score(self, hits):
        return 100 * np.mean(hits)
def failing(outputs, index):
    return 1 / (3 - index)
def dying(outputs, index):
    os._exit(1)
def endless(outputs, index):
    pathlib.Path("waiting").touch()
    time.sleep(1000)
"""


@pytest.fixture(autouse=True)
def code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QUANTLENS_PYTHON", sys.executable)
    Path("my code").mkdir()
    Path("my code/mine.py").write_text(CODE)
    Path("json.py").write_text("raise SystemExit('the working folder is on the path')")


def evaluate(*words, **settings):
    return judge.cli("evaluate", MODEL, "--precision", "int8", *words, **settings)


@pytest.mark.parametrize("name", ["feeds", "images"])
def test_samples_from_code_give_the_export_that_their_file_does(name):
    np.save("images.npy", np.load(judge.SAMPLE / "images.npz")["image"][:24])
    for data, output in ((f"my code/mine.py:{name}", "code.onnx"), ("images.npy", "file.onnx")):
        judge.cli("export", MODEL, "--data", data, "--precision", "int8", "-o", output)
    assert Path("code.onnx").read_bytes() == Path("file.onnx").read_bytes()


@pytest.mark.parametrize("name", ["right", "Whole"])
def test_a_metric_from_code_agrees_with_the_built_in_one(name):
    given = ["--data", "my code/mine.py:feeds", "--label-column", "label", "--metric", f"my code/mine.py:{name}"]
    metrics = evaluate(*given, "--method", "entropy")["metrics"]
    for key in ("reference", "value"):
        assert metrics["custom"][key] == pytest.approx(metrics["top1"][key])
    assert metrics["custom"]["interval"] is not None


def test_a_recipe_names_code_but_never_starts_it():
    code = ["--data", "my code/mine.py:feeds", "--metric", "my code/mine.py:right"]
    judge.cli("tune", MODEL, *code, "--max-drop", 10, "-o", "recipe.json")
    recipe = json.loads(Path("recipe.json").read_text())
    assert (recipe["samples"], recipe["metric"]) == ("my code/mine.py:feeds", "my code/mine.py:right")
    images = judge.SAMPLE / "images.npz"
    Path("more.json").write_text(json.dumps(recipe | {"samples": str(images), "more_samples": recipe["samples"]}))
    Path("my code/ran").unlink()

    given = ["--data", images, "--samples", 8, "--recipe"]
    for command, name in (("evaluate", "recipe.json"), ("sensitivity", "recipe.json"), ("inspect", "more.json")):
        assert "never runs code unasked" in judge.cli(command, MODEL, *given, name, status=2)["error"]
    judge.cli("export", MODEL, *given, "recipe.json", "-o", "int8.onnx")
    judge.cli("compare", "recipe.json", "recipe.json", "--data", images, "--samples", 2, "--html", "page.html")
    assert "custom" not in evaluate(*given, "recipe.json", "--metric", "auto")["metrics"]
    assert not Path("my code/ran").exists()
    assert "custom" in evaluate(*code, "--recipe", "recipe.json")["metrics"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--metric", "my code/mine.py:failing"], "feeds[3]: ZeroDivisionError: division by zero\n  File"),
        (["--metric", "my code/mine.py:dying"], "has ended"),
        (["--metric", "my code/mine.py:nothing"], "defines no 'nothing'"),
        (["--metric", "my code/mine.py"], "name the function"),
        (["--metric", "missing.py:score"], "no such file"),
        (["--test-data", "my code/mine.py"], "name the samples"),
        (["--test-data", "<data>"], "which is not here"),
        (["--python", "no-such-python"], "cannot start no-such-python"),
    ],
)
def test_a_fault_is_named(words, message):
    assert message in evaluate("--data", "my code/mine.py:feeds", *words, status=2)["error"]


def test_an_output_never_replaces_the_code():
    words = ["--data", "my code/mine.py:feeds", "--precision", "int8", "--overwrite", "-o", "my code/mine.py"]
    judge.cli("export", MODEL, *words, status=2)
    assert Path("my code/mine.py").read_text() == CODE


def test_ctrl_c_ends_the_code_too():
    words = ["evaluate", MODEL, "--data", "my code/mine.py:feeds", "--metric", "my code/mine.py:endless"]
    process = subprocess.Popen([judge.CLI, *words])
    while process.poll() is None and not Path("waiting").exists():
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("my code/ran").read_text()), 0)
