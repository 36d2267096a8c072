"""Decoders from text to an export: their inputs, KL divergence and perplexity, tune, and generate."""

import os

import decoders
import judge
import numpy as np
import onnx
import pytest
from graphs import Case
from scipy.special import log_softmax


@pytest.fixture(scope="module", params=decoders.FORMS)
def folder(request, tmp_path_factory):
    return decoders.write(request.param, tmp_path_factory.mktemp(request.param, numbered=False))


@pytest.fixture(scope="module")
def cached(tmp_path_factory):
    return decoders.write("cached", tmp_path_factory.mktemp("one") / ".")


def on_text(command, folder, *options, **settings):
    return judge.cli(command, folder, "--data", folder / "text.txt", *options, **settings)


def log_probabilities(path, form, lines):
    results = judge.run_ort(path, [decoders.feed_of(form, line) for line in lines], optimise=True)
    return [log_softmax(result["logits"][0].astype(np.float64), axis=-1) for result in results]


def figures(folder, form, export):
    lines = decoders.lines()
    wanted, got = (log_probabilities(path, form, lines) for path in (folder / "model.onnx", export))

    def perplexity(logs):
        chances = [rows[np.arange(len(line) - 1), line[1:]] for rows, line in zip(logs, lines, strict=True)]
        return np.exp(-np.concatenate(chances).mean())

    a, b = np.concatenate(wanted), np.concatenate(got)
    return {
        "kl": (np.exp(a) * (a - b)).sum(-1).mean(),
        "agreement": (a.argmax(-1) == b.argmax(-1)).mean(),
        "perplexity": perplexity(got),
        "reference_perplexity": perplexity(wanted),
    }


def greedy(path, form, prompt, count):
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(log_probabilities(path, form, [tokens])[0][-1].argmax()))
    return tokens[len(prompt) :]


def test_text_runs_natively_with_the_inputs_that_a_decoder_needs(folder, tmp_path):
    on_text("run", folder, "--no-fallback", "-o", tmp_path / "run")
    wanted = judge.run_ort(folder / "model.onnx", [decoders.feed_of(folder.name, line) for line in decoders.lines()])
    assert judge.output_sqnr(wanted, judge.read_feeds(tmp_path / "run")) >= judge.SAME_DB


def test_tokens_alone_and_noise_are_enough(folder, tmp_path):
    tokens = decoders.lines()[0]
    np.save(tmp_path / "tokens.npy", [tokens])
    judge.cli("run", folder, "--data", tmp_path / "tokens.npy", "-o", tmp_path / "run")
    wanted = judge.run_ort(folder / "model.onnx", [decoders.feed_of(folder.name, tokens)])
    assert judge.output_sqnr(wanted, judge.read_feeds(tmp_path / "run")) >= judge.SAME_DB
    judge.cli("run", folder, "--data", "random:1", "--dim", "tokens=9", "-o", tmp_path / "noise")
    assert judge.read_feeds(tmp_path / "noise")[0]["present.0.key"].shape == (1, decoders.SHARED, 9, decoders.SIZE)


@pytest.mark.parametrize(("precision", "most"), [("w4", 0.1), ("w8", 0.002), ("int8", 0.03), ("w8a16", 0.002)])
def test_the_figures_are_those_of_the_export_in_onnx_runtime(folder, precision, most, tmp_path):
    path = tmp_path / "out.onnx"
    preview = on_text("export", folder, "--precision", precision, "--measure", "-o", path)
    wanted = figures(folder, folder.name, path)
    assert wanted["kl"] <= most
    assert preview["kl"] == pytest.approx(wanted["kl"], rel=0.1)
    assert preview["reference_perplexity"] == pytest.approx(wanted["reference_perplexity"], rel=1e-4)
    verified = judge.cli("verify", folder, path, "--data", folder / "text.txt")
    for name, value in wanted.items():
        assert verified[name] == pytest.approx(value, rel=0.02)


def test_recovery_lowers_the_divergence_and_each_matrix_is_stored_once(folder, tmp_path):
    def export(*options):
        return on_text("export", folder, "--precision", "w4", *options, "--measure", "-o", tmp_path / "out.onnx")

    alike = ["--set", "op:MatMul=w4", "--set", "*head=w8"]  # so that both keep the same layers in 8 bits
    plain, recovered = export(*alike, "--recovery", "none"), export(*alike)
    assert recovered["kl"] < 0.8 * plain["kl"]
    model = onnx.load(tmp_path / "out.onnx")
    matrices = [t for graph in judge.graphs_of(model) for t in graph.initializer if len(t.dims) == 3]
    assert len(matrices) == 6 * decoders.LAYERS + (1 if folder.name == "genai" else 2)


