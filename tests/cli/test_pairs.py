"""An encoder and a decoder as one project, judged by the texts that they write."""

import json

import jiwer
import numpy as np
import onnx
import pairs
import pytest
import soundfile
from decoders import model_of
from feeding import feeds
from graphs import Graph
from judge import cli, graphs_of, nodes_of, run_ort

ENCODER, DECODER = "onnx/encoder_model.onnx", "onnx/decoder_model_merged.onnx"


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    """The folder, its clips, each clip's feed, and FP32's transcripts."""
    folder = tmp_path_factory.mktemp("speech")
    model = pairs.write(folder, hears=True)
    heard, _ = feeds(model / ENCODER, folder / "clips")
    return model, folder / "clips", heard, [pairs.text_of(model, feed) for feed in heard]


def operators(path):
    return {node.op_type for node in nodes_of(onnx.load(path))}


def test_both_branches_are_calibrated_and_share_their_weights(speech, tmp_path):
    model, clips, _, _ = speech
    report = cli("export", model, "--data", clips, "--precision", "int8", "--set", "*mix=int8", "-o", tmp_path / "out")
    assert not any("no sample reached" in warning for warning in report["warnings"])
    decoder = onnx.load(tmp_path / "out" / DECODER)
    assert all("QuantizeLinear" in {node.op_type for node in graph.node} for graph in graphs_of(decoder)[1:])
    matrices = [each for graph in graphs_of(decoder) for each in graph.initializer if list(each.dims) == [64, 64]]
    assert len(matrices) == 5
    sizes = [(tmp_path / "out" / name).stat().st_size for name in (ENCODER, DECODER)]
    assert [report["parts"][part]["bytes"] for part in ("encoder", "decoder")] == sizes
    assert report["bytes"] == sum(sizes)


def test_the_transcripts_are_onnx_runtimes_and_the_rate_is_jiwers(speech, tmp_path):
    model, clips, heard, wanted = speech
    cli("export", model, "--precision", "w4", "--data", clips, "-o", tmp_path / "out")
    labels = [" ".join(text.split()[k % 3 :] + ["w7"] * (k % 2)) for k, text in enumerate(wanted)]
    rows = [f'{k}.wav\t"{label.upper().replace(" ", ", ", 1)}."\n' for k, label in enumerate(labels)]
    (tmp_path / "labels.tsv").write_text("file\ttext\n" + "".join(reversed(rows)))
    words = ["--data", clips, "--labels", tmp_path / "labels.tsv", "--html", tmp_path / "report.html"]
    report = cli("verify", model, tmp_path / "out", *words)
    got = [pairs.text_of(tmp_path / "out", feed) for feed in heard]
    assert got != wanted
    assert [(each["reference"], each["answer"]) for each in report["transcripts"]] == list(
        zip(wanted, got, strict=True)
    )
    rate, changed = report["metrics"]["wer"], report["metrics"]["words_changed"]
    figures = [100 * jiwer.wer(*texts) for texts in ((labels, wanted), (labels, got), (wanted, got))]
    assert [rate["reference"], rate["value"], changed["value"]] == pytest.approx(figures)
    assert report["kl"] == pytest.approx(report["preview"]["kl"], rel=0.2)
    assert "<mark>w" in (tmp_path / "report.html").read_text()


def test_a_language_can_be_named(speech):
    model, clips, heard, _ = speech
    for code, token in (("en", pairs.ENGLISH), ("DE", pairs.GERMAN)):
        report = cli("evaluate", model, "--data", clips, "--samples", 2, "--language", code)
        assert [each["reference"] for each in report["transcripts"]] == [
            pairs.text_of(model, f, token) for f in heard[:2]
        ]
    assert "no language 'fr'" in cli("evaluate", model, "--data", clips, "--language", "fr", status=2)["error"]


@pytest.mark.parametrize(
    ("name", "header", "form"),
    [
        ("a.csv", "Our clips\n\nID;Path;Transcription\n", "{k};clips/{k}.wav;{text}\r\n"),
        ("a.tsv", "", "{k}.wav\t{text}\n"),
        ("a.jsonl", "", '{{"audio_filepath": "{k}.wav", "duration": 0.5, "text": "{text}"}}\n'),
        ("a.txt", "", "{k} {text}\n"),
        ("a.txt", "\ufeff", "{text}\n\n"),
    ],
)
def test_transcripts_as_people_save_them(name, header, form, speech, tmp_path):
    model, clips, _, wanted = speech
    (tmp_path / name).write_text(header + "".join(form.format(k=k, text=text) for k, text in enumerate(wanted)))
    report = cli("evaluate", model, "--data", clips, "--labels", tmp_path / name)
    assert [each["label"] for each in report["transcripts"]] == wanted
    assert report["metrics"]["wer"]["reference"] == 0


def test_a_missing_transcript_is_named(speech, tmp_path):
    model, clips, _, _ = speech
    (tmp_path / "a.tsv").write_text("file\ttext\n0.wav\tone word\n")
    assert "no row names" in cli("evaluate", model, "--data", clips, "--labels", tmp_path / "a.tsv", status=2)["error"]


