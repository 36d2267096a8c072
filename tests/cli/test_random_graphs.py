"""Seeded random graphs under random recipes: each export is valid, loads, and agrees with the preview."""

import judge
import numpy as np
import onnx
import pytest
from graphs import Case

SHAPE = [16, 8, 6, 6]


def branch(g, x, _):
    arms = g.body(), g.body()
    for arm in arms:
        arm.output(arm.op("Relu", arm.conv(x, 8, 8)), SHAPE)
    return g.op("If", "choice", then_branch=arms[0].proto("then"), else_branch=arms[1].proto("else"))


def gemm(g, x, _):
    product = g.op("Gemm", g.op("Flatten", x), g.matrix(288, 288), g.normal(288, std=0.2), alpha=0.7, transB=1)
    return g.op("Reshape", product, SHAPE)


def padded(g, x, _):
    kernel, padding = int(g.rng.choice([1, 3])), int(g.rng.integers(3, 6))
    wide = g.op("Conv", x, g.kernel(8, 8, kernel, kernel), g.normal(8, std=0.2), pads=[padding] * 4)
    return g.op("MaxPool", wide, kernel_shape=[2 * padding - kernel + 2] * 2)


def pooled(g, x, _):
    """Halves the picture, past its end or not, and doubles it again."""
    attributes = (
        {"pads": [1, 1, 0, 0], "count_include_pad": int(g.rng.integers(2))}
        if g.rng.random() < 0.5
        else {"ceil_mode": 1}
    )
    small = g.op("AveragePool", x, kernel_shape=[3, 3], strides=[2, 2], **attributes)
    scales, mode = np.array([1, 1, 2, 2], np.float32), str(g.rng.choice(["nearest", "linear"]))
    return g.op("Resize", small, np.zeros(0, np.float32), scales, mode=mode)


def gated(g, x, _):
    x = g.conv(x, 8, 8, 1.5)
    return g.op("Mul", x, g.op(str(g.rng.choice(["Sigmoid", "HardSigmoid"])), x))


def softmax(g, x, _):
    scores = g.conv(x, 8, 8, float(g.rng.choice([0.05, 1])))
    return g.conv(g.op("Softmax", scores, axis=-1), 8, 8, 4)


LAYERS = [
    lambda g, x, _: g.conv(x, 8, 8),
    lambda g, x, _: g.op("Relu", g.conv(x, 8, 8, 1.5)),
    lambda g, x, _: g.op("Conv", x, g.kernel(8, 1, 3, 3), group=8, pads=[1] * 4),
    lambda g, x, _: g.op("ConvTranspose", x, g.kernel(8, 4, 3, 3), g.normal(8, std=0.2), group=2, pads=[1] * 4),
    lambda g, x, _: g.op("BatchNormalization", x, g.uniform(8), g.normal(8), g.normal(8), g.uniform(8)),
    lambda g, x, _: g.op("Add", g.dense(x, 6, 6), g.normal(6, std=0.2)),
    lambda g, x, _: g.op("Mul", x, g.uniform(8, 1, 1)),
    lambda g, x, _: g.op("Clip", x, -1.0, 2.0),
    lambda g, x, _: g.op(str(g.rng.choice(["Relu", "Tanh", "LeakyRelu", "HardSigmoid", "Identity"])), x),
    lambda g, x, _: g.op(str(g.rng.choice(["MaxPool", "AveragePool"])), x, kernel_shape=[3, 3], pads=[1] * 4),
    lambda g, x, _: g.op("Transpose", x, perm=[0, 1, 3, 2]),
    lambda g, x, y: g.op("Add", x, y),
    lambda g, x, y: g.op("Mul", x, g.op("Sigmoid", g.op("GlobalAveragePool", y))),
    lambda g, x, y: g.op("MatMul", g.op("Softmax", x, axis=-1), y),
    lambda g, x, y: g.conv(g.op("Concat", x, y, axis=1), 16, 8),
    branch,
    gemm,
    padded,
    pooled,
    gated,
    softmax,
]


