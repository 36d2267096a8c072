"""What an export holds beside its numbers: names, bytes, TensorRT's rules, ranges, and its kernels in ONNX Runtime."""

import json
import struct

import judge
import numpy as np
import onnx
import pytest
from graphs import Case
from hazards import CASES
from judge import SAMPLE, cli

MODEL, IMAGES = SAMPLE / "model.onnx", SAMPLE / "images.npz"
ON_SAMPLE = ["--data", IMAGES, "--samples", 16]


def constants_of(model):
    return {t.name: onnx.numpy_helper.to_array(t) for graph in judge.graphs_of(model) for t in graph.initializer}


def wrapped(g, prefix="module._orig_mod.", other="module._orig_mod."):
    x = g.op("MatMul", g.input("x", [2, 16]), g.constant(g.matrix(16, 16), f"{prefix}fc.weight"))
    g.input("choice", [], lambda k: np.array(k % 2 == 0))
    arms = g.body(), g.body()
    for arm in arms:  # siblings may reuse a name
        own = arm.constant(arm.matrix(16, 16), f"{other}head.weight")
        arm.output(arm.op("MatMul", arm.op("MatMul", x, own), f"{prefix}fc.weight"), [2, 16])
    g.output(g.op("If", "choice", then_branch=arms[0].proto("then"), else_branch=arms[1].proto("else")), [2, 16])
    g.output(f"{prefix}fc.weight", [16, 16])


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_a_wrapper_prefix_is_stripped_everywhere(precision, tmp_path):
    folder = Case(wrapped).write(tmp_path)
    assert cli("inspect", folder / "model.onnx")["wrapper_prefix"] == "module._orig_mod."
    path = judge.on_case(folder, "export", "out.onnx", "--precision", precision, "--strip-prefix", "auto")
    assert b"module." not in path.read_bytes() and b"head.weight" in path.read_bytes()
    feeds = judge.read_feeds(folder / "samples")
    for wanted, got in zip(judge.run_ort(folder / "model.onnx", feeds), judge.run_ort(path, feeds), strict=True):
        assert judge.sqnr(list(wanted.values()), list(got.values())) > 25


def test_a_prefix_that_is_the_users_own_is_not_offered(tmp_path):
    folder = Case(lambda g: wrapped(g, "module.", "")).write(tmp_path)
    assert cli("inspect", folder / "model.onnx")["wrapper_prefix"] == ""
    assert cli("export", folder / "model.onnx", "--strip-prefix", "auto", "-o", tmp_path / "out.onnx")["renamed"] == 0


@pytest.mark.parametrize(
    ("prefix", "cause"), [("module.fc", "collide"), ("none.", "no weight"), ("module.fc.weight", "no name")]
)
def test_a_prefix_that_cannot_be_stripped(prefix, cause, tmp_path):
    def clashing(g):
        g.output(g.op("MatMul", g.input(".weight", [2, 4]), g.constant(g.matrix(4, 4), "module.fc.weight")))

    model = Case(clashing).write(tmp_path) / "model.onnx"
    assert cause in cli("export", model, "--strip-prefix", prefix, "-o", tmp_path / "out.onnx", status=2)["error"]


