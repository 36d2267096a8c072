"""Runs the manual's commands as they are printed, page by page, with small stand-ins for the reader's files."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import decoders
import feeding
import graphs
import judge
import numpy as np
import onnx
import pairs
import pytest
import test_detectors
import test_tokenizers

ROOT = Path(os.environ["QUANTLENS_SOURCE"])
PAGES = sorted(str(page.relative_to(ROOT)) for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
DRAWINGS = r"model file|/ +attrs"
SYNOPSIS = r"quantlens(-cli +\w+)? +(\[|[A-Z]+\b)|quantlens-cli operators"
NOT_RUN = {
    r"(venv/bin/)?(pip|hf|optimum-cli|micromamba) ": "it downloads",
    r"python3 -m venv": "the tests' own Python stands in",
    r"\./dev |cmake ": "it builds the project",
    r"(build-models/bin/)?python tests/models/": "it needs real models",
    r"trtexec |.*(check-gpu|--other-device cuda)": "it needs a GPU",
    r"(job=\$\()?sbatch ": "it needs Slurm",
    r"export QUANTLENS_OPENVINO": "its path is the reader's",
}


def blocks_of(page):
    """Each block of code, with its language."""
    pattern = r"^```(\w*)\n(.*?)^```|(?<=\n\n)((?:    [^\n]*\n)+)"
    for language, fenced, indented in re.findall(pattern, (ROOT / page).read_text(), re.MULTILINE | re.DOTALL):
        if not re.match(DRAWINGS, indented.strip()):
            yield language or "sh", fenced or textwrap.dedent(indented)


def commands_of(page):
    """A command goes on over indented lines, and to the end of a here-document."""
    uses_module = "import quantlens" in (ROOT / page).read_text()  # tests/python runs such a page's Python
    for language, code in blocks_of(page):
        if language == "python" and not uses_module:
            yield f"python - <<'END'\n{code}END"
        elif language == "sh":
            yield from re.findall(r"^\S[^\n]*<<'END'\n.*?^END|^\S[^\n]*(?:\n +[^\n]*)*", code, re.MULTILINE | re.DOTALL)


def runnable(page):
    return [each for each in commands_of(page) if not any(re.match(form, each) for form in (SYNOPSIS, *NOT_RUN))]


def picture_files(folder):
    shutil.copy(judge.SAMPLE / "model.onnx", folder)
    pictures = np.load(judge.SAMPLE / "images.npz")["image"]
    for start, name in enumerate(("samples", "unseen", "day", "night")):
        (folder / name).mkdir()
        for k in range(8):
            np.save(folder / name / f"{k}.npy", pictures[8 * start + k][None])
    given = ("model.onnx", "--data", "samples")
    judge.cli("export", *given, "--precision", "int8", "-o", "theirs.onnx", cwd=folder)
    for name, precision in (("a", "fp16"), ("b", "int8"), ("run", "fp32")):
        judge.cli("capture", *given, "--precision", precision, "-o", f"{name}.h5", cwd=folder)
        (folder / f"{name}.json").write_text(
            json.dumps({"format_version": 2, "model": "model.onnx", "precision": precision})
        )


def text_files(folder):
    g = graphs.Graph(np.random.default_rng(0))
    g.declare("input_ids", ["batch", "length"], graphs.INT64)
    words = g.op("Relu", g.op("MatMul", g.op("Gather", g.constant(g.normal(256, 16)), "input_ids"), g.matrix(16, 16)))
    g.output(g.dense(g.op("ReduceMean", words, axes=[1], keepdims=0), 16, 2), ["batch", 2])
    (folder / "minilm/onnx").mkdir(parents=True)
    for model, tokenizer in ((folder, folder), (folder / "minilm/onnx", folder / "minilm")):
        onnx.save(decoders.model_of(g), model / "model.onnx")
        (tokenizer / "tokenizer.json").write_text(test_tokenizers.trained("wordpiece"))
    for name, adjective in (("train", "quick"), ("test", "quicker"), ("reviews", "unquantized")):
        rows = (f"the {adjective} {'layers do not ' * k},{k % 2}\n" for k in range(1, 9))
        (folder / f"{name}.csv").write_text("text,label\n" + "".join(rows))
    (folder / "samples").mkdir()
    np.save(folder / "samples/0.npy", np.arange(128)[None])
    (folder / "recipe.json").write_text(json.dumps({"format_version": 2, "precision": "int8"}))
    judge.cli("export", "model.onnx", "--data", "train.csv", "--recipe", "recipe.json", "-o", "int8.onnx", cwd=folder)


def decoder_files(folder):
    (folder / "smollm2").mkdir()
    decoders.write("cached", folder / "smollm2")
    (folder / "smollm2/tokenizer.json").write_text(test_tokenizers.trained("wordpiece"))
    (folder / "wiki.txt").write_text(" ".join(test_tokenizers.texts(0, test_tokenizers.COMMON)))


def task_files(folder):
    decoder_files(folder)
    (folder / "smollm2/chat_template.jinja").write_text("{% for turn in messages %}{{ turn.content }} {% endfor %}")
    words = " ".join(test_tokenizers.texts(0, test_tokenizers.COMMON)).split()
    turns = (
        [("user", " ".join(words[k : k + 9])), ("assistant", " ".join(words[k + 9 : k + 30]))]
        for k in range(0, 200, 25)
    )
    chats = ({"messages": [{"role": role, "content": text} for role, text in each]} for each in turns)
    (folder / "chats.jsonl").write_text("".join(json.dumps(each) + "\n" for each in chats))
    pairs.write(folder, hears=True).rename(folder / "whisper")
    (folder / "clips.tsv").write_text("file\ttext\n" + "".join(f"{k}.wav\tw20 w21\n" for k in range(12)))

    g = graphs.Graph(np.random.default_rng(0))
    heard = g.op("Add", g.dense(g.declare("input", [1, "samples"]), 576, 32), g.declare("state", [1, 32]))
    g.output(g.op("Sigmoid", g.dense(g.output(g.op("Tanh", heard, out="stateN"), [1, 32]), 32, 1)), [1, 1])
    onnx.save(decoders.model_of(g), folder / "vad.onnx")

    (folder / "detr").mkdir()
    model = test_detectors.detr(folder / "detr")
    (folder / "detr/preprocessor_config.json").write_text(json.dumps(test_detectors.PREPROCESSOR))
    pictures = (folder / "detr/pictures").rename(folder / "pictures")
    found = test_detectors.results_of(model, feeding.feeds(model, pictures)[0])
    (folder / "coco.json").write_text(json.dumps(test_detectors.coco_of(found)))


def home_folders(folder):
    for name in (".local/share/bash-completion/completions", ".config/fish/completions"):
        (folder / name).mkdir(parents=True)


STAND_INS = {
    **dict.fromkeys(("accuracy", "samples", "qnn", "tutorial-text"), text_files),
    **dict.fromkeys(("language-models", "tutorial-language-model"), decoder_files),
    "tasks": task_files,
    "install": home_folders,
    "python": lambda folder: shutil.copytree(judge.SAMPLE, folder, dirs_exist_ok=True),
}
# `quantlens` quits once it has drawn the window. The rest is what the tutorials' set-up leaves, and zsh's fpath.
PRELUDE = f"""set -ex
quantlens() {{ command quantlens "$@" --screenshot window.png; }}
mkdir -p build venv/bin && ln -s '{Path(judge.CLI).parent}' build/bin && ln -s '{sys.executable}' venv/bin/python
ln -s '{ROOT}/resources' resources
PATH=$PWD/build/bin:'{Path(sys.executable).parent}':$PATH sample='{judge.SAMPLE}' fpath=(. .)
"""


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
def test_a_pages_commands_succeed(page, tmp_path, monkeypatch):
    monkeypatch.setattr(decoders, "CONTEXT", 256)
    STAND_INS.get(Path(page).stem, picture_files)(tmp_path)
    settings = os.environ | {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path), "QT_QPA_PLATFORM": "offscreen"}
    script = PRELUDE + "\n".join(runnable(page))
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=settings, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()[-2000:]


@pytest.mark.parametrize("page", PAGES)
def test_commands_that_are_not_run_name_real_options_and_files(page):
    for command in set(commands_of(page)) - set(runnable(page)):
        if found := re.search(r"quantlens-cli +([a-z]+)(.*)", command, re.DOTALL):
            usage = subprocess.check_output([judge.CLI, found[1], "--help"], text=True)
            assert set(re.findall(r"--[\w-]+", found[2])) <= set(re.findall(r"--[\w-]+", usage)), command
        if found := re.match(r"\./dev ([\w-]+)", command):
            assert f"\n{found[1]})" in (ROOT / "dev").read_text(), command
        assert all((ROOT / path).exists() for path in re.findall(r"tests/[\w/.]+", command)), command


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings], name
