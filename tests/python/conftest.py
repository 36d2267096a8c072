import judge
import numpy as np
import pytest
import quantlens as ql


@pytest.fixture(scope="session")
def model():
    return judge.SAMPLE / "model.onnx"


@pytest.fixture
def images():
    return np.load(judge.SAMPLE / "images.npz")["image"]


@pytest.fixture(scope="session")
def labels():
    return np.load(judge.SAMPLE / "labels.npy")


@pytest.fixture
def project(model, images):
    made = ql.Project(model, data=images[:32])
    made.quantize("int8", recovery="none")
    return made


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
