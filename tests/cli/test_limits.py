"""Damaged files, files past the stated limits, too little memory, endless runs, and kills."""

import os
import resource
import signal
import subprocess
import time
import zipfile

import h5py
import judge
import numpy as np
import onnx
import pytest
from graphs import BOOL, FLOAT, INT64, Case
from judge import SAMPLE, cli
from onnx import helper

MODEL = SAMPLE / "model.onnx"
SMALL_MEMORY = os.environ | {"QUANTLENS_MEMORY_MB": "200"}


def capped():
    """A sanitizer reserves terabytes of addresses, so its build runs without the cap."""
    if not os.environ.get("QUANTLENS_SANITIZE"):
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))


def refusal(*words, env=SMALL_MEMORY):
    return cli(*words, status=2, env=env | {"OMP_NUM_THREADS": "2"}, preexec_fn=capped)["error"]


def value(name, kind=FLOAT, shape=()):
    return helper.make_tensor_value_info(name, kind, shape)


def ints(name, *values):
    return onnx.numpy_helper.from_array(np.array(values, np.int64), name)


def save(folder, nodes, weights=(), functions=(), shape=(1,)):
    graph = helper.make_graph(nodes, "g", [value("x", shape=shape)], [value("y", shape=None)], weights)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, functions=functions, ir_version=8), folder / "m.onnx")
    return folder / "m.onnx"


def calls(depth, width):
    """Functions of which each calls the next so many times."""
    functions = []
    for level in range(depth):
        op, domain = (f"F{level + 1}", "own") if level + 1 < depth else ("Relu", "")
        nodes = [helper.make_node(op, [f"t{i}"], [f"t{i + 1}"], domain=domain) for i in range(width)]
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
        functions.append(helper.make_function("own", f"F{level}", ["t0"], [f"t{width}"], nodes, opsets))
    return {"nodes": [helper.make_node("F0", ["x"], ["y"], domain="own")], "functions": functions}


def expand(*shape):
    return {"nodes": [helper.make_node("Expand", ["x", "sizes"], ["y"])], "weights": [ints("sizes", *shape)]}


def endless(collects):
    outputs = [value("again", BOOL), value("next", shape=[1])] + [value("item", shape=[1])] * collects
    nodes = [helper.make_node("Identity", *pair) for pair in [(["go"], ["again"]), (["now"], ["next"])]]
    nodes += [helper.make_node("Neg", ["now"], ["item"])] * collects
    body = helper.make_graph(nodes, "body", [value("i", INT64), value("go", BOOL), value("now", shape=[1])], outputs)
    return {"nodes": [helper.make_node("Loop", ["", "", "x"], ["last"] * collects + ["y"], body=body)]}


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        (calls(70, 1), "nested more than 64 deep"),
        (calls(40, 2), "more than 5000000 nodes"),
        (expand(1 << 21, 1 << 21), "more than 2^40 elements"),
        (expand(*[1] * 65), "65 axes; the limit is 64"),
        (expand(1 << 15, 1 << 15), "not enough memory: 4.3 GB more"),
        (endless(collects=True), "not enough memory"),
        ({"nodes": [helper.make_node("Add", ["x", "z"], ["y"]), helper.make_node("Neg", ["y"], ["z"])]}, "cycle"),
    ],
    ids=["nesting", "nodes", "elements", "axes", "memory", "collecting", "cycle"],
)
def test_a_model_past_a_limit(parts, cause, tmp_path):
    assert cause in refusal("run", save(tmp_path, **parts), "--data", "random:1", "-o", tmp_path / "out")


def test_the_machines_own_memory_is_the_default_limit(tmp_path):
    model = save(tmp_path, **expand(1 << 20, 1 << 20))
    error = refusal("run", model, "--data", "random:1", "-o", tmp_path / "out", env=dict(os.environ))
    assert "Expand" in error and "4.4 TB more is needed" in error and "in use" in error


