"""Models that take any inputs, and what `feeds` gives them."""

import judge
import numpy as np
import onnx
from onnx import helper


def model_taking(folder, outputs=None, **inputs):
    """Each input is (type, shape). The first is handed on, unless `outputs` has the nodes and their results."""
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape)
        for name, (kind, shape) in inputs.items()
    ]
    nodes, results, weights = outputs or (
        [helper.make_node("Identity", [declared[0].name], ["y"])],
        [helper.make_value_info("y", declared[0].type)],
        [],
    )
    graph = helper.make_graph(nodes, "graph", declared, results, weights)
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), folder / "model.onnx"
    )
    return folder / "model.onnx"


def feeds(model, data, *options):
    """Returns the feeds, and the command's JSON."""
    report = judge.cli("feeds", model, "--data", data, *options, "-o", model.parent / "feeds")
    return judge.read_feeds(model.parent / "feeds"), report


def refusal(model, data, *options):
    return judge.cli("feeds", model, "--data", data, *options, "-o", model.parent / "feeds", status=2)["error"]
