"""Time the Python module: arrays against files, memory on a stream, and how soon a call notices Ctrl+C.

python_module.py MODEL SAMPLES_DIR

SAMPLES_DIR has one .npz file for each feed. The module must be importable, as under `./dev python`.
"""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import quantlens as ql

SAMPLE = Path(__file__).resolve().parents[2] / "resources/sample/model.onnx"
STREAM = """
import re, sys, time, numpy as np, quantlens as ql
rng, start = np.random.default_rng(0), time.perf_counter()
feeds = ({"image": rng.standard_normal((1, 1, 28, 28), np.float32)} for _ in range(int(sys.argv[2])))
ql.Project(sys.argv[1], data=feeds).quantize("int8")
kilobytes = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(f"| {sys.argv[2]} | {kilobytes / 1000:.1f} | {time.perf_counter() - start:.1f} |")
"""


def time_calibration(model: Path, folder: Path) -> None:
    feeds = [dict(np.load(path)) for path in sorted(folder.glob("*.npz"))]
    sources: dict[str, Callable[[], Any]] = {"files": lambda: folder, "arrays": lambda: feeds}
    sources["a generator"] = lambda: iter(feeds)
    print("| calibrating INT8 from | s, without recovery | s, by default |\n| --- | --- | --- |")
    seconds: dict[tuple[str, str], list[float]] = {key: [] for key in itertools.product(sources, ("none", "auto"))}
    for _, (name, recovery) in itertools.product(range(5), seconds):
        start = time.perf_counter()
        ql.Project(model, sources[name]()).quantize("int8", recovery=recovery)
        seconds[name, recovery].append(time.perf_counter() - start)
    for name in sources:
        plain, default = (statistics.median(seconds[name, recovery]) for recovery in ("none", "auto"))
        print(f"| {name} | {plain:.2f} | {default:.2f} |")


def measure_stream() -> None:
    print("\n| feeds of a generator | peak MB | s |\n| --- | --- | --- |", flush=True)
    for count in (1000, 100_000):
        subprocess.run([sys.executable, "-c", STREAM, str(SAMPLE), str(count)], check=True)


def time_interruptions(model: Path, folder: Path, scratch: Path) -> None:
    """The module calls an observer whenever it looks for Ctrl+C, so the longest silence is the longest wait."""
    moments: list[tuple[float, str]] = []
    project = ql.Project(model, folder, progress=lambda stage, *_: moments.append((time.perf_counter(), stage)))
    print("\n| call | s | longest wait, s | after |\n| --- | --- | --- | --- |")
    calls: dict[str, Callable[[], object]] = {
        "quantize w4": partial(project.quantize, "w4"),
        "export w4": partial(project.export, scratch / "w4.onnx"),
        "quantize int8": partial(project.quantize, "int8"),
        "export int8": partial(project.export, scratch / "int8.onnx"),
        "evaluate": project.evaluate,
        "verify": partial(project.verify, scratch / "int8.onnx"),
        "compare": project.compare,
        "capture": project.capture,
        "sensitivity": partial(project.sensitivity, samples=2),
    }
    for name, call in calls.items():
        moments[:] = [(time.perf_counter(), "the start")]
        call()
        moments.append((time.perf_counter(), ""))
        wait, stage = max((later[0] - earlier[0], earlier[1]) for earlier, later in itertools.pairwise(moments))
        print(f"| {name} | {moments[-1][0] - moments[0][0]:.1f} | {wait:.2f} | {stage} |", flush=True)


def main() -> None:
    model, folder = map(Path, sys.argv[1:])
    warnings.simplefilter("ignore", ql.QuantlensWarning)
    time_calibration(model, folder)
    measure_stream()
    with tempfile.TemporaryDirectory() as scratch:
        time_interruptions(model, folder, Path(scratch))


if __name__ == "__main__":
    main()
