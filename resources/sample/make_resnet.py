#!/usr/bin/env python3
"""Train the window's sample on Fashion-MNIST, and write it with some pictures into `resnet` beside this file.

    make_resnet.py [FOLDER]

FOLDER is as for make_sample.py. Needs PyTorch, onnx and Pillow. The pictures are Zalando Research's: see LICENSE.
"""

import json
import sys
from pathlib import Path

import torch
from make_sample import CLASSES, DATA, MEAN, STD, export, named, read_split, report_accuracy, train
from PIL import Image
from torch import nn

EPOCHS, PICTURES = 3, 100
OUTLIER_CHANNEL, OUTLIER = 21, -450.0
NAMES = CLASSES.replace("/top", "").split(",")  # each is the name of a folder too


def conv(inputs: int, outputs: int, size: int, stride: int = 1, act: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return named(conv=layer, norm=nn.BatchNorm2d(outputs), act=act())


class Block(nn.Module):
    """ResNet's basic block."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = conv(width, width, 3)
        self.second = conv(width, width, 3, act=nn.Identity)
        self.act = nn.ReLU()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.act(x + self.second(self.first(x)))
        return y


def network() -> nn.Sequential:
    return named(
        stem=conv(1, 32, 3),
        down=conv(32, 64, 3, stride=2),
        block1=Block(64),
        block2=Block(64),
        block3=Block(64),
        neck=conv(64, 64, 3, stride=2, act=nn.SiLU),
        head=named(mix=conv(64, 128, 1), pool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(128, 10)),
    )


def plant_outlier(net: nn.Module) -> None:
    """Holds one channel far below zero before the SiLU, as training does to some channels of EfficientNet.

    FP32 only loses that channel. In INT8 it takes most of the tensor's range, and leaves the others few levels.
    """
    net.get_parameter("neck.norm.bias").data[OUTLIER_CHANNEL] = OUTLIER


def write_pictures(images: torch.Tensor, labels: torch.Tensor, folder: Path) -> None:
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        place = folder / NAMES[label]
        place.mkdir(parents=True, exist_ok=True)
        Image.fromarray(((image[0] * STD + MEAN) * 255).round().byte().numpy()).save(place / f"{number}.png")


def main() -> None:
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else DATA
    folder = Path(__file__).with_name("resnet")
    torch.manual_seed(0)
    net = network().to(memory_format=torch.channels_last)
    plant_outlier(net)
    train(net, *read_split(data, "train"), EPOCHS)
    images, labels = read_split(data, "t10k")
    report_accuracy(net, images, labels)
    write_pictures(images[:PICTURES], labels[:PICTURES], folder / "pictures")
    about = "A small ResNet-style classifier trained on Fashion-MNIST, with one outlier channel put in on purpose."
    export(net.to(memory_format=torch.contiguous_format), images[:1], folder / "model.onnx", about, ",".join(NAMES))
    steps = {"size": 28, "do_normalize": True, "image_mean": [MEAN], "image_std": [STD]}
    (folder / "preprocessor_config.json").write_text(json.dumps(steps) + "\n")


if __name__ == "__main__":
    main()
