"""Each method against its command, and what a project keeps from call to call."""

import inspect
import json
import os
import re
import subprocess
import time
import typing
from pathlib import Path

import decoders
import judge
import numpy as np
import onnx
import pytest
import quantlens as ql
from quantlens._options import COMMANDS

PRECISIONS = ["fp16", "bf16", "fp8", "int8", "int8-dynamic", "w8a16", "w8", "w4"]


def figures(report):
    return {key: value for key, value in report.items() if key not in ("output", "weight_store")}


@pytest.fixture(scope="module")
def lasting(model, tmp_path_factory):
    """Projects that go through every precision in turn, so each export follows other calibrations."""
    folder = tmp_path_factory.mktemp("decoder")
    decoders.write("cached", folder)
    np.save(folder / "images.npy", np.load(judge.SAMPLE / "images.npz")["image"][:24])
    return {
        "pictures": (model, folder / "images.npy", ql.Project(model, data=np.load(folder / "images.npy"))),
        "text": (folder / "model.onnx", folder / "text.txt", ql.Project(folder / "model.onnx", folder / "text.txt")),
    }


@pytest.mark.filterwarnings("ignore::quantlens.QuantlensWarning")
@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("kind", ["pictures", "text"])
def test_an_export_has_the_command_lines_bytes_and_figures(lasting, kind, precision):
    path, data, project = lasting[kind]
    target = "tensorrt" if precision == "fp8" else "onnxruntime"
    words = ["--data", data, "--precision", precision, "--target", target, "-o", "command.onnx"]
    wanted = judge.cli("export", path, *words, status=judge.MAY_BE_RUINED)
    project.quantize(precision, target=target)
    project.evaluate()
    assert figures(project.export("module.onnx")) == figures(wanted)
    assert Path("module.onnx").read_bytes() == Path("command.onnx").read_bytes()


def test_a_tuned_project_exports_what_its_saved_recipe_does(model, images):
    np.save("images.npy", images[:32])
    project = ql.Project(model, data="images.npy")
    assert project.tune("tuned.json", min_sqnr=43)["raised"]
    project.export("module.onnx")
    judge.cli("export", model, "--data", "images.npy", "--recipe", "tuned.json", "-o", "command.onnx")
    assert Path("module.onnx").read_bytes() == Path("command.onnx").read_bytes()
    assert project.tune(min_sqnr=20)["raised"] == []
    assert project.recipe["rules"] == []


def test_every_command_has_a_method_whose_keywords_are_its_options():
    usage = subprocess.check_output([judge.CLI, "--help"], text=True)
    for command in [*re.findall(r"^  ([a-z]+)  ", usage, re.MULTILINE), "quantize"]:
        method = getattr(ql.Project, command, None) or getattr(ql, command)
        parameters = inspect.signature(method).parameters
        known = {"other": "b"}
        named = {known.get(name, name) for name in parameters.keys() - {"self", "options"}}
        if "options" in parameters:
            named |= typing.get_args(parameters["options"].annotation)[0].__annotations__.keys()
        assert named - {"model"} == COMMANDS[command].keys() - {"model", "a"}, command
        assert method.__doc__
    assert "--set" not in ql.Project.export.__doc__ and "ranges_json: Also write" in ql.Project.export.__doc__


def test_the_other_commands_give_the_command_lines_fields(model, images):
    np.save("images.npy", images[:8])
    project = ql.Project(model, data="images.npy")
    given = [model, "--data", Path("images.npy").absolute()]
    assert project.inspect(nodes=True) == judge.cli("inspect", *given, "--nodes")
    project.quantize("int8", set={"op:Gemm": "fp16"}, per_tensor=True)
    given += ["--precision", "int8", "--set", "op:Gemm=fp16", "--per-tensor"]
    for command in ("evaluate", "sensitivity", "compare"):
        assert figures(getattr(project, command)()) == figures(judge.cli(command, *given))
    assert project.run("outputs")["feeds"] == project.feeds("feeds")["feeds"] == 8
    assert (np.load("feeds/0003.npz")["image"] == images[3:4]).all()
    for shard in range(2):
        project.capture(f"{shard}.h5", shard=f"{shard}/2")
    assert ql.merge(["0.h5", Path("1.h5")], "all.h5")["feeds"] == 8
    assert ql.operators() == judge.cli("operators")
    assert ql.doctor()["version"] == ql.__version__


def test_generate_continues_a_prompt(lasting):
    path, data, project = lasting["text"]
    project.quantize("w8", target="onnxruntime")
    prompt = " ".join(data.read_text().split()[:5])
    wanted = judge.cli("generate", path, "--data", data, "--precision", "w8", "--prompt", prompt, "--tokens", 4)
    got = project.generate(prompt, tokens=4)
    assert got["kl"] == wanted["kl"] and len(got["kl"]) == 4


