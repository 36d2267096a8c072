"""Fuzz the code that reads outside files, under AddressSanitizer and UndefinedBehaviorSanitizer.

Each fuzzer keeps its corpus, its log and its findings in FOLDER/NAME. To see a finding's report, run
`./dev fuzz NAME --replay FILE`.
"""

import argparse
import base64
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
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
import decoders
import feeding
import graphs
import hazards
import judge
import node_cases
import pairs
import test_tokenizers

LARGEST = 100_000


def seed_graph(g: graphs.Graph) -> None:
    features = g.op("Relu", g.conv(g.input("x", ["batch", 2, 4, 4], lambda _: g.normal(1, 2, 4, 4)), 2, 3))
    g.output(g.dense(g.op("Flatten", features), 48, 4))


def models(home: Path) -> Iterator[bytes]:
    """ONNX's node tests with their later inputs as weights, since noise makes no valid axes, and the hazards."""
    node_cases.write_all(home / "cases")
    for case in sorted((home / "cases").iterdir()):
        model = onnx.load(case / "model.onnx")
        for index, given in reversed(list(enumerate(model.graph.input))):
            if index > 0 and given.type.HasField("tensor_type"):
                weight = onnx.load_tensor(case / f"input_{index}.pb")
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


def dumps(_: Path) -> Iterator[bytes]:
    rng = np.random.default_rng(0)
    for batch in (1, 2):
        shapes = {"x": (2, 4, 4), "(input)": (4, 4, 2), "conv#2": (48,), "(output)": (4,)}
        tensors = {name: rng.standard_normal((batch, *shape), np.float32) for name, shape in shapes.items()}
        np.savez(file := BytesIO(), **tensors)
        yield file.getvalue()
        outputs = {}
        for name, values in tensors.items():
            np.save(file := BytesIO(), values)
            outputs[name] = {"values": {"array": base64.b64encode(file.getvalue()).decode()}}
        yield json.dumps({"lst": [["runner", [{"outputs": outputs}]]]}).encode()


def recipes(_: Path) -> Iterator[bytes]:
    manual = (Path(__file__).parents[2] / "docs/formats.md").read_text()
    example = json.loads(manual.split("```json")[1].split("```")[0])
    for precision in ("fp16", "bf16", "int8", "int8-dynamic"):
        yield json.dumps(example | {"precision": precision, "strip_prefix": "", "ranges": {"x": [-1e3, 2.5]}}).encode()
    first = {"recipe": example, "name": "first", "quality": {"output_sqnr": 20.5, "accuracy": 0.9}, "bytes": 100}
    measured = {"runtime": "onnxruntime", "ms_per_feed": 1.5, "source_ms_per_feed": 3}
    second = {"recipe": example, "from": 1, "unseen": {"kl": 0.1}, "measured": measured, "mac_share": 0.5}
    yield json.dumps(example | {"attempts": [first, second]}).encode()


def captures(home: Path) -> Iterator[bytes]:
    yield (home / "sound.h5").read_bytes()


def tokenizers(_: Path) -> Iterator[bytes]:
    for family in test_tokenizers.FAMILIES:
        for text in test_tokenizers.texts(1, count=3):
            yield f"{test_tokenizers.trained(family)}\0{text}".encode()


def write_text_model(home: Path) -> None:
    (home / "text").mkdir()
    decoders.write("genai", home / "text")


def tables(home: Path) -> Iterator[bytes]:
    write_text_model(home)
    feeding.model_taking(home / "numbers", x=(np.float32, ["batch", 2]))
    rows = [["id", "x0", "x1", "text", "label"], ["1", "0.5", "-2e3", '"w1 w2, ""w3"""', "good"]]
    rows += [["2", "1", "7", "w4 w5 w6", "bad"], [], ["3", "0", "0", '"w7\nw8"', "good"]]
    for separator in ",;\t|":
        table = "\r\n".join(map(separator.join, rows))
        yield table.encode()
        yield f"\ufeffA title\n\n{table}\n".encode()
    yield b"good\nbad\n"
    yield b'{"text": "w1 w2", "x0": 1, "x1": 2.5, "label": 0}\n{"text": "w3", "x0": -1, "x1": 0, "label": 1}\n'


