"""Make one archive that checks and times the GPU path on another machine.

    gpu_bundle.py BUILD_DIR ENVIRONMENT_DIR

It holds the command line, the GPU module, their libraries but for NVIDIA's and the C library, two models and a script.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parent.parent
LARGEST = 50_000_000


def libraries_of(program: Path, environment: Path) -> set[Path]:
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout
    paths = [Path(path) for path in re.findall(r"=> (/\S+)", listing)]
    return {path for path in paths if path.resolve().is_relative_to(environment)}


def compressible_resnet50() -> onnx.ModelProto:
    """Each weight repeats its first values, which changes no time, and lets 100 MB fit the archive."""
    sys.path.insert(0, str(ROOT / "tests" / "bench"))
    import models

    model, _ = models.resnet50()
    for tensor in model.graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        tensor.raw_data = np.resize(values.ravel()[:4099], values.shape).tobytes()
    return model


def main() -> None:
    build, environment = (Path(argument).resolve() for argument in sys.argv[1:])
    programs = [build / "bin/quantlens-cli", build / "bin/libquantlens-cuda.so"]
    if not programs[1].exists():
        sys.exit("the GPU module was not built: that needs nvcc from CUDA 13, and cuDNN 9")
    fallback = environment / "lib/libonnxruntime.so.1"
    archive = build / "quantlens-gpu-bundle.tar.xz"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "quantlens-gpu-bundle")
        libraries = {fallback}.union(*(libraries_of(program, environment) for program in [*programs, fallback]))
        sample = [ROOT / "resources/sample" / name for name in ("model.onnx", "images.npz", "LICENSE")]
        for place, files in (("bin", programs), ("lib", list(libraries)), ("sample", sample)):
            (folder / place).mkdir(parents=True)
            for file in files:
                shutil.copy(file, folder / place)
        shutil.copy(ROOT / "packaging/check-gpu", folder)
        onnx.save(compressible_resnet50(), folder / "resnet50.onnx")
        subprocess.run(["tar", "-C", scratch, "-I", "xz -3 -T0", "-cf", archive, folder.name], check=True)
    print(f"{archive}: {archive.stat().st_size / 1e6:.1f} MB")
    if archive.stat().st_size >= LARGEST:
        sys.exit(f"that is over {LARGEST / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
