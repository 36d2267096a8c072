"""Folders of pictures against Pillow, and labels in every form."""

import io
import json

import h5py
import judge
import numpy as np
import pytest
from graphs import Case
from judge import SAMPLE, cli
from PIL import Image, ImageOps

RNG = np.random.default_rng(0)
PICTURE = Image.fromarray(RNG.integers(0, 256, (9, 13, 3), np.uint8)).resize((131, 90), Image.Resampling.BICUBIC)
NOISE = Image.fromarray(RNG.integers(0, 256, (90, 131, 3), np.uint8))


def seen(folder, shape, *options, dtype=np.float32, status=0):
    """What a model with this input is given for each picture in folder/pictures."""

    def identity(g):
        sample = np.zeros([size if isinstance(size, int) else 2 for size in shape], dtype)
        g.output(
            g.op("Identity", g.input("x", shape, lambda _: sample), out="y"),
            shape,
            g.inputs[0].type.tensor_type.elem_type,
        )

    model = Case(identity).write(folder / "model") / "model.onnx"
    report = cli("run", model, "--data", folder / "pictures", *options, "-o", folder / "out", status=status)
    return report if status else [feed["y"] for feed in judge.read_feeds(folder / "out")]


def put(folder, name, picture, **options):
    path = folder / "pictures" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, **options)
    return path


def assert_within_a_level(got, wanted):
    assert got.shape == np.shape(wanted)
    assert np.abs(got - np.asarray(wanted, np.float32)).max() <= 1


@pytest.mark.parametrize("size", [(32, 24), (200, 300), (131, 17), (64, 90), (1, 1)])
@pytest.mark.parametrize("method", ["bilinear", "bicubic"])
def test_resizing_matches_pillow(size, method, tmp_path):
    for index, picture in enumerate((PICTURE, NOISE)):
        put(tmp_path, f"{index}.png", picture)
    got = seen(tmp_path, [1, size[1], size[0], 3], "--preset", "bytes", "--filter", method, "--layout", "nhwc")
    for ours, picture in zip(got, (PICTURE, NOISE), strict=True):
        assert_within_a_level(ours[0], picture.resize(size, Image.Resampling[method.upper()]))


def test_the_imagenet_preset(tmp_path):
    put(tmp_path, "a.png", NOISE)
    (got,) = seen(tmp_path, ["n", 3, 56, 56], "--preset", "imagenet")
    wanted = NOISE.resize((93, 64), Image.Resampling.BILINEAR).crop((18, 4, 74, 60))
    assert_within_a_level(
        np.round((got[0].transpose(1, 2, 0) * [0.229, 0.224, 0.225] + [0.485, 0.456, 0.406]) * 255, 2), wanted
    )


def test_a_letterbox_in_bgr_bytes(tmp_path):
    put(tmp_path, "a.png", NOISE)
    (got,) = seen(
        tmp_path, [1, "h", "w", 3], "--preset", "yolo", "--channels", "BGR", "--size", "64x64", dtype=np.uint8
    )
    wanted = Image.new("RGB", (64, 64), (114, 114, 114))
    wanted.paste(NOISE.resize((64, 44), Image.Resampling.BILINEAR), (0, 10))
    assert_within_a_level(got[0, :, :, ::-1], wanted)


def test_grey_batches_from_a_recipe(tmp_path):
    for index in range(3):
        put(tmp_path, f"{index}.png", NOISE)
    (tmp_path / "r.json").write_bytes(
        b'\xef\xbb\xbf{"format_version": 1,\r\n"preprocessing": {"preset": "signed"}}\r\n'
    )
    got = seen(tmp_path, ["n", 1, 20, 30], "--recipe", tmp_path / "r.json", "--batch", 2)
    assert [len(feed) for feed in got] == [2, 1]
    assert_within_a_level(
        np.round((got[0][1, 0] + 1) * 127.5, 2), NOISE.convert("L").resize((30, 20), Image.Resampling.BILINEAR)
    )


def test_pictures_as_people_save_them(tmp_path):
    paths = [
        put(tmp_path, "01 grey.PNG", PICTURE.convert("L")),
        put(tmp_path, "02 palette.png", PICTURE.quantize(16), transparency=3),
        put(tmp_path, "03 alpha.png", Image.merge("RGBA", (*PICTURE.split(), NOISE.convert("L")))),
        put(tmp_path, "04 one bit.png", PICTURE.convert("1")),
        put(tmp_path, "05 progressive.JPEG", PICTURE, progressive=True),
        put(tmp_path, "06 cmyk.jpg", Image.merge("CMYK", (*PICTURE.split(), PICTURE.convert("L")))),
        put(tmp_path, "07 серый.jpg", PICTURE.convert("L")),
        put(tmp_path, "08 misnamed.jpg", PICTURE, format="PNG"),
    ]
    for orientation in range(1, 9):
        for ending in ("jpg", "png"):
            exif = Image.Exif()
            exif[0x112], exif.endian = orientation, "<" if ending == "jpg" else ">"
            paths.append(put(tmp_path, f"1{orientation}.{ending}", PICTURE, exif=exif))
    put(tmp_path, "99 deep.png", Image.fromarray(np.asarray(PICTURE.convert("L")).astype(np.uint16) * 257))
    for junk in (".DS_Store", "Thumbs.db", "._01 grey.PNG", "notes.txt"):
        (tmp_path / "pictures" / junk).write_text("junk")
    got = seen(tmp_path, [1, "h", "w", 3], "--preset", "bytes")
    for ours, path in zip(got, [*paths, paths[0]], strict=True):
        assert_within_a_level(ours[0], ImageOps.exif_transpose(Image.open(path)).convert("RGB"))


