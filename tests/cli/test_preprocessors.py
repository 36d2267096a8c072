"""More kinds of pictures, and preprocessor_config.json, against Pillow."""

import json

import judge
import numpy as np
import pytest
from feeding import feeds, model_taking, refusal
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


def test_a_deep_tiff_is_not_cut_to_bytes(tmp_path):
    path = put(tmp_path, "a.tif", Image.fromarray(np.arange(1024, dtype=np.uint16).reshape(32, 32)))
    assert "16 bits" in refusal(model_taking(tmp_path, x=OPEN), path)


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
        ({"feature_extractor_type": "DeiT", "size": 40, "crop_size": 32, "resample": 2}, (40, 40), (4, 4, 36, 36)),
    ],
)
def test_the_side_file_is_followed(fields, resized, box, tmp_path):
    (feed,), report = feeds(*configured(tmp_path, fields))
    np.testing.assert_array_equal(in_levels(feed["x"]), NOISE.resize(resized, fields.get("resample", 2)).crop(box))
    assert report["warnings"][0].startswith("following")


def test_a_command_that_worked_without_the_side_file_keeps_its_meaning(tmp_path):
    model, picture = configured(tmp_path, CONVNEXT)

    def run(*options):
        report = judge.cli("run", model, "--data", picture, *options, "-o", tmp_path / "out")
        return judge.read_feeds(tmp_path / "out")[0]["y"], " ".join(report["warnings"])

    values, said = run()
    assert_within_a_level(255 * values[0].transpose(1, 2, 0), NOISE)
    assert "give --preprocessor" in said and "give --preprocessor" in run("--preset", "imagenet")[1]
    values, said = run("--preprocessor", tmp_path / "preprocessor_config.json")
    np.testing.assert_array_equal(values, feeds(model, picture)[0][0]["x"])
    assert "give --preprocessor" not in said
    shifted, _ = run("--preprocessor", tmp_path / "preprocessor_config.json", "--mean", 0)
    np.testing.assert_allclose((shifted - values)[0, :, 0, 0], [0.5 / 0.2, 0.4 / 0.3, 0.3 / 0.4], 1e-5)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"size": {"shortest_edge": 8, "longest_edge": 9}}, "longest_edge"),
        ({"size": 8, "do_pad": True}, "do_pad"),
        ({"size": 8, "resample": 1}, "resample"),
        ({"size": 8, "image_mean": "grey"}, "image_mean"),
    ],
)
def test_a_step_that_is_not_supported_is_refused_by_name(fields, cause, tmp_path):
    error = refusal(*configured(tmp_path, fields))
    assert "preprocessor_config.json" in error and cause in error
