"""The installed wheel in one process with torch, onnx and onnxruntime. `./dev wheel --check` runs this."""

import itertools
import subprocess
import sys
from pathlib import Path

import judge
import numpy as np
import pytest
import quantlens as ql
import torch

# Each library does real work as soon as it is imported, and again once all are there.
USES = {
    "torch": "assert torch.nn.Conv2d(3, 64, 3)(torch.ones(8, 3, 64, 64)).isfinite().all()",
    "onnx": "onnx.checker.check_model(onnx.shape_inference.infer_shapes(onnx.load(model)))",
    "onnxruntime": "onnxruntime.InferenceSession(model).run(None, {'image': images[:1]})",
    "quantlens": "project = quantlens.Project(model, images); project.quantize('int8'); project.capture(); "
    "project.export('int8.onnx'); project.verify('int8.onnx')",
}


@pytest.mark.parametrize("order", list(itertools.permutations(USES)), ids="-".join)
def test_any_order_of_imports_works(order, tmp_path):
    lines = ["import numpy", f"model = {str(judge.SAMPLE / 'model.onnx')!r}"]
    lines += [f"images = numpy.load({str(judge.SAMPLE / 'images.npz')!r})['image'][:8]"]
    lines += [f"import {name}; {USES[name]}" for name in order] + list(USES.values())
    subprocess.run([sys.executable, "-I", "-c", "\n".join(lines)], cwd=tmp_path, check=True)


def test_the_module_takes_only_the_c_library_and_the_unwinder_from_the_system():
    listing = subprocess.check_output(["ldd", ql._native.__file__], text=True)
    foreign = {
        line.split()[0].split(".so")[0] for line in listing.splitlines() if "=>" in line and "-quantlens" not in line
    }
    assert foreign <= {"libc", "libm", "libdl", "librt", "libpthread", "libresolv", "libutil", "libgcc_s"}


def test_tensors_and_a_shuffling_loader_are_samples():
    images = torch.from_numpy(np.load(judge.SAMPLE / "images.npz")["image"])
    labels = torch.from_numpy(np.load(judge.SAMPLE / "labels.npy"))
    model = judge.SAMPLE / "model.onnx"
    wanted = ql.Project(model, data=images.clone().requires_grad_(), labels=labels).evaluate()["accuracy"]
    loader = torch.utils.data.DataLoader(
        torch.utils.data.TensorDataset(images, labels), 16, shuffle=True, num_workers=2
    )
    project = ql.Project(model, data=loader, label_column=2)
    report = project.evaluate(metric=lambda outputs, _, feed: np.mean(outputs["logits"].argmax(1) == feed["arr_1"]))
    assert report["accuracy"] == report["custom"]["value"] == wanted
    assert ql.Project(model, data=images[:4].bfloat16()).evaluate()["feeds"] == 4


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.block = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU(inplace=True))
        self.head = torch.nn.Linear(4, 4)

    def forward(self, x):
        return {"logits": self.head(self.head(self.block(x)))}


def test_record_writes_each_modules_output_under_its_path(tmp_path):
    net, x = Net(), torch.randn(2, 3, 4)
    for _ in range(2):  # the second replaces the first
        with ql.record(net, tmp_path / "run"):
            outputs = [net(each) for each in x]
    net(x[0])
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == ["0000.npz", "0001.npz"]
    saved = np.load(tmp_path / "run/0001.npz")
    assert list(saved) == ["(input)", "block.0", "block.1", "block", "head", "head#2", "(output):logits"]
    assert np.array_equal(saved["block.0"], net.block[0](x[1]).detach())
    assert np.array_equal(saved["(output):logits"], outputs[1]["logits"].detach())
    Path(tmp_path, "run/notes.txt").touch()
    with pytest.raises(ql.Error, match=r"notes\.txt"):
        ql.record(net, tmp_path / "run")
