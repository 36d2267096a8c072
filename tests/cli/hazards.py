"""Tiny models, each of one hazard that users meet. Weights dominate each one's float32 constants."""

from collections.abc import Callable

import numpy as np
import onnx
from graphs import BOOL, FLOAT, INT64, Case, Graph
from onnx import helper, numpy_helper


def lopsided(weight: np.ndarray) -> np.ndarray:
    """Makes output channel 0 (axis 0) huge, but only where it reads input channel 0, which the caller keeps at zero.

    No activation grows. One scale per output channel loses nothing; one scale for the tensor erases the rest.
    """
    weight[0] = 0
    weight[0, 0] = 300
    return weight


def attention(g: Graph, x: str, mask: Callable[[str], str]) -> None:
    """One head of width 32; `mask` turns the scores into masked scores."""
    query, key, value = (g.dense(x, 32, 32, gain) for gain in (32**-0.5, 1.0, 1.0))
    scores = g.op("MatMul", query, g.op("Transpose", key, perm=[0, 2, 1]))
    g.scope = "/mask"
    shares = g.op("Softmax", mask(scores), axis=-1)
    g.scope = ""
    g.output(g.dense(g.op("MatMul", shares, value), 32, 32, out="y"))


CASES = {}


def case(**settings):
    def register(build):
        CASES[build.__name__] = Case(build, **settings)
        return build

    return register


@case()
def if_branches(g: Graph) -> None:
    """Most weights are used inside an If, whose Convs read an outer activation and an outer or a local weight."""
    hidden = g.op("Relu", g.conv(g.input("x", [1, 4, 8, 8]), 4, 16))
    outer = g.constant(g.kernel(16, 16, 3, 3, gain=3))
    then, other = g.body(), g.body()
    then.output(then.conv(hidden, 16, 16))
    other.output(other.op("Conv", hidden, outer, pads=[1] * 4))
    choice = g.input("choice", [], lambda k: np.array(k % 3 != 2))
    g.output(g.conv(g.op("If", choice, then_branch=then.proto("then"), else_branch=other.proto("else")), 16, 4))


@case()
def loop_body(g: Graph) -> None:
    """A Loop's MatMul reads an outer weight and activation; its state grows each trip, and trip counts differ."""
    start = g.dense(g.input("x", [8, 16]), 16, 64)
    weight = g.constant(g.matrix(64, 64, 0.3) + np.eye(64, dtype=np.float32) * 0.8)
    body = g.body()
    body.declare("trip", [], INT64)
    body.output(body.op("Identity", body.declare("again", [], BOOL)), [], BOOL)
    body.output(body.op("Add", body.op("MatMul", body.declare("state", [8, 64]), weight), start), [8, 64])
    trips = g.input("trips", [], lambda k: np.array(1 + k % 4, np.int64))
    g.output(g.op("Loop", trips, np.array(True), start, body=body.proto("body"), out="y"), [8, 64])


@case()
def shared_bias(g: Graph) -> None:
    """Two Convs with unlike input scales share the bias b, and the obvious names for a copy of it are taken."""
    bias = g.constant(g.normal(16), "b")
    for name, std in (("loud", 1.0), ("quiet", 0.1)):
        x = g.input(name, [1, 16, 6, 6], lambda _, std=std: g.normal(1, 16, 6, 6, std=std))
        g.output(g.op("Conv", x, g.kernel(16, 16, 3, 3), bias, out=f"y_{name}"))
    for name in ("b0", "b1", "b_0", "b_1", "b_copy", "b_quantized", "b_scale"):
        g.output(g.op("Conv", "loud", g.kernel(16, 16, 1, 1), g.constant(g.normal(16), name), out=f"y_{name}"))


@case()
def tied_weight(g: Graph) -> None:
    """One table is both the Gather's embedding and, transposed, the last MatMul's weight: no float copy may stay."""
    table = g.constant(g.normal(200, 32) * g.uniform(200, 1), "embedding")
    tokens = g.input("tokens", [1, 12], lambda _: g.rng.integers(0, 200, (1, 12), np.int64))
    hidden = g.op("Tanh", g.dense(g.op("Gather", table, tokens), 32, 32))
    g.output(g.op("MatMul", hidden, g.op("Transpose", table, perm=[1, 0]), out="logits"))


