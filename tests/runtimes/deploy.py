"""Give a file to one runtime, without its hardware, and save what it computes.

    deploy.py tensorrt|qnn|openvino MODEL FEED.npz... RESULTS.pickle

It runs as a process of its own, since these libraries can crash. TensorRT only builds an engine.
"""

import os
import pickle
import sys
from pathlib import Path

import numpy as np

os.environ["CI"] = "true"  # which turns OpenVINO's usage statistics off


def tensorrt(model, feeds):
    import tensorrt_rtx_libs  # noqa: F401, I001 (the bindings need its libraries loaded)
    import tensorrt_rtx_bindings as trt

    log = trt.Logger(trt.Logger.ERROR)
    builder = trt.Builder(log)
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, log)
    assert parser.parse_from_file(model), parser.get_error(0)
    shapes = builder.create_optimization_profile()
    for index in range(network.num_inputs):
        given = network.get_input(index)
        value = feeds[0][given.name]
        if given.is_shape_tensor:
            shapes.set_shape_input(given.name, *[value.ravel().tolist()] * 3)
        elif min(given.shape, default=0) < 0:
            shapes.set_shape(given.name, *[value.shape] * 3)
    settings = builder.create_builder_config()
    settings.add_optimization_profile(shapes)
    assert builder.build_serialized_network(network, settings) is not None
    return []


def qnn(model, feeds):
    """In the emulator of a Snapdragon X Elite's NPU, with nothing left to the CPU."""
    import onnxruntime as ort
    import onnxruntime_qnn as provider

    ort.register_execution_provider_library(provider.EP_NAME, provider.get_library_path())
    options = ort.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    settings = {"soc_model": "60", "htp_arch": "73", "offload_graph_io_quantization": "0"}
    devices = [device for device in ort.get_ep_devices() if device.ep_name == provider.EP_NAME]
    options.add_provider_for_devices(devices, settings | {"backend_path": provider.get_qnn_htp_path()})
    session = ort.InferenceSession(model, options)
    return [session.run(None, feed) for feed in feeds]


def openvino(model, feeds):
    import openvino as ov

    compiled = ov.Core().compile_model(model, "CPU", {"EXECUTION_MODE_HINT": "ACCURACY"})
    return [list(compiled(feed).values()) for feed in feeds]


if __name__ == "__main__":
    runtime, model, *files, results = sys.argv[1:]
    run = {"tensorrt": tensorrt, "qnn": qnn, "openvino": openvino}[runtime]
    Path(results).write_bytes(pickle.dumps(run(model, [dict(np.load(file)) for file in files])))
