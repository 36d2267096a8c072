"""Set what `feeds` makes of text, pictures and sound beside `transformers`' own processors, and measure its memory.

    raw_samples.py CLI DATA

DATA is as for zoo.py. It prints two Markdown tables.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import soundfile
import transformers
from check_models import spoken
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper
from PIL import Image
from recovery import cost_of
from tokenizers import Tokenizer

TOKENIZERS = [
    "google-bert/bert-base-uncased",
    "distilbert/distilgpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-t5/t5-small",
]
PROCESSORS = ["google/vit-base-patch16-224", "microsoft/resnet-50"]
EXTRACTORS = {"openai/whisper-tiny": [1, 80, 3000], "facebook/wav2vec2-base-960h": [1, "samples"]}


def write_identity(folder, name, shape):
    kind = TensorProto.INT64 if name == "input_ids" else TensorProto.FLOAT
    values = [helper.make_tensor_value_info(each, kind, shape) for each in (name, "y")]
    graph = helper.make_graph([helper.make_node("Identity", [name], ["y"])], "graph", values[:1], values[1:])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), folder / "model.onnx"
    )


def feeds(cli, folder, name, shape, *options):
    write_identity(folder, name, shape)
    subprocess.run([cli, "feeds", folder, *map(str, options), "-o", folder / "feeds"], check=True, capture_output=True)
    return [np.load(path)[name][0] for path in sorted((folder / "feeds").iterdir())]


def text_rows(cli, data, folder):
    for repository in TOKENIZERS:
        tokenizer = Tokenizer.from_file(file := hf_hub_download(repository, "tokenizer.json"))
        pairs = []
        for path in [*data.glob("sst2-*.tsv"), *data.glob("wikitext2-*.txt")]:
            options = ["input_ids", [1, "tokens"], "--data", path, "--tokenizer", file]
            lines = [line.split("\t")[0] for line in path.read_text().split("\n") if line.strip()]
            pairs += zip(
                (each.ids for each in tokenizer.encode_batch(lines)), feeds(cli, folder, *options), strict=True
            )
            if path.suffix == ".txt":
                whole = tokenizer.encode(path.read_text(), add_special_tokens=False)
                length = 256 - tokenizer.num_special_tokens_to_add(False)
                whole.truncate(length)
                parts = [part for part in (whole, *whole.overflowing) if len(part) == length]
                windows = [tokenizer.post_process(part).ids for part in parts]
                pairs += zip(windows, feeds(cli, folder, *options, "--window", 256), strict=True)
        yield (
            repository,
            f"{len(pairs):,} lines and windows",
            f"{sum(not np.array_equal(*pair) for pair in pairs)} differ",
        )


def picture_rows(cli, data, folder):
    (folder / "pictures").mkdir()
    sizes = np.random.default_rng(0).integers(150, 700, (100, 2))
    for path, size in zip(sorted(data.glob("imagenet/*.jpg"))[::10], sizes, strict=True):
        Image.open(path).resize(size.tolist()).save(folder / "pictures" / path.name)
    pictures = [Image.open(path).convert("RGB") for path in sorted((folder / "pictures").iterdir())]
    for repository in PROCESSORS:
        processor = transformers.AutoImageProcessor.from_pretrained(repository, backend="pil")
        options = [
            "--data",
            folder / "pictures",
            "--preprocessor",
            hf_hub_download(repository, "preprocessor_config.json"),
        ]
        got = np.stack(feeds(cli, folder, "x", [1, 3, "height", "width"], *options))
        errors = np.abs(got - processor(pictures, return_tensors="np")["pixel_values"]).max((0, 2, 3))
        yield repository, "100 pictures", f"{(255 * errors * processor.image_std).max():.2f} grey levels"


def sound_rows(cli, data, folder):
    (folder / "clips").mkdir()
    lines = (data / "sst2-dev.tsv").read_text().splitlines()[:10]
    for index, line in enumerate(lines):
        soundfile.write(folder / "clips" / f"{index}.flac", spoken(line.split("\t")[0]), 16000)
    clips = [soundfile.read(path)[0] for path in sorted((folder / "clips").iterdir())]
    for repository, shape in EXTRACTORS.items():
        extractor = transformers.AutoFeatureExtractor.from_pretrained(repository)
        options = [
            "--data",
            folder / "clips",
            "--preprocessor",
            hf_hub_download(repository, "preprocessor_config.json"),
        ]
        wanted = [extractor(clip, sampling_rate=16000)[extractor.model_input_names[0]][0] for clip in clips]
        errors = [np.abs(a - b).max() for a, b in zip(wanted, feeds(cli, folder, "x", shape, *options), strict=True)]
        yield repository, "10 clips", f"{max(errors):.1g}"


def peaks(cli, data, folder, count):
    """Of a run through a model that does nothing, so that the samples' own share shows."""

    def peak(name, shape, *options):
        write_identity(folder, name, shape)
        (folder / "run.h5").unlink(missing_ok=True)  # which would be read, to see that it may be replaced
        return f"{cost_of([cli, 'capture', folder, *options, '--keep', '0', '--json', '-o', folder / 'run.h5'])[1]:.0f}"

    lines = np.resize((data / "sst2-dev.tsv").read_text().splitlines(), count)
    shutil.copyfile(hf_hub_download(TOKENIZERS[0], "tokenizer.json"), folder / "tokenizer.json")
    for name in ("lines.txt", "rows.tsv"):
        (folder / name).write_text("\n".join(lines))
    (many := folder / str(count)).mkdir()
    sources = sorted(data.resolve().glob("imagenet/*.jpg"))
    for index in range(count):
        (many / f"{index}.jpg").symlink_to(sources[index % len(sources)])
    yield peak("input_ids", [1, "tokens"], "--data", folder / "lines.txt")
    yield peak("input_ids", [1, "tokens"], "--data", folder / "lines.txt", "--window", "256")
    yield peak("input_ids", [1, "tokens"], "--data", folder / "rows.tsv", "--label-column", "2")
    yield peak("x", [1, 3, 32, 32], "--data", many)


def main(cli, data, folder):
    print("| as published with | on | the largest difference |\n" + "| --- " * 3 + "|")
    for rows in (text_rows, picture_rows, sound_rows):
        for row in rows(cli, data, folder):
            print("|", " | ".join(row), "|", flush=True)
    print("\n| peak MB on | lines | windows | labelled rows | pictures |\n" + "| --- " * 5 + "|")
    for count in (1000, 100_000):
        print(f"| {count:,} |", " | ".join(peaks(cli, data, folder, count)), "|", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(sys.argv[2]), Path(scratch))
