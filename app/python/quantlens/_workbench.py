"""Runs the commands of the C++ core."""

import csv
import hashlib
import io
import itertools
import json
import os
import secrets
import shutil
import sys
import threading
import warnings
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._errors import Error, QuantlensWarning
from ._options import COMMANDS, is_text
from ._progress import Observer, ProgressLine
from ._report import Report
from ._user_code import Server, to_array

PROGRAMS = (Path(_native.__file__).parent / "bin").resolve()
_native.set_program(os.fsencode(PROGRAMS / "quantlens-cli"))

# Calls from several threads take turns. Each call uses every core, and HDF5 is for one thread at a time.
LOCK = threading.RLock()


def scratch_folder() -> Path:
    """Returns a new name. It is not in /tmp, which is often kept in memory."""
    return Path(os.environ.get("TMPDIR") or "/var/tmp", f"quantlens-{secrets.token_hex(8)}").absolute()


def remove_folder(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a fork of it, such as a loader's worker
        shutil.rmtree(folder, ignore_errors=True)


class Scratch:
    """A folder that is made when it is first needed, and removed with the last reference to this object."""

    def __init__(self) -> None:
        self.folder = scratch_folder()
        weakref.finalize(self, remove_folder, self.folder, os.getpid())

    def made(self) -> Path:
        self.folder.mkdir(0o700, exist_ok=True)
        return self.folder


class Workbench:
    def __init__(self, progress: bool | Observer | None = None) -> None:
        self.progress = progress
        self.scratch = Scratch()
        self.native = _native.Workbench(os.fsencode(self.scratch.folder))
        self.server = Server()

    def stand_in(self, keyword: str, value: Any) -> Any:
        """Returns what the core takes in place of an object: a file with its contents, or a reference to it."""
        if is_text(value):
            return value
        if keyword in ("labels", "test_labels"):
            return self.write_labels(value)
        if keyword not in ("data", "more_data", "test_data", "other_data", "metric"):
            return value
        objects = self.server.objects
        names = itertools.chain([f"<{keyword}>"], (f"<{keyword} {number}>" for number in itertools.count(2)))
        known = (name for name, other in objects.items() if other is value)
        name = next(itertools.chain(known, (name for name in names if name not in objects)))
        objects[name] = value
        return name

    def write_labels(self, labels: Any) -> Path:
        if (numbers := to_array(labels)) is not None:
            npy = io.BytesIO()
            np.save(npy, numbers)
            contents, suffix = npy.getvalue(), ".npy"
        else:
            # A row of one cell would be split before a trailing number, so each has an empty second cell.
            rows = io.StringIO()
            csv.writer(rows).writerows((label, "") for label in ["label", *labels])
            contents, suffix = rows.getvalue().encode(), ".csv"
        path = self.scratch.made() / f"labels-{hashlib.sha256(contents).hexdigest()[:12]}{suffix}"
        if not path.exists():
            path.write_bytes(contents)
        return path

    def forget_all_but(self, kept: Mapping[str, Any]) -> None:
        """Lets go of the objects that `kept` does not name. A metric is always asked afresh, as it may have a state."""
        names = {value for value in kept.values() if isinstance(value, str)}
        for name in self.server.objects.keys() - names:
            self.native.forget(os.fsencode(name))
            self.server.forget(name)
        for name in self.server.metrics:
            self.native.forget(os.fsencode(name))
        self.server.metrics.clear()

    def run(self, command: str, options: Mapping[str, Any]) -> Report:
        """The options must be the command's own, and hold stand-ins. One that is None counts as absent."""
        known = COMMANDS[command]
        values = {known[key].names: known[key].value_of(value) for key, value in options.items() if value is not None}
        if "data" in known and known["data"].is_required and "--data" not in values:
            raise Error(f"{command}() needs samples: give `data` to it, or to the project")
        if "python" in known:
            values.setdefault("--python", known["python"].value_of(sys.executable))
        line = ProgressLine(self.progress)
        with LOCK:
            try:
                text, fields, is_unmet = self.native.run(command, values, self.server.answer, line.show)
            finally:
                line.write("")
        return Report(command, json.loads(fields), text, ok=not is_unmet)


def warn_about(report: Report, stacklevel: int) -> None:
    sentences = list(report["warnings"])
    if not report.ok:
        sentences.append(f"{report.command}() did not reach what was asked; its report says why")
    for sentence in sentences:
        warnings.warn(sentence, QuantlensWarning, stacklevel + 1)