@case(opset=9)
def initializers_as_inputs(g: Graph) -> None:
    """IR 3 lists weights as inputs; per-channel scales need opset 13, where Clip, Softmax and Unsqueeze differ."""
    x = g.op("Conv", g.blank_input("x", [1, 8, 6, 6]), lopsided(g.kernel(16, 8, 3, 3)), g.normal(16, std=0.1))
    x = g.op("Clip", x, min=0.0, max=1.5)
    x = g.op("Conv", x, g.kernel(4, 16, 3, 3), g.normal(4, std=0.1))
    g.output(g.op("Unsqueeze", g.op("Softmax", x, axis=1), axes=[0], out="y"))


@case()
def constant_node_weights(g: Graph) -> None:
    """There are no initializers: each weight and bias is a Constant node."""

    def node(value: np.ndarray) -> str:
        return g.op("Constant", value=numpy_helper.from_array(value))

    x = g.op("Conv", g.input("x", [2, 8, 4, 4]), node(g.kernel(16, 8, 3, 3)), node(g.normal(16, std=0.3)))
    g.output(g.op("MatMul", g.op("Flatten", g.op("Relu", x)), node(g.matrix(64, 24)), out="y"))


@case()
def weights_behind_cast(g: Graph) -> None:
    """Weights reach their Conv and MatMuls through Casts to float32: from float32, float16 and float64."""
    x = g.op("Conv", g.blank_input("x", [2, 16, 4, 4]), g.op("Cast", lopsided(g.kernel(16, 16, 3, 3)), to=FLOAT))
    x = g.op("MatMul", g.op("Flatten", x), g.op("Cast", g.matrix(64, 16).astype(np.float16), to=FLOAT))
    g.output(g.op("MatMul", g.op("Relu", x), g.op("Cast", g.matrix(16, 16).astype(np.float64), to=FLOAT), out="y"))


@case(external=True)
def external_data(g: Graph) -> None:
    """The weights, a Constant node's among them, lie in a second file; an export elsewhere must still find them."""
    x = g.op("Relu", g.conv(g.input("x", [2, 8, 4, 4]), 8, 12))
    x = g.op("Gemm", g.op("Flatten", x), g.matrix(192, 33), g.normal(33, std=0.1))
    g.output(g.op("MatMul", x, g.op("Constant", value=numpy_helper.from_array(g.matrix(33, 24))), out="y"))


@case()
def mask_float_minimum(g: Graph) -> None:
    """A padding mask is (1 - keep) * -3.4e38: it swamps an INT8 range, and as a 16-bit infinity it makes NaN."""
    keep = g.input("keep", [1, 1, 12], lambda k: (np.arange(12) < 12 - k).astype(np.int64).reshape(1, 1, 12))

    def mask(scores: str) -> str:
        dropped = g.op("Sub", 1.0, g.op("Cast", keep, to=FLOAT))
        return g.op("Add", scores, g.op("Mul", dropped, float(np.finfo(np.float32).min)))

    attention(g, g.input("x", [1, 12, 32]), mask)


@case()
def mask_minus_infinity(g: Graph) -> None:
    """A causal mask adds -inf to the scores, so a constant and an activation hold infinities."""
    future = np.triu(np.full((12, 12), -np.inf, np.float32), 1)
    attention(g, g.input("x", [1, 12, 32]), lambda scores: g.op("Add", scores, future))


@case()
def all_zero_activation(g: Graph) -> None:
    """An input, a dead Relu and a pruned filter are all zeros, yet each needs a scale, and the biases must survive."""
    x = g.input("x", [1, 8, 6, 6])
    state = g.input("state", [1, 8, 6, 6], lambda _: np.zeros((1, 8, 6, 6), np.float32))
    dead = g.op("Relu", g.op("Conv", x, g.kernel(8, 8, 1, 1, gain=0.1), np.full(8, -4, np.float32)))
    pruned = g.kernel(16, 8, 3, 3)
    pruned[3] = 0
    paths = [(x, pruned), (state, g.kernel(16, 8, 3, 3)), (dead, g.kernel(16, 8, 3, 3))]
    live, first, second = (g.op("Conv", source, weight, g.normal(16, std=0.5)) for source, weight in paths)
    g.output(g.op("Add", g.op("Add", live, first), second, out="y"))


@case(opset=12)
def resize_empty_roi(g: Graph) -> None:
    """Resize takes empty float tensors for roi and scales, and its real scales must stay exact float32."""
    empty = g.op("Constant", value=numpy_helper.from_array(np.zeros(0, np.float32)))
    x = g.op("Relu", g.conv(g.input("x", [1, 8, 6, 6]), 8, 16))
    x = g.op("Resize", x, empty, np.array([1, 1, 4 / 3, 4 / 3], np.float32), mode="nearest")
    x = g.op("Resize", g.conv(x, 16, 16), empty, empty, [1, 16, 12, 12], mode="linear")
    g.output(g.conv(x, 16, 4, out="y"))


