"""Small seeded language models, in the forms that they are published in, and a tokenizer for them."""

import json
import math

import numpy as np
import onnx
from graphs import BOOL, FLOAT, INT64, Graph
from onnx import helper
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

WORDS = [f"w{k}" for k in range(208)]
VOCABULARY, WIDTH, HEADS, SHARED, SIZE, LAYERS, CONTEXT = len(WORDS), 64, 4, 2, 16, 2, 64
MICROSOFT = {"domain": "com.microsoft"}


def weights_of(g):
    """In the main graph, with the same values in every form. One channel of each norm is wide."""

    def gain():
        values = g.uniform(WIDTH)
        values[3] = 6
        return g.constant(values)

    def layer():
        sizes = {"q": (WIDTH, WIDTH), "k": (WIDTH, SHARED * SIZE), "v": (WIDTH, SHARED * SIZE), "o": (WIDTH, WIDTH)}
        sizes |= {"up": (WIDTH, 96), "down": (96, WIDTH)}
        return {name: g.constant(g.matrix(*size)) for name, size in sizes.items()} | {"a": gain(), "b": gain()}

    table = g.constant(g.normal(VOCABULARY, WIDTH, std=0.15), "table")
    return table, g.constant(g.normal(CONTEXT, WIDTH, std=0.4)), [layer() for _ in range(LAYERS)], gain()


def norm(g, x, gain):
    mean = g.op("ReduceMean", g.op("Mul", x, x), axes=[-1])
    return g.op("Mul", gain, g.op("Div", x, g.op("Sqrt", g.op("Add", mean, 1e-5))))


def cache_names(prefix):
    return [f"{prefix}.{layer}.{kind}" for layer in range(LAYERS) for kind in ("key", "value")]


