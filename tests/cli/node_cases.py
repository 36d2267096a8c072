"""Writes ONNX's node tests, which its Python package holds only as the code that computes them.

usage: node_cases.py FOLDER

Each case becomes FOLDER/NAME with model.onnx, input_K.pb and output_K.pb. Cases that pass sequences, maps or optional
values are left out. Whatever the folder held is removed.
"""

import re
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

# Cases that are left out, since ONNX Runtime or ONNX's own reference fails them too.
DISPUTED = {
    r"logsoftmax_small_log_probability_float16_.*_expanded": "node by node in FP16, the sum rounds to 1",
    r"attention_4d_causal_fp16": "one expected value is further from the exact one than the computed value is",
    r"averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": "it counts what lies past the padding",
}


def within_range(case: TestCase) -> tuple:
    """ONNX leaves the cast of a float that an integer type cannot hold undefined, so such inputs are clipped."""
    assert case.data_sets
    inputs, outputs = case.data_sets[0]
    if not (match := re.match(r"test_cast(like)?_FLOAT(16)?_to_(U?)INT([24])", case.name)):
        return inputs, outputs
    low = 0 if match[3] else -(2 ** (int(match[4]) - 1))
    given, wanted = (as_array(each[0]) for each in (inputs, outputs))
    values = np.clip(given, low, low + 2 ** int(match[4]) - 1)
    return [values, *inputs[1:]], [values.astype(np.int8).astype(wanted.dtype)]


def as_array(value: object) -> np.ndarray:
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def write_case(case: TestCase, folder: Path) -> None:
    assert case.model and case.data_sets
    if not all(value.type.HasField("tensor_type") for value in [*case.model.graph.input, *case.model.graph.output]):
        return
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(case.model, folder / "model.onnx")
    for role, values in zip(("input", "output"), within_range(case), strict=True):
        for index, value in enumerate(values):
            tensor = value if isinstance(value, onnx.TensorProto) else onnx.numpy_helper.from_array(np.asarray(value))
            onnx.save_tensor(tensor, folder / f"{role}_{index}.pb")


def write_all(folder: Path) -> None:
    warnings.simplefilter("ignore")  # many cases overflow or divide by zero on purpose
    shutil.rmtree(folder, ignore_errors=True)
    for case in collect_testcases():
        if not any(re.search(pattern, case.name) for pattern in DISPUTED):
            write_case(case, folder / case.name)


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
