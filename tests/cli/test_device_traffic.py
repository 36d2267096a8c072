"""Language models on the device that exists only in tests, in the forms that they are published in."""

import json
import os
import subprocess
from pathlib import Path

import decoders
import pytest

PROGRAM = Path(os.environ["QUANTLENS_CLI"]).with_name("device-traffic")


@pytest.mark.parametrize("form", ["cached", "genai"])
def test_a_decoder_stays_on_the_device_in_every_precision(form, tmp_path):
    decoders.write(form, tmp_path)
    printed = subprocess.check_output([PROGRAM, tmp_path / "model.onnx", tmp_path / "text.txt"], text=True)
    lines = [json.loads(line) for line in printed.splitlines()]
    assert {"fp32", "fp16", "int8", "int8-dynamic", "w4"} < {line["precision"] for line in lines}
    for line in lines:
        assert (line["warnings"], line["waits"]) == ([], 1), line
