"""Fetch and export real models, and check that the native kernels alone match ONNX Runtime on real inputs.

    check_models.py CLI FOLDER [NAME ...]

Not part of the default test run: it downloads about 1 GB, and needs the packages in environment.yml beside it.
Each model is kept in FOLDER/NAME, as model.onnx with a samples folder.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import onnx
import onnxruntime as ort

SENTENCES = [
    "A man is playing a guitar on a street corner.",
    "Quantization stores each weight in eight bits instead of thirty-two.",
    "It rained.",
    "The committee postponed its decision until the auditors had finished their report on last year's accounts.",
]


def photographs():
    from skimage import data, transform

    pictures = (data.astronaut(), data.chelsea(), data.coffee())
    return [
        (transform.resize(p, (224, 224)).transpose(2, 0, 1)[None].astype(np.float32) - 0.45) / 0.25 for p in pictures
    ]


def tokens(repository):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(repository)
    return [dict(tokenizer(sentence, return_tensors="np")) for sentence in SENTENCES]


def spoken(sentence):
    """As eSpeak NG says it, at 16 kHz."""
    from scipy import signal

    wave = np.frombuffer(subprocess.check_output(["espeak-ng", "--stdout", sentence])[44:], np.int16) / 32768
    return signal.resample_poly(wave, 320, 441)


def speech(sentences):
    """Log-mel features of the spoken sentences."""
    from transformers import WhisperFeatureExtractor

    extractor = WhisperFeatureExtractor.from_pretrained("openai/whisper-tiny")
    for sentence in sentences:
        yield dict(extractor(spoken(sentence), sampling_rate=16000, return_tensors="np"))


def export(module, feeds, path, dynamo, dynamic=False, **options):
    import torch

    names = list(feeds[0])

    class Wrapper(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = module

        def forward(self, *inputs):
            result = self.model(**dict(zip(names, inputs, strict=True)))
            return result if torch.is_tensor(result) else result[0]

    if dynamic and dynamo:
        options["dynamic_shapes"] = (tuple({1: torch.export.Dim.DYNAMIC} for _ in names),)
    elif dynamic:
        options["dynamic_axes"] = {name: {1: "length"} for name in names}
    inputs = tuple(torch.from_numpy(feeds[0][name]) for name in names)
    torch.onnx.export(Wrapper().eval(), inputs, path, input_names=names, dynamo=dynamo, **options)
    return feeds


def minilm(file):
    def fetch(path):
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"), path)
        return tokens("sentence-transformers/all-MiniLM-L6-v2")

    return fetch


def resnet50(path):
    import timm

    return export(
        timm.create_model("resnet50.a1_in1k", pretrained=True), [{"x": p} for p in photographs()], path, False
    )


def vit(path):
    from transformers import AutoModelForImageClassification

    module = AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return export(module, [{"pixel_values": p} for p in photographs()], path, True)


def distilgpt2(path):
    from transformers import AutoModelForCausalLM

    module = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", use_cache=False)
    return export(module, tokens("distilbert/distilgpt2"), path, True, dynamic=True)


def whisper(path):
    from transformers import WhisperModel

    return export(WhisperModel.from_pretrained("openai/whisper-tiny").encoder, list(speech(SENTENCES[:2])), path, False)


MODELS = {
    "minilm": minilm("model.onnx"),
    "minilm-quantized": minilm("model_quantized.onnx"),
    "resnet50": resnet50,
    "vit": vit,
    "distilgpt2": distilgpt2,
    "whisper-encoder": whisper,
}


def sqnr(wanted, got):
    a, b = (np.concatenate([np.ravel(part) for part in parts]).astype(np.float64) for parts in (wanted, got))
    return 10 * np.log10((a @ a) / max((a - b) @ (a - b), 1e-30 * (a @ a)))


def open_ort(model, optimise):
    options = ort.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")  # else it saturates on a CPU without VNNI
    if not optimise:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(model, options)


def run_ort(folder, optimise):
    session = open_ort(folder / "model.onnx", optimise)
    results = [session.run(None, dict(np.load(path)))[0] for path in sorted((folder / "samples").iterdir())]
    return session.get_outputs()[0].name, results


def worst_node(cli, folder):
    """ONNX Runtime computes each node from the inputs that Quantlens captured for it. Returns the least SQNR."""
    words = [cli, "capture", folder / "model.onnx", "--data", folder / "samples", "--samples", "1", "--no-fallback"]
    subprocess.run([*words, "-o", folder / "run.h5"], check=True)
    with h5py.File(folder / "run.h5") as capture:
        ours = {t.attrs["name"]: np.asarray(t["samples/0"][()]) for t in capture["tensors"].values() if "samples" in t}
    graph = (model := onnx.load(folder / "model.onnx")).graph
    made = [name for node in graph.node for name in node.output if name in ours]
    for node in graph.node:
        node.input[:] = [f"given {name}" if name in ours else name for name in node.input]
    feed = {f"given {name}": value for name, value in ours.items()}
    for field in ("input", "output", "value_info"):
        graph.ClearField(field)
    for name, value in feed.items():
        graph.input.append(
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        )
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in made)
    theirs = open_ort(model.SerializeToString(), False).run(None, feed)
    return min(sqnr([wanted], [ours[name]]) for name, wanted in zip(made, theirs, strict=True) if wanted.any())


def check(cli, folder):
    if not (folder / "samples").exists():
        folder.mkdir(parents=True, exist_ok=True)
        feeds = MODELS[folder.name](folder / "model.onnx")
        (folder / "samples").mkdir()
        for index, feed in enumerate(feeds):
            np.savez(folder / "samples" / f"{index}.npz", **feed)
    words = [cli, "run", folder / "model.onnx", "--data", folder / "samples", "--no-fallback"]
    subprocess.run([*words, "-o", folder / "results"], check=True)
    name, wanted = run_ort(folder, False)
    ours = sqnr(wanted, [np.load(path)[name] for path in sorted((folder / "results").iterdir())])
    itself = sqnr(wanted, run_ort(folder, True)[1])
    print(f"{folder.name}: {ours:.1f} dB from ONNX Runtime, whose optimised run is {itself:.1f} dB from its plain one")
    if "quantized" in folder.name:
        # Quantizing turns a last-bit difference into a whole step, so ONNX Runtime does not match even itself.
        ours = worst_node(cli, folder)
        print(f"{folder.name}: node by node, at worst {ours:.1f} dB")
    return ours >= 70


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    verdicts = [check(sys.argv[1], Path(sys.argv[2], name)) for name in sys.argv[3:] or MODELS]
    sys.exit(0 if all(verdicts) else 1)
