"""Runs a model in OpenVINO through its C library. Its Python package would bring telemetry."""

import ctypes
import sys
from pathlib import Path
from typing import ClassVar

import numpy as np


class Shape(ctypes.Structure):
    _fields_: ClassVar = [("rank", ctypes.c_int64), ("dims", ctypes.POINTER(ctypes.c_int64))]


class Session:
    """On the CPU, for latency, and in FP32 where the model is: by default OpenVINO would take BF16 if it could."""

    def __init__(self, model: str) -> None:
        self.library = ctypes.CDLL(str(min(Path(sys.prefix).glob("lib/libopenvino_c.so*"))))
        core = self.make("ov_core_create")
        settings = (b"INFERENCE_PRECISION_HINT", b"f32", b"PERFORMANCE_HINT", b"LATENCY")
        compiled = ctypes.c_void_p()
        count = ctypes.c_size_t(len(settings))
        self.call(
            "ov_core_compile_model_from_file", core, model.encode(), b"CPU", count, ctypes.byref(compiled), *settings
        )
        self.request = self.make("ov_compiled_model_create_infer_request", compiled)

    def call(self, function: str, *arguments: object) -> None:
        if status := getattr(self.library, function)(*arguments):
            raise RuntimeError(f"{function} failed with status {status}")

    def make(self, function: str, *arguments: object) -> ctypes.c_void_p:
        made = ctypes.c_void_p()
        self.call(function, *arguments, ctypes.byref(made))
        return made

    def run(self, feed: dict[str, np.ndarray]) -> None:
        for name, values in feed.items():
            tensor = self.make("ov_infer_request_get_tensor", self.request, name.encode())
            self.call("ov_tensor_set_shape", tensor, Shape(values.ndim, (ctypes.c_int64 * values.ndim)(*values.shape)))
            ctypes.memmove(self.make("ov_tensor_data", tensor), values.ctypes.data, values.nbytes)
            self.library.ov_tensor_free(tensor)
        self.call("ov_infer_request_infer", self.request)
