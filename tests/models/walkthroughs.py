"""Fills a folder with real models for tests/app/test_inspecting.cpp, and with the right answers from ONNX Runtime.

    walkthroughs.py FOLDER --open MODEL SAMPLES --text MODEL_FOLDER SENTENCES.tsv --resnet18 MODEL SAMPLES
    QUANTLENS_WALKTHROUGHS=FOLDER build/bin/test_inspecting

`--open` is a convolutional model with open sizes, `--text` a text classifier with its tokenizer.json, and `--resnet18`
an export of timm's resnet18.a1_in1k. SAMPLES is a folder of .npz files. It needs timm, tokenizers and quantlens.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import quantlens
import timm
import tokenizers
import torch


def every_tensor(path, feeds):
    """Yields each feed's tensors by name, in the order of the nodes."""
    model = onnx.load(path)
    names = [node.output[0] for node in model.graph.node]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = ort.InferenceSession(model.SerializeToString())
    for feed in feeds:
        yield dict(zip(names, session.run(names, feed), strict=True))


def copy(model, samples, folder):
    shutil.copytree(samples, folder / "samples")
    shutil.copy(model, folder / "model.onnx")
    return [dict(np.load(path)) for path in sorted(samples.glob("*.npz"))]


def write_macs(model, samples, folder):
    tensors = next(every_tensor(model, copy(model, samples, folder)))
    graph = onnx.load(model).graph
    tensors |= {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    macs = {n.name: tensors[n.output[0]].size * tensors[n.input[1]][0].size for n in graph.node if n.op_type == "Conv"}
    (folder / "expected.txt").write_text("\n".join(name for name in macs if macs[name] == max(macs.values())))


def has_outliers(values):
    sizes = np.abs(np.concatenate([each.ravel() for each in values]))
    if not 0 < sizes.max() < 1e9:
        return False
    usual = np.quantile(sizes[sizes > 0], 0.999)
    if len({each.shape[-1] for each in values}) == 1:
        usual = min(usual, np.median(sizes.reshape(-1, values[0].shape[-1]).max(0)))
    return sizes.max() > 16 * usual


def write_text(source, table, folder):
    shutil.copytree(source, folder)
    rows = table.read_text().splitlines()[:64]
    (folder / "sentences.tsv").write_text("\n".join(rows) + "\n")
    sentences = [max(row.split("\t"), key=len) for row in rows]
    tokenizer = tokenizers.Tokenizer.from_file(str(source / "tokenizer.json"))
    ids = [np.array([tokenizer.encode(sentence).ids]) for sentence in sentences]
    runs = list(every_tensor(source / "model.onnx", ({"input_ids": i, "attention_mask": i * 0 + 1} for i in ids)))
    from_words = {"input_ids"}  # and not from their number alone, as the positions and the mask are
    for node in onnx.load(source / "model.onnx").graph.node:
        if node.op_type != "Shape" and from_words.intersection(node.input):
            from_words.update(node.output)
    for name, first in runs[0].items():
        if (
            name in from_words
            and first.dtype == np.float32
            and first.ndim > 1
            and has_outliers([run[name] for run in runs])
        ):
            largest = np.argmax([np.abs(run[name]).max() for run in runs])
            (folder / "expected.txt").write_text(f"{name}\n{sentences[largest]}")
            return


def write_dump(model, samples, folder):
    feeds = copy(model, samples, folder)
    net = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    with torch.no_grad(), quantlens.record(net, folder / "activations"):
        net.layer3[1].conv1.weight[:8] *= 1.3
        for feed in feeds[:4]:
            net(torch.from_numpy(*feed.values()))
    (faulty,) = (node for node in onnx.load(model).graph.node if node.name.endswith("layer3.1/conv1/Conv"))
    (folder / "expected.txt").write_text(faulty.output[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for option in ("--open", "--text", "--resnet18"):
        parser.add_argument(option, type=Path, nargs=2, required=True)
    given = parser.parse_args()
    write_macs(*given.open, given.folder / "macs")
    write_text(*given.text, given.folder / "text")
    write_dump(*given.resnet18, given.folder / "dump")
