"""Clips as waveforms and as log-mel features, against NumPy and SciPy."""

import json

import numpy as np
import pytest
import soundfile
from feeding import feeds, model_taking, refusal
from judge import cli, sqnr
from scipy import signal

WAVE = (np.float32, ["batch", "samples"])


def chord(rate, seconds=1.0):
    time = np.arange(int(rate * seconds)) / rate
    return (0.3 * np.sin(2 * np.pi * 440 * time) + 0.2 * np.sin(2 * np.pi * 2500 * time)) * np.hanning(len(time))


def put(folder, name, values, rate=16000, **options):
    (path := folder / "clips" / name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, values, rate, **options)
    return path


def configure(folder, **fields):
    (folder / "preprocessor_config.json").write_text(json.dumps({"sampling_rate": 16000, **fields}))


@pytest.mark.parametrize(("name", "least"), [("a.wav", 70), ("a.FLAC", 70), ("a.ogg", 20), ("a.mp3", 20)])
@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_any_format_and_rate_becomes_one_channel_at_the_models(name, least, rate, tmp_path):
    put(tmp_path, name, np.stack([1.5 * chord(rate), 0.5 * chord(rate)], 1), rate)
    (feed,), report = feeds(model_taking(tmp_path, x=WAVE), tmp_path / "clips")
    assert sqnr([chord(16000)], [feed["x"][0]]) > least
    assert "16000 Hz" in report["warnings"][0]


def test_wav2vec2_normalises_before_it_pads(tmp_path):
    configure(tmp_path, feature_extractor_type="Wav2Vec2FeatureExtractor", do_normalize=True)
    clips = [chord(16000, seconds) + 0.1 for seconds in (0.5, 1)]
    for index, clip in enumerate(clips):
        put(tmp_path, f"{index}/a.wav", clip, subtype="FLOAT")
    model = model_taking(tmp_path, input_values=WAVE, attention_mask=(np.int32, WAVE[1]))
    (feed,), _ = feeds(model, tmp_path / "clips", "--batch", 2)
    for values, mask, clip in zip(feed["input_values"], feed["attention_mask"], clips, strict=True):
        assert mask.sum() == len(clip) and not values[len(clip) :].any()
        np.testing.assert_allclose(values[: len(clip)], (clip - clip.mean()) / clip.std(), atol=1e-4)


def test_wav2vec2_without_a_mask_normalises_with_its_padding(tmp_path):
    configure(tmp_path, feature_extractor_type="Wav2Vec2FeatureExtractor", return_attention_mask=False)
    clip = chord(16000, 0.25) + 0.1
    (feed,), _ = feeds(
        model_taking(tmp_path, x=(np.float32, [1, 16000])), put(tmp_path, "a.wav", clip, subtype="FLOAT")
    )
    padded = np.pad(clip, (0, 12000))
    np.testing.assert_allclose(feed["x"][0], (padded - padded.mean()) / padded.std(), atol=1e-4)


def test_nothing_is_calibrated_on_a_guessed_rate(tmp_path):
    words = ["capture", model_taking(tmp_path, x=WAVE), "--data", put(tmp_path, "a.wav", chord(16000))]
    assert "--sample-rate" in cli(*words, "-o", tmp_path / "run.h5", status=2)["error"]
    cli(*words, "--sample-rate", 8000, "-o", tmp_path / "run.h5")


def whisper_features(clip, mels, length):
    clip = np.pad(clip[:length], (0, max(length - len(clip), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(clip, 200, "reflect"), 400)[::160][:-1]
    power = np.abs(np.fft.rfft(frames * signal.get_window("hann", 400))) ** 2
    scale = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), mels + 2)
    edges = np.where(scale < 15, scale * 200 / 3, 1000 * 6.4 ** ((scale - 15) / 27))
    hertz = np.fft.rfftfreq(400, 1 / 16000)
    bands = [np.interp(hertz, edges[k : k + 3], [0, 2 / (edges[k + 2] - edges[k]), 0]) for k in range(mels)]
    logs = np.log10(np.maximum(bands @ power.T, 1e-10))
    return (np.maximum(logs, logs.max() - 8) + 4) / 4


@pytest.mark.parametrize(("mels", "seconds", "is_configured"), [(80, 0.7, True), (128, 3.5, True), (80, 1, False)])
def test_log_mel_features(mels, seconds, is_configured, tmp_path):
    if is_configured:
        configure(tmp_path, feature_extractor_type="WhisperFeatureExtractor", feature_size=mels, chunk_length=2)
    clip = np.float32(chord(16000, seconds) + np.random.default_rng(0).normal(0, 0.01, int(16000 * seconds)))
    model = model_taking(tmp_path, x=(np.float32, ["batch", mels, "frames" if is_configured else 200]))
    (feed,), report = feeds(model, put(tmp_path, "a.wav", clip, subtype="FLOAT"))
    np.testing.assert_allclose(feed["x"][0], whisper_features(clip, mels, 32000), atol=1e-5)
    assert report["warnings"][0].startswith("following") == is_configured


def test_options_win_over_the_side_file(tmp_path):
    configure(tmp_path, feature_extractor_type="Wav2Vec2FeatureExtractor")
    (feed,), _ = feeds(model_taking(tmp_path, x=WAVE), put(tmp_path, "a.wav", chord(16000)), "--sample-rate", 8000)
    assert feed["x"].shape == (1, 8000) and feed["x"].std() == pytest.approx(1, 1e-3)


@pytest.mark.parametrize(("name", "share"), [("b.wav", 0), ("b.wav", 0.0005), ("b.flac", 0.6), ("b.mp3", 0.002)])
def test_an_undecodable_clip_is_named(name, share, tmp_path):
    put(tmp_path, "a.wav", chord(16000))
    path = put(tmp_path, name, chord(16000, 2))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert name in refusal(model_taking(tmp_path, x=WAVE), tmp_path / "clips")


def test_another_extractor_is_refused_by_name(tmp_path):
    configure(tmp_path, feature_extractor_type="ASTFeatureExtractor")
    assert "ASTFeatureExtractor" in refusal(model_taking(tmp_path, x=WAVE), put(tmp_path, "a.wav", chord(16000)))
