"""Make one archive that checks and times the GPU path on another machine.

    gpu_bundle.py BUILD_DIR ENVIRONMENT_DIR

It holds the command line, the GPU's modules, their libraries but for NVIDIA's and the C library, models and scripts.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import libraries
import numpy as np
import onnx

ROOT = Path(__file__).resolve().parent.parent
LARGEST = 50_000_000


def compressible_resnet50() -> onnx.ModelProto:
    """Each weight repeats its first values, which changes no time, and lets 100 MB fit the archive."""
    sys.path.insert(0, str(ROOT / "tests" / "bench"))
    import models

    model, _ = models.resnet50()
    for tensor in model.graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        tensor.raw_data = np.resize(values.ravel()[:4099], values.shape).tobytes()
    return model


def write_hazards(folder: Path) -> None:
    sys.path.insert(0, str(ROOT / "tests" / "cli"))
    import hazards

    for name, case in hazards.CASES.items():
        case.write(folder / name)


def main() -> None:
    build, environment = (Path(argument).absolute() for argument in sys.argv[1:])
    module = build / "lib/quantlens/libquantlens-cuda.so"
    if not module.exists():
        sys.exit("the GPU module was not built: that needs nvcc from CUDA 13, and cuDNN 9")
    archive = build / "quantlens-gpu-bundle.tar.xz"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "quantlens-gpu-bundle")
        sample = [ROOT / "resources/sample" / name for name in ("model.onnx", "images.npz", "LICENSE")]
        programs = [build / "bin/quantlens-cli", build / "bin/quantlens-helper"]
        modules = list(module.parent.glob("libquantlens-*.so"))
        for place, files in (("bin", programs), ("lib/quantlens", modules), ("sample", sample)):
            (folder / place).mkdir(parents=True)
            for file in files:
                shutil.copy(file, folder / place)
        libraries.bundle(folder, environment)
        shutil.copy(ROOT / "packaging/check_gpu.py", folder / "check-gpu")
        shutil.copy(ROOT / "packaging/gpu_models.py", folder)
        write_hazards(folder / "hazards")
        onnx.save(compressible_resnet50(), folder / "resnet50.onnx")
        libraries.archive(folder, archive)
    if archive.stat().st_size >= LARGEST:
        sys.exit(f"that is over {LARGEST / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