@case()
def node_names(g: Graph) -> None:
    """Most nodes have no name, and the rest share one (across scopes: ONNX Runtime refuses it within a graph)."""
    x = g.input("x", [8, 32])
    for gain in (10.0, 0.01, 10.0):
        x = g.op("Relu", g.dense(x, 32, 32, gain))
    for node in g.nodes:
        node.name = ""
    x = g.dense(x, 32, 32, name="layer", out="layer")
    then, other = g.body(), g.body()
    then.output(then.op("Neg", x, name="layer", out="branch"))
    other.output(other.op("Abs", x, name="layer", out="branch"))
    choice = g.input("choice", [], lambda k: np.array(k % 2 == 0))
    g.output(g.op("If", choice, then_branch=then.proto("branch"), else_branch=other.proto("branch"), out="y"))
    g.nodes[-1].name = ""


@case()
def varying_length(g: Graph) -> None:
    """The sequence length differs between feeds, down to one, and a Reshape's target is computed from it."""
    lengths = [5, 17, 1, 9, 32, 2, 17, 24]
    x = g.input("x", [1, "length", 32], lambda k: g.normal(1, lengths[k], 32, std=0.5 + k / 6))
    hidden = g.op("Relu", g.dense(x, 32, 64))
    heads = g.op("Reshape", hidden, g.op("Concat", g.op("Shape", x, end=2), [4, 16], axis=0))
    g.output(g.dense(heads, 16, 16, out="y"), [1, "length", 4, 16])
    g.output(g.dense(g.op("ReduceMean", hidden, axes=[1]), 64, 32, out="pooled"))


@case()
def bias_overflow(g: Graph) -> None:
    """Half the filters are about 1e-9 with a bias near 3, which overflows int32 at the usual bias scale."""
    weight, bias = g.kernel(16, 16, 3, 3), g.normal(16, std=0.1)
    weight[::2] *= 1e-8
    bias[::2] = g.uniform(8, low=2, high=4) * np.tile([1, -1], 4)
    g.output(g.conv(g.op("Conv", g.input("x", [1, 16, 8, 8]), weight, bias), 16, 8, out="y"))


@case()
def gemm_options(g: Graph) -> None:
    """Square Gemms with transB, alpha, beta and biases shaped [1, N] and [N]."""
    x = g.blank_input("x", [8, 48])
    x = g.op("Gemm", x, lopsided(g.kernel(48, 48)), g.normal(1, 48, std=0.4), transB=1, alpha=0.5, beta=2.0)
    x = g.op("Gemm", x, g.kernel(48, 48, gain=4), g.normal(48), transB=1, alpha=0.25)
    g.output(g.op("Gemm", x, g.matrix(48, 48), g.normal(1, 48), beta=-1.0, out="y"))


@case()
def unequal_columns(g: Graph) -> None:
    """A square MatMul weight has very unequal columns: the wrong axis loads, and is wrong only once fused."""
    weight = lopsided(g.matrix(64, 64).T).T * np.geomspace(1, 0.03, 64, dtype=np.float32)
    g.output(g.dense(g.op("MatMul", g.blank_input("x", [8, 64]), weight), 64, 16, out="y"))


@case()
def boxes_and_scores(g: Graph) -> None:
    """A detector's Concat joins boxes of up to 640 pixels with 0-1 scores, which one INT8 range rounds to zero."""
    features = g.op("Relu", g.conv(g.input("image", [1, 8, 8, 8]), 8, 24))
    boxes, scores = (g.op("Sigmoid", g.conv(features, 24, count)) for count in (4, 12))
    g.scope = "/decode"
    rows = g.op("Reshape", g.op("Concat", g.op("Mul", boxes, 640.0), scores, axis=1), [1, 16, 64])
    g.op("Split", rows, [4, 12], axis=1, out=["boxes", "scores"])
    g.output("boxes")
    g.output("scores")


@case()
def rms_norm_overflow(g: Graph) -> None:
    """RMSNorm is written with Pow and ReduceMean; its input fits FP16 but the squares do not."""
    hidden = g.dense(g.input("x", [1, 8, 48]), 48, 48, gain=300)
    g.scope = "/norm"
    mean_square = g.op("ReduceMean", g.op("Pow", hidden, 2.0), axes=[-1])
    normed = g.op("Div", hidden, g.op("Sqrt", g.op("Add", mean_square, 1e-6)))
    g.scope = ""
    g.output(g.dense(g.op("Mul", normed, g.uniform(48)), 48, 48, out="y"))


