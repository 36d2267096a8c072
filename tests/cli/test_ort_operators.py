"""ONNX Runtime's own operators, run natively, against ONNX Runtime."""

import decoders
import judge
import numpy as np
import onnx
import pytest
from decoders import MICROSOFT
from graphs import Graph


@pytest.fixture
def g():
    return Graph(np.random.default_rng(3))


def check(g, folder, least=judge.SAME_DB, opset=21):
    onnx.save(decoders.model_of(g, opset), folder / "model.onnx")
    (folder / "samples").mkdir()
    np.savez(folder / "samples" / "0.npz", **{name: values[0] for name, values in g.feeds.items()})
    wanted = judge.run_ort(folder / "model.onnx", judge.read_feeds(folder / "samples"))
    assert judge.output_sqnr(wanted, judge.read_feeds(judge.on_case(folder, "run", "run", "--no-fallback"))) >= least


def some_bytes(g, *shape):
    return g.rng.integers(0, 256, shape).astype(np.uint8)


@pytest.mark.parametrize("level", [0, 4])
@pytest.mark.parametrize("zeros", ["none", "packed", "float"])
@pytest.mark.parametrize(
    ("bits", "block", "depth"), [(4, 32, 96), (4, 16, 70), (4, 256, 300), (8, 32, 90), (8, 128, 128)]
)
def test_products_of_blocks(g, bits, block, depth, zeros, level, tmp_path):
    columns, blocks = 53, -(-depth // block)
    given = {"none": "", "packed": some_bytes(g, columns, -(-blocks * bits // 8)), "float": g.uniform(columns, blocks)}
    if bits == 8 and zeros == "float":  # which ONNX Runtime has not
        given["float"] = ""
    operands = some_bytes(g, columns, blocks, block * bits // 8), g.uniform(columns, blocks) / 100, given[zeros]
    sizes = {"K": depth, "N": columns, "bits": bits, "block_size": block, "accuracy_level": level}
    g.output(g.op("MatMulNBits", g.input("x", [2, 7, depth]), *operands, "", g.normal(columns), **sizes, **MICROSOFT))
    check(g, tmp_path)


@pytest.mark.parametrize(("bits", "blocks", "zeros"), [(4, 2, True), (4, 3, False), (8, 3, True), (8, 1, False)])
def test_tables_of_blocks(g, bits, blocks, zeros, tmp_path):
    rows = g.input("rows", [2, 5], lambda _: g.rng.integers(-9, 9, (2, 5)))
    operands = [g.uniform(9, blocks)] + [some_bytes(g, 9, blocks * bits // 8)] * zeros
    table = some_bytes(g, 9, blocks * 4 * bits)
    g.output(g.op("GatherBlockQuantized", table, rows, *operands, bits=bits, block_size=32, **MICROSOFT))
    check(g, tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"do_rotary": 1},
        {"do_rotary": 1, "rotary_interleaved": 1},
        {"softcap": 2.0, "scale": 0.7},
        {"local_window_size": 3},
    ],
)
@pytest.mark.parametrize(("pasts", "room", "tokens"), [([0, 0], 0, 6), ([5, 3], 5, 1), ([4], 4, 3), ([4], 12, 1)])
@pytest.mark.parametrize("is_packed", [False, True])
def test_group_query_attention(g, options, pasts, room, tokens, is_packed, tmp_path):
    batch, size = len(pasts), 16
    widths = {"qkv": 10} if is_packed else {"q": 6, "k": 2, "v": 2}
    inputs = [g.input(name, [batch, tokens, heads * size]) for name, heads in widths.items()] + [""] * (3 - len(widths))
    for name in ("old_keys", "old_values"):
        inputs.append(g.input(name, [batch, 2, room, size]))
        for row, past in enumerate(pasts):
            g.feeds[name][0][row, :, past:] = 0
    inputs += [np.array(pasts, np.int32) + tokens - 1, np.array(max(pasts) + tokens, np.int32)]
    inputs += [g.normal(20, size // 2), g.normal(20, size // 2)] * options.get("do_rotary", 0)
    g.op(
        "GroupQueryAttention", *inputs, out=["y", "keys", "values"], num_heads=6, kv_num_heads=2, **options, **MICROSOFT
    )
    for name in ("y", "keys", "values"):
        g.output(name)
    check(g, tmp_path)


def attend_in_groups(g, pasts, room, tokens, more=(), **options):
    """With twelve inputs, as onnxruntime-genai writes the node. `more` are those after the lengths."""
    inputs = [g.input(name, [len(pasts), tokens, heads * 16]) for name, heads in {"q": 4, "k": 2, "v": 2}.items()]
    inputs += [g.input(name, [len(pasts), 2, room, 16]) for name in ("old_keys", "old_values")]
    inputs += [np.array(pasts, np.int32) + tokens - 1, np.array(max(pasts) + tokens, np.int32), *more]
    inputs += [""] * (12 - len(inputs))
    g.op(
        "GroupQueryAttention", *inputs, out=["y", "keys", "values"], num_heads=4, kv_num_heads=2, **options, **MICROSOFT
    )
    g.output("y")


@pytest.mark.parametrize("room", [3, 5])
@pytest.mark.parametrize(
    ("pasts", "tokens"), [([0, 0], 2), ([0], 11), ([2], 1), ([5], 1), ([6, 9], 1), ([4], 2), ([7], 8)]
)
def test_a_sliding_cache(g, pasts, room, tokens, tmp_path):
    tables = g.normal(20, 8), g.normal(20, 8)
    attend_in_groups(g, pasts, room, tokens, tables, do_rotary=1, local_window_size=3, sliding_window_cache=1)
    for row, past in enumerate(pasts):  # the rows after those that hold tokens are unspecified
        held = past + tokens
        while held > room:
            held -= room - 2
        for name in ("keys", "values"):
            g.output(g.op("Slice", name, [row, 0], [row + 1, held], [0, 2]))
    check(g, tmp_path)


@pytest.mark.parametrize(("pasts", "positions"), [([0, 0], [[2, 1, 0], [5, 5, 5]]), ([4], [[9, 2, 6]])])
def test_a_first_prompt_counts_on_from_its_first_position(g, pasts, positions, tmp_path):
    attend_in_groups(g, pasts, max(pasts), 3, [g.normal(20, 8), g.normal(20, 8), np.array(positions)], do_rotary=1)
    check(g, tmp_path)


@pytest.mark.parametrize("positions", [[3], [[4, 0, 9], [1, 1, 2]]])
@pytest.mark.parametrize(
    ("shape", "options"),
    [([2, 3, 32], {}), ([2, 4, 3, 8], {"interleaved": 1}), ([2, 3, 32], {"num_heads": 2, "rotary_embedding_dim": 8})],
)
def test_rotary_embedding(g, shape, options, positions, tmp_path):
    tables = g.normal(10, 4), g.normal(10, 4)
    g.output(g.op("RotaryEmbedding", g.input("x", shape), np.array(positions), *tables, **options, **MICROSOFT))
    check(g, tmp_path)


@pytest.mark.parametrize(
    ("op", "vectors"),
    [("SkipLayerNormalization", k) for k in (1, 2, 3)] + [("SkipSimplifiedLayerNormalization", k) for k in (1, 2)],
)
def test_norms_of_a_sum(g, op, vectors, tmp_path):
    operands = [g.input("x", [2, 3, 24]), g.input("skip", [2, 3, 24]), *(g.normal(24) for _ in range(vectors))]
    g.output(g.op(op, *operands, out=["y", "", "", g.output("sum")], epsilon=0.1, **MICROSOFT))
    check(g, tmp_path)


def test_float8_rounds_every_value_as_onnx_runtime_does(g, tmp_path):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
    x = g.input("x", [int(np.isfinite(halves).sum())], lambda _: halves[np.isfinite(halves)])
    g.weights.append(onnx.helper.make_tensor("zero", onnx.TensorProto.FLOAT8E4M3FN, [], [0]))
    g.output(g.op("DequantizeLinear", g.op("QuantizeLinear", x, 0.5, "zero"), 0.5, "zero"))
    check(g, tmp_path, least=np.inf)
