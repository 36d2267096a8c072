"""Export trained models to ONNX, each with real feeds to calibrate on and others to test on.

    zoo.py DATA FOLDER [NAME ...]

FOLDER/NAME gets model.onnx, calib/*.npz and test/*.npz. DATA holds:

    imagenet/*.jpg                            one picture of each ImageNet class, cut to 224 by 224
    sst2-dev.tsv, sst2-test.tsv               the Stanford Sentiment Treebank: a sentence, a tab and a label in each row
    wikitext2-valid.txt, wikitext2-test.txt   the first 300 kB of each split of WikiText-2
"""

import sys
from pathlib import Path

import numpy as np
import timm
import transformers
from check_models import export, speech
from PIL import Image

WINDOW = 256  # tokens in a language model's feed


def pictures(data, name, mean, std):
    """Every eighth calibrates."""
    values = [
        (np.asarray(Image.open(path), np.float32) / 255 - np.float32(mean)) / np.float32(std)
        for path in sorted(data.glob("imagenet/*.jpg"))
    ]
    feeds = [{name: np.ascontiguousarray(value.transpose(2, 0, 1)[None])} for value in values]
    return feeds[::8], [feed for index, feed in enumerate(feeds) if index % 8]


def sentences(data, part, count):
    return [row.split("\t")[0] for row in (data / f"sst2-{part}.tsv").read_text().splitlines()[:count]]


def resnet(data, repository):
    module = timm.create_model(repository, pretrained=True)
    return module, *pictures(data, "x", module.pretrained_cfg["mean"], module.pretrained_cfg["std"])


def vit(data, repository):
    return transformers.AutoModelForImageClassification.from_pretrained(repository), *pictures(
        data, "pixel_values", 0.5, 0.5
    )


def encoder(data, repository, kind=transformers.AutoModel, tests=200):
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    parts = sentences(data, "test", 128), sentences(data, "dev", tests)
    feeds = [
        [dict(tokenizer(text, return_tensors="np", return_token_type_ids=False)) for text in part] for part in parts
    ]
    return kind.from_pretrained(repository), *feeds


def classifier(data, repository):
    return encoder(data, repository, transformers.AutoModelForSequenceClassification, 872)


def language_model(data, repository):
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    feeds = []
    for part, count in (("valid", 32), ("test", 16)):
        ids = tokenizer((data / f"wikitext2-{part}.txt").read_text(), return_tensors="np")["input_ids"]
        feeds.append(
            [{"input_ids": ids[:, at : at + WINDOW]} for at in np.linspace(0, ids.shape[1] - WINDOW, count).astype(int)]
        )
    return transformers.AutoModelForCausalLM.from_pretrained(repository, use_cache=False), *feeds


def whisper(data, repository):
    module = transformers.WhisperModel.from_pretrained(repository).encoder
    return module, list(speech(sentences(data, "test", 16))), list(speech(sentences(data, "dev", 8)))


MODELS = {
    "resnet18": (resnet, "resnet18.a1_in1k"),
    "resnet50": (resnet, "resnet50.a1_in1k"),
    "vit": (vit, "google/vit-base-patch16-224"),
    "minilm": (encoder, "sentence-transformers/all-MiniLM-L6-v2"),
    "sst2": (classifier, "distilbert/distilbert-base-uncased-finetuned-sst-2-english"),
    "distilgpt2": (language_model, "distilbert/distilgpt2"),
    "smollm2": (language_model, "HuggingFaceTB/SmolLM2-135M-Instruct"),
    "whisper_encoder": (whisper, "openai/whisper-tiny"),
}


def make(data, folder):
    load, repository = MODELS[folder.name]
    module, *parts = load(data, repository)
    for part, feeds in zip(("calib", "test"), parts, strict=True):
        (folder / part).mkdir(parents=True, exist_ok=True)
        for index, feed in enumerate(feeds):
            np.savez(folder / part / f"{index:04}.npz", **feed)
    reads_text = "input_ids" in parts[0][0]
    export(
        module,
        parts[0],
        folder / "model.onnx",
        dynamo=reads_text,
        dynamic=reads_text,
        **({"external_data": False} if reads_text else {"opset_version": 17}),
    )


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for name in sys.argv[3:] or MODELS:
        make(Path(sys.argv[1]), Path(sys.argv[2], name))
