"""What NVIDIA's compiler makes of the kernels that are not generated. It needs no GPU."""

import os
import re
import subprocess
from pathlib import Path

import pytest

NVCC = os.environ.get("QUANTLENS_NVCC", "")
SOURCE = Path(os.environ["QUANTLENS_SOURCE"])
INTERPRETER = "Program"  # it indexes its registers by the program's operands
STREAMING = [
    "Copy",
    "Take",
    "Pool",
    "Softmax",
    "Normalize",
    "Finish",
    "Patch",
    "RowTotals",
    "Depthwise",
    "RoundBlocks",
    "Rotation",
    "Histogram",
    "ChannelRange",
    "Difference",
]
WITH_FLOAT64 = ["Histogram", "Difference"]  # for their totals

pytestmark = pytest.mark.skipif(not Path(NVCC).is_file(), reason="the GPU module was not built")


def task_of(symbol):
    return re.search(r"\d([A-Z][A-Za-z]+)Task", symbol)[1]


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """The PTX and the assembler's report of each task."""
    folder = tmp_path_factory.mktemp("cuda")
    options = ["-std=c++20", "--fmad=false", "-arch=sm_90", "-cubin", "--keep", "--resource-usage", f"-I{SOURCE}"]
    command = [NVCC, "-ccbin", os.environ["QUANTLENS_CXX"], *options, SOURCE / "kernels/cuda/launch.cu"]
    report = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stderr
    entries = (folder / "launch.ptx").read_text().split(".entry ")[1:]
    reports = report.split("Compiling entry function ")[1:]
    return {task_of(text): text for text in entries}, {task_of(text): text for text in reports}


def test_only_the_interpreter_uses_local_memory(compiled):
    _, reports = compiled
    assert {task for task, text in reports.items() if " 0 bytes stack frame, 0 bytes spill" not in text} == {
        INTERPRETER
    }


@pytest.mark.parametrize("task", STREAMING)
def test_contiguous_data_is_loaded_16_bytes_at_a_time(compiled, task):
    assert re.search(r"ld\.global(\.nc)?\.v4\.[buf]32", compiled[0][task])


def test_only_statistics_compute_in_float64(compiled):
    computing = {task for task, text in compiled[0].items() if re.search(r"\b(add|mul|fma|div)\.\S*f64", text)}
    assert computing - {INTERPRETER} == set(WITH_FLOAT64)
