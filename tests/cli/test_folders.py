"""A model's folder in, and a folder of the same layout out."""

import json
import os
import shutil
import sys
from pathlib import Path

import decoders
import onnx
import pytest
from judge import cli, run_ort

# Stands in for onnxruntime-genai, whose wheel would bring an ONNX Runtime of its own.
GENAI = """
import decoders, numpy, onnxruntime
__version__ = "0.0-test"
def Model(folder): return onnxruntime.InferenceSession(folder + "/decoder.onnx")
class GeneratorParams:
    def __init__(self, model): pass
    def set_search_options(self, **options): pass
class Generator:
    def __init__(self, model, settings): self.model = model
    def append_tokens(self, tokens): self.feed = decoders.feed_of("genai", tokens)
    def get_output(self, name): return self.model.run([name], self.feed)[0]
"""


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def move_model(folder, name, data=None):
    model = onnx.load(folder / "model.onnx")
    (folder / "model.onnx").unlink()
    (folder / name).parent.mkdir(exist_ok=True)
    onnx.save(model, folder / name, save_as_external_data=bool(data), location=data)


@pytest.fixture
def genai(tmp_path):
    (tmp_path / "source").mkdir()
    folder = decoders.write("genai", tmp_path / "source")
    move_model(folder, "decoder.onnx", "decoder.onnx.data")
    config = {"model": {"decoder": {"filename": "decoder.onnx", "head_size": decoders.SIZE}}}
    (folder / "genai_config.json").write_text(json.dumps(config))
    return folder


def export(folder, output, *options, status=0):
    data = folder / "text.txt"
    return cli("export", folder, "--data", data, "--precision", "w8", *options, "-o", output, status=status)


def test_a_genai_folder_keeps_its_names_and_ships_nothing_private(genai, tmp_path):
    (genai / "prompts.json").write_text("[]")
    (genai / "LICENSE").write_text("terms")
    shutil.copy(genai / "decoder.onnx", genai / "experiment.onnx")
    report = export(genai, f"{tmp_path}/out/")
    sides = {"LICENSE", "config.json", "genai_config.json", "tokenizer.json"}
    assert files_in(tmp_path / "out") == sides | {"decoder.onnx", "decoder.onnx.data"}
    assert all((genai / name).read_bytes() == (tmp_path / "out" / name).read_bytes() for name in sides)
    assert report["files_left_out"] == ["experiment.onnx", "prompts.json", "text.txt"]
    assert report["bytes"] == sum(path.stat().st_size for path in (tmp_path / "out").glob("decoder.*"))
    run_ort(tmp_path / "out/decoder.onnx", [decoders.feed_of("genai", [1, 2, 3])])
    assert cli("verify", genai, tmp_path / "out", "--data", genai / "text.txt")["kl"] < 1e-3
    texts = [cli("generate", each, "--prompt", "w1 w2", "--tokens", 1) for each in (genai, tmp_path / "out")]
    assert texts[0]["reference"] == texts[1]["reference"]


def test_the_other_models_of_a_decoder_are_copied_but_not_their_variants(tmp_path):
    (tmp_path / "source").mkdir()
    folder = decoders.write("merged", tmp_path / "source")
    for name in ("vision_encoder.onnx", "vision_encoder_fp16.onnx", "decoder_model.onnx"):
        (folder / "onnx").mkdir(exist_ok=True)
        shutil.copy(folder / "model.onnx", folder / "onnx" / name)
    move_model(folder, "onnx/decoder_model_merged.onnx")
    export(folder, tmp_path / "out")
    assert files_in(tmp_path / "out/onnx") == {"decoder_model_merged.onnx", "vision_encoder.onnx"}


def test_several_data_files_become_one_and_the_config_says_so(tmp_path):
    (tmp_path / "source").mkdir()
    folder = decoders.write("cached", tmp_path / "source")
    model = onnx.load(folder / "model.onnx")
    large = [weight for weight in model.graph.initializer if len(weight.raw_data) > 4096]
    for k, weight in enumerate(large):
        onnx.external_data_helper.set_external_data(weight, "model.onnx_data" + "_1" * (k % 2))
    onnx.save(model, folder / "model.onnx")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(
        json.dumps(config | {"transformers.js_config": {"use_external_data_format": 2}})
    )
    export(folder, tmp_path / "out")
    assert files_in(tmp_path / "out") == {"config.json", "tokenizer.json", "model.onnx", "model.onnx_data"}
    written = json.loads((tmp_path / "out/config.json").read_text())
    assert written == config | {"transformers.js_config": {"use_external_data_format": {"model.onnx": 1}}}


def test_only_an_earlier_export_is_replaced_and_no_other_file_is_lost(genai, tmp_path):
    out = genai / "out"
    export(genai, out)
    export(genai, out, "--block", 16)
    before = files_in(genai)
    assert not any(name.startswith("out/out") for name in before)
    (out / "notes.txt").write_text("mine")
    assert "would lose its notes.txt" in export(genai, out, "--overwrite", status=2)["error"]
    assert "error" in export(genai, genai, "--overwrite", status=2)
    assert files_in(genai) == before | {"out/notes.txt"}
    other = tmp_path / "other"
    other.mkdir()
    (other / "config.json").write_text("{}")
    assert "not an export by Quantlens" in export(genai, other, status=2)["error"]


def test_a_failed_export_leaves_no_folder(genai, tmp_path):
    assert "needs ranges" in cli("export", genai, "--precision", "fp8", "-o", tmp_path / "out", status=2)["error"]
    assert [path.name for path in tmp_path.iterdir()] == ["source"]


@pytest.mark.parametrize(
    ("architecture", "command"),
    [
        ("LlamaForCausalLM", "python -m onnxruntime_genai.models.builder -i '{0}' -o '{0}-onnx' -p fp32 -e cpu"),
        ("DetrForObjectDetection", "optimum-cli export onnx --model '{0}' --task object-detection '{0}-onnx'"),
    ],
)
def test_a_checkpoint_is_refused_with_the_command_that_converts_it(architecture, command, tmp_path):
    folder = tmp_path / "my model"
    folder.mkdir()
    (folder / "model.safetensors").write_bytes(b"weights")
    (folder / "config.json").write_text(json.dumps({"architectures": [architecture]}))
    for given in (folder, folder / "model.safetensors"):
        assert cli("inspect", given, status=2)["error"].endswith(command.format(folder))


def test_a_folder_of_several_models_names_them(genai):
    (genai / "genai_config.json").unlink()
    assert cli("inspect", genai)["parameters"] > 0
    shutil.copy(genai / "decoder.onnx", genai / "other.onnx")
    assert cli("inspect", genai, status=2)["error"].endswith("name one of them: decoder.onnx, other.onnx")


def test_verify_goes_through_genai_where_it_is_installed(genai, tmp_path):
    export(genai, tmp_path / "out")
    words = ["verify", genai, tmp_path / "out", "--data", genai / "text.txt", "--python", sys.executable]
    assert "pip install onnxruntime-genai" in cli(*words, "--runtime", "onnxruntime-genai", status=2)["error"]
    (tmp_path / "onnxruntime_genai.py").write_text(GENAI)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(Path(__file__).parent)])}
    report = cli(*words, "--runtime", "onnxruntime-genai", env=env)
    assert (report["runtime"], report["onnxruntime-genai"]) == ("onnxruntime-genai", "0.0-test")
    assert report["kl"] == pytest.approx(cli(*words)["kl"], rel=0.01)