@case(annotated=True)
def cast_to_output_and_node(g: Graph) -> None:
    """The model's own Casts to float32 each feed both an output and another node, and every tensor has a type."""
    image = g.input("image", [1, 3, 8, 8], lambda _: g.rng.integers(0, 256, (1, 3, 8, 8), np.uint8))
    pixels = g.output(g.op("Cast", image, to=FLOAT, out="pixels"))
    features = g.conv(g.op("Sub", pixels, 128.0), 3, 24, gain=1 / 64)
    features = g.output(g.op("Cast", features, to=FLOAT, out="features"))
    g.output(g.conv(features, 24, 8, out="y"))


@case(options=["--set", "kept=fp32"])
def fp32_between_int8(g: Graph) -> None:
    """A Conv kept in FP32 between INT8 neighbours has weights that any 8-bit rounding ruins, ONNX Runtime's too."""
    first, kept = g.kernel(16, 16, 3, 3), g.kernel(16, 16, 1, 1)
    first[0] = 0
    kept[:, 0] = 300  # every filter is huge on the channel that is always zero
    x = g.op("Conv", g.input("x", [1, 16, 8, 8]), first)
    g.output(g.conv(g.op("Conv", x, kept, g.normal(16, std=0.1), name="kept"), 16, 16, out="y"))


@case()
def local_function(g: Graph) -> None:
    """Every MatMul is inside one model-local function, called twice with unlike ranges and attributes."""
    body = g.body()
    body.op("LeakyRelu", body.op("Add", body.op("MatMul", "value", "weight"), "bias"), out="result")
    body.nodes[-1].attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    formals, opsets = ["value", "weight", "bias"], [helper.make_opsetid("", 17)]
    g.functions.append(helper.make_function("local", "Dense", formals, ["result"], body.nodes, opsets, ["slope"]))
    x = g.op("Dense", g.input("x", [8, 48]), g.matrix(48, 48, 50), g.normal(48, std=10), domain="local", slope=0.5)
    g.output(g.op("Dense", x, g.matrix(48, 48, 0.02), g.normal(48, std=0.2), domain="local", slope=0.1, out="y"))


@case()
def batch_norm_and_groups(g: Graph) -> None:
    """Unfolded BatchNormalization follows a depthwise Conv, a grouped Conv and a grouped ConvTranspose."""

    def norm(x: str, channels: int) -> str:
        shift, mean = g.normal(channels, std=0.2), g.normal(channels, std=0.2)
        return g.op("BatchNormalization", x, g.uniform(channels), shift, mean, g.uniform(channels), epsilon=0.05)

    x = g.op("Conv", g.blank_input("x", [1, 32, 8, 8]), lopsided(g.kernel(32, 1, 3, 3)), group=32, pads=[1] * 4)
    x = g.op("Conv", g.op("Relu", norm(x, 32)), g.kernel(32, 8, 3, 3), group=4)
    weight, bias = g.kernel(32, 8, 4, 4, gain=2) * g.uniform(1, 8, 1, 1), g.normal(16, std=0.5)
    x = g.op("ConvTranspose", g.op("Relu", norm(x, 32)), weight, bias, group=2, strides=[2, 2], pads=[1] * 4)
    g.output(norm(x, 16))


@case()
def awkward_tensor_names(g: Graph) -> None:
    """Tensor names hold slashes, percent signs, colons, spaces and non-Latin letters; some collide if badly escaped."""
    x = g.input("serving/input 1:0", [8, 32])
    for name in ("a", "a/samples", "a%2Fsamples", "/a//%s 100%/", "слой 层"):
        x = g.op("MatMul", x, g.constant(g.matrix(32, 32), f"{name}:βάρος"), name=f"{name} [*]", out=name)
    g.output(g.op("Relu", x, out="出力/scores %:0"))


@case()
def intermediate_output(g: Graph) -> None:
    """A Conv's result is an output and also feeds a Relu, so folding the Relu into it loses the negative half."""
    features = g.output(g.conv(g.input("x", [1, 8, 8, 8]), 8, 16, out="features"))
    active = g.output(g.op("Relu", features, out="active"))
    g.output(g.conv(active, 16, 16, out="y"))


