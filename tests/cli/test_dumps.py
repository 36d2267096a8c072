"""`compare` with the activations that another program wrote, and with those of a runtime itself."""

import base64
import io
import json

import h5py
import judge
import numpy as np
import onnx
import pytest
from judge import SAMPLE, cli

MODEL, DATA = SAMPLE / "model.onnx", ["--data", SAMPLE / "images.npz", "--samples", 6]
FAULTY = "/block2/project/conv/Conv_output_0"
FEEDS = [{"image": image[None]} for image in np.load(SAMPLE / "images.npz")["image"][:3]]


def activations(factor):
    """ONNX Runtime's, with the weights of one layer multiplied by the factor."""
    model = onnx.load(MODEL)
    (layer,) = (node for node in model.graph.node if node.output[0] == FAULTY)
    (weight,) = (tensor for tensor in model.graph.initializer if tensor.name == layer.input[1])
    weight.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight) * np.float32(factor), weight.name))
    runs = zip(FEEDS, judge.activations(model, FEEDS), strict=True)
    return [feed | {node.output[0]: run[node.output[0]] for node in model.graph.node} for feed, run in runs]


@pytest.fixture(scope="module")
def runs():
    return activations(1.1)


def as_npz_files(runs, folder):
    folder.mkdir()
    for k, run in enumerate(runs):
        np.savez(folder / f"{k + 9}.npz", **run)  # 9, 10 and 11 are not in the order of their letters
    return folder


def as_npy_files(runs, folder):
    for k, run in enumerate(runs):
        (folder / str(k)).mkdir(parents=True)
        for name, values in run.items():
            np.save(folder / str(k) / f"{name.replace('/', '_')}.npy", values)
    return folder


def as_hdf5(runs, path):
    with h5py.File(path.with_suffix(".h5"), "w") as file:
        for name in runs[0]:
            file[name] = np.concatenate([run[name] for run in runs]).astype(np.float64)
    return path.with_suffix(".h5")


def as_polygraphy(runs, path):
    def encoded(values):
        np.save(file := io.BytesIO(), values)
        inner = {"array": base64.b64encode(file.getvalue()).decode(), "polygraphy_class": "ndarray"}
        return {"values": inner, "polygraphy_class": "LazyArray"}

    def results(name, some):
        return [name, [{"outputs": {key: encoded(values) for key, values in run.items()}} for run in some]]

    runners = [results("onnxrt-runner-N0", activations(1)), results("trt-runner-N0", runs)]
    path.with_suffix(".json").write_text(json.dumps({"lst": runners, "polygraphy_class": "RunResults"}, indent=4))
    return path.with_suffix(".json")


def channels_last(values):
    return values.transpose(0, 2, 3, 1) if values.ndim == 4 else values


def as_pytorch_records(run):
    """By module, with each convolution's values from before its batch normalization, which the export has folded."""
    rng, recorded = np.random.default_rng(0), {"(input)": run["image"]}
    for name, values in run.items():
        module = ".".join(name.split("/")[1:-1])
        if module.endswith(".conv"):
            scale, shift = rng.uniform(1.2, 1.6, (2, 1, values.shape[1], 1, 1)).astype(np.float32)
            recorded |= {module: values * scale + shift, module.replace(".conv", ".norm"): values}
        elif module:
            recorded[module] = values
    return recorded | {"(output)": run["logits"]}


def ways_of(report):
    return {row["matched_by"] for row in report["tensors"]}


@pytest.mark.parametrize("write", [as_npz_files, as_npy_files, as_hdf5, as_polygraphy])
def test_every_kind_of_file_shows_the_fault(write, runs, tmp_path):
    report = cli("compare", MODEL, write(runs, tmp_path / "dump"), *DATA)
    assert (report["first_parting"], report["steepest_drop"], report["feeds"]) == (FAULTY, FAULTY, 3)
    assert ways_of(report) == {"name"} and len(report["tensors"]) == len(runs[0])
    (row,) = (row for row in report["tensors"] if row["name"] == FAULTY)
    clean = activations(1)
    wanted = judge.sqnr([run[FAULTY] for run in clean], [run[FAULTY] for run in runs])
    assert row["accumulated_sqnr"] == pytest.approx(wanted, abs=0.01)