def random_graph(g):
    g.input("choice", [], lambda k: np.array(k % 2 == 0))
    tensors = [g.conv(g.input("x", SHAPE), 8, 8)]
    for _ in range(g.rng.integers(3, 12)):
        tensors.append(LAYERS[g.rng.integers(len(LAYERS))](g, tensors[-1], str(g.rng.choice(tensors))))
    for name in {tensors[-1], str(g.rng.choice(tensors))}:
        g.output(name, SHAPE)


def random_options(rng, model):
    precisions = ["fp32", "fp16", "bf16", "int8", "int8", "int8-dynamic"]
    options = ["--precision", rng.choice(precisions), "--method", rng.choice(["minmax", "percentile", "mse"])]
    for node in judge.nodes_of(model):
        if rng.random() < 0.25:
            options += ["--set", f"{node.name}={rng.choice(precisions)}"]
    options += [flag for flag in ("--per-tensor", "--symmetric") if rng.random() < 0.25]
    return [*options, "--set", f"{model.graph.node[0].name}={rng.choice(precisions[1:])}"]


def random_case(seed, folder):
    rng = np.random.default_rng(seed)
    Case(random_graph, opset=int(rng.choice([11, 13, 17, 21])), annotated=seed % 2 == 0, seed=seed).write(folder)
    return rng


@pytest.mark.parametrize("seed", range(100, 130))
def test_tune_the_export_its_range_files_and_onnx_runtime_agree(seed, tmp_path):
    rng = random_case(seed, tmp_path)
    source = [tmp_path / "model.onnx", "--data", tmp_path / "samples"]
    goal = judge.cli("compare", *source, "--precision", "int8")["output_sqnr"] + rng.choice([-1, 1, 3])
    allowed = ",".join(rng.permutation(["int8", "fp32"]))
    words = ["--min-sqnr", goal, "--allow", allowed, "-o", tmp_path / "r.json"]
    tuned = judge.cli("tune", *source, *words, status=(0, 1))["search"]  # 1 where only FP32 would do
    words = ["export", *source, "--recipe", tmp_path / "r.json", "--ranges-json", tmp_path / "ranges.json"]
    assert judge.cli(*words, "--measure", "-o", tmp_path / "out.onnx")["output_sqnr"] == tuned["output_sqnr"]
    judge.check_range_files(tmp_path / "out.onnx", tmp_path / "ranges.json")
    feeds = judge.read_feeds(tmp_path / "samples")
    deployed = judge.output_sqnr(judge.run_ort(source[0], feeds), judge.run_ort(tmp_path / "out.onnx", feeds, True))
    assert abs(deployed - tuned["output_sqnr"]) <= judge.PREVIEW_DB

    words += ["--target", "tensorrt", "--recovery", "none"]  # the cache is for the FP32 model, which is not smoothed
    judge.cli(*words, "--calibration-cache", tmp_path / "cache", "-o", tmp_path / "out.onnx")
    judge.check_range_files(tmp_path / "out.onnx", tmp_path / "ranges.json", tmp_path / "cache")


@pytest.mark.parametrize("seed", range(80))
def test_random_recipe(seed, tmp_path):
    folder = tmp_path
    options = random_options(random_case(seed, folder), onnx.load(folder / "model.onnx"))
    static = [word.replace("int8-dynamic", "int8") for word in options]
    for words in (options, [*static, "--target", "tensorrt"]):
        onnx.checker.check_model(judge.on_case(folder, "export", "real.onnx", *words), full_check=True)
    path = judge.on_case(folder, "export", "twin.onnx", *options, "--target", "simulate")
    feeds = judge.read_feeds(folder / "samples")
    reference = judge.run_ort(folder / "model.onnx", feeds)
    preview = judge.output_sqnr(reference, judge.read_feeds(judge.on_case(folder, "run", "run", *options)))
    assert preview >= 15
    for optimise in (False, True):
        assert abs(judge.output_sqnr(reference, judge.run_ort(path, feeds, optimise)) - preview) <= judge.PREVIEW_DB
