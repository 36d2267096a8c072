"""Time Quantlens beside ONNX Runtime, in the same run. Use a quiet machine."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import models

NETWORKS = ["resnet50", "mobilenetv2", "encoder"]
FEEDS = 64
Words = list[str | Path | int]


def measure(words: Words) -> dict[str, float]:
    """The program's JSON, and the seconds that the whole process took."""
    start = time.perf_counter()
    done = subprocess.run([str(word) for word in words], stdout=subprocess.PIPE, check=True)
    return {**json.loads(done.stdout), "process_seconds": time.perf_counter() - start}


class Bench:
    def __init__(self, build: Path, cache: Path, scratch: Path, rounds: int) -> None:
        self.build, self.cache, self.scratch, self.rounds = build, cache, scratch, rounds

    def ours(self, command: str, name: str, *options: str | int) -> Words:
        model, data = models.write(name, self.cache)
        return [
            self.build / "bin/quantlens-cli",
            command,
            model,
            "--data",
            data,
            *options,
            "-o",
            self.scratch / command,
            "--json",
        ]

    def peer(self, job: str, name: str, *rest: str | Path | int, model: Path | None = None) -> Words:
        source, data = models.write(name, self.cache)
        return [sys.executable, Path(__file__).with_name("peer.py"), job, model or source, data, *rest]

    def peer_int8(self, name: str) -> Path:
        path = self.cache / f"{name}.peer-int8.onnx"
        if not path.exists():
            measure(self.peer("minmax", name, 8, path))
        return path

    def compare(
        self, title: str, ours: Words, peer: Words, keys: tuple[str, str] = ("ms_per_feed", "ms_per_feed")
    ) -> None:
        """The two take turns, so that a change in the machine's speed touches both."""
        rounds = [(measure(ours)[keys[0]], measure(peer)[keys[1]]) for _ in range(self.rounds)]
        mine, theirs = (statistics.median(side) for side in zip(*rounds, strict=True))
        print(f"| {title} | {mine:.2f} | {theirs:.2f} | {mine / theirs:.2f} |", flush=True)

    def speed(self) -> None:
        for name in NETWORKS:
            self.compare(f"{name}, FP32, ms a feed", self.ours("run", name), self.peer("infer", name, FEEDS))
        for name in NETWORKS:
            peer = self.peer("infer", name, FEEDS, model=self.peer_int8(name))
            self.compare(f"{name}, INT8, ms a feed", self.ours("run", name, "--precision", "int8"), peer)

    def exports(self) -> None:
        for name in NETWORKS:
            measure(self.ours("export", name, "--precision", "int8", "--samples", 8))
            ours, peer = (
                self.peer("infer", name, FEEDS, model=m) for m in (self.scratch / "export", self.peer_int8(name))
            )
            self.compare(f"{name}, each tool's INT8 export in ONNX Runtime, ms a feed", ours, peer)

    def wide(self) -> None:
        ours, peer = self.ours("run", "wide50k", "--samples", 1), self.peer("infer", "wide50k", 1)
        self.compare("wide50k, load, plan and one feed, s", ours, peer, ("process_seconds", "seconds"))

    def memory(self) -> None:
        program: list[str | Path] = [self.build / "bin/session-memory", models.write("resnet50", self.cache)[0]]
        one, eight = (int(subprocess.check_output([*program, str(count)])) / 1e6 for count in (1, 8))
        print(f"\nresnet50, peak memory: {one:.0f} MB with one session, {eight:.0f} MB with 8: {eight / one:.2f}x")


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part for part in (Bench.speed, Bench.exports, Bench.wide, Bench.memory)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("cache", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of so many")
    arguments = parser.parse_args()
    print("| case | Quantlens | ONNX Runtime | ratio |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.only:
            PARTS[part](Bench(arguments.build, arguments.cache, Path(scratch), arguments.rounds))


if __name__ == "__main__":
    main()
