"""Runs the command line, and measures what it makes with ONNX Runtime."""

import json
import math
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort

CLI = os.environ["QUANTLENS_CLI"]
SAMPLE = Path(os.environ["QUANTLENS_SOURCE"], "resources", "sample")
SAME_DB = 70  # two FP32 implementations agree at least this well
PREVIEW_DB = 1  # the preview predicts the deployed model's SQNR this closely
MAY_BE_RUINED = (0, 1)  # the exit statuses of an export that is poor on purpose

ort.set_default_logger_severity(4)


def cli(*words, status=0, **settings):
    """Returns the command's JSON. `status` is its exit status, or several that it may have."""
    done = subprocess.run([CLI, *map(str, words), "--json"], capture_output=True, text=True, check=False, **settings)
    assert done.returncode in np.atleast_1d(status), (done.stderr, json.loads(done.stdout or "{}").get("findings"))
    return json.loads(done.stdout)


def on_case(folder, command, output, *options, status=0):
    target = folder / output
    cli(command, folder / "model.onnx", "--data", folder / "samples", *options, "-o", target, status=status)
    return target


def read_feeds(folder):
    return [dict(np.load(path)) for path in sorted(folder.glob("*.npz"))]


def run_ort(model, feeds, optimise=False):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimise:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    session = ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return [dict(zip(names, session.run(None, feed), strict=True)) for feed in feeds]


def sqnr(wanted, got):
    """Of lists of arrays, pooled."""
    assert [a.shape for a in wanted] == [b.shape for b in got]
    a, b = (np.concatenate([np.ravel(part) for part in parts]).astype(np.float64) for parts in (wanted, got))
    a, b = a[np.isfinite(a)], b[np.isfinite(a)]
    assert np.isfinite(b).all()
    noise = (a - b) @ (a - b)
    return math.inf if noise == 0 else 10 * math.log10(max(a @ a, 1e-300) / noise)


def output_sqnr(wanted, got):
    assert got[0].keys() == wanted[0].keys()
    return min(sqnr([f[name] for f in wanted], [f[name] for f in got]) for name in wanted[0])


def graphs_of(model):
    graphs = [model.graph]
    for graph in graphs:
        graphs += [a.g for node in graph.node for a in node.attribute if a.type == onnx.AttributeProto.GRAPH]
    return graphs


def nodes_of(model):
    return [node for graph in graphs_of(model) for node in graph.node]


def reader_of(model, name):
    """The first node that reads the tensor, such as the Q whose other inputs are its scale and its zero point."""
    return next(node for node in nodes_of(model) if name in node.input)


def float_values(model):
    tensors = [tensor for graph in graphs_of(model) for tensor in graph.initializer]
    tensors += [a.t for node in nodes_of(model) for a in node.attribute if a.type == onnx.AttributeProto.TENSOR]
    return sum(math.prod(tensor.dims) for tensor in tensors if tensor.data_type == onnx.TensorProto.FLOAT)


def group_of(capture, name):
    return capture["tensors"][name.replace("%", "%25").replace("/", "%2F")]


def activations(model, feeds):
    """Every float32 tensor of the main graph that depends on an input, for each feed."""
    model = onnx.shape_inference.infer_shapes(model)
    live = set(feeds[0])
    for node in model.graph.node:
        if live.intersection(node.input):
            live.update(node.output)
    inner = [v for v in model.graph.value_info if v.name in live and v.type.tensor_type.elem_type == 1]
    model.graph.output.extend(inner)
    return run_ort(model, feeds)


def check_capture(capture, wanted, kept):
    assert capture.attrs["samples"] == len(wanted)
    for name in wanted[0]:
        group = group_of(capture, name)
        assert sqnr([f[name] for f in wanted[:kept]], [group[f"samples/{k}"][()] for k in range(kept)]) >= SAME_DB
        values = np.concatenate([np.ravel(f[name]) for f in wanted]).astype(np.float64)
        finite = values[np.isfinite(values)]
        lower, upper, counts = (group[f"histogram/{key}"][()] for key in ("lower", "upper", "counts"))
        assert group.attrs["count"] == finite.size == counts.sum() + group.attrs["zeros"]
        assert group.attrs["nans"] + group.attrs["infs"] == values.size - finite.size
        got = [group.attrs[key] for key in ("min", "max", "mean", "std")]
        exact = [finite.min(), finite.max(), finite.mean(), finite.std()]
        np.testing.assert_allclose(got, exact, rtol=0, atol=1e-4 * np.abs(finite).max(), err_msg=name)
        np.testing.assert_allclose(np.abs(lower + upper) / 2 @ counts, np.abs(finite).sum(), rtol=2**-8, err_msg=name)


def check_range_files(export, ranges, cache=None):
    """Each Q that has a constant scale has the one that the files give for its tensor."""
    model = onnx.load(export)
    rows = {row["name"]: row for row in json.loads(ranges.read_text())["tensors"] if row["quantized"]}
    cached = dict(line.rsplit(": ", 1) for line in cache.read_text().splitlines()[1:]) if cache else {}
    values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    quantizers = [node for node in model.graph.node if node.op_type == "QuantizeLinear" and node.input[1] in values]
    for node in quantizers:
        name = max((name for name in rows if node.output[0].startswith(name + "_")), key=len)
        assert (np.float32(rows[name]["scale"]), rows[name]["zero_point"]) == tuple(values[v] for v in node.input[1:])
        assert not cache or np.frombuffer(bytes.fromhex(cached[name]), ">f4")[0] == values[node.input[1]]
    return len(quantizers)
