"""Quantize zoo.py's models with Quantlens and its peers, and score each file in ONNX Runtime on the test feeds.

    recovery.py CLI FOLDER [NAME ...]

It prints a Markdown table. Each tool runs in a process of its own, whose CPU time and peak memory are measured. The
files stay in FOLDER/NAME/exports, and the peers' are used again.
"""

import contextlib
import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from accuracy import Reader
from onnxruntime import quantization

OURS = {"Quantlens": [], "the same, `--recovery none`": ["--recovery", "none"]}
PEERS = {
    "resnet18": ["NNCF"],
    "resnet50": ["NNCF"],
    "vit": ["NNCF", "ONNX Runtime min-max", "ONNX Runtime percentile", "ONNX Runtime dynamic"],
    "minilm": ["NNCF"],
    "sst2": ["NNCF"],
    "distilgpt2": ["ONNX Runtime dynamic"],
    "whisper_encoder": ["NNCF"],
}
STRIDES = {"vit": 4}  # of the test feeds, where the files are many and slow
WITHOUT_LOGITS = ("minilm", "whisper_encoder")


def feeds_in(folder, stride=1):
    return (dict(np.load(path)) for path in sorted(folder.glob("*.npz"))[::stride])


def quantize_with(peer, folder, path):
    source, feeds = folder / "model.onnx", list(feeds_in(folder / "calib"))
    if peer == "NNCF":
        import nncf

        options = {} if folder.name.startswith("resnet") else {"model_type": nncf.ModelType.TRANSFORMER}
        options |= {"preset": nncf.QuantizationPreset.MIXED, "subset_size": len(feeds)}
        onnx.save(nncf.quantize(onnx.load(source), nncf.Dataset(feeds), **options), path)
    elif peer.endswith("dynamic"):
        quantization.quantize_dynamic(source, path, per_channel=True, op_types_to_quantize=["MatMul", "Gemm", "Gather"])
    else:
        options = {"op_types_to_quantize": ["MatMul", "Gemm", "Conv"], "per_channel": True}
        options["activation_type"] = quantization.QuantType.QUInt8
        if peer.endswith("percentile"):  # which holds every activation in memory
            options["calibrate_method"], feeds = quantization.CalibrationMethod.Percentile, feeds[::4]
        with tempfile.TemporaryDirectory() as scratch:
            quantization.quant_pre_process(source, prepared := Path(scratch, "prepared.onnx"), skip_symbolic_shape=True)
            quantization.quantize_static(prepared, path, Reader(feeds), **options)


def cost_of(words):
    """CPU seconds and peak megabytes."""
    words = [sys.executable, Path(__file__).parents[1] / "bench" / "measure.py", *words]
    environment = os.environ | {"CI": "true"}  # NNCF then sends no usage statistics
    cost = json.loads(subprocess.check_output(words, stderr=subprocess.DEVNULL, env=environment))
    return [cost["cpu_seconds"], cost["peak_mb"]]


def exports(cli, folder):
    (folder / "exports").mkdir(exist_ok=True)
    for index, tool in enumerate([*OURS, *PEERS[folder.name]]):
        path, costs = (folder / "exports" / f"{index}.{ending}" for ending in ("onnx", "json"))
        if tool in OURS:
            words = [
                cli,
                "export",
                folder / "model.onnx",
                "--data",
                folder / "calib",
                "--precision",
                "int8",
                *OURS[tool],
                "--json",
                "-o",
                path,
            ]
        else:
            words = [sys.executable, __file__, "--peer", tool, folder, path]
        if tool in OURS or not costs.exists():
            costs.write_text(json.dumps(cost_of(words)))
        yield tool, path, json.loads(costs.read_text())


def log_softmax(logits):
    shifted = logits - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def score(folder, paths):
    """For each file but the first, which is the reference: its error, and its share of that one's time."""
    options = ort.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    sessions = [ort.InferenceSession(path, options) for path in paths]
    seen = []
    for feed in feeds_in(folder / "test", STRIDES.get(folder.name, 1)):
        figures = []
        for session in sessions:
            start = time.perf_counter()
            output = session.run(None, feed)[0]
            seconds = time.perf_counter() - start
            logs = log_softmax(output)
            if session is sessions[0]:
                wanted, wanted_logs = output, logs
            divergence = (np.exp(wanted_logs) * (wanted_logs - logs)).sum(-1).mean()
            figures.append(
                [seconds, np.square(wanted).sum(dtype=float), np.square(wanted - output).sum(dtype=float), divergence]
            )
        seen.append(figures)
    times, (_, signals, noises, divergences) = np.median(seen, 0)[:, 0], np.mean(seen, 0).T
    for index in range(1, len(paths)):
        sqnr = 10 * np.log10(signals[index] / noises[index])
        yield (
            f"{sqnr:.1f} dB" if folder.name in WITHOUT_LOGITS else f"KL {divergences[index]:.4f}",
            times[index] / times[0],
        )


def main(cli, root, names):
    print("| model | tool | error | MB | time, of FP32's | to quantize: CPU s | peak MB |\n" + "| --- " * 7 + "|")
    for name in names or PEERS:
        files = list(exports(cli, root / name))
        scores = score(root / name, [root / name / "model.onnx", *(path for _, path, _ in files)])
        for (tool, path, (seconds, peak)), (error, ratio) in zip(files, scores, strict=True):
            size = path.stat().st_size / 1e6
            first = name if tool == "Quantlens" else ""
            figures = f"{error} | {size:.0f} | {ratio:.2f} | {seconds:.0f} | {peak:,.0f}"
            print(f"| {first} | {tool} | {figures} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    logging.disable(logging.WARNING)
    ort.set_default_logger_severity(4)
    if sys.argv[1] == "--peer":
        with contextlib.redirect_stdout(sys.stderr):
            quantize_with(sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
        print("{}")
    else:
        main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
