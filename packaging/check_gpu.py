#!/usr/bin/env python3
"""Check and time Quantlens on this machine's GPU. It needs a driver, CUDA 13's libraries, and cuDNN 9.

Each result is printed as soon as it is known, and a failure stops nothing else. The table needs torch, torchvision,
transformers and onnxscript. With the device `cpu`, it tries its own steps on small inputs.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
MODELS = ("resnet50", "mobilenet_v2", "vit", "bert", "decoder")
# In the order in which they are timed, so that the time limit cuts off the least important.
COLUMNS = {
    "fp32": ["run"],
    "fp16": ["run", "--precision", "fp16"],
    "tf32": ["run", "--tf32"],
    "statistics": ["capture", "--keep", "0"],
    "int8": ["run", "--precision", "int8", "--recovery", "none"],
    "w4": ["run", "--precision", "w4", "--recovery", "none"],
}
SIGNS_OF_A_FAULT = ("differ on the first feed", "failed its check", "interprets element-wise")
NO_ONNX_RUNTIME = "ONNX Runtime is not available"

Words = Sequence[str | Path]


class StepError(Exception):
    """A step that failed, or for which there was no time."""


class Trial:
    def __init__(self, device: str, minutes: float, scratch: Path) -> None:
        self.device, self.scratch = device, scratch
        self.deadline = time.monotonic() + 60 * minutes
        self.faults = 0
        self.printing = threading.Lock()
        # NVIDIA's libraries may have come with Python packages. The empty cache makes every check run.
        wheels = [folder for site in sys.path if site for folder in Path(site).glob("nvidia/*/lib")]
        folders = [HERE / "lib", *wheels, os.environ.get("LD_LIBRARY_PATH", "/usr/local/cuda/lib64")]
        self.variables = os.environ | {"LD_LIBRARY_PATH": ":".join(map(str, folders)), "XDG_CACHE_HOME": str(scratch)}

    def say(self, line: str, is_fault: bool = False) -> None:
        with self.printing:
            self.faults += is_fault
            print(f"FAILS: {line}" if is_fault else line, flush=True)

    def call(self, words: Words, seconds: float, is_own: bool = True) -> str:
        seconds = min(seconds, self.deadline - time.monotonic())
        if seconds <= 0:
            raise StepError("not reached within the time limit")
        variables = self.variables if is_own else None
        try:
            done = subprocess.run(words, capture_output=True, text=True, timeout=seconds, env=variables)
        except subprocess.TimeoutExpired:
            raise StepError(f"stopped after {seconds:.0f} s") from None
        if done.returncode != 0:
            raise StepError(f"exit status {done.returncode}\n{done.stdout[-12000:]}{done.stderr[-2000:]}")
        return done.stdout

    def quantlens(self, *words: str | Path) -> Words:
        return [HERE / "bin/quantlens-cli", *words, "--device", self.device]

    def torch(self, job: str, name: str, seconds: float) -> str:
        words: Words = [sys.executable, HERE / "gpu_models.py", job, name, self.device, self.scratch / name]
        return self.call(words, seconds, is_own=False)

    def show(self, label: str, words: Words, lines: int = 1) -> None:
        """Prints the last lines of a command's output."""
        try:
            self.say(f"{label}: " + "\n".join(self.call(words, 90).splitlines()[-lines:]))
        except StepError as error:
            self.say(f"{label}: {error}", True)

    def run_case(self, label: str, folder: Path, command: str, *options: str) -> dict[str, Any] | None:
        """The report of a command on a folder's model. Its first feed compares each step with the CPU."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as output:
            files = (folder / "model.onnx", "--data", folder / "samples", "-o", Path(output, "result.h5"))
            try:
                report: dict[str, Any] = json.loads(self.call(self.quantlens(command, *files, *options, "--json"), 90))
            except StepError as error:
                if NO_ONNX_RUNTIME in str(error) and folder.name not in MODELS:
                    self.say(f"{label}: skipped, since it needs ONNX Runtime, which this archive has no room for")
                else:
                    self.say(f"{label}: {error}", True)
                return None
        for warning in report["warnings"]:
            is_fault = any(sign in warning for sign in SIGNS_OF_A_FAULT)
            if is_fault or folder.name in MODELS:
                self.say(f"{label}: {warning}", is_fault)
            if is_fault:
                return None
        return report


def check_kernels(trial: Trial, pool: ThreadPoolExecutor) -> list[Future[None]]:
    """Returns the checks that go on in the background."""
    sample = ("--model", HERE / "sample/model.onnx", "--data", HERE / "sample/images.npz")
    trial.show("kernels, and the sample's activations", trial.quantlens("doctor", *sample), lines=1000)
    resnet = trial.quantlens("doctor", "--model", HERE / "resnet50.onnx", "--data", "random:2")
    checks = [pool.submit(trial.show, "ResNet-50's activations", resnet)]
    if trial.device == "cpu" or not shutil.which("compute-sanitizer"):
        trial.say("compute-sanitizer did not run")
        return checks
    for tool in ("memcheck", "racecheck"):
        words = ["compute-sanitizer", "--error-exitcode", "1", "--tool", tool, *trial.quantlens("doctor")]
        checks.append(pool.submit(trial.show, f"compute-sanitizer's {tool}", words))
    return checks


def check_hazards(trial: Trial) -> None:
    cases = sorted((HERE / "hazards").iterdir())

    def passes(case: Path, column: str) -> bool:
        return trial.run_case(f"{case.name}, {column}", case, *COLUMNS[column], "--threads", "1") is not None

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for column in ("statistics", "fp16", "int8"):
            passed = sum(pool.map(passes, cases, [column] * len(cases)))
            trial.say(f"hazard cases, {column}: {passed} of {len(cases)} agree with the CPU")


def time_models(trial: Trial, names: list[str]) -> None:
    ours: dict[tuple[str, str], float] = {}
    theirs: dict[str, dict[str, float]] = {}
    for column, words in COLUMNS.items():
        for name in names:
            start = time.monotonic()
            if report := trial.run_case(f"{name}, {column}", trial.scratch / name, *words):
                ours[name, column] = report["ms_per_feed"]
                trial.say(
                    f"{name}, {column}: {ours[name, column]:.2f} ms a feed; {time.monotonic() - start:.1f} s in all"
                )
            if name in theirs:
                continue
            theirs[name] = {}
            try:
                theirs[name] = json.loads(trial.torch("time", name, 90))
                trial.say(f"{name}, PyTorch eager: {theirs[name]}")
            except StepError as error:
                trial.say(f"{name}, PyTorch eager: {error}", True)

    def cell(name: str, column: str) -> str:
        figure = f"{ours[name, column]:.1f}" if (name, column) in ours else "none"
        return f"{figure} ({theirs[name][column]:.1f})" if column in theirs[name] else figure

    trial.say("Median milliseconds for a feed, with transfers, and PyTorch eager's in brackets")
    rows = [["model", *COLUMNS], ["---"] * (len(COLUMNS) + 1)]
    for row in rows + [[name, *(cell(name, column) for column in COLUMNS)] for name in names]:
        trial.say(f"| {' | '.join(row)} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cuda", help="cuda[:N] or cpu")
    parser.add_argument("--minutes", type=float, default=5, help="the time limit (default: 5)")
    parser.add_argument("--models", nargs="*", choices=MODELS, default=MODELS, help="those to time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(MODELS) + 3) as pool:
        trial = Trial(options.device, options.minutes, Path(scratch))
        # The models are made on the CPU during the checks. Nothing else runs while they are timed.
        making = {name: pool.submit(trial.torch, "make", name, 30 * options.minutes) for name in options.models}
        checks = check_kernels(trial, pool)
        check_hazards(trial)
        for check in checks:
            check.result()
        for name, made in making.items():
            if error := made.exception():
                trial.say(f"{name} could not be made: {error}", True)
        time_models(trial, [name for name, made in making.items() if not made.exception()])
        trial.say(f"Steps that failed: {trial.faults}")
        return int(trial.faults > 0)


if __name__ == "__main__":
    sys.exit(main())
