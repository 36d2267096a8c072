"""Each small model in each real runtime: it is refused just where that was foretold, and else computes what is written.

`./dev runtimes` installs the runtimes and runs this. No hardware is needed.
"""

import pickle
import subprocess
import sys
from pathlib import Path

import hazards
import judge
import numpy as np
import pytest
import target_cases
from graphs import Case

CASES = hazards.CASES | {build.__name__: Case(build) for build in target_cases.CASES}
FORMS = {"tensorrt": ["int8", "fp16", "bf16", "fp8", "w4"], "openvino": ["int8", "w4"], "qnn": ["int8"]}
NEAR_DB, EXACT_DB = 2.5, 40  # over a few hundred values, one level that flips moves the figure by a decibel


@pytest.mark.parametrize(("target", "precision"), [(target, each) for target in FORMS for each in FORMS[target]])
@pytest.mark.parametrize("name", CASES)
def test_export(name, target, precision, tmp_path):
    folder = CASES[name].write(tmp_path)
    source, path, results = folder / "model.onnx", folder / "out.onnx", folder / "results.pickle"
    words = ["export", source, "--data", folder / "samples", "--target", target, "--precision", precision, "-o", path]
    exported = subprocess.run([judge.CLI, *words], capture_output=True, text=True, check=False)
    assert exported.returncode in (0, 1), exported.stderr
    if "no node was quantized" in exported.stderr:
        pytest.skip("the model has no layer for this precision")
    if "may fail on" in exported.stdout:
        pytest.skip("a doubt foretells neither outcome")
    files = sorted((folder / "samples").glob("*.npz"))
    shapes = [[value.shape for value in np.load(file).values()] for file in files]
    files = [file for file, shape in zip(files, shapes, strict=True) if target != "qnn" or shape == shapes[0]]
    script = Path(__file__).with_name("deploy.py")
    deployed = subprocess.run([sys.executable, script, target, path, *files, results], capture_output=True, check=False)
    if "overflows FP16" not in exported.stdout:
        assert (deployed.returncode == 0) == (exported.returncode == 0), (exported.stdout, deployed.stderr[-1000:])
    if deployed.returncode != 0 or target == "tensorrt":
        return
    feeds = [dict(np.load(file)) for file in files]
    reference = judge.run_ort(source, feeds)
    got = [dict(zip(reference[0], outputs, strict=True)) for outputs in pickle.loads(results.read_bytes())]
    real, written = (judge.output_sqnr(reference, each) for each in (got, judge.run_ort(path, feeds)))
    is_true = min(real, EXACT_DB) >= min(written, EXACT_DB) - NEAR_DB
    assert is_true == (exported.returncode == 0), (real, written)
