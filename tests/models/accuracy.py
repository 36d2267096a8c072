"""What each precision costs two trained models, beside ONNX Runtime's own tools. Every file runs in ONNX Runtime.

    accuracy.py CLI FOLDER

It downloads all-MiniLM-L6-v2 into FOLDER, and needs the packages in environment.yml beside it.
"""

import json
import logging
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from check_models import MODELS
from onnxruntime import quantization
from sentences import sentences

SAMPLE = Path(__file__).parents[2] / "resources" / "sample"


class Reader(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


def run(model, feeds):
    session = ort.InferenceSession(model)
    return [session.run(None, feed)[0] for feed in feeds]


def exports(cli, model, feeds, folder):
    """Each tool's files, calibrated on the feeds."""
    (folder / "calibration").mkdir(parents=True, exist_ok=True)
    for index, feed in enumerate(feeds):
        np.savez(folder / "calibration" / f"{index}.npz", **feed)
    path = folder / "export.onnx"
    for precision in ("int8", "int8-dynamic", "fp16", "bf16"):
        words = [cli, "export", model, "--data", folder / "calibration", "--precision", precision, "-o", path, "--json"]
        target = "simulate" if precision.endswith("16") else "onnxruntime"
        report = json.loads(subprocess.check_output([*words, "--target", target, "--recovery", "none"]))
        yield f"Quantlens {precision} ({report['mac_shares'][precision]:.0%} of the MACs)", path
    source = onnx.load(model)
    if source.opset_import[0].version < 13:  # else its per-channel files do not load
        onnx.save(onnx.version_converter.convert_version(source, 13), model := folder / "raised.onnx")
    for seven in (False, True):
        options = {"per_channel": True, "reduce_range": seven}
        bits = "7-bit weights" if seven else "8-bit weights"
        for operators in (None, ["Conv", "MatMul", "Gemm"]):
            quantization.quantize_static(
                model,
                path,
                Reader(feeds),
                activation_type=quantization.QuantType.QUInt8,
                op_types_to_quantize=operators,
                **options,
            )
            yield f"ONNX Runtime static, {'products only' if operators else 'every operator'}, {bits}", path
        quantization.quantize_dynamic(model, path, **options)
        yield f"ONNX Runtime dynamic, {bits}", path


def minilm(cli, folder):
    from transformers import AutoTokenizer

    model = folder / "model.onnx"
    if not model.exists():
        folder.mkdir(parents=True, exist_ok=True)
        MODELS["minilm"](model)
    tokenizer = AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    seen, fresh = (
        [dict(tokenizer(sentence, return_tensors="np")) for sentence in sentences(count, seed)]
        for count, seed in ((64, 0), (200, 1))
    )

    def embed(path):
        means = np.array([states[0].mean(0) for states in run(path, fresh)])
        return means / np.linalg.norm(means, axis=1, keepdims=True)

    wanted = embed(model)
    for title, path in exports(cli, model, seen, folder):
        print(f"MiniLM, {title}: mean cosine {(wanted * embed(path)).sum(1).mean():.5f}", flush=True)


def sample(cli, folder):
    images, labels = np.load(SAMPLE / "images.npz")["image"], np.load(SAMPLE / "labels.npy")
    feeds = [{"image": image[None]} for image in images]

    def classify(path):
        return np.concatenate(run(path, feeds[64:])).argmax(1)

    wanted = classify(SAMPLE / "model.onnx")
    print(f"sample, FP32: accuracy {(wanted == labels[64:]).mean():.2%}")
    for title, path in exports(cli, SAMPLE / "model.onnx", feeds[:64], folder):
        got = classify(path)
        print(f"sample, {title}: accuracy {(got == labels[64:]).mean():.2%}, agrees {(got == wanted).mean():.2%}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    logging.disable(logging.WARNING)
    ort.set_default_logger_severity(4)
    minilm(sys.argv[1], Path(sys.argv[2], "minilm"))
    sample(sys.argv[1], Path(sys.argv[2], "sample"))
