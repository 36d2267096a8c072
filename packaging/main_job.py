"""Check an installed Python module: tune the sample by a metric of its own, export it, and draw the window.

main_job.py SAMPLE_DIR
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import quantlens as ql


def main() -> None:
    sample = Path(sys.argv[1]).absolute()
    images, labels = np.load(sample / "images.npz")["image"], np.load(sample / "labels.npy")

    def score(outputs: dict[str, Any], index: int) -> float:
        return float(outputs["logits"].argmax() == labels[index])

    project = ql.Project(sample / "model.onnx", data=({"image": image[None]} for image in images[:64]))
    project.quantize("int8", set={"*head*": "fp32"})
    custom = project.evaluate(images, metric=score)["metrics"]["custom"]
    assert custom["reference"] > 0.9 and custom["interval"][0] < 0 < custom["interval"][1], custom
    assert project.tune(metric=score, max_drop=0.05).ok
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as folder:
        assert project.export(Path(folder, "int8.onnx"))["ran_in"]
        assert project.show(screenshot=Path(folder, "window.png")).wait() == 0
        assert Path(folder, "window.png").stat().st_size > 0


if __name__ == "__main__":
    main()