def test_a_model_proto_exports_as_its_file_does_and_is_not_named_in_a_recipe(model, images, labels, project):
    project.export("file.onnx")
    other = ql.Project(onnx.load(model), data=images[:32], labels=labels[:32])
    other.quantize("int8", recovery="none")
    other.export("proto.onnx")
    assert Path("file.onnx").read_bytes() == Path("proto.onnx").read_bytes()
    assert other.verify("proto.onnx")["metrics"]["top1"]["value"] > 80
    other.save("recipe.json")
    assert not json.loads(Path("recipe.json").read_text()).keys() & {"model", "samples", "labels"}


def test_bad_input_raises_the_command_lines_message_and_changes_nothing(model, project):
    wanted = judge.cli("export", model, "--precision", "int3", "-o", "x.onnx", status=2)["error"]
    with pytest.raises(ql.Error, match=re.escape(wanted)):
        project.quantize("int3")
    with pytest.raises(ql.Error, match="matches no node"):
        project.quantize("fp16", set={"nothing": "fp32"})
    with pytest.raises(ql.Error, match="threads must be a whole number"):
        project.evaluate(threads="many")
    with pytest.raises(TypeError, match="did you mean 'max_drop'"):
        project.tune(maxdrop=1)
    with pytest.raises(TypeError, match=r"give it to quantize\(\)"):
        ql.Project(model, precision="int8")
    with pytest.raises(ql.Error, match="no such file"):
        ql.Project("missing.onnx")
    with pytest.raises(ql.Error, match="needs samples"):
        ql.Project(model).sensitivity("int8")
    with pytest.raises(ql.Error, match="one of the inputs"):
        project.export(model)
    assert project.recipe["precision"] == "int8"


def test_a_missed_goal_is_a_report_and_a_warning(project):
    with pytest.warns(ql.QuantlensWarning, match="did not reach") as caught:
        assert not project.tune(min_sqnr=100, allow=["int8"], samples=4).ok
    assert caught[-1].filename == __file__


def test_a_project_calibrates_again_only_when_something_has_changed(model, images):
    np.save("images.npy", images[:8])
    for data in (images[:8], "images.npy"):
        project = ql.Project(model, data=data)
        project.quantize("int8")
        before = project.evaluate()
        misses = before["weight_store"]["misses"]
        assert project.evaluate()["weight_store"]["misses"] == misses
        images *= 3
        np.save("images.npy", images[:8])
        fresh = ql.Project(model, data=data).evaluate(precision="int8")
        assert project.evaluate()["output_sqnr"] == fresh["output_sqnr"] != before["output_sqnr"]


def test_the_samples_that_quantize_was_given_stay_and_those_of_other_calls_do_not(project, images):
    assert project.evaluate(samples=5)["feeds"] == 5
    assert project.evaluate()["feeds"] == 32
    project.quantize("int8", data=(image[None] for image in images[:12]), samples=10)
    assert project.evaluate()["feeds"] == 10


def test_paths_hold_after_the_working_folder_has_changed(model, images, monkeypatch):
    np.save("images.npy", images[:4])
    project = ql.Project(os.path.relpath(model), data="images.npy")
    monkeypatch.chdir("/")
    assert project.evaluate(precision="fp16")["feeds"] == 4


def test_show_returns_at_once_and_its_copy_goes_with_the_window(model, images, labels, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    project = ql.Project(onnx.load(model), data=images[:8], labels=labels[:8], test_data=images[8:12])
    project.quantize("int8")
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("QT_QPA_PLATFORM_PLUGIN_PATH", str(tmp_path))
    window = project.show(screenshot="window.png")
    recipe = json.loads(next(scratch.glob("*/recipe.json")).read_text())
    assert window.poll() is None
    assert recipe["precision"] == "int8" and recipe.keys() >= {"model", "samples", "labels", "test_samples"}
    assert window.wait() == 0 and Path("window.png").stat().st_size > 10_000
    for _ in range(200):
        time.sleep(0.05 * any(scratch.iterdir()))
    assert not any(scratch.iterdir())


def test_a_recipes_target_replaces_that_of_an_earlier_choice(project):
    project.save("plain.json")
    project.quantize("int8", target="openvino")
    project.quantize(recipe="plain.json")
    assert project.export("int8.onnx")["target"] == "onnxruntime"


def test_a_side_file_that_has_changed_is_read_again(model, images):
    Path("model").mkdir()
    Path("model/model.onnx").write_bytes(model.read_bytes())
    project = ql.Project("model/model.onnx", data=images[:2])
    Path("model/config.json").write_text(json.dumps({"id2label": {k: f"kind-{k}" for k in range(10)}}))
    assert "kind-" in project.evaluate(precision="fp16")["worst_samples"][0]["answer"]


def test_a_part_is_cut_out_and_its_outputs_are_a_dump(project):
    report = project.extract("part", from_="/block1/Add_output_0", to=["/block2/project/conv/Conv_output_0"])
    assert (report["nodes"], report["feeds"]) == (5, 32)
    compared = project.compare("part/outputs")
    assert [(row["name"], float(row["accumulated_sqnr"]) > 100) for row in compared["tensors"]] == [
        (report["outputs"][0], True)
    ]
    assert project.compare(runtime="onnxruntime")["second"].endswith("in ONNX Runtime")
    assert project.inspect(nodes=True)["node_list"][0]["outputs"][0]["shape"] == [1, 16, 14, 14]