@case(float_share=0.75)
def lstm(g: Graph) -> None:
    """A bidirectional LSTM, with an input and an output left out, lies between MatMuls; under INT8 it may stay."""
    x = g.dense(g.input("x", [10, 2, 48]), 48, 24)
    weights = g.normal(2, 64, 24, std=0.2), g.normal(2, 64, 16, std=0.2), g.normal(2, 128, std=0.1)
    start = g.input("start", [2, 2, 16], lambda _: g.normal(2, 2, 16, std=0.3))
    g.op("LSTM", x, *weights, "", start, hidden_size=16, direction="bidirectional", out=["steps", "", "cell"])
    steps = g.op("Reshape", g.op("Transpose", "steps", perm=[0, 2, 1, 3]), [10, 2, 32])
    g.output(g.dense(steps, 32, 64, out="y"))
    g.output("cell")


@case()
def activation_in_a_branch(g: Graph) -> None:
    """ONNX Runtime fuses a Conv in a branch wrongly if its bias, or its Q's parameters, lie outside the branch."""
    x = g.input("x", [1, 8, 6, 6])
    branches = g.body(), g.body()
    for branch in branches:
        branch.output(branch.conv(branch.op("Relu", branch.conv(x, 8, 16)), 16, 4))
    choice = g.input("choice", [], lambda k: np.array(k % 2 == 0))
    g.output(g.op("If", choice, then_branch=branches[0].proto("then"), else_branch=branches[1].proto("else")))


@case()
def saturating_pairs(g: Graph) -> None:
    """Large inputs meet large weights of one sign, whose pairs overflow 16 bits on a CPU without VNNI."""
    x = g.input("x", [1, 16, 6, 6], lambda _: g.uniform(1, 16, 6, 6, low=0.8, high=1))
    g.output(g.op("Conv", x, g.uniform(16, 16, 3, 3, low=0.8, high=1)))
    g.output(g.op("MatMul", g.op("Flatten", x), g.uniform(576, 16, low=0.8, high=1)))


@case()
def quantized_tensor_read_in_a_branch(g: Graph) -> None:
    """ONNX Runtime drops the Q after an Identity, even if a branch reads it."""
    x = g.op("Identity", g.conv(g.input("x", [1, 8, 6, 6]), 8, 8))
    branches = g.body(), g.body()
    for branch in branches:
        branch.output(branch.conv(x, 8, 16))
    choice = g.input("choice", [], lambda k: np.array(k % 2 == 0))
    g.output(g.op("If", choice, then_branch=branches[0].proto("then"), else_branch=branches[1].proto("else")))


@case()
def rotary_positions(g: Graph) -> None:
    """Positions times frequencies are angles of many turns, which any rounding scrambles."""
    positions = g.input("positions", [12, 1], lambda _: g.rng.integers(0, 200, (12, 1), np.int64))
    angles = g.op("MatMul", g.op("Cast", positions, to=FLOAT), g.uniform(1, 32, low=0.1, high=1))
    g.output(g.op("Mul", g.dense(g.input("x", [12, 32]), 32, 32), g.op("Cos", angles)))


@case()
def computed_indices(g: Graph) -> None:
    """Floats become indices, which rounding would move to other rows."""
    indices = g.op("Cast", g.op("Mul", g.input("share", [12], lambda _: g.uniform(12, low=0, high=1)), 499.0), to=INT64)
    g.output(g.dense(g.op("Gather", g.normal(500, 16), indices), 16, 16))


@case()
def log_of_a_product(g: Graph) -> None:
    """A mel filter bank spans many decades, and a logarithm reads it."""
    power = g.input("power", [12, 8], lambda _: g.uniform(12, 8) * 10 ** g.uniform(12, 1, low=-8, high=1))
    g.output(g.dense(g.op("Log", g.op("Clip", g.op("MatMul", power, g.uniform(8, 16)), 1e-10)), 16, 64))


@case()
def mask_in_a_bias(g: Graph) -> None:
    """A Gemm's bias forbids one class with -inf."""
    bias = g.normal(4, std=0.1)
    bias[1] = -np.inf
    g.output(g.op("Softmax", g.op("Gemm", g.dense(g.input("x", [8, 48]), 48, 32), g.matrix(32, 4), bias)))


@case(opset=23)
def attention_and_rms_norm(g: Graph) -> None:
    """Each of these operators names two float types, and runtimes need them equal."""
    x = g.op("RMSNormalization", g.dense(g.input("x", [1, 2, 6, 32]), 32, 32), g.uniform(32))
    g.output(g.dense(g.op("Attention", x, x, x), 32, 32))