def test_a_16_bit_picture_keeps_its_levels(tmp_path):
    levels = np.arange(1024, dtype=np.uint16).reshape(32, 32)
    put(tmp_path, "scan.png", Image.fromarray(levels))
    (got,) = seen(tmp_path, [1, 1, 32, 32], "--preset", "unit")
    np.testing.assert_allclose(got[0, 0], levels / 65535, rtol=1e-6)
    report = cli("run", tmp_path / "model/model.onnx", "--data", tmp_path / "pictures", "-o", tmp_path / "out")
    assert any("16-bit" in warning and "65535" in warning for warning in report["warnings"])


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_a_damaged_picture_is_named(kind, share, tmp_path):
    put(tmp_path, "1.png", PICTURE)
    NOISE.save(whole := io.BytesIO(), kind)
    (tmp_path / "pictures" / "2.jpg").write_bytes(whole.getvalue()[: int(share * whole.tell())])
    error = seen(tmp_path, [1, 3, 8, 8], status=2)["error"]
    assert "2.jpg" in error and ("damaged" if share else "empty") in error


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ([1, 64], [], "not a picture"),
        ([1, 1, 8, 8], ["--preset", "imagenet"], "one number"),
        ([1, 3, 8, 8], ["--size", "9x9"], "9 wide"),
        ([1, 3, 8, 8], ["--channels", "grey"], "1 channel"),
        ([1, 3, 8, 8], ["--std", "0"], "must not be 0"),
    ],
)
def test_preprocessing_that_does_not_fit(shape, options, cause, tmp_path):
    put(tmp_path, "1.png", PICTURE)
    assert cause in seen(tmp_path, shape, *options, status=2)["error"]


IMAGES, LABELS = np.load(SAMPLE / "images.npz")["image"][:40], np.load(SAMPLE / "labels.npy")[:40]
ROWS = list(enumerate(LABELS))
LABEL_FILES = {
    "lines.txt": "".join(f"{label}\n" for label in LABELS),
    "windows.TXT": "\ufeff" + "".join(f"{label}.0 \r\n" for label in LABELS) + "\r\n",
    "named.txt": "".join(f"{k}.npz {label}\n" for k, label in reversed(ROWS)),
    "header.csv": "label,file\n" + "".join(f'{label},"feeds/{k}.npz"\n' for k, label in reversed(ROWS)),
    "pandas.csv": ",image,class\n" + "".join(f"{39 - k},{k},{label}\n" for k, label in reversed(ROWS)),
    "excel.csv": "file;digit\r\n" + "".join(f"feeds\\{k}.npz;{label}\r\n" for k, label in reversed(ROWS)),
    "names.txt": "".join(f"class {chr(ord('a') + label)}\n" for label in LABELS),
    "one-hot.csv": "filename,a,b,c,d,e,f,g,h,i,j\n"
    + "".join(f"{k}.npz,{','.join('01'[int(c == label)] for c in range(10))}\n" for k, label in reversed(ROWS)),
    "species.csv": "image,species\n" + "".join(f"{k},{'jklmnopqrs'[label]}\n" for k, label in ROWS),
    "sep.csv": "sep=;\nfile;label\n" + "".join(f"{k}.npz;{label}\n" for k, label in reversed(ROWS)),
    "titled.csv": "Test set, checked\nsheet 1;;;\n\n;file;label;\n"
    + "".join(f";{k}.npz;{label};\n" for k, label in reversed(ROWS)),
    "letters.csv": "".join(f"{k}.npz,{'qrstuvwxyz'[label]}\n" for k, label in sorted(ROWS, key=lambda row: row[1])),
    "plain.npy": LABELS[:, None].astype(np.float32),
    "one-hot.npy": np.eye(10)[LABELS],
}


def accuracy(tmp_path, *options, status=0):
    words = ["export", SAMPLE / "model.onnx", "--precision", "fp16", "--measure", "-o", tmp_path / "out.onnx"]
    return cli(*words, *options, status=status)["error" if status else "reference_accuracy"]


@pytest.fixture(scope="module")
def right():
    logits = judge.run_ort(SAMPLE / "model.onnx", [{"image": IMAGES}])[0]["logits"]
    return (logits.argmax(1) == LABELS).mean()


