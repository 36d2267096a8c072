"""Small models that one runtime or another refuses, or gets wrong, unless its target rewrites them."""

import numpy as np
from graphs import BOOL, FLOAT, Graph


def residual(g: Graph) -> None:
    """A block with a plain skip, and one whose skip has a Conv too."""
    x = g.op("Relu", g.conv(g.input("x", [1, 8, 6, 6]), 8, 16))
    x = g.op("Relu", g.op("Add", g.conv(g.op("Relu", g.conv(x, 16, 16)), 16, 16), x))
    x = g.op("Relu", g.op("Add", g.conv(x, 16, 16), g.conv(g.op("Relu", g.conv(x, 16, 16)), 16, 16)))
    g.output(g.conv(x, 16, 4, out="y"))


def bytes_in(g: Graph) -> None:
    pixels = g.input("pixels", [1, 8, 6, 6], lambda _: g.rng.integers(0, 256, (1, 8, 6, 6), np.uint8))
    g.output(g.conv(g.op("Sub", g.op("Cast", pixels, to=FLOAT), 128.0), 8, 8, gain=1 / 64, out="y"))


def gathered_mask(g: Graph) -> None:
    """As PyTorch's exporter writes an attention mask."""
    mask = g.op("Cast", g.input("mask", [2, 8], lambda _: g.rng.integers(0, 2, (2, 8))), to=BOOL)
    indices = np.stack(np.meshgrid([0, -1], np.arange(8), indexing="ij"), -1).reshape(2, 1, 1, 8, 2)
    kept = g.op("GatherND", mask, indices)
    g.output(g.op("Where", kept, g.dense(g.input("x", [2, 1, 4, 16]), 16, 8), 0.0, out="y"))


def spelled_out_mean(g: Graph) -> None:
    """The sum of squares overflows FP16, though their mean does not."""
    x = g.dense(g.input("x", [4, 16]), 16, 256, gain=25)
    mean = g.op("Mul", g.op("ReduceSum", g.op("Mul", x, x), [1]), 1 / 256)
    g.output(g.op("Div", x, g.op("Sqrt", mean), out="y"))


def upsampling(g: Graph) -> None:
    weight = g.normal(8, 4, 3, 3, std=0.2) * g.uniform(1, 4, 1, 1, low=0.3)
    g.output(g.op("Clip", g.op("ConvTranspose", g.input("x", [1, 8, 6, 6]), weight, group=2), 0.25, 2.0, out="y"))


def uneven_result(g: Graph) -> None:
    weight = g.matrix(32, 32)
    weight[:, 3] *= 40
    x = g.op("MatMul", g.op("Relu", g.dense(g.input("x", [1, 8, 32]), 32, 32)), weight, name="uneven")
    g.output(g.op("Tanh", x, out="y"))


CASES = [residual, bytes_in, gathered_mask, spelled_out_mean, upsampling, uneven_result]
