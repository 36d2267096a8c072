"""A layer's own bits, block size and symmetry, in options and in recipes."""

import json

import judge
import numpy as np
import onnx
import pytest
from graphs import Case
from hazards import CASES
from onnx import numpy_helper
from test_formats import deployed_and_preview, layers


@pytest.fixture
def folder(tmp_path):
    return Case(layers).write(tmp_path)


def exported(folder, *options):
    return onnx.load(judge.on_case(folder, "export", "out.onnx", *options))


def blocks_of(model):
    """For each MatMulNBits by name: its bits, its block size, and whether it has zero points."""
    found = {}
    for node in model.graph.node:
        if node.op_type == "MatMulNBits":
            attributes = {each.name: each.i for each in node.attribute}
            found[node.name] = (
                attributes["bits"],
                attributes["block_size"],
                len(node.input) > 3 and node.input[3] != "",
            )
    return found


def source_of(model, node, slot):
    """The integer weights, and the zero point, behind the DequantizeLinear that feeds an input of a node."""
    name = next(each for each in model.graph.node if each.name == node).input[slot]
    dequantize = next(each for each in model.graph.node if name in each.output)
    constants = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    return constants.get(dequantize.input[0]), constants[dequantize.input[2]]


MIXED = ["--precision", "w4:block64", "--set", "a=w4:block16:symmetric", "--set", "b=w8:block128:asymmetric"]
MIXED += ["--set", "c=w8:bits4", "--set", "ragged=w4"]


def test_each_layer_gets_its_own_blocks(folder):
    assert blocks_of(exported(folder, *MIXED)) == {
        "ragged": (4, 64, True),
        "a": (4, 16, False),
        "b": (8, 128, True),
        "c": (4, 64, True),
    }


@pytest.mark.parametrize("target", ["onnxruntime", "simulate"])
@pytest.mark.parametrize("table", ["w8:asymmetric", "w4:block16:symmetric"])
def test_the_preview_of_mixed_blocks_is_the_export(folder, target, table):
    assert deployed_and_preview(folder, *MIXED, "--set", f"table={table}", "--target", target) > 12


def test_a_recipe_gives_what_the_options_give(folder):
    rules = [("a", "w4:block16:symmetric"), ("b", "w8:block128:asymmetric"), ("c", "w4"), ("ragged", "w4")]
    recipe = {"format_version": 3, "precision": "w4", "formats": ["w4:block64"]}
    recipe["rules"] = [{"name": name, "precision": each} for name, each in rules]
    (folder / "recipe.json").write_text(json.dumps(recipe))
    assert exported(folder, "--recipe", folder / "recipe.json") == exported(folder, *MIXED)


def test_an_int8_layer_gets_its_own_bits_and_symmetry(folder):
    options = ["--precision", "int8", "--weight-bits", "8", "--recovery", "none"]
    model = exported(folder, *options, "--set", "ragged=int8:bits7:symmetric")
    assert np.abs(source_of(model, "ragged", 1)[0]).max() == 63
    assert np.abs(source_of(model, "a", 1)[0]).max() == 127
    assert source_of(model, "ragged", 0)[1].dtype == np.int8
    assert source_of(model, "a", 0)[1].dtype == np.uint8


@pytest.mark.parametrize("name", ["batch_norm_and_groups", "attention_and_rms_norm", "if_branches"])
@pytest.mark.parametrize("base", ["int8", "int8:symmetric", "int8-dynamic"])
def test_symmetry_may_change_from_layer_to_layer(name, base, tmp_path):
    CASES[name].write(tmp_path)
    nodes = [n for n in judge.nodes_of(onnx.load(tmp_path / "model.onnx")) if n.op_type in ("Conv", "MatMul")]
    other = "int8:asymmetric" if base.endswith("symmetric") else base + ":symmetric"
    rules = [word for node in nodes[::2] for word in ("--set", f"{node.name}={other}")]
    assert deployed_and_preview(tmp_path, "--precision", base, "--weight-bits", "7", *rules) > 20


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--set", "a=w4:block48"], "'48' is not a block size"),
        (["--set", "a=w4:bits3"], "4 or 8 bits"),
        (["--set", "a=int8:block32"], "int8 has no blocks"),
        (["--set", "a=fp16:symmetric"], "no symmetry"),
        (["--set", "a=w4:sym"], "'sym' is not an option"),
        (["--set", "a=w4:asymmetric", "--target", "tensorrt"], "TensorRT takes no zero points"),
        (["--precision", "w4:block32", "--target", "tensorrt"], "TensorRT takes no blocks of 32"),
    ],
)
def test_a_format_that_cannot_be_is_refused(folder, options, words):
    assert words in judge.cli("export", folder / "model.onnx", "-o", folder / "out.onnx", *options, status=2)["error"]


CUDA = ["--target", "onnxruntime-cuda"]


def test_cuda_gets_symmetric_blocks_of_32_by_default(folder):
    assert set(blocks_of(exported(folder, "--precision", "w4", *CUDA, "--recovery", "none")).values()) == {
        (4, 32, False)
    }
    assert exported(folder, "--precision", "w4", *CUDA) == exported(folder, "--precision", "w4-sym", *CUDA)
    assert deployed_and_preview(folder, "--precision", "w4-sym") > 12


def test_a_recipe_of_version_2_keeps_its_zero_points_on_cuda(folder):
    recipe = {"format_version": 2, "precision": "w4", "target": "onnxruntime-cuda", "recovery": "none", "block": 64}
    (folder / "recipe.json").write_text(json.dumps(recipe | {"rules": [{"name": "b", "precision": "w8"}]}))
    blocks = blocks_of(exported(folder, "--recipe", folder / "recipe.json"))
    assert (blocks["a"], blocks["b"]) == ((4, 64, True), (8, 64, False))