def plain_body(g, weights, reads_past, names):
    """Attention spelled out, as Optimum exports it. `names` are those of the logits and the presents."""
    table, places, layers, last = weights
    x = g.op("Add", g.op("Gather", table, "input_ids"), g.op("Gather", places, "position_ids"))
    total, new = (g.op("Gather", g.op("Shape", name), np.array(1)) for name in ("attention_mask", "input_ids"))
    keys = g.op("Range", np.array(0), total, np.array(1))
    own = g.op("Unsqueeze", g.op("Range", g.op("Sub", total, new), total, np.array(1)), [1])
    is_real = g.op("Unsqueeze", g.op("Cast", "attention_mask", to=BOOL), [1, 2, 3])
    mask = g.op("Where", g.op("And", g.op("LessOrEqual", keys, own), is_real), 0.0, -1e30)
    for index, w in enumerate(layers):
        h = norm(g, x, w["a"])
        q, k, v = (
            g.op("Transpose", g.op("Reshape", g.op("MatMul", h, w[n]), [0, 0, -1, SIZE]), perm=[0, 2, 1, 3])
            for n in "qkv"
        )
        seen = []
        for slot, value in enumerate((k, v), 2 * index):
            past = [cache_names("past_key_values")[slot]] * reads_past
            seen.append(g.op("Unsqueeze", g.op("Concat", *past, value, axis=2, out=names[1 + slot]), [2]))
        q = g.op("Reshape", q, [0, SHARED, HEADS // SHARED, -1, SIZE])
        scores = g.op("MatMul", q, g.op("Transpose", seen[0], perm=[0, 1, 2, 4, 3]))
        shares = g.op("Softmax", g.op("Add", g.op("Mul", scores, 1 / math.sqrt(SIZE)), mask), axis=-1)
        mixed = g.op("Reshape", g.op("Transpose", g.op("MatMul", shares, seen[1]), perm=[0, 3, 1, 2, 4]), [0, 0, WIDTH])
        x = g.op("Add", x, g.op("MatMul", mixed, w["o"]))
        x = g.op("Add", x, g.op("MatMul", g.op("Relu", g.op("MatMul", norm(g, x, w["b"]), w["up"])), w["down"]))
    g.op("MatMul", norm(g, x, last), g.op("Transpose", table), out=names[0], name=f"{g.scope}head")


def declare_outputs(g, names):
    g.output(names[0], ["batch", "tokens", VOCABULARY])
    for name in names[1:]:
        g.output(name, ["batch", SHARED, "total", SIZE])


def cached(g, weights, names):
    plain_body(g, weights, True, names)


def merged(g, weights, names):
    branches = {}
    for key, reads_past in (("then_branch", True), ("else_branch", False)):
        body = g.body()
        body.scope = key + "/"
        inner = [f"{key}/{name}" for name in names]
        plain_body(body, weights, reads_past, inner)
        declare_outputs(body, inner)
        branches[key] = body.proto(key)
    g.op("If", g.declare("use_cache_branch", [1], BOOL), out=names, **branches)


def genai(g, weights, names, window=0):
    """With ONNX Runtime's own operators, as onnxruntime-genai's builder writes it."""
    table, _, layers, last = weights
    angles = np.outer(np.arange(CONTEXT), 100.0 ** -(np.arange(SIZE // 2) / (SIZE // 2))).astype(np.float32)
    tables = g.constant(np.cos(angles)), g.constant(np.sin(angles))
    lengths = g.op("Cast", g.op("Sub", g.op("ReduceSum", "attention_mask", [1], keepdims=0), [1]), to=6)
    total = g.op("Cast", g.op("Gather", g.op("Shape", "attention_mask"), np.array(1)), to=6)

    def skip_norm(x, change, gain):
        outputs = [f"norm{next(g.serial)}", "", "", f"sum{next(g.serial)}"]
        return g.op("SkipSimplifiedLayerNormalization", x, change, gain, out=outputs, **MICROSOFT), outputs[3]

    x = g.op("Gather", table, "input_ids")
    h = g.op("SimplifiedLayerNormalization", x, layers[0]["a"], axis=-1)
    for index, w in enumerate(layers):
        q, k, v = (g.op("MatMul", h, w[n]) for n in "qkv")
        q, k = (g.op("RotaryEmbedding", value, "position_ids", *tables, **MICROSOFT) for value in (q, k))
        past, present = (each[2 * index : 2 * index + 2] for each in (cache_names("past_key_values"), names[1:]))
        heads = {"num_heads": HEADS, "kv_num_heads": SHARED, **MICROSOFT}
        if window and index == 0:  # as in Gemma, local layers alternate with global ones
            heads |= {"local_window_size": window, "sliding_window_cache": 1}
        mixed = g.op("GroupQueryAttention", q, k, v, *past, lengths, total, out=[f"mixed{index}", *present], **heads)
        h, x = skip_norm(x, g.op("MatMul", mixed, w["o"]), w["b"])
        change = g.op("MatMul", g.op("Relu", g.op("MatMul", h, w["up"])), w["down"])
        h, x = skip_norm(x, change, layers[index + 1]["a"] if index + 1 < LAYERS else last)
    g.op("MatMul", h, g.op("Transpose", table), out=names[0], name="head")


FORMS = {"cached": cached, "merged": merged, "genai": genai}


def model_of(g, opset=17):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(g.proto("graph"), opset_imports=opsets, ir_version=10)


def write(form, folder, **options):
    """Writes model.onnx with its side files, and text.txt of 24 lines."""
    g = Graph(np.random.default_rng(5))
    for name in ("input_ids", "attention_mask", "position_ids"):
        g.declare(name, ["batch", "total" if name == "attention_mask" else "tokens"], INT64)
    for name in cache_names("past_key_values"):
        g.declare(
            name, ["batch", SHARED, f"{name}_length" if options else "past", "size" if form == "genai" else SIZE], FLOAT
        )
    names = ["logits", *cache_names("present")]
    FORMS[form](g, weights_of(g), names, **options)
    declare_outputs(g, names)
    onnx.save(model_of(g), folder / "model.onnx")
    config = {"head_dim": SIZE, "max_position_embeddings": CONTEXT, "eos_token_id": VOCABULARY}
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer = Tokenizer(models.WordPiece({word: k for k, word in enumerate(WORDS)}, unk_token="w0"))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.WhitespaceSplit(), decoders.WordPiece()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "text.txt").write_text("".join(" ".join(WORDS[k] for k in line) + "\n" for line in lines()))
    return folder


def lines():
    rng = np.random.default_rng(6)
    return [rng.integers(0, VOCABULARY, rng.integers(30, 60)) for _ in range(24)]


def feed_of(form, tokens):
    feed = {"input_ids": [tokens], "attention_mask": [[1] * len(tokens)], "position_ids": [range(len(tokens))]}
    feed = {name: np.array(value, np.int64) for name, value in feed.items()}
    feed |= dict.fromkeys(cache_names("past_key_values"), np.zeros((1, SHARED, 0, SIZE), np.float32))
    return feed | ({"use_cache_branch": np.array([False])} if form == "merged" else {})