def side_files(home: Path) -> Iterator[bytes]:
    write_text_model(home)
    feeding.model_taking(home / "picture", x=(np.float32, ["batch", 3, "height", "width"]))
    (home / "picture/samples").mkdir()
    Image.new("RGB", (9, 7), "teal").save(home / "picture/samples/0.png")
    colours = {"do_normalize": True, "image_mean": [0.5] * 3, "image_std": 0.2, "rescale_factor": 0.004, "resample": 3}
    for settings in (
        {"hidden_size": 64, "num_attention_heads": 4, "max_position_embeddings": 64, "id2label": {"0": "a", "1": "b"}},
        {"head_dim": 16, "model_max_length": 32, "pad_token_id": 0, "eos_token_id": [1, 2]},
        {"model": {"decoder": {"head_size": 16}}},
        colours | {"do_resize": True, "size": {"height": 8, "width": 8}},
        colours | {"size": {"shortest_edge": 8}, "crop_pct": 0.875, "image_processor_type": "ConvNextImageProcessor"},
        colours | {"size": 8, "do_center_crop": True, "crop_size": 6, "do_flip_channel_order": True},
        {"feature_extractor_type": "WhisperFeatureExtractor", "feature_size": 80, "n_fft": 400, "hop_length": 160},
        {"feature_extractor_type": "Wav2Vec2FeatureExtractor", "sampling_rate": 16000, "do_normalize": True},
    ):
        yield json.dumps(settings).encode()


def annotations(home: Path) -> Iterator[bytes]:
    (home / "samples").mkdir()
    pictures = [{"id": k, "file_name": f"{k}.png", "width": 9, "height": 7} for k in range(2)]
    boxes = [{"image_id": k, "category_id": k + 1, "bbox": [1, 2, 3.5, 4], "iscrowd": k} for k in range(2)]
    classes = [{"id": 1, "name": "dog"}, {"id": 2, "name": "Cat"}]
    yield json.dumps({"images": pictures, "annotations": boxes, "categories": classes}).encode()
    yield b"0 0.5 0.5 0.2 0.3\n1 0.1 0.1 0.2 0.1 0.2 0.3\n"
    yield b"file\ttext\n0.png\tone two\n1.png\tthree\n"
    yield b"0 ONE TWO\n1 THREE\n"
    yield b'{"file": "0.png", "text": "one"}\n{"file": "1.png", "text": "two"}\n'
    turns = [{"role": "user", "content": [{"text": "Hi"}]}, {"role": "assistant", "tool_calls": []}]
    chats = [{"messages": turns, "tools": "[{}]"}, {"system": "Be", "conversations": [{"from": "gpt", "value": "Yes"}]}]
    yield json.dumps(chats).encode()
    yield "\n".join(map(json.dumps, chats)).encode()


def folders(home: Path) -> Iterator[bytes]:
    yield (pairs.write(home, hears=True) / "generation_config.json").read_bytes()
    for settings in (
        {"decoder_start_token_id": 0, "eos_token_id": [1], "forced_decoder_ids": [[1, 2]], "forced_bos_token_id": 3},
        {"architectures": ["Wav2Vec2ForCTC"], "pad_token_id": 0, "word_delimiter_token": "|"},
        {"<pad>": 0, "A": 1, "|": 2, "B": 3},
        {"model": {"decoder": {"filename": "onnx/decoder_model_merged.onnx"}, "vision": {"filename": "onnx/x.onnx"}}},
        {"chat_template": [{"name": "default", "template": "{{ messages }}"}], "bos_token": {"content": "<s>"}},
    ):
        yield json.dumps(settings).encode()


def tiffs(_: Path) -> Iterator[bytes]:
    picture = Image.fromarray(np.arange(63, dtype=np.uint16).reshape(7, 9) * 1000)
    for compression in ("raw", "tiff_lzw", "packbits"):
        picture.save(file := BytesIO(), "TIFF", compression=compression, strip_size=40)
        yield file.getvalue()


def device_caches(_: Path) -> Iterator[bytes]:
    yield b'3 1 "a product" "it is \\"wrong\\""\n'
    yield b"0123456789abcdef0123456789abcdef\n"


SEEDS: dict[str, Callable[[Path], Iterator[bytes]]] = {
    "model": models,
    "arrays": arrays,
    "dump": dumps,
    "recipe": recipes,
    "capture": captures,
    "tokenizer": tokenizers,
    "tables": tables,
    "side_files": side_files,
    "annotations": annotations,
    "folder": folders,
    "tiff": tiffs,
    "device_cache": device_caches,
}


def prepare(home: Path) -> None:
    if home.exists():
        return
    graphs.Case(seed_graph).write(home)
    words = ["capture", "model.onnx", "--data", "random:2", "-o", "sound.h5"]
    subprocess.run([judge.CLI, *words], cwd=home, check=True, capture_output=True)
    (home / "corpus").mkdir()
    for index, seed in enumerate(SEEDS[home.name](home)):
        if len(seed) <= LARGEST:
            (home / "corpus" / f"seed-{index}").write_bytes(seed)


def fuzz(build: Path, home: Path, seconds: int, replay: Path | None) -> bool:
    prepare(home)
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
