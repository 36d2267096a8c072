"""A small seeded encoder and merged decoder, in the folder that Optimum writes for Whisper or T5."""

import json

import decoders
import numpy as np
import onnx
import soundfile
from decoders import VOCABULARY, WORDS
from graphs import BOOL, INT64, Graph
from judge import run_ort

WIDTH, LIMIT = 64, 14
START, END, ENGLISH, GERMAN, TRANSCRIBE, NO_TIMES = range(6)
SUPPRESSED = list(range(2, 20))
CACHES = [f"0.{side}.{kind}" for side in ("decoder", "encoder") for kind in ("key", "value")]


def encoder(hears):
    g = Graph(np.random.default_rng(7), scope="encoder")
    if hears:
        frames = g.op("Slice", g.declare("input_features", ["batch", 80, 3000]), [0], [48], [2], [2])
        x = g.dense(g.op("Transpose", frames, perm=[0, 2, 1]), 80, WIDTH, gain=3)
    else:
        x = g.op("Gather", g.normal(VOCABULARY, WIDTH), g.declare("input_ids", ["batch", "length"], INT64))
        g.declare("attention_mask", ["batch", "length"], INT64)
    g.output(g.dense(g.op("Sin", x), WIDTH, WIDTH, gain=2, out="last_hidden_state"), ["batch", "length", WIDTH])
    return decoders.model_of(g)


def branch(g, w, reads_past):
    """One layer of self-attention and one of cross-attention, each with one head."""
    names = [f"{g.scope}{name}" for name in ("logits", *CACHES)]
    past = [f"past_key_values.{name}" for name in CACHES]

    def attend(x, keys, values, mask=0.0):
        scores = g.op("Add", g.op("MatMul", x, g.op("Transpose", keys, perm=[0, 2, 1])), mask)
        return g.op("MatMul", g.op("Softmax", g.op("Mul", scores, 0.2), axis=-1), values)

    x = g.op("Gather", w["table"], "input_ids")
    own = [g.op("Concat", *past[k : k + reads_past], g.op("MatMul", x, w[k]), axis=1, out=names[1 + k]) for k in (0, 1)]
    total, new = (g.op("Gather", g.op("Shape", name), np.array(1)) for name in (own[0], "input_ids"))
    places = g.op("Range", g.op("Sub", total, new), total, np.array(1))
    is_seen = g.op("LessOrEqual", g.op("Range", np.array(0), total, np.array(1)), g.op("Unsqueeze", places, [1]))
    x = g.op(
        "Add", g.op("Add", x, g.op("Gather", w["places"], places)), attend(x, *own, g.op("Where", is_seen, 0.0, -1e9))
    )
    if reads_past:
        heard = past[2:]
        for name in names[3:]:
            g.op("Constant", value=onnx.numpy_helper.from_array(np.zeros((0, 1, WIDTH), np.float32)), out=name)
    else:
        heard = [g.op("MatMul", "encoder_hidden_states", w[k], out=names[1 + k]) for k in (2, 3)]
    x = g.op("MatMul", g.op("Sin", g.op("Add", x, attend(x, *heard))), w["mix"], name=f"{g.scope}mix")
    g.op("MatMul", x, g.op("Transpose", w["table"]), out=names[0])
    for name in names:
        g.output(name, ["batch", "tokens", VOCABULARY] if name == names[0] else [None, None, WIDTH])
    return g.proto(g.scope)


def decoder(hears):
    g = Graph(np.random.default_rng(8))
    g.declare("input_ids", ["batch", "tokens"], INT64)
    g.declare("encoder_hidden_states", ["batch", "length", WIDTH])
    if not hears:
        g.declare("encoder_attention_mask", ["batch", "length"], INT64)
    for name in CACHES:
        g.declare(f"past_key_values.{name}", ["batch", name.split(".")[1], WIDTH])
    w = {k: g.constant(g.matrix(WIDTH, WIDTH, gain=2)) for k in (0, 1, 2, 3, "mix")}
    w |= {"table": g.constant(g.normal(VOCABULARY, WIDTH, std=0.5)), "places": g.constant(g.normal(LIMIT, WIDTH))}
    branches = {}
    for key, reads_past in (("then_branch", True), ("else_branch", False)):
        body = g.body()
        body.scope = key + "/"
        branches[key] = branch(body, w, reads_past)
    names = ["logits", *(f"present.{name}" for name in CACHES)]
    g.op("If", g.declare("use_cache_branch", [1], BOOL), out=names, **branches)
    for name in names:
        g.output(name, ["batch", "tokens", VOCABULARY] if name == "logits" else [None, None, WIDTH])
    return decoders.model_of(g)


def write(folder, hears):
    """Writes model/, and beside it either clips/ or text.txt, each with 12 samples."""
    model = folder / "model"
    (model / "onnx").mkdir(parents=True)
    decoders.write("cached", model)
    (model / "model.onnx").unlink()
    (folder / "text.txt").write_text("".join((model / "text.txt").read_text().splitlines(True)[:12]))
    (model / "text.txt").unlink()
    onnx.save(encoder(hears), model / "onnx/encoder_model.onnx")
    onnx.save(decoder(hears), model / "onnx/decoder_model_merged.onnx")
    rules = {"decoder_start_token_id": START, "eos_token_id": END, "max_length": LIMIT}
    if hears:
        rules |= {"lang_to_id": {"<|en|>": ENGLISH, "<|de|>": GERMAN}, "task_to_id": {"transcribe": TRANSCRIBE}}
        rules |= {"no_timestamps_token_id": NO_TIMES, "forced_decoder_ids": [[1, None], [2, TRANSCRIBE]]}
        rules["suppress_tokens"] = SUPPRESSED
        (model / "preprocessor_config.json").write_text('{"feature_extractor_type": "WhisperFeatureExtractor"}')
        (folder / "clips").mkdir()
        for k in range(12):
            tone = np.sin(np.arange(8000) ** 1.2 * (0.01 + k / 50))
            soundfile.write(folder / f"clips/{k}.wav", tone / 2, 16000)
    (model / "generation_config.json").write_text(json.dumps(rules))
    return model


def text_of(folder, feed, language=None):
    """Greedy decoding in ONNX Runtime with a cache, as transformers does it."""
    states = run_ort(folder / "onnx/encoder_model.onnx", [feed], True)[0]["last_hidden_state"]
    given = {"encoder_hidden_states": states, "use_cache_branch": np.array([False])}
    given |= {f"past_key_values.{name}": np.zeros((1, 0, WIDTH), np.float32) for name in CACHES}
    if "attention_mask" in feed:
        given["encoder_attention_mask"] = feed["attention_mask"]

    def step(tokens):
        return run_ort(folder / "onnx/decoder_model_merged.onnx", [given | {"input_ids": np.array([tokens])}], True)[0]

    opening, tokens = [START], []
    if "input_features" in feed:
        opening += [language or ENGLISH + step([START])["logits"][0, -1, ENGLISH:TRANSCRIBE].argmax()]
        opening += [TRANSCRIBE, NO_TIMES]
    while END not in tokens and len(opening + tokens) < LIMIT:
        outputs = step(tokens[-1:] or opening)
        given |= {f"past_key_values.{name}": outputs[f"present.{name}"] for name in CACHES[: 2 if tokens else 4]}
        given["use_cache_branch"] = np.array([True])
        outputs["logits"][0, -1, SUPPRESSED if "input_features" in feed else []] = -np.inf
        tokens.append(int(outputs["logits"][0, -1].argmax()))
    return " ".join(WORDS[token] for token in tokens if token != END)
