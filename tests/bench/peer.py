"""Do one job with ONNX Runtime and its own quantizer, and print its cost as JSON.

    peer.py infer MODEL SAMPLES.npz COUNT
    peer.py minmax|percentile MODEL SAMPLES.npz COUNT OUT.onnx

`seconds` leaves Python's imports out.
"""

import contextlib
import json
import logging
import sys
import time

import numpy as np
import onnxruntime as ort
from onnxruntime import quantization

Feed = dict[str, np.ndarray]


class Reader(quantization.CalibrationDataReader):
    def __init__(self, feeds: list[Feed]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def infer(model: str, feeds: list[Feed]) -> float:
    """The median milliseconds of one run, with every optimisation on."""
    session = ort.InferenceSession(model, providers=["CPUExecutionProvider"])
    times = []
    for feed in feeds:
        start = time.perf_counter()
        session.run(None, feed)
        times.append(time.perf_counter() - start)
    return float(np.median(times)) * 1e3


def main() -> None:
    job, model, data, count, *output = sys.argv[1:]
    logging.disable(logging.WARNING)
    ort.set_default_logger_severity(4)
    arrays = dict(np.load(data))
    feeds = [{name: values[i : i + 1] for name, values in arrays.items()} for i in range(int(count))]
    result = {}
    start = time.perf_counter()
    with contextlib.redirect_stdout(sys.stderr):
        if job == "infer":
            result["ms_per_feed"] = infer(model, feeds)
        else:
            methods = {
                "minmax": quantization.CalibrationMethod.MinMax,
                "percentile": quantization.CalibrationMethod.Percentile,
            }
            quantization.quantize_static(
                model,
                output[0],
                Reader(feeds),
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
                calibrate_method=methods[job],
            )
    print(json.dumps({**result, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
