"""Export published ONNX files, verify each in ONNX Runtime, and set them beside their publishers' quantized files.

    published.py CLI FOLDER TEXT [NAME ...]

TEXT is a file of English prose, whose short sentences become the samples. It prints a Markdown table. The models and
samples stay in FOLDER/NAME, and are used again. Speech needs espeak-ng, and Whisper's decoder needs optimum-cli.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime as ort
from huggingface_hub import hf_hub_download

CALIBRATION, TEST = 16, 12
SLOW_TEST = 6  # of Kokoro, which takes seconds for each
WHISPER = "openai/whisper-tiny"


def fetch(repository, name, folder, to=None):
    return Path(shutil.copyfile(hf_hub_download(repository, name), folder / (to or Path(name).name)))


def phonemes_of(sentence):
    spoken = subprocess.run(["espeak-ng", "-q", "--ipa", "-v", "en-us", sentence], capture_output=True, check=True)
    return " ".join(spoken.stdout.decode().split()) + "."


def piper(folder, sentences):
    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    fetch("rhasspy/piper-voices", name, folder, "model.onnx")
    voice = json.loads(fetch("rhasspy/piper-voices", name + ".json", folder).read_text())
    ids, scales = (
        voice["phoneme_id_map"],
        [voice["inference"][key] for key in ("noise_scale", "length_scale", "noise_w")],
    )
    for sentence in sentences:
        tokens = [i for symbol in "^" + phonemes_of(sentence) if symbol in ids for i in ids[symbol] + ids["_"]] + ids[
            "$"
        ]
        yield {"input": np.int64([tokens]), "input_lengths": np.int64([len(tokens)]), "scales": np.float32(scales)}


def kokoro(folder, sentences):
    """With zeros as the style, not one of the published voices."""
    repository = "onnx-community/Kokoro-82M-v1.0-ONNX"
    for name in ("onnx/model.onnx", "onnx/model_quantized.onnx"):
        fetch(repository, name, folder)
    ids = json.loads(Path(hf_hub_download(repository, "tokenizer.json")).read_text())["model"]["vocab"]
    style = np.zeros((1, 256), np.float32)
    for sentence in sentences:
        tokens = [0, *(ids[symbol] for symbol in phonemes_of(sentence) if symbol in ids), 0]
        yield {"input_ids": np.int64([tokens]), "style": style, "speed": np.float32([1])}


def minilm(folder, sentences):
    from tokenizers import Tokenizer

    for name in ("onnx/model.onnx", "onnx/model_quantized.onnx", "tokenizer.json"):
        fetch("Xenova/all-MiniLM-L6-v2", name, folder)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    for sentence in sentences:
        tokens = np.int64([tokenizer.encode(sentence).ids])
        yield {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}


def whisper_decoder(folder, sentences):
    """Each sentence is spoken and transcribed. Every fourth gives its first step, and the others a later one."""
    import soundfile
    from scipy.signal import resample_poly
    from transformers import WhisperFeatureExtractor

    if not (folder / "encoder_model.onnx").exists():
        task = "automatic-speech-recognition-with-past"
        subprocess.run(["optimum-cli", "export", "onnx", "--model", WHISPER, "--task", task, folder], check=True)
    shutil.copyfile(folder / "decoder_model_merged.onnx", folder / "model.onnx")
    encoder, decoder = (ort.InferenceSession(folder / name) for name in ("encoder_model.onnx", "model.onnx"))
    extract = WhisperFeatureExtractor.from_pretrained(WHISPER)
    pasts = {given.name: given.shape for given in decoder.get_inputs() if given.name.startswith("past")}
    for index, sentence in enumerate(sentences):
        with tempfile.NamedTemporaryFile(suffix=".wav") as clip:
            subprocess.run(["espeak-ng", "-v", "en-us", "-w", clip.name, sentence], check=True)
            sound, rate = soundfile.read(clip.name)
        features = extract(resample_poly(sound, 16000, rate), sampling_rate=16000, return_tensors="np")
        feed = {name: np.zeros((1, shape[1], 0, shape[3]), np.float32) for name, shape in pasts.items()}
        feed["encoder_hidden_states"] = encoder.run(None, {"input_features": features.input_features})[0]
        feed |= {"input_ids": np.int64([[50258, 50259, 50359, 50363]]), "use_cache_branch": np.array([False])}
        for step in range(index % 4 * 2):
            logits, *presents = decoder.run(None, feed)
            for output, value in zip(decoder.get_outputs()[1:], presents, strict=True):
                if step == 0 or ".decoder." in output.name:
                    feed[output.name.replace("present", "past_key_values")] = value
            feed |= {"input_ids": logits[:, -1:].argmax(-1), "use_cache_branch": np.array([True])}
        yield feed


MODELS = {make.__name__: make for make in (piper, kokoro, minilm, whisper_decoder)}


def prepare(name, folder, text):
    if (folder / "test").exists():
        return
    (folder / "calib").mkdir(parents=True, exist_ok=True)
    scale = 4 if name == "minilm" else 1
    sentences = re.findall(rf"(?<=\. )[A-Z][a-z]*(?: [A-Za-z]+){{4,{7 * scale}}}(?= ?\.)", text.read_text())
    count = CALIBRATION + (SLOW_TEST if name == "kokoro" else TEST)
    feeds = list(MODELS[name](folder, sentences[: count * scale]))
    (folder / "test").mkdir()
    for index, feed in enumerate(feeds):
        np.savez(folder / ("calib" if index < CALIBRATION * scale else "test") / f"{index:04}.npz", **feed)


def quality(score):
    if "sound" in score:
        sound = score["sound"]
        lengths = f"{sound['clips_of_other_length']} of {sound['clips']} lengths differ"
        growth = f"{sound['length'] / sound['reference_length'] - 1:+.1%}"
        return (
            f"{sound['log_mel_distance']:.2f} dB log-mel, spectrum {sound['spectrum_sqnr']:.1f} dB; {lengths}, {growth}"
        )
    return f"KL {score['kl']:.2g}" if "kl" in score else f"{score['output_sqnr']:.1f} dB"


def main():
    cli, root, text, names = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:] or MODELS

    def call(*words):
        done = subprocess.run([cli, *map(str, words), "--json"], stdout=subprocess.PIPE, check=True)
        return json.loads(done.stdout)

    print("| model | file | size | in ONNX Runtime | preview |\n| --- | --- | --- | --- | --- |")
    for name in names:
        folder = root / name
        prepare(name, folder, text)
        source, files = folder / "model.onnx", {f"`{p}`": folder / f"{p}.onnx" for p in ("fp16", "int8")}
        for path in files.values():
            if not path.exists():
                report = call("export", source, "--data", folder / "calib", "--precision", path.stem, "-o", path)
                path.with_suffix(".json").write_text(json.dumps(report))
        if (folder / "model_quantized.onnx").exists():
            files["the publisher's"] = folder / "model_quantized.onnx"
        for title, path in files.items():
            found = call("verify", source, path, "--test-data", folder / "test")
            size = found["bytes"] / found["source_bytes"]
            print(
                f"| {name} | {title} | {size:.2f} | {quality(found)} | {quality(found['preview'])} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
