import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from ._errors import Error
from ._keywords import File
from ._workbench import PROGRAMS, scratch_folder

# Packages such as OpenCV set these for their own Qt, whose plugins would crash the window's.
FOREIGN_SETTINGS = ("QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR")
REMOVE_AT_END_OF_INPUT = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1])"
# Python warns of a running process whose object is dropped.
STARTED: list[subprocess.Popen[bytes]] = []


def open_window(
    fill: Callable[[Path], object], metric: Path | None, screenshot: File | None
) -> subprocess.Popen[bytes]:
    """`fill` writes a recipe.json and its files into a folder, which lasts until the window, not Python, ends."""
    if not os.environ.keys() & {"DISPLAY", "QT_QPA_PLATFORM"}:
        raise Error(
            "there is no display for the window, since DISPLAY is not set; save() writes a recipe to open elsewhere"
        )
    folder = scratch_folder()
    folder.mkdir(0o700)
    try:
        fill(folder)
    except BaseException:
        shutil.rmtree(folder)
        raise
    words: list[File] = [PROGRAMS / "quantlens", folder / "recipe.json", "--python", sys.executable]
    words += ["--metric", metric] if metric else []
    words += ["--screenshot", screenshot] if screenshot else []
    settings = {name: value for name, value in os.environ.items() if name not in FOREIGN_SETTINGS}
    # The window holds the pipe that the remover reads. Sessions of their own keep Ctrl+C from reaching either.
    reading, writing = os.pipe()
    try:
        remover = [sys.executable, "-I", "-c", REMOVE_AT_END_OF_INPUT, str(folder)]
        STARTED.append(subprocess.Popen(remover, stdin=reading, start_new_session=True))
        STARTED.append(
            subprocess.Popen(words, stdin=subprocess.DEVNULL, env=settings, pass_fds=[writing], start_new_session=True)
        )
    finally:
        os.close(reading)
        os.close(writing)
    window = STARTED[-1]
    STARTED[:] = [process for process in STARTED if process.poll() is None]
    return window
