"""More kinds of pictures, and preprocessor_config.json, against Pillow."""

import json

import judge
import numpy as np
import pytest
from feeding import feeds, model_taking, refusal
from graphs import Case
from PIL import Image, ImageOps
from test_pictures import NOISE, PICTURE, assert_within_a_level, put

OPEN = (np.float32, [1, "h", "w", 3])
CLEAR = Image.merge("RGBA", (*PICTURE.split(), NOISE.convert("L")))
CONVNEXT = {"feature_extractor_type": "ConvNextFeatureExtractor", "size": 32, "crop_pct": 0.875, "resample": 3}


def test_every_format_gives_pillows_pixels(tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    paths = [
        put(tmp_path, "1.webp", PICTURE),
        put(tmp_path, "2.webp", CLEAR, lossless=True, exif=exif),
        put(tmp_path, "3.tif", PICTURE, compression="tiff_lzw", exif=exif),
        put(tmp_path, "4.TIFF", PICTURE.convert("L"), save_all=True, append_images=[NOISE.copy()]),
        put(tmp_path, "5.bmp", PICTURE),
        put(tmp_path, "6.bmp", PICTURE.quantize(16)),
        put(tmp_path, "7.jpg", NOISE),
        put(tmp_path, "8.png", CLEAR),
    ]
    found, _ = feeds(model_taking(tmp_path, x=OPEN), tmp_path / "pictures", "--preset", "bytes")
    for feed, path in zip(found, paths, strict=True):
        np.testing.assert_array_equal(feed["x"][0], ImageOps.exif_transpose(Image.open(path)).convert("RGB"), path.name)


@pytest.mark.parametrize("shape", [[1, 4, "h", "w"], [1, "h", "w", 4]])
def test_four_channels_get_the_alpha(shape, tmp_path):
    paths = [put(tmp_path, "1.png", CLEAR), put(tmp_path, "2.jpg", PICTURE), put(tmp_path, "3.tif", CLEAR)]
    found, _ = feeds(model_taking(tmp_path, x=(np.uint8, shape)), tmp_path / "pictures")
    for feed, path in zip(found, paths, strict=True):
        np.testing.assert_array_equal(np.moveaxis(feed["x"], shape.index(4), 3)[0], Image.open(path).convert("RGBA"))


@pytest.mark.parametrize("name", ["a.webp", "a.tif", "a.bmp"])
def test_a_picture_that_is_cut_short_is_named(name, tmp_path):
    path = put(tmp_path, name, NOISE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    error = refusal(model_taking(tmp_path, x=OPEN), path)
    assert name in error and "damaged" in error


@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw"}, {"compression": "tiff_adobe_deflate"}])
def test_a_16_bit_tiff_keeps_its_levels(options, tmp_path):
    levels = np.arange(1200, dtype=np.uint16).reshape(40, 30) * 50
    path = put(tmp_path, "a.tif", Image.fromarray(levels), **options)
    (feed,), _ = feeds(model_taking(tmp_path, x=(np.float32, [1, 1, "h", "w"])), path, "--scale", 257)
    np.testing.assert_allclose(feed["x"][0, 0], levels, rtol=1e-6)


def test_a_scale_that_divides_by_zero_is_refused(tmp_path):
    path = put(tmp_path, "a.png", Image.new("L", (30, 40)))
    model = model_taking(tmp_path, x=(np.float32, [1, 1, "h", "w"]))
    assert "divides by zero" in refusal(model, path, "--scale", "1/0")


def test_a_tiff_of_floats_is_not_cut_to_bytes(tmp_path):
    path = put(tmp_path, "a.tif", Image.fromarray(np.ones((8, 8), np.float32)))
    assert "32 bits" in refusal(model_taking(tmp_path, x=OPEN), path)


def test_pictures_are_told_by_their_content(tmp_path):
    for name, kind in (("1.jfif", "JPEG"), ("2", "PNG"), ("3.download", "WEBP"), ("4.jpe", "JPEG")):
        put(tmp_path, name, PICTURE, format=kind)
    (tmp_path / "pictures" / "5.txt").write_text("BMW and other makes of cars")
    assert len(feeds(model_taking(tmp_path, x=OPEN), tmp_path / "pictures", "--preset", "bytes")[0]) == 4


def configured(folder, fields):
    fields = {"do_normalize": True, "image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.3, 0.4], **fields}
    (folder / "preprocessor_config.json").write_text(json.dumps(fields))
    return model_taking(folder / "onnx", x=(np.float32, [1, 3, "h", "w"])), put(folder, "a.png", NOISE)


def in_levels(values):
    return np.round((values[0].transpose(1, 2, 0) * [0.2, 0.3, 0.4] + [0.5, 0.4, 0.3]) * 255, 2)


@pytest.mark.parametrize(
    ("fields", "resized", "box"),
    [
        ({"image_processor_type": "ViTImageProcessor", "size": {"height": 20, "width": 30}}, (30, 20), (0, 0, 30, 20)),
        ({"size": 32}, (32, 32), (0, 0, 32, 32)),
        (CONVNEXT, (52, 36), (10, 2, 42, 34)),
        (CONVNEXT | {"size": {"shortest_edge": 384}}, (384, 384), (0, 0, 384, 384)),
        ({"size": {"shortest_edge": 35}, "crop_size": 28, "do_center_crop": True}, (50, 35), (11, 3, 39, 31)),
        (
            {"feature_extractor_type": "DeiTFeatureExtractor", "size": 40, "crop_size": 32, "resample": 2},
            (40, 40),
            (4, 4, 36, 36),
        ),
    ],
)
def test_the_side_file_is_followed(fields, resized, box, tmp_path):
    (feed,), report = feeds(*configured(tmp_path, fields))
    np.testing.assert_array_equal(in_levels(feed["x"]), NOISE.resize(resized, fields.get("resample", 2)).crop(box))
    assert report["warnings"][0].startswith("following")


def test_every_command_follows_the_side_file_and_options_go_on_top(tmp_path):
    model, picture = configured(tmp_path, CONVNEXT)

    def run(*options):
        judge.cli("run", model, "--data", picture, *options, "-o", tmp_path / "out")
        return judge.read_feeds(tmp_path / "out")[0]["y"]

    values = run()
    np.testing.assert_array_equal(values, feeds(model, picture)[0][0]["x"])
    np.testing.assert_array_equal(values, run("--preprocessor", tmp_path / "preprocessor_config.json"))
    np.testing.assert_allclose((run("--mean", 0) - values)[0, :, 0, 0], [0.5 / 0.2, 0.4 / 0.3, 0.3 / 0.4], 1e-5)


def convolving(folder):
    """A model of pictures of 32 by 32 pixels, and two folders of them."""
    model = Case(lambda g: g.output(g.conv(g.input("x", [1, 3, 32, 32]), 3, 8))).write(folder / "conv") / "model.onnx"
    for index in range(8):
        put(folder / ("own" if index < 4 else "test"), f"{index}.png", NOISE.rotate(40 * index))
    return model, folder / "own/pictures", folder / "test/pictures"


def test_an_export_is_calibrated_as_the_side_file_says_with_or_without_a_test_set(tmp_path):
    configured(tmp_path, CONVNEXT)
    model, own, test = convolving(tmp_path)
    words = ["export", model, "--data", own, "--precision", "int8", "-o"]
    reported = judge.cli(*words, tmp_path / "a.onnx")["output_sqnr"]
    judge.cli(*words, tmp_path / "b.onnx", "--test-data", test)
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()
    prepared, _ = feeds(model, own, "--preprocessor", tmp_path / "preprocessor_config.json")
    deployed = judge.output_sqnr(*(judge.run_ort(path, prepared) for path in (model, tmp_path / "a.onnx")))
    assert deployed > 30 and abs(deployed - reported) < judge.PREVIEW_DB


@pytest.mark.parametrize(
    "command",
    [
        ["export", "--precision", "int8", "-o", "out.onnx"],
        ["capture", "-o", "out.h5"],
        ["tune", "--min-sqnr", 20, "-o", "out.json"],
        ["sensitivity", "--precision", "int8"],
    ],
)
def test_nothing_is_calibrated_on_a_guess(command, tmp_path):
    model, own, _ = convolving(tmp_path)
    error = judge.cli(command[0], model, "--data", own, *command[1:], status=2, cwd=tmp_path)["error"]
    assert all(preset in error for preset in ("unit", "imagenet", "yolo", "signed", "bytes"))


@pytest.mark.parametrize("is_a_preset", [True, False])
def test_a_preset_is_taken_only_where_the_answers_single_it_out(is_a_preset, tmp_path):
    """The classifier knows eight patterns under one scaling, and gives no clear answer to anything else."""
    rng = np.random.default_rng(1)
    patterns = rng.integers(30, 226, (8, 4, 4, 3))
    known = (patterns / 127.5 - 1 if is_a_preset else patterns / 20 - 3).transpose(0, 3, 1, 2).reshape(1, 8, 48)

    def build(g):
        error = g.op("Sub", g.op("Reshape", g.input("x", [1, 3, 4, 4]), [1, 1, 48]), np.float32(known))
        nearness = g.op("Exp", g.op("Neg", g.op("ReduceSumSquare", error, axes=[2], keepdims=0)))
        g.output(g.op("MatMul", nearness, 12 * np.eye(8, dtype=np.float32), out="logits"))

    model = Case(build).write(tmp_path / "onnx") / "model.onnx"
    for index in range(64):
        put(tmp_path, f"{index}.png", Image.fromarray(np.uint8(patterns[index % 8] + rng.integers(-3, 4, (4, 4, 3)))))
    words = ["--data", tmp_path / "pictures", "--precision", "fp16", "-o", tmp_path / "out.onnx"]
    report = judge.cli("export", model, *words, status=0 if is_a_preset else 2)
    assert "the preset signed" in report["warnings"][0] if is_a_preset else "--preset" in report["error"]


def test_a_section_of_processor_config_is_followed(tmp_path):
    model, picture = configured(tmp_path, CONVNEXT)
    wanted = feeds(model, picture)[0][0]["x"]
    older = tmp_path / "preprocessor_config.json"
    (tmp_path / "processor_config.json").write_text(json.dumps({"image_processor": json.loads(older.read_text())}))
    older.unlink()
    np.testing.assert_array_equal(feeds(model, picture)[0][0]["x"], wanted)


def test_timms_config_is_followed(tmp_path):
    fields = {"input_size": [3, 32, 32], "crop_pct": 0.8, "mean": [0.5, 0.4, 0.3], "std": [0.2, 0.3, 0.4]}
    (tmp_path / "config.json").write_text(json.dumps({"pretrained_cfg": fields}))
    (feed,), _ = feeds(model_taking(tmp_path, x=(np.float32, [1, 3, "h", "w"])), put(tmp_path, "a.png", NOISE))
    assert_within_a_level(in_levels(feed["x"]), NOISE.resize((58, 40), 3).crop((13, 4, 45, 36)))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"size": {"shortest_edge": 8, "longest_edge": 9}}, "longest_edge"),
        ({"image_processor_type": "UVDocImageProcessor", "size": 8}, "UVDocImageProcessor"),
        ({"size": 8, "do_pad": True}, "do_pad"),
        ({"size": 8, "resample": 1}, "resample"),
        ({"size": 8, "image_mean": "grey"}, "image_mean"),
    ],
)
def test_a_step_that_is_not_supported_is_refused_by_name(fields, cause, tmp_path):
    error = refusal(*configured(tmp_path, fields))
    assert "preprocessor_config.json" in error and cause in error
