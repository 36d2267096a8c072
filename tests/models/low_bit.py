"""Quantize zoo.py's models to the formats beyond INT8, and score each file in ONNX Runtime on the test feeds.

    low_bit.py CLI FOLDER [NAME ...]

It prints a Markdown table. The files stay in FOLDER/NAME/low-bit.
"""

import json
import logging
import subprocess
import sys
from pathlib import Path

import onnx
import onnxruntime as ort
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from recovery import cost_of, score

PEER = "ONNX Runtime's 4-bit quantizer"
FORMATS = {
    "smollm2": ["w8", "w4", "w4 --recovery none", PEER, "int8"],
    "distilgpt2": ["w8", "w4", "w4 --recovery none"],
    "minilm": ["w8a16", "fp8"],
    "sst2": ["w8a16", "fp8"],
}


def path_of(folder, options):
    return (
        folder / "low-bit" / ("peer.onnx" if options == PEER else "-".join(options.replace("--", "").split()) + ".onnx")
    )


def export(cli, folder, options):
    """Returns the CPU seconds and peak megabytes; nothing for the peer, which takes no samples."""
    path = path_of(folder, options)
    path.parent.mkdir(exist_ok=True)
    if options != PEER:
        words = [
            cli,
            "export",
            folder,
            "--data",
            folder / "calib",
            "--precision",
            *options.split(),
            "--json",
            "-o",
            path,
        ]
        return "{:.0f} | {:,.0f}".format(*cost_of(words))
    quantizer = MatMulNBitsQuantizer(onnx.load(folder / "model.onnx"), block_size=32, is_symmetric=False)
    quantizer.process()
    onnx.save(quantizer.model.model, path)
    return " | "


def preview(cli, folder, path):
    words = [cli, "verify", folder, path, "--data", folder / "test", "--json"]
    figures = json.loads(subprocess.check_output(words, stderr=subprocess.DEVNULL))["preview"]
    return f"KL {figures['kl']:.4f}" if "kl" in figures else f"{figures['output_sqnr']:.1f} dB"


def main(cli, root, names):
    print("| model | format | error | the preview's | MB | time, of FP32's | to quantize: CPU s | peak MB |")
    print("| --- " * 8 + "|")
    for name in names or FORMATS:
        folder = root / name
        costs = [export(cli, folder, options) for options in FORMATS[name]]
        paths = [path_of(folder, options) for options in FORMATS[name]]
        scores = list(score(folder, [folder / "model.onnx", *paths]))
        for options, path, cost, (error, ratio) in zip(FORMATS[name], paths, costs, scores, strict=True):
            figures = f"{error} | {preview(cli, folder, path)} | {path.stat().st_size / 1e6:.0f} | {ratio:.2f} | {cost}"
            print(
                f"| {name * (path == paths[0])} | {PEER if options == PEER else f'`{options}`'} | {figures} |",
                flush=True,
            )


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    logging.disable(logging.WARNING)
    ort.set_default_logger_severity(4)
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
