"""Starts the programs that the wheel holds. It is outside the package, so that a start does not import NumPy."""

import os
import signal
import sys
from pathlib import Path


def start(name: str) -> None:
    program = Path(__file__).parent / "quantlens/bin" / name
    os.environ.setdefault("QUANTLENS_PYTHON", sys.executable)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execv(program, [str(program), *sys.argv[1:]])


def window() -> None:
    start("quantlens")


def command_line() -> None:
    start("quantlens-cli")