@pytest.mark.parametrize("name", LABEL_FILES)
def test_label_forms(name, right, tmp_path):
    (tmp_path / "feeds").mkdir()
    for index, image in enumerate(IMAGES):
        np.savez(tmp_path / "feeds" / f"{index}.npz", image=image[None])
    if name.endswith(".npy"):
        np.save(tmp_path / name, LABEL_FILES[name])
    else:
        (tmp_path / name).write_bytes(LABEL_FILES[name].encode())
    assert accuracy(tmp_path, "--data", tmp_path / "feeds", "--labels", tmp_path / name) == right


def test_numbered_rows_label_stacked_samples(right, tmp_path):
    np.save(tmp_path / "x.npy", IMAGES)
    (tmp_path / "labels.csv").write_text("id,label\n" + "".join(f"{k + 1},{label}\n" for k, label in reversed(ROWS)))
    assert accuracy(tmp_path, "--data", tmp_path / "x.npy", "--labels", tmp_path / "labels.csv") == right


def test_an_empty_subfolder_keeps_its_class(tmp_path):
    (tmp_path / "pictures" / "a").mkdir(parents=True)
    put(tmp_path, "b/1.png", Image.new("RGB", (2, 2), "green"))
    put(tmp_path, "c/1.png", Image.new("RGB", (2, 2), "blue"))
    model = (
        Case(lambda g: g.output(g.op("GlobalAveragePool", g.input("x", [1, 3, 2, 2])))).write(tmp_path) / "model.onnx"
    )
    words = ["--data", tmp_path / "pictures", "--preset", "unit", "--precision", "fp16"]
    assert cli("compare", model, *words)["accuracy"] == 1
    for preset in ("unit", "signed"):
        (tmp_path / f"{preset}.json").write_text(
            json.dumps({"format_version": 1, "model": "model.onnx", "preprocessing": {"preset": preset}})
        )
        cli(
            "capture",
            model,
            "--data",
            tmp_path / "pictures",
            "--preset",
            preset,
            "--shard",
            f"{int(preset == 'unit')}/2",
            "-o",
            tmp_path / f"{preset}.h5",
        )
    assert (
        cli("compare", tmp_path / "unit.json", tmp_path / "signed.json", "--data", tmp_path / "pictures")["output_sqnr"]
        < 3
    )
    assert (
        "other preprocessing"
        in cli("merge", tmp_path / "unit.h5", tmp_path / "signed.h5", "-o", tmp_path / "all.h5", status=2)["error"]
    )


def test_id2label_wins_over_numbered_folders(tmp_path):
    names = sorted(map(str, range(12)))  # as torchvision's ImageFolder numbers them
    (tmp_path / "config.json").write_text(json.dumps({"id2label": dict(enumerate(names))}))
    for number in range(12):
        put(tmp_path, f"{number}/a.png", PICTURE)
    model = Case(lambda g: g.output(g.dense(g.op("Flatten", g.input("x", [1, 3, 2, 2])), 12, 12))).write(tmp_path)
    report = cli("feeds", model, "--data", tmp_path / "pictures", "--preset", "unit", "-o", tmp_path / "feeds")
    assert report["labels"] == [names.index(str(number)) for number in range(12)]


def test_samples_and_labels_in_one_hdf5_file(right, tmp_path):
    with h5py.File(tmp_path / "set.h5", "w") as file:
        file.create_dataset("image", data=IMAGES.astype(">f8"), compression="gzip")
        file["labels"], file["notes/text"], file["elsewhere"] = LABELS, "words", h5py.ExternalLink("other.h5", "/")
    assert accuracy(tmp_path, "--data", tmp_path / "set.h5", "--labels", tmp_path / "set.h5", "--batch", 16) == right


def test_subfolders_give_labels(right, tmp_path):
    low, high = IMAGES.min(), IMAGES.max()
    for index, (image, label) in enumerate(zip(IMAGES, LABELS, strict=True)):
        put(
            tmp_path,
            f"{label}/{index}.png",
            Image.fromarray(np.round((image[0] - low) / (high - low) * 255).astype(np.uint8)),
        )
    steps = {"scale": float(high - low) / 255, "mean": -float(low)}
    (tmp_path / "r.json").write_text(json.dumps({"format_version": 1, "preprocessing": steps}))
    assert accuracy(tmp_path, "--data", tmp_path / "pictures", "--recipe", tmp_path / "r.json") == right


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1\n2\n", "2 labels for 40 feeds"),
        ("10\n" * 40, "10 classes"),
        ("-1\n" * 40, "whole number"),
        ("1\n" * 39 + "x\n", "'x'"),
        ("", "no labels"),
        ("file\n" + "a.png\nb.png\n" * 20, "'a.png' is a file's name"),
        ("id,label\n7,\n", "the row for '7' has no label"),
        ("id,label\nnumber,digit\n7,1\n", "only the first row may be a header"),
        ("id,label\n7,1\n1 in all\n", "the row '1 in all' has 1 field"),
    ],
)
def test_labels_that_do_not_fit(content, cause, tmp_path):
    np.save(tmp_path / "x.npy", IMAGES)
    (tmp_path / "labels.txt").write_text(content)
    assert cause in accuracy(tmp_path, "--data", tmp_path / "x.npy", "--labels", tmp_path / "labels.txt", status=2)
