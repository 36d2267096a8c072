"""Time Quantlens beside ONNX Runtime and OpenVINO, in the same run. Use a quiet machine."""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import models
import numpy as np

NETWORKS = ["resnet50", "mobilenetv2", "encoder"]
LARGE_NETWORKS = ["vit", "whisper_encoder", "smollm2"]
FEEDS = 64  # or as many as a model has
OUTPUTS = {"export": "export.onnx"}  # OpenVINO goes by the ending
Words = list[str | Path | int]


def measure(words: Words, may_fail: bool = False) -> dict[str, Any]:
    """The program's JSON, with the whole process's seconds and peak memory."""
    launcher = [sys.executable, str(Path(__file__).with_name("measure.py"))]
    done = subprocess.run([*launcher, *map(str, words)], capture_output=True, text=True, check=False)
    if done.returncode != 0 and not may_fail:
        sys.exit(f"{words} failed:\n{done.stderr}")
    return dict(json.loads(done.stdout)) if done.returncode == 0 else {}


def row(title: str, mine: float, *others: float) -> None:
    cells = "".join(f" {theirs:.2f} | {mine / theirs:.2f} |" for theirs in others)
    print(f"| {title} | {mine:.2f} |{cells}", flush=True)


class Bench:
    def __init__(self, build: Path, cache: Path, scratch: Path, rounds: int, networks: list[str]) -> None:
        self.build, self.cache, self.scratch, self.rounds, self.networks = build, cache, scratch, rounds, networks

    def ours(self, command: str, name: str, *options: str | int | Path) -> Words:
        model, data = models.write(name, self.cache)
        return [
            self.build / "bin/quantlens-cli",
            command,
            model,
            "--data",
            data,
            *options,
            "-o",
            self.scratch / OUTPUTS.get(command, command),
            "--json",
        ]

    def peer(self, job: str, name: str, *rest: str | Path | int, model: Path | None = None) -> Words:
        source, data = models.write(name, self.cache)
        return [sys.executable, Path(__file__).with_name("peer.py"), job, model or source, data, *rest]

    def timed_run(self, name: str, *options: str) -> Words:
        """From HDF5, which is read between feeds. Other samples are read ahead, on a core that the peers would have."""
        data = self.cache / f"{name}.h5"
        if not data.exists():
            arrays = np.load(models.write(name, self.cache)[1])
            with h5py.File(data, "w") as file:
                file.update(arrays)
        return self.ours("run", name, "--data", data, *options)

    def peer_int8(self, name: str) -> Path:
        path = self.cache / f"{name}.peer-int8.onnx"
        if not path.exists():
            measure(self.peer("minmax", name, 2 if name in LARGE_NETWORKS else 8, path))
        return path

    def compare(self, title: str, *programs: Words, keys: tuple[str, ...] = ("ms_per_feed",) * 3) -> None:
        """Ours comes first. They take turns, so that a change in the machine's speed touches all."""
        rounds = [[measure(words)[key] for words, key in zip(programs, keys, strict=False)] for _ in range(self.rounds)]
        row(title, *map(statistics.median, zip(*rounds, strict=True)))

    def speed(self) -> None:
        """Beside ONNX Runtime, and then OpenVINO, which in INT8 runs the file that Quantlens exports for it."""
        int8 = ("--precision", "int8", "--recovery", "none")
        for name in self.networks:
            peers = (self.peer(job, name, FEEDS) for job in ("infer", "openvino"))
            self.compare(f"{name}, FP32, ms a feed", self.timed_run(name), *peers)
        for name in self.networks:
            measure(self.ours("export", name, *int8, "--samples", 2, "--target", "openvino"))
            self.compare(
                f"{name}, INT8, ms a feed",
                self.timed_run(name, *int8),
                self.peer("infer", name, FEEDS, model=self.peer_int8(name)),
                self.peer("openvino", name, FEEDS, model=self.scratch / "export.onnx"),
            )

    def scaling(self) -> None:
        """A whole command on ten times the job, against once."""
        jobs: dict[str, list[tuple[str, ...]]] = {
            "samples": [("mobilenetv2", "--data", f"random:{count}") for count in (320, 32)],
            "nodes": [(name, "--samples", "8") for name in ("wide50k", "wide5k")],
            "weights": [(name,) for name in ("dense300mb", "dense30mb")],
        }
        commands = [("run",), ("capture", "--keep", "0"), ("export", "--precision", "int8")]
        for (what, sizes), (command, *options) in itertools.product(jobs.items(), commands):
            costs = []
            for size in sizes:
                (self.scratch / "capture").unlink(missing_ok=True)  # replacing one reads it first
                costs.append(measure(self.ours(command, *size, *options)))
            large, small = costs
            for unit, key in (("s", "process_seconds"), ("peak MB", "peak_mb")):
                row(f"{command} with ten times the {what}, against once, {unit}", large[key], small[key])

    def busy(self) -> None:
        """Whole commands, since a median would hide the feeds that wait for a core."""
        sample = Path(__file__).parents[2] / "resources/sample"
        small = self.ours("run", "mobilenetv2", "--data", sample / "images.npz")
        small[2] = sample / "model.onnx"
        for name, words in (("the sample", small), *((each, self.ours("run", each)) for each in NETWORKS[1:])):
            rounds = []
            for _ in range(self.rounds):
                quiet = measure(words)["process_seconds"]
                with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as other:
                    try:
                        rounds.append((measure(words)["process_seconds"], quiet))
                    finally:
                        other.kill()
            row(
                f"{name}, a whole run beside a busy process, against alone, s",
                *map(statistics.median, zip(*rounds, strict=True)),
            )

    def exports(self) -> None:
        for name in NETWORKS:
            measure(self.ours("export", name, "--precision", "int8", "--samples", 8))
            ours, peer = (
                self.peer("infer", name, FEEDS, model=m) for m in (self.scratch / "export.onnx", self.peer_int8(name))
            )
            self.compare(f"{name}, each tool's INT8 export in ONNX Runtime, ms a feed", ours, peer)

    def wide(self) -> None:
        ours, peer = self.ours("run", "wide50k", "--samples", 1), self.peer("infer", "wide50k", 1)
        self.compare("wide50k, load, plan and one feed, s", ours, peer, keys=("process_seconds", "seconds"))

    def memory(self) -> None:
        program: list[str | Path] = [self.build / "bin/session-memory", models.write("resnet50", self.cache)[0]]
        one, eight = (int(subprocess.check_output([*program, str(count)])) / 1e6 for count in (1, 8))
        row("resnet50, peak MB with eight sessions, against one", eight, one)

    def calibration(self) -> None:
        for name in NETWORKS:
            ours = measure(self.ours("export", name, "--precision", "int8", "--recovery", "none"))
            for method in ("percentile", "minmax"):  # the first fails on an attention mask
                if peer := measure(self.peer(method, name, FEEDS, self.scratch / "peer.onnx"), may_fail=True):
                    row(
                        f"{name}, calibrate and export, against its {method}, s",
                        ours["process_seconds"],
                        peer["seconds"],
                    )
                    row(f"{name}, the same, peak MB", ours["peak_mb"], peer["peak_mb"])
                    break

    def capture(self) -> None:
        statistics_only = self.ours("capture", "resnet50", "--keep", 0)
        self.compare(
            "resnet50, with every tensor's statistics, against its plain run, ms a feed",
            statistics_only,
            self.ours("run", "resnet50"),
        )
        rates = []
        for _ in range(self.rounds):
            (self.scratch / "capture").unlink()
            without, kept = (
                measure(self.ours("capture", "resnet50", "--samples", 16, "--keep", k)) for k in (0, "all")
            )
            extra = kept["process_seconds"] - without["process_seconds"]
            rates.append((kept["bytes"] / 1e6 / extra, plain_write_rate(self.scratch / "plain", kept["bytes"])))
        row(
            "resnet50, keeping every activation, against a plain write, MB/s",
            *map(statistics.median, zip(*rates, strict=True)),
        )

    def streaming(self) -> None:
        many, few = (
            measure(self.ours("export", "resnet50", "--precision", "int8", "--data", f"random:{n}")) for n in (640, 64)
        )
        row("resnet50, peak MB to calibrate on 640 samples, against 64", many["peak_mb"], few["peak_mb"])

    def sensitivity(self) -> None:
        words = self.ours("sensitivity", "resnet50", "--precision", "int8", "--samples", 8, "--recovery", "none")
        ours = measure([*words[:-3], "--json"])
        peer = measure(self.peer("sweep", "resnet50", 8, self.scratch / "peer.onnx"))
        row(
            f"resnet50, sensitivity of {len(ours['nodes'])} nodes on 8 feeds, s",
            ours["process_seconds"],
            peer["sweep_seconds"],
        )

    def window(self) -> None:
        os.environ.update(QT_QPA_PLATFORM="offscreen", QT_LOGGING_RULES="default.warning=false")
        program = self.build / "bin/window-bench"
        print("\n| model | open to drawn, ms | flatten, ms | flat layout, ms | frame, ms | overview, ms | stall, ms |")
        print("| --- | --- | --- | --- | --- | --- | --- |")
        for name in ("resnet50", "wide5k", "wide50k", "chain50k", "fan5k"):
            rounds = [measure([program, "graph", models.write(name, self.cache)[0]]) for _ in range(self.rounds)]
            keys = ("open_ms", "flatten_ms", "layout_ms", "frame_ms", "overview_frame_ms", "stall_ms")
            cells = [f"{statistics.median(each[key] for each in rounds):.1f}" for key in keys]
            print(f"| {name} | {' | '.join(cells)} ({rounds[0]['stall_in']}) |", flush=True)
        edits = measure([program, "edits", *models.write("resnet50", self.cache)])
        usual, slowest = edits["edit_ms"], edits["slowest_edit_ms"]
        print(f"\nresnet50, from an edit to its first figure: {usual:.0f} ms, at most {slowest:.0f}")
        print(f"resnet50, from a change of method to every tensor's new range: at most {edits['method_ms']:.0f} ms")


def plain_write_rate(path: Path, size: int) -> float:
    """In MB/s, until it is on the disk, as a capture is before it gets its name."""
    block = os.urandom(1 << 20)
    start = time.perf_counter()
    with path.open("wb", buffering=0) as file:
        for _ in range(size >> 20):
            file.write(block)
        os.fsync(file.fileno())
    rate = size / 1e6 / (time.perf_counter() - start)
    path.unlink()
    return rate


PARTS: dict[str, Callable[[Bench], None]] = {
    name: getattr(Bench, name)
    for name in (
        "speed",
        "scaling",
        "busy",
        "exports",
        "wide",
        "memory",
        "calibration",
        "capture",
        "streaming",
        "sensitivity",
        "window",
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("cache", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of so many")
    networks = NETWORKS + LARGE_NETWORKS
    parser.add_argument("--models", nargs="+", choices=networks, default=networks, help="for the part `speed`")
    arguments = parser.parse_args()
    print("| case | Quantlens | peer | ratio | OpenVINO | ratio |\n| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory(dir=arguments.cache.parent) as scratch:
        for part in arguments.only:
            PARTS[part](Bench(arguments.build, arguments.cache, Path(scratch), arguments.rounds, arguments.models))


if __name__ == "__main__":
    main()