def test_arrays_that_unpack_too_far(tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "x.npz", "w", zipfile.ZIP_BZIP2) as archive,
        archive.open("image.npy", "w") as member,
    ):
        np.save(member, np.zeros((10000, 1, 28, 28), np.float32))
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("image", (10**8, 1, 28, 28), np.float32, chunks=(1, 1, 28, 28))
    for name in ("x.npz", "x.h5"):
        assert "the limit is 1100 to 1" in refusal("run", MODEL, "--data", tmp_path / name, "-o", tmp_path / "out")
    np.savez_compressed(tmp_path / "zeros.npz", np.zeros((10000, 1, 28, 28), np.float32))
    cli("run", MODEL, "--data", tmp_path / "zeros.npz", "--samples", 1, "-o", tmp_path / "out")


def test_a_plug_in_filter_is_not_loaded(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("image", data=np.ones((2, 1, 28, 28), np.float32), compression="lzf")
    assert "plug-in" in refusal("run", MODEL, "--data", tmp_path / "x.h5", "-o", tmp_path / "out")


def signal_once(words, number, is_due):
    with subprocess.Popen([judge.CLI, *map(str, words)]) as process:
        while process.poll() is None and not is_due():
            time.sleep(0.001)
        process.send_signal(number)
    return process.returncode


def test_ctrl_c_ends_an_endless_loop(tmp_path):
    words = ["run", save(tmp_path, **endless(collects=False)), "--data", "random:1", "-o", tmp_path / "out"]
    assert signal_once(words, signal.SIGINT, lambda: any(tmp_path.glob(".quantlens-*"))) == 130
    assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]


def test_a_killed_export_leaves_the_earlier_file(tmp_path):
    folder = Case(lambda g: g.output(g.dense(g.input("x", [1, 4096]), 4096, 4096))).write(tmp_path / "case")
    (tmp_path / "out").write_text("earlier")
    words = ["export", folder / "model.onnx", "--precision", "fp32", "--overwrite", "-o", tmp_path / "out"]
    assert signal_once(words, signal.SIGKILL, lambda: any(tmp_path.glob(".quantlens-*/out"))) == -signal.SIGKILL
    assert (tmp_path / "out").read_text() == "earlier"
    cli(*words)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["case", "out"]


def test_a_recipe_that_cannot_be_written_leaves_the_earlier_one(tmp_path):
    (tmp_path / "out").write_text("earlier")
    words = ["tune", MODEL, "--data", "random:1", "--min-sqnr", 1, "--overwrite", "-o", tmp_path / "out"]
    report = cli(*words, status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)))
    assert "cannot write" in report["error"]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_names_cannot_steer_the_terminal(tmp_path):
    model = save(tmp_path, [helper.make_node("Odd\x1b[2J", ["x"], ["y"], "a\x9b2J\nerror: forged\r", domain="own")])
    for words in (["inspect", model, "--nodes"], ["run", model, "--data", "random", "-o", tmp_path / "out"]):
        done = subprocess.run([judge.CLI, *words], capture_output=True, check=False)
        shown = (done.stdout + done.stderr).decode()
        assert "forged" in shown and not any(part in shown for part in ("\x1b", "\x9b", "\r", "\nerror: forged"))