def test_each_part_has_its_own_recipe(speech, tmp_path):
    model, clips, _, _ = speech
    cli("export", model, "--part", "encoder", "--precision", "w8", "-o", tmp_path / "one")
    assert ["MatMulNBits" in operators(tmp_path / "one" / name) for name in (ENCODER, DECODER)] == [True, False]
    cli("export", model, "--set", "encoder/*=w8", "-o", tmp_path / "named")
    assert ["MatMulNBits" in operators(tmp_path / "named" / name) for name in (ENCODER, DECODER)] == [True, False]

    recipe = tmp_path / "recipe.json"
    recipe.write_text(json.dumps({"format_version": 3, "precision": "w8"}))
    words = ["--data", clips, "--recipe", recipe, "--part", "encoder", "--precision", "int8", "--min-sqnr", 10]
    cli("tune", model, *words, "-o", tmp_path / "tuned.json")
    tuned = json.loads((tmp_path / "tuned.json").read_text())
    assert (tuned["part"], tuned["precision"], tuned["other_part"]["precision"]) == ("encoder", "int8", "w8")
    cli("export", model, "--recipe", tmp_path / "tuned.json", "--data", clips, "-o", tmp_path / "both")
    assert "QuantizeLinear" in operators(tmp_path / "both" / ENCODER)
    assert "MatMulNBits" in operators(tmp_path / "both" / DECODER)


def test_the_decoders_own_arrays_still_go_to_the_decoder(speech, tmp_path):
    model, clips, _, _ = speech
    steps, _ = feeds(model, clips, "--samples", 1)
    assert [bool(step["use_cache_branch"][0]) for step in steps] == [False] + [True] * 7
    (tmp_path / "steps").mkdir()
    for k, step in enumerate(steps):
        np.savez(tmp_path / f"steps/{k}.npz", **step)
    cli("export", model, "--data", tmp_path / "steps", "--precision", "int8", "-o", tmp_path / "decoder.onnx")
    assert "kl" in cli("verify", model, tmp_path / "decoder.onnx", "--data", tmp_path / "steps")["metrics"]


def test_text_goes_through_the_encoder(tmp_path):
    model = pairs.write(tmp_path, hears=False)
    texts = (tmp_path / "text.txt").read_text().splitlines()
    wanted = [pairs.text_of(model, feed) for feed in feeds(model / ENCODER, tmp_path / "text.txt")[0]]
    (tmp_path / "rows.csv").write_text("text,answer\n" + "".join(map("{},{}\n".format, texts, wanted)))
    report = cli("evaluate", model, "--data", tmp_path / "rows.csv", "--label-column", "answer", "--precision", "w8")
    assert report["metrics"]["wer"]["reference"] == 0
    made = cli("generate", model, "--prompt", texts[0], "--tokens", 3, "--precision", "w8")
    assert made["reference"]["text"].split() == wanted[0].split()[:3]


def test_a_ctc_model_is_judged_by_its_words(tmp_path):
    g = Graph(np.random.default_rng(4))
    frames = g.op("Reshape", g.declare("input_values", [1, "samples"]), [1, -1, 100])
    g.output(g.dense(frames, 100, 5, out="logits"), [1, "frames", 5])
    onnx.save(model_of(g), tmp_path / "model.onnx")
    letters = ["<pad>", "|", "A", "B", "C"]
    (tmp_path / "vocab.json").write_text(json.dumps({letter: k for k, letter in enumerate(letters)}))
    (tmp_path / "config.json").write_text(json.dumps({"architectures": ["Wav2Vec2ForCTC"], "pad_token_id": 0}))
    clip = g.uniform(4000, low=-0.5, high=0.5)
    soundfile.write(tmp_path / "a.wav", clip, 16000, "FLOAT")
    best = run_ort(tmp_path / "model.onnx", [{"input_values": clip[None]}])[0]["logits"][0].argmax(1)
    text = "".join(letters[k] for k in best[np.diff(best, prepend=-1) != 0] if k).replace("|", " ").strip()
    (tmp_path / "a.txt").write_text(text.lower() + " extra\n")
    words = ["--data", tmp_path / "a.wav", "--labels", tmp_path / "a.txt", "--sample-rate", 16000]
    report = cli("evaluate", tmp_path / "model.onnx", *words)
    assert report["transcripts"][0]["reference"] == text
    assert report["metrics"]["wer"]["reference"] == pytest.approx(100 / (len(text.split()) + 1))


def test_a_goal_of_size_is_for_both_parts_together(speech, tmp_path):
    model, clips, _, _ = speech
    whole = cli("export", model, "--data", clips, "--precision", "w8", "-o", tmp_path / "w8")["bytes"]
    words = ["--data", clips, "--precision", "w8", "--max-mb", 1.2 * whole / 1e6, "-o", tmp_path / "tuned.json"]
    cli("tune", model, *words)
    tuned = cli("export", model, "--data", clips, "--recipe", tmp_path / "tuned.json", "-o", tmp_path / "tuned")
    assert whole <= tuned["bytes"] <= 1.2 * whole


def test_a_size_is_fixed_in_the_part_that_has_it(speech, tmp_path):
    model, clips, _, _ = speech
    words = ["export", model, "--data", clips, "--precision", "w8", "-o", tmp_path / "out"]
    assert "no input has a dimension named 'missing'" in cli(*words, "--dim", "missing=1", status=2)["error"]
    name = onnx.load(model / DECODER).graph.input[0].type.tensor_type.shape.dim[1].dim_param
    cli(*words, "--dim", f"{name}=1")
    assert onnx.load(tmp_path / "out" / DECODER).graph.input[0].type.tensor_type.shape.dim[1].dim_value == 1