def test_the_head_keeps_eight_bits_without_real_samples_and_shares_its_table(cached, tmp_path):
    words = ["export", cached, "--data", "random", "--precision", "w4", "-o", tmp_path / "out.onnx"]
    report = judge.cli(*words)
    assert len(report["widened"]) == 2 and "head" in [row["node"] for row in report["widened"]]
    assert [finding["kind"] for finding in report["findings"]] == ["uncompensated-weights"]
    forced = judge.cli(*words, "--set", "head=w4")
    assert forced["widened"] == [] and forced["bytes"] < report["bytes"]


def test_a_language_model_without_a_cache_multiplies_in_float(cached, tmp_path):
    def whole_text(g):
        tokens = g.input("input_ids", [1, 8], lambda k: np.full((1, 8), k))
        g.output(g.dense(g.dense(g.op("Gather", g.normal(100, 64), tokens), 64, 64), 64, 100))

    def levels(folder, *options):
        judge.cli("export", folder / "model.onnx", "--precision", "w4", *options, "-o", tmp_path / "out.onnx")
        nodes = [node for node in judge.nodes_of(onnx.load(tmp_path / "out.onnx")) if node.op_type == "MatMulNBits"]
        attributes = [{a.name: a.i for a in node.attribute} for node in nodes]
        return {each["accuracy_level"] for each in attributes if each["bits"] == 4}

    plain = Case(whole_text).write(tmp_path / "plain")
    assert (levels(plain), levels(plain, "--w4-input", "int8")) == ({1}, {4})
    assert (levels(cached), levels(cached, "--w4-input", "fp32")) == ({4}, {1})


def test_padding_and_the_cache_do_not_count(cached):
    def compare(*options):
        return on_text("compare", cached, "--precision", "w4", "--recovery", "none", *options)

    single, padded, logits = compare(), compare("--batch", 6), compare("--outputs", "logits")
    for name in ("kl", "agreement", "perplexity", "output_sqnr"):
        assert padded[name] == pytest.approx(single[name], rel=0.01)
        assert logits[name] == single[name]
    assert "kl" not in compare("--outputs", "present.1.*")