@pytest.mark.parametrize("precision", ["int8", "int8-dynamic", "fp16", "bf16"])
def test_the_same_input_gives_the_same_bytes(precision, tmp_path):
    for name in ("a", "b"):
        cli("export", MODEL, *ON_SAMPLE, "--precision", precision, "-o", tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    source, exported = onnx.load(MODEL), onnx.load(tmp_path / "a")
    kept = [entry for entry in exported.metadata_props if not entry.key.startswith("quantlens.")]
    assert (kept, exported.doc_string) == (list(source.metadata_props), source.doc_string)
    assert {n.name for n in source.graph.node if n.op_type == "Conv"} <= {n.name for n in exported.graph.node}


@pytest.mark.parametrize("name", ["sample", "batch_norm_and_groups", "gemm_options", "if_branches", "shared_bias"])
def test_tensorrt_rules(name, tmp_path):
    folder = None if name == "sample" else CASES[name].write(tmp_path)
    source = [folder / "model.onnx", "--data", folder / "samples"] if folder else [MODEL, *ON_SAMPLE]
    cli("export", *source, "--precision", "int8", "--target", "tensorrt", "-o", tmp_path / "out.onnx")
    model = onnx.load(tmp_path / "out.onnx")
    constants, nodes = constants_of(model), judge.nodes_of(model)
    makers = {output: node for node in nodes for output in node.output}
    rounders = [node for node in nodes if node.op_type.endswith("uantizeLinear")]
    assert rounders and all(node.op_type != "DynamicQuantizeLinear" for node in rounders)
    for node in rounders:
        zero, scale = constants[node.input[2]], constants[node.input[1]]
        assert zero.dtype == np.int8 and not zero.any() and (scale > 0).all()
        assert node.input[0] in constants or scale.ndim == 0
        assert node.input[0] not in constants or constants[node.input[0]].min() >= -127
    for node in nodes:
        if node.op_type in ("Conv", "ConvTranspose", "Gemm") and makers.get(node.input[1]) in rounders:
            assert makers[node.input[0]] in rounders
            assert all(constants[bias].dtype == np.float32 for bias in node.input[2:])
        if node.op_type == "Relu":
            assert makers[node.input[0]] not in rounders


def test_ranges_as_json_and_as_a_calibration_cache(tmp_path):
    files = ["--ranges-json", tmp_path / "r.json", "--calibration-cache", tmp_path / "cache", "-o", tmp_path / "m.onnx"]
    cli("export", MODEL, *ON_SAMPLE, "--precision", "int8", "--method", "minmax", *files)
    feeds = [{"image": image[None]} for image in np.load(IMAGES)["image"][:16]]
    values = judge.activations(onnx.load(MODEL), feeds)
    header, *lines = (tmp_path / "cache").read_text().splitlines()
    cache = {
        name: struct.unpack(">f", bytes.fromhex(bits))[0] for name, bits in (line.rsplit(": ", 1) for line in lines)
    }
    ranges = {entry["name"]: entry for entry in json.loads((tmp_path / "r.json").read_text())["tensors"]}
    assert header.startswith("TRT-") and cache.keys() == ranges.keys() >= values[0].keys()
    model = onnx.load(tmp_path / "m.onnx")
    constants = constants_of(model)
    for node in model.graph.node:
        if node.op_type == "Conv" and node.input[0] in ranges:
            greatest = max(np.abs(feed[node.input[0]]).max() for feed in values)
            assert cache[node.input[0]] == pytest.approx(greatest / 127, rel=1e-4)
    _, scale, zero = judge.reader_of(onnx.load(tmp_path / "m.onnx"), "image").input
    assert (ranges["image"]["scale"], ranges["image"]["zero_point"]) == (constants[scale], constants[zero])


@pytest.mark.parametrize(("bits", "limit"), [("auto", 127), ("8", 127), ("7", 63)])
def test_rounding_errors_cancel_within_a_channel(bits, limit, tmp_path):
    folder = Case(
        lambda g: g.output(g.op("Conv", g.input("x", [1, 32, 6, 6]), g.constant(g.kernel(24, 32, 3, 3), "w")))
    ).write(tmp_path)
    exact = constants_of(onnx.load(folder / "model.onnx"))["w"]
    errors = {}
    for rounding in ("balanced", "nearest"):
        options = ["--precision", "int8", "--weight-bits", bits, "--rounding", rounding]
        exported = onnx.load(judge.on_case(folder, "export", "out.onnx", *options))
        levels, scales = (constants_of(exported)[name] for name in judge.reader_of(exported, "w_quantized").input[:2])
        levels = levels.astype(int)
        errors[rounding] = levels - exact / scales[:, None, None, None]
        assert np.abs(levels).max() <= limit
        assert bits == "8" or np.abs(levels.transpose(0, 2, 3, 1).reshape(-1, 2).sum(1)).max() <= 128
    assert np.abs(errors["nearest"]).max() <= 0.5001 and np.abs(errors["balanced"]).max() < 1
    assert np.abs(errors["balanced"].sum((2, 3))).max() < 1
    assert np.abs(errors["balanced"].sum((1, 2, 3))).mean() < 0.5 < 2 < np.abs(errors["nearest"].sum((1, 2, 3))).mean()


def test_the_default_range_keeps_the_peaks_that_a_global_maximum_reads(tmp_path):
    def peaks(g):
        x = g.input("x", [1, 4, 64, 64], lambda _: g.rng.laplace(size=(1, 4, 64, 64)).astype(np.float32))
        g.output(g.op("GlobalMaxPool", g.op("Mul", g.op("Conv", x, g.kernel(4, 4, 1, 1)), 2.0)))

    folder = Case(peaks).write(tmp_path)
    paths = [
        judge.on_case(folder, "export", method, "--precision", "int8", "--method", method)
        for method in ("mse", "minmax")
    ]
    assert paths[0].read_bytes() == paths[1].read_bytes()


@pytest.mark.parametrize("bounds", [(-2.0, 5.0), (-0.1, 0.1), (-5.0, 2.0), (0.0, 6.0), (-0.3, 0.7)], ids=str)
@pytest.mark.parametrize("options", [[], ["--symmetric"]], ids=str)
def test_a_clip_that_the_values_reach_loads(bounds, options, tmp_path):
    folder = Case(
        lambda g: g.output(g.conv(g.op("Clip", g.conv(g.input("x", [1, 4, 8, 8]), 4, 4, 9), *bounds), 4, 4))
    ).write(tmp_path)
    path, feeds = (
        judge.on_case(folder, "export", "out.onnx", "--precision", "int8", *options),
        judge.read_feeds(folder / "samples"),
    )
    assert judge.output_sqnr(judge.run_ort(path, feeds), judge.run_ort(path, feeds, optimise=True)) > 30


def test_macs_are_counted_by_hand(tmp_path):
    def counted(g):
        x = g.op(
            "Conv",
            g.input("x", ["n", 4, 8, 8], lambda _: g.normal(3, 4, 8, 8)),
            g.kernel(6, 2, 3, 3),
            group=2,
            name="conv",
        )
        g.output(g.op("Gemm", g.op("Flatten", g.op("Relu", x)), g.matrix(10, 216), transB=1))

    folder = Case(counted).write(tmp_path)
    conv, gemm = 6 * 6 * 6 * 2 * 9, 10 * 216
    assert cli("inspect", folder / "model.onnx")["macs"] == conv + gemm
    report = cli(
        "export", folder / "model.onnx", "--data", folder / "samples", "--set", "conv=int8", "-o", tmp_path / "out"
    )
    assert report["mac_shares"]["int8"] == pytest.approx(conv / (conv + gemm))


def test_macs_where_only_the_weights_tell_a_size(tmp_path):
    def reshaped(g):
        x = g.op("Reshape", g.input("x", [1, 16]), g.input("shape", ["rank"], lambda _: np.array([1, 16])))
        g.output(g.op("Relu", g.dense(x, 16, 10)), ["a", "b"])

    assert cli("inspect", Case(reshaped).write(tmp_path) / "model.onnx")["macs"] == 160


def test_verify_names_the_kernels_and_agrees_with_python(tmp_path):
    path = tmp_path / "out.onnx"
    convolutions = [node.name for node in onnx.load(MODEL).graph.node if node.op_type == "Conv"]
    settings = ["--set", f"{convolutions[2]}=fp32", "--set", f"{convolutions[1]}=int8-dynamic"]
    cli("export", MODEL, *ON_SAMPLE, "--precision", "int8", *settings, "-o", path)
    report = cli("verify", MODEL, path, *ON_SAMPLE)
    feeds = [{"image": image[None]} for image in np.load(IMAGES)["image"][:16]]
    wanted = judge.output_sqnr(judge.run_ort(MODEL, feeds), judge.run_ort(path, feeds, optimise=True))
    assert report["output_sqnr"] == pytest.approx(wanted, abs=0.5)
    assert report["preview"]["output_sqnr"] == pytest.approx(wanted, abs=judge.PREVIEW_DB)
    assert (report["bytes"], report["source_bytes"]) == (path.stat().st_size, MODEL.stat().st_size)
    floats = {node["node"]: node["reason"] for node in report["nodes"] if not node["integer"]}
    assert floats.keys() == {convolutions[2], convolutions[1]}
    assert "leaves it in float" in floats[convolutions[2]] and "dynamic" in floats[convolutions[1]]
    cli("verify", MODEL, path, *ON_SAMPLE, "--fail-below", 90, status=1)
    assert (
        "missing.so"
        in cli("verify", MODEL, path, *ON_SAMPLE, "--onnxruntime", tmp_path / "missing.so", status=2)["error"]
    )


@pytest.mark.parametrize("shape", [[4, 64], [1, 8, 64], ["n", 64], [1, "n", 64]], ids=str)
@pytest.mark.parametrize("precision", ["int8", "int8-dynamic"])
def test_a_matmul_with_a_bias_becomes_an_integer_kernel(precision, shape, tmp_path):
    def dense(g):
        x = g.input("x", shape, lambda _: g.normal(*(3 if size == "n" else size for size in shape)))
        for _ in range(2):
            x = g.op("Tanh", g.op("Add", g.dense(x, 64, 64), g.normal(64, std=0.2)))
        g.output(x)

    folder = Case(dense).write(tmp_path)
    path = judge.on_case(folder, "export", "out.onnx", "--precision", precision)
    report = cli("verify", folder / "model.onnx", path, "--data", folder / "samples", "--fail-below", 28)
    assert [node["integer"] for node in report["nodes"]] == [True, True]


def test_verify_says_what_onnx_runtime_does_to_16_bits(tmp_path):
    folder = CASES["rms_norm_overflow"].write(tmp_path)
    words = ["verify", folder / "model.onnx", folder / "out.onnx", "--data", folder / "samples"]
    judge.on_case(folder, "export", "out.onnx", "--set", "*=fp16", status=1)
    assert "hides" in cli(*words)["remarks"][0]
    judge.on_case(folder, "export", "out.onnx", "--precision", "bf16", "--target", "onnxruntime-cuda")
    assert "ONNX Runtime says" in cli(*words, status=1)["error"]


def test_verify_follows_branches(tmp_path):
    folder = CASES["if_branches"].write(tmp_path)
    path = judge.on_case(folder, "export", "out.onnx", "--precision", "int8")
    report = cli("verify", folder / "model.onnx", path, "--data", folder / "samples")
    assert sum(node["integer"] for node in report["nodes"]) >= 2
    assert all(node["kernel"] for node in report["nodes"])


def test_verify_blames_fp16_only_where_there_is_some(tmp_path):
    def rounded_twice(g):
        """ONNX Runtime's optimiser merges the two roundings into one."""
        x = g.input("x", [64, 64])
        for scale in (0.05, 0.037):
            parts = g.constant(scale), g.constant(np.array(128, np.uint8))
            x = g.op("DequantizeLinear", g.op("QuantizeLinear", x, *parts), *parts)
        g.output(g.op("Neg", x, out="y"))

    source = Case(lambda g: g.output(g.op("Neg", g.input("x", [64, 64]), out="y"))).write(tmp_path / "source")
    other = Case(rounded_twice).write(tmp_path / "other")
    remarks = " ".join(
        cli("verify", source / "model.onnx", other / "model.onnx", "--data", source / "samples")["remarks"]
    )
    assert "more accurate than the preview" in remarks and "FP16" not in remarks


def test_range_files_hold_the_exports_scales(tmp_path):
    def moved_and_clipped(g):
        x = g.op("MaxPool", g.conv(g.input("x", [1, 8, 16, 16]), 8, 16), kernel_shape=[2, 2], strides=[2, 2])
        x = g.op("Clip", g.conv(g.op("Reshape", x, [1, 16, 4, 16]), 16, 16, gain=4), -1.0, 6.0)
        g.output(g.conv(x, 16, 8))

    folder = Case(moved_and_clipped).write(tmp_path)
    files = ["--precision", "int8", "--ranges-json", folder / "ranges.json", "--calibration-cache", folder / "cache"]
    assert judge.check_range_files(judge.on_case(folder, "export", "out.onnx", *files), folder / "ranges.json") == 6
    path = judge.on_case(folder, "export", "out.onnx", *files, "--symmetric")
    assert judge.check_range_files(path, folder / "ranges.json", folder / "cache") == 6


def test_tensorrt_gets_nothing_that_it_cannot_build(tmp_path):
    def embedded(g):
        g.output(
            g.dense(g.op("Gather", g.normal(50, 16), g.input("ids", [12], lambda _: g.rng.integers(0, 50, 12))), 16, 16)
        )

    folder = Case(embedded).write(tmp_path)
    words = ["export", "model.onnx", "--data", "samples", "--target", "tensorrt", "-o", "out.onnx", "--precision"]
    assert "TensorRT cannot build int8-dynamic" in cli(*words, "int8-dynamic", status=2, cwd=folder)["error"]
    assert not (folder / "out.onnx").exists()
    assert [entry["op"] for entry in cli(*words, "int8", cwd=folder)["left_out"]] == ["Gather"]
    graph = onnx.load(folder / "out.onnx").graph
    (table,) = (node.input[0] for node in graph.node if node.op_type == "Gather")
    assert [tensor.data_type for tensor in graph.initializer if tensor.name == table] == [onnx.TensorProto.FLOAT]


def test_names_and_notes_take_little_of_an_export(tmp_path):
    source = onnx.load(MODEL)
    source.ir_version = 10
    for node in source.graph.node:
        node.metadata_props.add(key="namespace", value=": Net/block: Block")
        node.metadata_props.add(key="pkg.torch.onnx.stack_trace", value='File "/home/me/net.py", line 1')
    onnx.save(source, tmp_path / "model.onnx")
    cli("export", tmp_path / "model.onnx", *ON_SAMPLE, "--precision", "int8", "-o", tmp_path / "out.onnx")
    written = (tmp_path / "out.onnx").read_bytes()
    assert b"/home/me" not in written and b": Net/block: Block" in written
    assert len(written) < 1.6 * sum(
        len(tensor.raw_data) for tensor in onnx.load(tmp_path / "out.onnx").graph.initializer
    )
