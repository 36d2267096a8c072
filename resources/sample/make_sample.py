#!/usr/bin/env python3
"""Train the smaller sample on Fashion-MNIST, and write model.onnx, images.npz and labels.npy beside this file.

    make_sample.py [FOLDER]

FOLDER holds the data set's four idx files; by default, where Debian's dataset-fashion-mnist puts them.
Needs PyTorch and onnx. The images and their labels are Zalando Research's: see LICENSE.
"""

import gzip
import sys
from collections import OrderedDict
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

CLASSES = "T-shirt/top,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot"
DATA = Path("/usr/share/datasets/fashion-mnist")
MEAN, STD = 0.286, 0.353
EPOCHS, BATCH, KEPT = 4, 128, 256


def read_split(folder: Path, split: str) -> tuple[torch.Tensor, torch.Tensor]:
    pixels = np.frombuffer(
        gzip.decompress((folder / f"{split}-images-idx3-ubyte.gz").read_bytes()), np.uint8, offset=16
    )
    labels = np.frombuffer(gzip.decompress((folder / f"{split}-labels-idx1-ubyte.gz").read_bytes()), np.uint8, offset=8)
    images = (pixels.reshape(-1, 1, 28, 28).astype(np.float32) / 255 - MEAN) / STD
    return torch.from_numpy(images), torch.from_numpy(labels.astype(np.int64))


def named(**layers: nn.Module) -> nn.Sequential:
    """The keywords become the scopes in the exported node names."""
    return nn.Sequential(OrderedDict(layers))


def conv(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1, relu: bool = True) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return named(conv=layer, norm=nn.BatchNorm2d(outputs), **({"act": nn.ReLU()} if relu else {}))


class Block(nn.Module):
    """MobileNetV2's inverted residual."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        wide = inputs * 3
        self.expand = conv(inputs, wide, 1)
        self.depthwise = conv(wide, wide, 3, stride, groups=wide)
        self.project = conv(wide, outputs, 1, relu=False)
        self.residual = stride == 1 and inputs == outputs

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.project(self.depthwise(self.expand(x)))
        return x + y if self.residual else y


def network() -> nn.Sequential:
    return named(
        stem=conv(1, 16, 3, stride=2),
        block1=Block(16, 16, 1),
        block2=Block(16, 32, 2),
        block3=Block(32, 32, 1),
        block4=Block(32, 32, 1),
        head=named(mix=conv(32, 128, 1), pool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(128, 10)),
    )


def train(net: nn.Module, images: torch.Tensor, labels: torch.Tensor, epochs: int = EPOCHS) -> None:
    optimizer = torch.optim.AdamW(net.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=epochs * -(-len(images) // BATCH))
    for epoch in range(epochs):
        for batch in torch.randperm(len(images)).split(BATCH):
            loss = nn.functional.cross_entropy(net(images[batch]), labels[batch])
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            schedule.step()
        print(f"epoch {epoch + 1}: loss {loss.item():.3f}", flush=True)


def report_accuracy(net: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    with torch.no_grad():
        guesses = torch.cat([net.eval()(batch).argmax(1) for batch in images.split(500)])
    print(f"test accuracy {(guesses == labels).float().mean():.2%}")


def export(net: nn.Module, example: torch.Tensor, path: Path, about: str, classes: str = CLASSES) -> None:
    axes = {"image": {0: "batch"}, "logits": {0: "batch"}}
    names = {"input_names": ["image"], "output_names": ["logits"]}
    torch.onnx.export(net, (example,), path, opset_version=17, dynamic_axes=axes, dynamo=False, **names)
    model = onnx.load(path)
    model.doc_string = about
    onnx.helper.set_model_props(model, {"classes": classes, "preprocessing": f"(pixel / 255 - {MEAN}) / {STD}"})
    onnx.save(model, path)


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else DATA
    here = Path(__file__).parent
    torch.manual_seed(0)
    net = network().to(memory_format=torch.channels_last)
    train(net, *read_split(folder, "train"))
    images, labels = read_split(folder, "t10k")
    report_accuracy(net, images, labels)
    about = "A small MobileNet-style classifier trained on Fashion-MNIST."
    export(net.to(memory_format=torch.contiguous_format), images[:1], here / "model.onnx", about)
    np.savez_compressed(here / "images.npz", image=images[:KEPT].numpy())
    np.save(here / "labels.npy", labels[:KEPT].numpy())


if __name__ == "__main__":
    main()
