"""Make the relocatable archive, the conda package and the Debian package. The first two must do the main job.

package.py BUILD_DIR ENVIRONMENT_DIR
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import libraries
import notices

HERE = Path(__file__).parent

CONTROL = """Package: quantlens
Version: {version}
Architecture: amd64
Maintainer: The Quantlens project
Installed-Size: {kibibytes}
Depends: libc6 (>= 2.34), fontconfig-config, fonts-dejavu-core, xkb-data, libx11-data
Section: science
Priority: optional
Description: inspector and quantizer for ONNX models
 Draws a model, runs it on samples, shows where INT8, FP16 or BF16 loses
 precision, and exports a mix that is accurate enough.
"""


def install(build: Path, root: Path, *options: str) -> None:
    words = ["cmake", "--install", str(build), "--prefix", str(root), "--strip", *options]
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)


def stage(build: Path, environment: Path, root: Path) -> None:
    install(build, root)
    libraries.bundle_with_qt(root, environment)


def make_conda_package(build: Path, environment: Path, version: str, scratch: Path) -> None:
    """rattler-build tests it in a new environment. build/conda becomes a channel."""
    root, pins = scratch / "installed", scratch / "pins.yaml"
    install(build, root)
    install(build, root, "--component", "python")
    notices.write(root, environment, set())
    packages = notices.packages_of(environment)
    pins.write_text(json.dumps({each["name"]: [f"{each['version']} {each['build']}"] for each in packages}))
    words = ["rattler-build", "build", "--recipe", str(HERE / "recipe.yaml"), "--variant-config", str(pins)]
    words += ["--channel", "conda-forge", "--output-dir", str(scratch / "channel"), "--no-include-recipe"]
    settings = os.environ | {"QUANTLENS_VERSION": version, "QUANTLENS_INSTALLED": str(root)}
    subprocess.run(words, check=True, env=settings)
    shutil.rmtree(build / "conda", ignore_errors=True)
    for platform in ("linux-64", "noarch"):
        shutil.copytree(scratch / "channel" / platform, build / "conda" / platform)


def make_deb(root: Path, version: str, path: Path) -> None:
    """The programs keep their libraries to themselves, in /usr/lib/quantlens. It uses up `root`."""
    tree = root.with_name("deb")
    for folder in ("DEBIAN", "usr/bin", "usr/lib"):
        (tree / folder).mkdir(parents=True)
    (root / "share").rename(tree / "usr/share")
    root.rename(tree / "usr/lib/quantlens")
    for program in ("quantlens", "quantlens-cli"):
        (tree / "usr/bin" / program).symlink_to(f"../lib/quantlens/bin/{program}")
    (tree / "usr/share/zsh/site-functions").rename(tree / "usr/share/zsh/vendor-completions")  # Debian's name for it
    subprocess.run(["gzip", "-9n", *tree.glob("usr/share/man/man1/*")], check=True)
    kibibytes = sum(file.lstat().st_size for file in tree.rglob("*")) // 1024
    (tree / "DEBIAN/control").write_text(CONTROL.format(version=version, kibibytes=kibibytes))
    words = ["dpkg-deb", "--root-owner-group", "-Zxz", "-z3", "--build", str(tree), str(path)]
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    build, environment = (Path(argument).absolute() for argument in sys.argv[1:])
    os.umask(0o022)
    version = subprocess.check_output([build / "bin/quantlens-cli", "--version"], text=True).split()[-1]
    archive, deb = build / f"quantlens-{version}-linux-x86_64.tar.xz", build / f"quantlens_{version}_amd64.deb"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, f"quantlens-{version}")
        stage(build, environment, root)
        subprocess.run([HERE / "main-job", root], check=True)
        libraries.archive(root, archive)
        make_conda_package(build, environment, version, Path(scratch))
        if not shutil.which("dpkg-deb"):
            sys.exit("the .deb needs the program dpkg-deb")
        make_deb(root, version, deb)
    print(f"{deb}: {deb.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
