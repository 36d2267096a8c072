"""Put the libraries into the wheel's package, under names that no other package of the same process has.

    wheel_libraries.py PACKAGE_DIR ENVIRONMENT_DIR

torch, onnx and onnxruntime bring their own protobuf, OpenMP and C++ library. The loader keeps one library for each
file name, and one definition for each symbol that is global or "unique". So whichever was imported first would stand in
for ours, or ours for theirs. Each library that the module loads therefore gets a new name, and so does each symbol that
it defines.
"""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import libraries

# A process must have one unwinder, or an exception that passes from Python's bindings through our code aborts it.
SYSTEM_LIBRARY = "libgcc_s.so.1"


def output_of(*words: str | Path) -> str:
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def symbols_of(path: Path) -> set[str]:
    """The symbols that the file defines, without their versions."""
    rows = (line.split() for line in output_of("x86_64-conda-linux-gnu-nm", "-D", "--defined-only", path).splitlines())
    return {name.partition("@")[0] for _, kind, name in rows if kind != "A"}


def make_private(root: Path) -> None:
    (module,) = root.glob("*.so")
    (root / "lib" / SYSTEM_LIBRARY).unlink()
    loaded = {Path(path).resolve() for path in re.findall(r"=> (/.*) \(0x", output_of("ldd", module))}
    private = {path for path in loaded if path.is_relative_to(root)}
    symbols = set().union(*map(symbols_of, private)).difference(*map(symbols_of, loaded - private))
    symbols -= {"_init", "_fini", "_end", "_edata", "__bss_start"}  # the linker's, which each file has for itself
    names = {path.name: path.name.replace(".so", "-quantlens.so", 1) for path in private}

    # ONNX Runtime is built for the system's libraries, and is reached only through its C interface.
    files = [module, *root.glob("bin/quantlens*"), *root.glob("lib/**/*.so*")]
    files = [file for file in files if not file.name.startswith("libonnxruntime")]
    with tempfile.NamedTemporaryFile("w") as renaming:
        renaming.writelines(f"{symbol} {symbol}.quantlens\n" for symbol in sorted(symbols))
        renaming.flush()

        def rewrite(file: Path) -> None:
            output_of("patchelf", "--rename-dynamic-symbols", renaming.name, file)
            if needed := names.keys() & output_of("patchelf", "--print-needed", file).split():
                output_of("patchelf", *(word for old in needed for word in ("--replace-needed", old, names[old])), file)
            if file in private:
                output_of("patchelf", "--set-soname", names[file.name], file)
                file.rename(file.with_name(names[file.name]))

        with ThreadPoolExecutor() as pool:
            list(pool.map(rewrite, files))


def main() -> None:
    root, environment = (Path(argument).resolve() for argument in sys.argv[1:])
    libraries.bundle_with_qt(root, environment)
    make_private(root)


if __name__ == "__main__":
    main()