def test_windows_cut_the_running_text(cached, tmp_path):
    text = (cached / "text.txt").read_text()
    (tmp_path / "saved.TXT").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n\r\n").encode())
    judge.cli("run", cached, "--data", tmp_path / "saved.TXT", "--window", 50, "-o", tmp_path / "run")
    tokens = np.concatenate(decoders.lines())
    windows = tokens[: len(tokens) // 50 * 50].reshape(-1, 50)
    wanted = judge.run_ort(cached / "model.onnx", [decoders.feed_of("cached", window) for window in windows])
    assert judge.output_sqnr(wanted, judge.read_feeds(tmp_path / "run")) >= judge.SAME_DB


def test_sensitivity_and_tune_go_by_divergence(cached, tmp_path):
    ranked = [node["kl"] for node in on_text("sensitivity", cached, "--precision", "w4")["nodes"]]
    assert ranked == sorted(ranked, reverse=True) and len(ranked) == 6 * decoders.LAYERS + 3
    goal = on_text("compare", cached, "--precision", "w4")["kl"] / 3
    tuned = on_text("tune", cached, "--max-kl", goal, "--allow", "w4,w8", "-o", tmp_path / "r.json")
    assert tuned["search"]["kl"] <= goal and tuned["unseen"]["kl"] <= goal and tuned["precisions"]["w4"] > 0
    on_text("export", cached, "--recipe", tmp_path / "r.json", "-o", tmp_path / "out.onnx")
    assert figures(cached, "cached", tmp_path / "out.onnx")["kl"] <= 1.1 * goal


def test_tune_fills_a_size(cached, tmp_path):
    def export(*options):
        return on_text("export", cached, *options, "--measure", "-o", tmp_path / "out.onnx")

    small, large = export("--precision", "w4"), export("--precision", "w8")
    limit = (small["bytes"] + large["bytes"]) / 2
    assert on_text("tune", cached, "--max-mb", limit / 1e6, "-o", tmp_path / "r.json")["met"]
    tuned = export("--recipe", tmp_path / "r.json")
    assert small["bytes"] < tuned["bytes"] <= limit
    assert tuned["kl"] < 0.7 * small["kl"]
    assert not on_text("tune", cached, "--max-mb", 0.001, "-o", tmp_path / "r.json", status=1)["met"]


@pytest.mark.parametrize("runtime", ["quantlens", "onnxruntime"])
def test_generate_is_greedy_decoding_of_both_models(folder, runtime, tmp_path):
    options, prompt = ["--set", "op:MatMul=w4", "--recovery", "none", "--w4-input", "fp32"], [7, 150, 33, 91]
    words = " ".join(decoders.WORDS[k] for k in prompt)
    made = judge.cli("generate", folder, "--prompt", words, "--tokens", 30, "--runtime", runtime, *options)
    judge.cli("export", folder, *options, "-o", tmp_path / "out.onnx")
    for key, path in (("reference", folder / "model.onnx"), ("quantized", tmp_path / "out.onnx")):
        assert made[key]["tokens"] == greedy(path, folder.name, prompt, 30)
        assert made[key]["text"] == "".join(" " + decoders.WORDS[k] for k in made[key]["tokens"])
    assert (
        made["first_divergence"]
        == np.flatnonzero(np.subtract(*(made[k]["tokens"] for k in ("reference", "quantized"))))[0]
    )
    text = [prompt + made["reference"]["tokens"][:-1]]
    a, b = (
        log_probabilities(path, folder.name, text)[0][3:] for path in (folder / "model.onnx", tmp_path / "out.onnx")
    )
    np.testing.assert_allclose(made["kl"], (np.exp(a) * (a - b)).sum(-1), rtol=0.01, atol=1e-6)


@pytest.mark.parametrize("runtime", ["quantlens", "onnxruntime"])
def test_generate_goes_on_past_a_sliding_cache(runtime, tmp_path):
    """The judge reads the whole text each time, in a copy of the model that has the window but an ordinary cache."""
    model = onnx.load(decoders.write("genai", tmp_path, window=5) / "model.onnx")
    (sliding,) = (a for node in model.graph.node for a in node.attribute if a.name == "sliding_window_cache")
    sliding.i = 0
    prompt = [7, 150, 33]
    words = " ".join(decoders.WORDS[k] for k in prompt)
    made = judge.cli("generate", tmp_path, "--prompt", words, "--tokens", 20, "--precision", "w8", "--runtime", runtime)
    assert made["reference"]["tokens"] == greedy(model, "genai", prompt, 20)
    assert max(made["kl"]) < 0.05


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["generate", "--prompt", " "], "the prompt has no tokens"),
        (["generate", "--prompt", "w1", "--tokens", 100], "do not fit the model's 64"),
        (["generate", "--prompt", "w1", "--tokens", 0], "from 1 to 4096"),
        (["generate", "--prompt", "w1", "--tokenizer", "absent.json"], "no such file"),
        (["compare", "--precision", "w4", "--data", "text.txt", "--window", 65], "longer than the model's 64 tokens"),
        (["compare", "--precision", "w4", "--data", "text.txt", "--block", 512], "16, 32, 64, 128, 256"),
        (["tune", "--data", "text.txt", "--max-kl", 0, "-o", "r.json"], "above 0"),
    ],
)
def test_refusals_name_their_cause(cached, words, cause):
    assert cause in judge.cli(words[0], cached, *words[1:], status=2, cwd=cached)["error"]


def test_text_for_a_model_without_tokens_or_a_tokenizer_is_refused(cached, tmp_path):
    text = ["--data", cached / "text.txt", "-o", tmp_path / "run"]
    assert "takes no tokens" in judge.cli("run", judge.SAMPLE / "model.onnx", *text, status=2)["error"]
    assert "language model" in judge.cli("generate", judge.SAMPLE / "model.onnx", "--prompt", "a", status=2)["error"]
    (tmp_path / "alone").mkdir()
    os.link(cached / "model.onnx", tmp_path / "alone" / "model.onnx")
    assert "--tokenizer" in judge.cli("run", tmp_path / "alone", *text, status=2)["error"]
    (tmp_path / "bytes.txt").write_bytes(b"w1\n\nw2 \xff\n")
    assert "line 3" in judge.cli("run", cached, "--data", tmp_path / "bytes.txt", *text[2:], status=2)["error"]


def test_a_classifier_gets_its_divergence_too(tmp_path):
    samples = ["--data", judge.SAMPLE / "images.npz", "--samples", 32]
    report = judge.cli("export", judge.SAMPLE, *samples, "--precision", "int8", "--measure", "-o", tmp_path / "q.onnx")
    ((name, images),) = np.load(judge.SAMPLE / "images.npz").items()
    feeds = [{name: images[k : k + 1].astype(np.float32)} for k in range(32)]
    a, b = (
        log_softmax(np.concatenate([next(iter(r.values())) for r in judge.run_ort(path, feeds, True)]), axis=-1)
        for path in (judge.SAMPLE / "model.onnx", tmp_path / "q.onnx")
    )
    assert report["kl"] == pytest.approx((np.exp(a) * (a - b)).sum(-1).mean(), rel=0.1)
