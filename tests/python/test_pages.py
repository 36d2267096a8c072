"""Runs the Python of the manual's pages as it is printed.

The tutorial runs on a stand-in with YuNet's outputs. QUANTLENS_YUNET may name a folder with the real yunet.onnx and
its photos.
"""

import os
import re
import shutil
from pathlib import Path

import graphs
import judge
import numpy as np
import onnx
import pytest
from PIL import Image

pytestmark = pytest.mark.filterwarnings("ignore::quantlens.QuantlensWarning")


def run_page(page, **given):
    text = Path(os.environ["QUANTLENS_SOURCE"], page).read_text()
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)), given)
    return given


def write_detector():
    """It finds a face in each bright cell."""
    g = graphs.Graph(np.random.default_rng(0))
    features = g.op(
        "Relu", g.op("Conv", g.declare("input", [1, 3, 320, 320]), np.abs(g.kernel(8, 3, 4, 4)) / 1400, strides=[4, 4])
    )
    for stride in (8, 16, 32):
        features = g.op("Relu", g.op("Conv", features, np.abs(g.kernel(8, 8, 2, 2)) / 4.5, strides=[2, 2]))
        for name, size in (("cls", 1), ("obj", 1), ("bbox", 4)):
            weight, bias = (g.kernel(4, 8, 1, 1), 1) if name == "bbox" else (np.ones((1, 8, 1, 1), np.float32), -4)
            head = g.op("Conv", features, weight, np.full(size, bias, np.float32))
            rows = g.op("Reshape", g.op("Transpose", head, perm=[0, 2, 3, 1]), [1, -1, size])
            made = g.op("Identity" if name == "bbox" else "Sigmoid", rows, out=f"{name}_{stride}")
            g.output(made, [1, (320 // stride) ** 2, size])
    opsets = [onnx.helper.make_opsetid("", 17)]
    onnx.save(onnx.helper.make_model(g.proto("detector"), opset_imports=opsets, ir_version=8), "yunet.onnx")
    Path("photos").mkdir()
    for k in range(32):
        picture = g.rng.integers(0, 60, (320, 320, 3), np.uint8)
        top, left = 16 * g.rng.integers(0, 19, 2)
        picture[top : top + 16, left : left + 16] = g.rng.integers(200, 256)
        Image.fromarray(picture).save(f"photos/{k}.png")


def test_the_tutorial_tunes_a_detector_by_its_faces():
    if real := os.environ.get("QUANTLENS_YUNET"):
        shutil.copytree(real, ".", dirs_exist_ok=True)
    else:
        write_detector()
    page = run_page("docs/tutorial-python.md")
    assert sum(len(page["faces"](outputs)) for outputs in judge.run_ort("yunet.onnx", page["feeds"]())) >= 12
    assert page["tuned"].ok and page["tuned"]["search"]["mac_share"] > 0
    assert page["tuned"]["search"]["custom"]["value"] >= 0.99
    custom = page["checked"]["metrics"]["custom"]
    assert custom["reference"] == pytest.approx(1) and 0.99 <= custom["value"] < 1


def test_the_reference_page_runs():
    shutil.copytree(judge.SAMPLE, ".", dirs_exist_ok=True)
    assert run_page("docs/python.md")["report"]["metrics"]["top1"]["value"] > 90


def test_the_readme_runs(model, images):
    shutil.copy(model, ".")
    run_page(
        "README.md", feeds=images[:32], test_feeds=images[32:64], score=lambda outputs, index: outputs["logits"].max()
    )
    assert Path("model.int8.onnx").exists()