@pytest.mark.parametrize(
    ("nodes", "opset", "cause"),
    [
        ([helper.make_node("Relu", [""], ["y"])], 0, "its input X is missing"),
        ([helper.make_node("Conv", ["x"], ["y"])], 0, "does not take 1 input"),
        (
            [helper.make_node("Conv", ["", "x"], ["z"]), helper.make_node("MatMul", ["x", "x"], ["y"])],
            17,
            "X is missing",
        ),
        ([helper.make_node("Sum", ["x", ""], ["y"])], 17, "is missing"),
        ([helper.make_node("Attention", ["x"] * 3, ["y"], q_num_heads=0, kv_num_heads=0)], 23, "0 heads do not fit"),
    ],
)
@pytest.mark.parametrize("precision", ["fp32", "int8-dynamic"])
def test_a_malformed_node_is_shown_but_not_run(nodes, opset, cause, precision, tmp_path):
    model = onnx.load(path := save(tmp_path, nodes, shape=[1, 4, 4]))
    model.opset_import[0].version = opset
    model.graph.output.extend(value(node.output[0], shape=None) for node in nodes[:-1])
    onnx.save(model, path)
    assert cli("inspect", path)["nodes"] == len(nodes)
    words = ["run", path, "--data", "random:1", "--precision", precision, "-o", tmp_path / "out"]
    done = subprocess.run([judge.CLI, *words], capture_output=True, text=True, check=False)
    assert (done.returncode == 2 and cause in done.stderr) or (done.returncode == 1 and precision != "fp32")


def test_an_operator_that_crashes_onnx_on_an_unknown_type(tmp_path):
    encoder = {"domain": "ai.onnx.ml", "keys_floats": [1.0], "values_floats": [2.0]}
    nodes = [
        helper.make_node("Odd", ["x"], ["z"], domain="own"),
        helper.make_node("LabelEncoder", ["z"], ["w"], **encoder),
    ]
    model = onnx.load(path := save(tmp_path, [*nodes, helper.make_node("Neg", ["x"], ["y"])]))
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 4))
    onnx.save(model, path)
    report = cli("inspect", path)
    assert report["outputs"][0]["shape"] == [1]  # inferred after the crash
    assert any("shape inference failed" in warning and "LabelEncoder" in warning for warning in report["warnings"])


def test_an_empty_tensor_of_absurd_sizes(tmp_path):
    model = save(tmp_path, [helper.make_node("CumSum", ["x", "axis"], ["y"])], [ints("axis", 1)], shape=[5, 0, 2**31])
    assert "other sizes pass 2^28" in refusal("run", model, "--data", "random:1", "-o", tmp_path / "out")


def test_a_transposed_convolution_of_no_groups(tmp_path):
    nodes = [
        helper.make_node("ConvTranspose", ["x", "w", "b"], ["c"], group=0),
        helper.make_node("BatchNormalization", ["c", "b", "b", "b", "b"], ["y"]),
    ]
    weights = [
        onnx.numpy_helper.from_array(np.ones(shape, np.float32), name) for name, shape in (("w", (2, 2, 1)), ("b", 2))
    ]
    model = save(tmp_path, nodes, weights, shape=[1, 2, 3])
    assert "0 groups" in refusal(
        "export", model, "--precision", "fp16", "--target", "simulate", "-o", tmp_path / "out.onnx"
    )


def test_an_integer_is_never_infinite(tmp_path):
    def build(g):
        g.output(g.op("IsInf", g.input("x", [3]), out="y"), [3], BOOL)

    model = onnx.load(path := Case(build).write(tmp_path) / "model.onnx")
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    onnx.save(model, path)
    cli("run", path, "--data", "random:1", "-o", tmp_path / "out")
    assert not judge.read_feeds(tmp_path / "out")[0]["y"].any()


def test_damaged_strings_in_a_capture(tmp_path):
    cli("capture", MODEL, "--data", "random:1", "--tensors", "logits", "-o", sound := tmp_path / "sound.h5")
    data = bytearray(sound.read_bytes())
    first = data.index(b"GCOL") + 16  # the heap of strings: an entry of no size never lets HDF5 move on
    data[first : first + 16] = bytes(16)
    (tmp_path / "endless.h5").write_bytes(data)
    assert "endless.h5: this HDF5 file is damaged" in refusal("compare", tmp_path / "endless.h5", sound)
    with h5py.File(sound, "a") as capture:
        del capture["feeds/source"]
        capture.create_dataset("feeds/source", (1,), h5py.string_dtype())  # never written, so null
    assert cli("compare", sound, sound)["tensors"]