@pytest.mark.parametrize("arrange", [lambda values: values, channels_last, lambda v: channels_last(v).ravel()])
def test_nameless_arrays_are_paired_by_their_values_in_any_layout(arrange, runs, tmp_path):
    np.savez(tmp_path / "dump.npz", *[arrange(values) for values in runs[0].values()])
    report = cli("compare", MODEL, tmp_path / "dump.npz", *DATA)
    assert (report["first_parting"], ways_of(report)) == (FAULTY, {"values"})
    paired = {row["name"]: runs[0][list(runs[0])[int(row["other_name"][4:])]] for row in report["tensors"]}
    assert len(paired) >= len(runs[0]) - 1  # the pool's result and its flattened form are the same values
    assert all(np.array_equal(values.ravel(), runs[0][name].ravel()) for name, values in paired.items())


@pytest.mark.parametrize("factor", [1, 1.1, -3])
def test_modules_are_paired_through_folded_batch_norms(factor, tmp_path):
    dump = as_npz_files([as_pytorch_records(run) for run in activations(factor)], tmp_path / "dump")
    report = cli("compare", MODEL, dump, *DATA)
    assert report["first_parting"] == (None if factor == 1 else FAULTY)
    assert "module" in ways_of(report) and "stem.conv" in report["only_in_second"]


def test_convolutions_alone_from_before_their_batch_norms_are_no_divergence(tmp_path):
    recorded = as_pytorch_records(activations(1)[0])
    np.savez(tmp_path / "dump.npz", **{name: values for name, values in recorded.items() if "norm" not in name})
    assert cli("compare", MODEL, tmp_path / "dump.npz", *DATA)["first_parting"] is None


def test_a_run_finds_its_own_sample_by_its_input(tmp_path):
    np.savez(tmp_path / "dump.npz", **activations(1)[2])
    report = cli("compare", MODEL, tmp_path / "dump.npz", *DATA)
    assert (report["first_parting"], report["warnings"]) == (None, [])
    report = cli("compare", MODEL, tmp_path / "dump.npz", "--data", "random:1")
    assert report["first_parting"] == "image" and "preprocessed otherwise" in report["warnings"][0]


def test_in_half_precision_the_steepest_drop_is_the_fault(runs, tmp_path):
    np.savez(tmp_path / "dump.npz", **{name: values.astype(np.float16) for name, values in runs[0].items()})
    report = cli("compare", MODEL, tmp_path / "dump.npz", *DATA)
    assert (report["first_parting"], report["steepest_drop"]) == ("image", FAULTY)


def test_what_is_no_dump_of_this_model_is_refused(runs, tmp_path):
    def refusal(*words):
        return cli("compare", *words, *DATA, status=2)["error"]

    np.savez(tmp_path / "other.npz", a=np.ones((5, 7), np.float32))
    assert "no array of it has the name" in refusal(MODEL, tmp_path / "other.npz")
    assert "a dump goes second" in refusal(tmp_path / "other.npz", MODEL)
    assert "cannot be run again" in refusal(MODEL, tmp_path / "other.npz", "--precision", "int8")
    (tmp_path / "broken.json").write_text('{"lst": [["runner", [{"outputs": {"a": 3}}]]]}')
    assert "not a file of Polygraphy's results" in refusal(MODEL, tmp_path / "broken.json")
    uneven = as_npz_files([runs[0], {"image": runs[1]["image"]}], tmp_path / "uneven")
    assert "10.npz lacks the array" in refusal(MODEL, uneven)


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
def test_a_runtime_gives_the_second_sides_tensors(runtime, tmp_path):
    report = cli("compare", MODEL, *DATA, "--runtime", runtime)
    assert report["first_parting"] is None and len(report["tensors"]) > 20
    assert 80 < report["output_sqnr"] < np.inf  # near, but not the engine's own bits

    words = [*DATA, "--precision", "int8", "--target", runtime]
    cli("export", MODEL, *words, "-o", tmp_path / "int8.onnx")
    deployed = cli("verify", MODEL, tmp_path / "int8.onnx", *DATA, "--runtime", runtime)["output_sqnr"]
    for second in (words, [tmp_path / "int8.onnx", *DATA]):
        assert cli("compare", MODEL, *second, "--runtime", runtime)["output_sqnr"] == pytest.approx(deployed, abs=1)


def test_both_reports_have_every_distribution(tmp_path):
    cli("compare", MODEL, *DATA, "--precision", "int8", "--html", tmp_path / "compare.html")
    cli("inspect", MODEL, *DATA, "--html", tmp_path / "inspect.html")
    greatest = max(np.abs(run["logits"]).max() for run in judge.run_ort(MODEL, FEEDS))
    for name in ("compare", "inspect"):
        page = (tmp_path / f"{name}.html").read_text()
        assert "<h2>Every activation</h2>" in page and "<h2>Every weight</h2>" in page
        assert float(page.split("<title>logits: up to ")[1].split("<")[0]) >= greatest - 0.01
