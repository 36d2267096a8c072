"""Quantizes a made-up decoder under a limit on private memory, and prints the time and the peak.

large_decoder.py CLI FOLDER [--layers N] [--feeds N] [--limit-gb G]

With 28 layers it has the sizes of Qwen2.5-1.5B: 1.54 billion parameters, in 6.2 GB.
"""

import argparse
import math
import resource
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

VOCABULARY, WIDTH, INNER, HEADS, SHARED, SIZE, TOKENS = 151_936, 1536, 8960, 12, 2, 128, 256


def write_model(folder: Path, layers: int) -> None:
    rng = np.random.default_rng(0)
    nodes: list[onnx.NodeProto] = []
    weights: list[TensorProto] = []

    def stored(rows: int, columns: int, deviation: float) -> str:
        tensor = TensorProto(name=f"w{len(weights)}", dims=[rows, columns], data_type=TensorProto.FLOAT)
        tensor.data_location = TensorProto.EXTERNAL
        with (folder / "model.data").open("ab") as file:
            for key, value in {"location": "model.data", "offset": file.tell(), "length": 4 * rows * columns}.items():
                tensor.external_data.add(key=key, value=str(value))
            (rng.standard_normal((rows, columns), np.float32) * np.float32(deviation)).tofile(file)
        weights.append(tensor)
        return tensor.name

    def constant(value: np.ndarray) -> str:
        weights.append(numpy_helper.from_array(np.asarray(value), f"w{len(weights)}"))
        return weights[-1].name

    def op(kind: str, *inputs: str, out: str = "", **attributes: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [out or f"t{len(nodes)}"], f"n{len(nodes)}", **attributes))
        return str(nodes[-1].output[0])

    def dense(x: str, rows: int, columns: int) -> str:
        return op("MatMul", x, stored(rows, columns, 1 / math.sqrt(rows)))

    def norm(x: str) -> str:
        return op("RMSNormalization", x, constant(rng.lognormal(0, 0.5, WIDTH).astype(np.float32)))

    table = stored(VOCABULARY, WIDTH, 0.05)
    x = op("Gather", table, "input_ids")
    for _ in range(layers):
        h = norm(x)
        parts = (dense(h, WIDTH, heads * SIZE) for heads in (HEADS, SHARED, SHARED))
        x = op(
            "Add", x, dense(op("Attention", *parts, q_num_heads=HEADS, kv_num_heads=SHARED, is_causal=1), WIDTH, WIDTH)
        )
        h = norm(x)
        gate = dense(h, WIDTH, INNER)
        x = op("Add", x, dense(op("Mul", op("Mul", gate, op("Sigmoid", gate)), dense(h, WIDTH, INNER)), INNER, WIDTH))
    op("MatMul", norm(x), op("Transpose", table), out="logits")
    inputs = [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])]
    outputs = [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, "tokens", VOCABULARY])]
    graph = helper.make_graph(nodes, "decoder", inputs, outputs, weights)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11), folder / "model.onnx"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cli", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layers", type=int, default=28)
    parser.add_argument("--feeds", type=int, default=16)
    parser.add_argument("--limit-gb", type=float, default=4)
    args = parser.parse_args()
    folder = args.folder / f"decoder{args.layers}"
    if not (folder / "model.onnx").exists():
        folder.mkdir(parents=True)
        write_model(folder, args.layers)
    np.save(folder / "tokens.npy", np.random.default_rng(1).integers(0, VOCABULARY, (args.feeds, TOKENS)))
    limit = int(args.limit_gb * 1e9)
    words = [args.cli, "export", folder, "--data", folder / "tokens.npy", "--precision", "w4", "-o", folder / "w4.onnx"]
    start = time.perf_counter()
    subprocess.run(words, check=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    size = (folder / "model.data").stat().st_size / 1e9
    print(f"{args.layers} layers, {size:.1f} GB: {time.perf_counter() - start:.0f} s, peak {peak:.2f} GB")


if __name__ == "__main__":
    main()
