"""The commands that need no project."""

from collections.abc import Iterable
from typing import Any, Unpack

from . import _keywords as keywords
from ._options import COMMANDS, refuse_unknown
from ._report import Report
from ._workbench import Workbench, warn_about


def run(command: str, **options: Any) -> Report:
    refuse_unknown(command, options, COMMANDS[command])
    report = Workbench().run(command, options)
    warn_about(report, 3)
    return report


def merge(captures: Iterable[keywords.File], output: keywords.File, *, overwrite: bool = False) -> Report:
    """Joins the shards of a capture into one file."""
    return run("merge", captures=captures, output=output, overwrite=overwrite)


def operators() -> Report:
    """Lists ONNX's operators by what computes them."""
    return run("operators")


def doctor(**options: Unpack[keywords.Doctor]) -> Report:
    """Says what this machine can run. With `device="cuda"`, it compares the GPU's kernels with the reference."""
    return run("doctor", **options)
