"""ONNX Runtime's official builds send telemetry and store a device identifier, unless a program turns that off."""

import os

import judge


def test_onnx_runtime_stores_no_identifier_and_queues_no_events(tmp_path):
    """The export is loaded in the helper program, and verified in the command line itself."""
    (home := tmp_path / "home").mkdir()
    # ONNX Runtime also keeps quiet where variables such as CI are set, so only the sanitizers' own are passed on.
    environment = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name or "SANITIZE" in name}
    environment |= {"HOME": str(home), "TMPDIR": str(home)}
    model, export = judge.SAMPLE / "model.onnx", tmp_path / "out.onnx"
    judge.cli("export", model, "--precision", "fp16", "-o", export, env=environment)
    judge.cli("verify", model, export, "--data", "random:2", env=environment)
    assert list(home.iterdir()) == []
