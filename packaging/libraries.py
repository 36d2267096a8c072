"""Copies the environment's libraries beside the programs, so that they run from any folder on any machine."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import notices

QT_PLUGINS = tuple(
    f"lib/qt6/plugins/{name}.so"
    for name in (
        "iconengines/libqsvgicon",
        "imageformats/libqsvg",
        "platforminputcontexts/libcomposeplatforminputcontextplugin",
        "platforms/libqoffscreen",
        "platforms/libqxcb",
        "platformthemes/libqxdgdesktopportal",
    )
)


def libraries_of(program: Path, environment: Path) -> set[Path]:
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout
    paths = [Path(os.path.normpath(path)) for path in re.findall(r"=> (/.*) \(0x", listing)]
    return {path for path in paths if path.is_relative_to(environment)}


def with_system_paths(binary: bytes, environment: Path) -> bytes:
    """Libraries that look for fonts and keyboards in the environment get the system's folders, at the same length."""

    def rewrite(string: re.Match[bytes]) -> bytes:
        outside_usr = re.sub(re.escape(bytes(environment)) + rb"(?=/(etc|var)\b)", b"", string[0])
        return outside_usr.replace(bytes(environment), b"/usr").ljust(len(string[0]), b"\0")

    return re.sub(re.escape(bytes(environment)) + rb"[^\0]*", rewrite, binary)


def relocate(path: Path, libraries: Path, environment: Path) -> None:
    relative = os.path.relpath(libraries, path.parent)
    subprocess.run(["patchelf", "--set-rpath", f"$ORIGIN/{relative}", path], check=True)
    path.write_bytes(with_system_paths(path.read_bytes(), environment))


def bundle(root: Path, environment: Path, plugins: tuple[str, ...] = ()) -> None:
    """For the programs in root/bin, and the modules in root and root/lib/quantlens. NVIDIA's and glibc stay out."""
    own = [*root.glob("bin/*"), *root.glob("*.so"), *root.glob("lib/quantlens/*.so*")]
    loaded = {environment / name for name in plugins}
    files = loaded.union(*(libraries_of(path, environment) for path in [*own, *loaded]))
    for file in files:
        own.append(root / file.relative_to(environment))
        own[-1].parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, own[-1])
    for path in own:
        relocate(path, root / "lib", environment)
    notices.write(root, environment, files)


def bundle_with_qt(root: Path, environment: Path) -> None:
    bundle(root, environment, QT_PLUGINS)
    (root / "bin/qt.conf").write_text("[Paths]\nPrefix = ..\nPlugins = lib/qt6/plugins\n")


def archive(root: Path, path: Path) -> None:
    words = ["tar", "-C", root.parent, "--owner=0", "--group=0", "-I", "xz -3 -T0", "-cf", path, root.name]
    subprocess.run([str(word) for word in words], check=True)
    print(f"{path}: {path.stat().st_size / 1e6:.1f} MB")
