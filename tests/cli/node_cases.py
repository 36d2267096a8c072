"""Writes ONNX's node tests, which its Python package holds only as the code that computes them.

usage: node_cases.py FOLDER

Each case becomes FOLDER/NAME with model.onnx, input_K.pb and output_K.pb. Cases that pass sequences, maps or optional
values are left out. Whatever the folder held is removed.
"""

import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase


def write_case(case: TestCase, folder: Path) -> None:
    assert case.model and case.data_sets
    if not all(value.type.HasField("tensor_type") for value in [*case.model.graph.input, *case.model.graph.output]):
        return
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(case.model, folder / "model.onnx")
    for role, values in zip(("input", "output"), case.data_sets[0], strict=True):
        for index, value in enumerate(values):
            tensor = value if isinstance(value, onnx.TensorProto) else onnx.numpy_helper.from_array(np.asarray(value))
            onnx.save_tensor(tensor, folder / f"{role}_{index}.pb")


def write_all(folder: Path) -> None:
    warnings.simplefilter("ignore")  # many cases overflow or divide by zero on purpose
    shutil.rmtree(folder, ignore_errors=True)
    for case in collect_testcases():
        write_case(case, folder / case.name)


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
