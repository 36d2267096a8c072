"""Do one job with ONNX Runtime and its own quantizer, or with OpenVINO, and print its cost as JSON.

    peer.py infer|openvino MODEL SAMPLES.npz COUNT
    peer.py minmax|percentile MODEL SAMPLES.npz COUNT OUT.onnx
    peer.py sweep MODEL SAMPLES.npz COUNT OUT.onnx

`seconds` leaves Python's imports out.
"""

import contextlib
import json
import logging
import sys
import time
from collections.abc import Callable

import numpy as np
import onnx
import onnxruntime as ort
import openvino_peer
from onnxruntime import quantization

Feed = dict[str, np.ndarray]


class Reader(quantization.CalibrationDataReader):
    def __init__(self, feeds: list[Feed]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def median_ms(run: Callable[[Feed], object], feeds: list[Feed]) -> float:
    times = []
    for feed in feeds:
        start = time.perf_counter()
        run(feed)
        times.append(time.perf_counter() - start)
    return float(np.median(times)) * 1e3


def infer(model: str, feeds: list[Feed]) -> float:
    """With every optimisation on."""
    session = ort.InferenceSession(model, providers=["CPUExecutionProvider"])
    return median_ms(lambda feed: session.run(None, feed), feeds)


def quantize(model: str, output: str, feeds: list[Feed], method: str, nodes: list[str] | None = None) -> None:
    methods = {"minmax": quantization.CalibrationMethod.MinMax, "percentile": quantization.CalibrationMethod.Percentile}
    quantization.quantize_static(
        model,
        output,
        Reader(feeds),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=methods[method],
        nodes_to_quantize=nodes,
    )


def sweep(model: str, output: str, feeds: list[Feed]) -> float:
    """The seconds to quantize each weighted node alone and run the result, from every ninth of them."""
    names = [node.name for node in onnx.load(model).graph.node if node.op_type in ("Conv", "Gemm", "MatMul")]
    start = time.perf_counter()
    for name in names[4::9]:
        quantize(model, output, feeds, "minmax", [name])
        infer(output, feeds)
    return (time.perf_counter() - start) * len(names) / len(names[4::9])


def main() -> None:
    job, model, data, count, *output = sys.argv[1:]
    logging.disable(logging.WARNING)
    ort.set_default_logger_severity(4)
    arrays = dict(np.load(data))
    feeds = [
        {name: values[i : i + 1] for name, values in arrays.items()}
        for i in range(min(int(count), *map(len, arrays.values())))
    ]
    result = {}
    start = time.perf_counter()
    with contextlib.redirect_stdout(sys.stderr):
        if job == "infer":
            result["ms_per_feed"] = infer(model, feeds)
        elif job == "openvino":
            result["ms_per_feed"] = median_ms(openvino_peer.Session(model).run, feeds)
        elif job == "sweep":
            result["sweep_seconds"] = sweep(model, output[0], feeds)
        else:
            quantize(model, output[0], feeds, job)
    print(json.dumps({**result, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
