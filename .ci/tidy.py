"""Run clang-tidy on every source file that has changed since it last passed.

    tidy.py BUILD_DIR CACHE_DIR

A pass is remembered under a hash of the tool, its settings, the compile command, and the content of the file and of
each project header that it includes.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
# A flag that Qt asks for, and GCC's precompiled headers. Without those, a missing #include shows here too.
ONLY_FOR_GCC = re.compile(r"-mno-direct-extern-access|-Winvalid-pch -include \S+")


@cache
def included_by(path: Path) -> list[Path]:
    return [ROOT / name for name in INCLUDE.findall(path.read_text()) if (ROOT / name).exists()]


def with_headers(source: Path) -> list[Path]:
    files = [source]
    for path in files:
        files += [header for header in included_by(path) if header not in files]
    return files


def compiler_arguments(compiler: str) -> list[str]:
    """Makes clang read the headers that the build's compiler reads."""
    probe = subprocess.run([compiler, "-xc++", "-E", "-v", "-"], input="", capture_output=True, text=True, check=True)
    listed = probe.stderr.split("#include <...> search starts here:")[1].split("End of search list.")[0].split()
    folders = [Path(folder).resolve() for folder in listed]
    builtin = [folder for folder in folders if (folder / "stddef.h").exists() or folder.name == "include-fixed"]
    arguments = [f"-isystem{folder}" for folder in folders if folder not in builtin]
    arguments += [f"-idirafter{folder}" for folder in builtin]  # for omp.h; clang has its own intrinsics
    return [f"--extra-arg={argument}" for argument in [*arguments, "-D__malloc__(...)=__malloc__", "-w"]]


def main() -> int:
    build, passed = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    passed.mkdir(parents=True, exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_text())
    entries = [entry for entry in entries if not entry["file"].endswith(".cu")]  # nvcc's warnings cover that one
    entries = [entry for entry in entries if Path(entry["file"]).is_relative_to(ROOT)]  # and not nanobind's sources
    commands = {Path(e["file"]): e["command"] for e in entries if not Path(e["file"]).is_relative_to(build)}
    tool = ["clang-tidy", "--quiet", *compiler_arguments(shlex.split(next(iter(commands.values())))[0])]
    settings = str(tool).encode() + b"".join(
        (ROOT / name).read_bytes() for name in (".clang-tidy", "packaging/environment.yml")
    )
    for entry in entries:
        entry["command"] = ONLY_FOR_GCC.sub("", entry["command"])
    (build / "tidy").mkdir(exist_ok=True)
    (build / "tidy" / "compile_commands.json").write_text(json.dumps(entries))

    def check(source: Path) -> bool:
        digest = hashlib.sha256(settings + commands[source].replace(str(ROOT), "").encode())
        for path in with_headers(source):
            digest.update(path.read_bytes())
        mark = passed / digest.hexdigest()
        if mark.exists():
            return True
        done = subprocess.run([*tool, "-p", build / "tidy", source], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            print(done.stdout or done.stderr, flush=True)
            return False
        mark.touch()
        return True

    with ThreadPoolExecutor(int(os.environ.get("QUANTLENS_JOBS", os.cpu_count() or 1))) as pool:
        results = list(pool.map(check, commands))
    print(f"clang-tidy: {sum(results)} of {len(results)} files pass")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
