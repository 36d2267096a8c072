"""`extract` writes a part of a model that runs by itself, on the values that it has in the whole."""

import hazards
import judge
import numpy as np
import onnx
import pytest
from graphs import Case
from judge import SAMPLE, cli

MODEL, DATA = SAMPLE / "model.onnx", ["--data", SAMPLE / "images.npz", "--samples", 3]
START, END = "/stem/act/Relu_output_0", "/block1/Add_output_0"


def run_part(folder):
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    return judge.run_ort(folder / "model.onnx", judge.read_feeds(folder / "samples"))


def test_a_block_gives_what_it_gives_in_the_whole_model(tmp_path):
    report = cli("extract", MODEL, "--from", START, "--to", END, *DATA, "-o", tmp_path / "part")
    assert (report["inputs"], report["outputs"], report["nodes"], report["feeds"]) == ([START], [END], 6, 3)
    feeds = [{"image": image[None]} for image in np.load(SAMPLE / "images.npz")["image"][:3]]
    wanted = [{END: each[END]} for each in judge.activations(onnx.load(MODEL), feeds)]
    assert judge.output_sqnr(wanted, run_part(tmp_path / "part")) > judge.SAME_DB
    assert judge.output_sqnr(wanted, judge.read_feeds(tmp_path / "part/outputs")) > judge.SAME_DB
    assert len(onnx.load(tmp_path / "part/model.onnx").graph.initializer) == 6


def test_what_else_the_part_reads_becomes_an_input(tmp_path):
    inner = "/block1/expand/act/Relu_output_0"
    report = cli("extract", MODEL, "--from", inner, "--to", "/block1/Add", *DATA, "-o", tmp_path / "part")
    assert report["inputs"] == [inner, START]
    assert cli("extract", MODEL, "--from", END, "-o", tmp_path / "part")["outputs"] == ["logits"]
    assert [path.name for path in (tmp_path / "part").iterdir()] == ["model.onnx"]


@pytest.mark.parametrize("name", hazards.CASES)
def test_any_kind_of_graph_can_be_cut_out_whole(name, tmp_path):
    source = hazards.CASES[name].write(tmp_path)
    outputs = cli("extract", source / "model.onnx", "--data", source / "samples", "-o", tmp_path / "part")["outputs"]
    wanted = judge.run_ort(source / "model.onnx", judge.read_feeds(source / "samples"))
    for got, whole in zip(run_part(tmp_path / "part"), wanted, strict=True):
        for output in outputs:
            np.testing.assert_array_equal(got[output], whole[output])


def test_a_shape_that_the_file_does_not_tell_needs_samples(tmp_path):
    def build(g):
        x = g.input("x", [2, 6])
        hidden = g.op(
            "Reshape", x, g.op("Compress", g.op("Shape", x), g.constant(np.array([True, True]))), out="hidden"
        )
        g.output(g.op("Relu", hidden), [2, 6])

    model = Case(build).write(tmp_path) / "model.onnx"
    words = ["extract", model, "--from", "hidden", "-o", tmp_path / "part"]
    assert "give samples" in cli(*words, status=2)["error"]
    cli(*words, "--data", tmp_path / "samples")
    assert len(run_part(tmp_path / "part")) == len(judge.read_feeds(tmp_path / "samples"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--from", "missing"], "no tensor or node named 'missing'"),
        (["--from", END, "--to", START], "is not computed from"),
        (["--from", START, "--from", "logits", "--to", END], "'logits' does not lead to"),
        (["--from", "head.fc.weight"], "is a constant"),
    ],
)
def test_a_cut_that_makes_no_sense_is_refused(words, cause, tmp_path):
    assert cause in cli("extract", MODEL, *words, "-o", tmp_path / "part", status=2)["error"]
    assert not any(tmp_path.iterdir())


def test_only_an_earlier_excerpt_is_replaced_and_never_its_own_source(tmp_path):
    (tmp_path / "model.onnx").write_bytes(MODEL.read_bytes())
    assert "name a new or empty folder" in cli("extract", MODEL, "-o", tmp_path, status=2)["error"]
    part = tmp_path / "part"
    cli("extract", MODEL, *DATA, "-o", part)
    cli("extract", part / "model.onnx", "--to", END, "-o", part, status=2)
    cli("extract", MODEL, "--data", part / "samples", "--to", END, "-o", part, status=2)
    (part / "samples/notes.txt").write_text("mine")
    cli("extract", MODEL, "-o", part, status=2)
    assert onnx.load(part / "model.onnx").graph.output[0].name == "logits" and (part / "samples/notes.txt").exists()
