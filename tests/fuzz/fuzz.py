"""Fuzz the code that reads outside files, under AddressSanitizer and UndefinedBehaviorSanitizer.

Each fuzzer keeps its corpus, its log and its findings in FOLDER/NAME. To see a finding's report, run
`./dev fuzz NAME --replay FILE`.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
import onnx

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
import graphs
import hazards

LARGEST = 100_000


def seed_graph(g: graphs.Graph) -> None:
    features = g.op("Relu", g.conv(g.input("x", ["batch", 2, 4, 4], lambda _: g.normal(1, 2, 4, 4)), 2, 3))
    g.output(g.dense(g.op("Flatten", features), 48, 4))


def models(_: Path) -> Iterator[bytes]:
    """ONNX's node tests with their later inputs as weights, since noise makes no valid axes, and the hazards."""
    for case in sorted(Path(onnx.__file__).parent.glob("backend/test/data/node/*")):
        model = onnx.load(case / "model.onnx")
        for index, given in reversed(list(enumerate(model.graph.input))):
            if index > 0 and given.type.HasField("tensor_type"):
                weight = onnx.load_tensor(case / f"test_data_set_0/input_{index}.pb")
                if weight.data_type in (onnx.TensorProto.INT64, onnx.TensorProto.FLOAT) and len(weight.raw_data) <= 64:
                    values = onnx.numpy_helper.to_array(weight)  # as a list, whose numbers the mutator sees
                    weight = onnx.helper.make_tensor("", weight.data_type, weight.dims, values.ravel())
                weight.name = given.name
                model.graph.initializer.append(weight)
                del model.graph.input[index]
        for output in model.graph.output:
            output.ClearField("type")  # which the mutator would only waste its time on
        if "expanded" not in case.name:
            yield model.SerializeToString()
    for hazard in hazards.CASES.values():
        graph = graphs.Graph(np.random.default_rng(0))
        hazard.build(graph)
        yield hazard.model(graph).SerializeToString()


def arrays(_: Path) -> Iterator[bytes]:
    samples = np.ones((3, 2, 4, 4), np.float32)
    for array in (samples, np.asfortranarray(samples), samples.astype(">f8")[:, None], np.arange(3), np.eye(3) > 0):
        for save in (np.save, np.savez, np.savez_compressed):
            save(file := BytesIO(), array)
            yield file.getvalue()


def recipes(_: Path) -> Iterator[bytes]:
    manual = (Path(__file__).parents[2] / "docs/formats.md").read_text()
    example = json.loads(manual.split("```json")[1].split("```")[0])
    for precision in ("fp16", "bf16", "int8", "int8-dynamic"):
        yield json.dumps(example | {"precision": precision, "strip_prefix": "", "ranges": {"x": [-1e3, 2.5]}}).encode()


def captures(home: Path) -> Iterator[bytes]:
    yield (home / "sound.h5").read_bytes()


SEEDS: dict[str, Callable[[Path], Iterator[bytes]]] = {
    "model": models,
    "arrays": arrays,
    "recipe": recipes,
    "capture": captures,
}


def prepare(build: Path, home: Path) -> None:
    if home.exists():
        return
    graphs.Case(seed_graph).write(home)
    words = ["capture", "model.onnx", "--data", "random:2", "-o", "sound.h5"]
    subprocess.run([str(build / "bin/quantlens-cli"), *words], cwd=home, check=True, capture_output=True)
    (home / "corpus").mkdir()
    for index, seed in enumerate(SEEDS[home.name](home)):
        if len(seed) <= LARGEST:
            (home / "corpus" / f"seed-{index}").write_bytes(seed)


def fuzz(build: Path, home: Path, seconds: int, replay: Path | None) -> bool:
    prepare(build, home)
    words = [str(build / f"bin/fuzz_{home.name}"), "-timeout=20", "-rss_limit_mb=4000", "-detect_leaks=0"]
    with tempfile.TemporaryDirectory() as scratch:
        settings = {
            **os.environ,
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":alloc_dealloc_mismatch=0:detect_leaks=0",
            "OMP_NUM_THREADS": "1",
            "QUANTLENS_MEMORY_MB": "8",
            "TMPDIR": scratch,
        }
        if replay:
            return subprocess.run([*words, str(replay.resolve())], cwd=home, env=settings, check=False).returncode == 0
        settings["ASAN_OPTIONS"] += ":malloc_context_size=0:quarantine_size_mb=16:symbolize=0"  # for speed
        shutil.rmtree(home / "findings", ignore_errors=True)
        (home / "findings").mkdir()
        words += ["-fork=1", "-ignore_crashes=1", "-ignore_timeouts=1", "-ignore_ooms=1", f"-max_len={LARGEST}"]
        words += [f"-max_total_time={seconds}", "-artifact_prefix=findings/", "-report_slow_units=100"]
        words += ["-print_funcs=0", "corpus"]
        with (home / "log").open("w") as log:
            subprocess.run(words, cwd=home, env=settings, stdout=log, stderr=log, check=False)
    runs = re.findall(r"^#(\d+):", (home / "log").read_text(errors="replace"), re.MULTILINE)
    findings = sorted((home / "findings").iterdir())
    print(f"{home.name}: {runs[-1] if runs else 0} inputs, {len(findings)} findings", *findings, sep="\n  ", flush=True)
    return bool(runs) and not findings


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("folder", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(SEEDS)}; by default all")
    parser.add_argument("--seconds", type=int, default=600, help="for each")
    parser.add_argument("--replay", type=Path, metavar="FILE")
    given = parser.parse_args()
    if unknown := set(given.names) - set(SEEDS):
        parser.error(f"no such fuzzer: {', '.join(unknown)}")
    verdicts = [fuzz(given.build, given.folder / name, given.seconds, given.replay) for name in given.names or SEEDS]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
