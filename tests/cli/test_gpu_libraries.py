"""An incomplete cuDNN, which aborts the process that calls it, gives a message. No GPU is needed."""

import ctypes
import os

import pytest
from judge import cli


@pytest.mark.parametrize("part", ["graph", "ops", "cnn"])
def test_a_part_of_cudnn_that_cannot_be_loaded_is_named(part, tmp_path):
    problem = cli("doctor")["gpu_problem"]
    if "the GPU module" in problem:
        pytest.skip(problem)
    assert "cuDNN" not in problem
    try:
        cudnn = ctypes.CDLL("libcudnn.so.9")
    except OSError as failure:
        pytest.skip(str(failure))
    # An empty file hides the real one, under each name that cuDNN tries.
    minor, patch = divmod(cudnn.cudnnGetVersion() % 10000, 100)
    for suffix in ["", ".9", f".9.{minor}", f".9.{minor}.{patch}"]:
        (tmp_path / f"libcudnn_{part}.so{suffix}").touch()
    environment = os.environ | {"LD_LIBRARY_PATH": f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")}
    expected = f"cuDNN is incomplete: libcudnn_{part}.so.9 cannot be loaded"
    report = cli("doctor", env=environment)
    assert report["gpus"] == []
    assert report["gpu_problem"].startswith(expected)
    assert expected in cli("doctor", "--device", "cuda", status=2, env=environment)["error"]
