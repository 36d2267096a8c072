"""Writes the licences of what a package of Quantlens holds, from the records of the conda environment."""

import json
import shutil
from pathlib import Path
from typing import Any

HEADER_ONLY = ("cli11", "eigen", "highfive", "nlohmann_json")
# These are split from a package that holds their licence.
LICENCE_HOLDERS = {"libfreetype6": "freetype"}
CREDIT = "It is based in part on the work of the Qwt project, the FreeType Team and the Independent JPEG Group."
CUDA = (
    "The GPU module in lib/quantlens holds NVIDIA's CUDA runtime, under the CUDA Toolkit's licence, "
    "https://docs.nvidia.com/cuda/eula/"
)


def packages_of(environment: Path) -> list[dict[str, Any]]:
    return [json.loads(record.read_text()) for record in sorted(environment.glob("conda-meta/*.json"))]


def write(root: Path, environment: Path, bundled: set[Path]) -> None:
    """For the header-only libraries, and each package that one of the environment's `bundled` files is from."""
    files = {str(file.relative_to(environment)) for file in bundled}
    packages = packages_of(environment)
    names = {package["name"] for package in packages if not files.isdisjoint(package["files"])}
    names |= {*HEADER_ONLY, *(holder for name, holder in LICENCE_HOLDERS.items() if name in names)}
    folder = root / "share/doc/quantlens/licenses"
    folder.mkdir(parents=True, exist_ok=True)
    rows = ["Quantlens uses these, as conda-forge builds them. The libraries in lib/ can be replaced.", CREDIT, ""]
    for package in (package for package in packages if package["name"] in names):
        info = Path(package["extracted_package_dir"], "info")
        if not info.exists():
            raise SystemExit(
                f"{package['name']}'s licence is gone from conda's cache; remove {environment} and try again"
            )
        home = json.loads((info / "about.json").read_text()).get("home", "")
        rows.append(f"{package['name']} {package['version']}: {package['license']}, {home}")
        if (info / "licenses").exists():
            shutil.copytree(info / "licenses", folder / package["name"])
    if bundled:
        shutil.copytree(environment / "share/licenses", folder / "gcc")  # its packages keep theirs there
    if any(root.rglob("_native*.so")):
        shutil.copytree(next(environment.glob("lib/python3*/site-packages/nanobind-*/licenses")), folder / "nanobind")
        rows += ["", "The Python module is made with nanobind: BSD-3-Clause, https://github.com/wjakob/nanobind"]
    if (folder / "onnxruntime").exists():
        rows += ["", "lib/quantlens holds ONNX Runtime as its makers build it: MIT, https://onnxruntime.ai"]
    if any(root.glob("lib/quantlens/*cuda*")):
        rows += ["", CUDA]
    (folder / "README").write_text("\n".join(rows) + "\n")
