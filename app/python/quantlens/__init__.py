"""Inspect, calibrate and quantize ONNX models.

    import quantlens as ql

    project = ql.Project("model.onnx", data=feeds)
    project.quantize("int8")
    print(project.evaluate(test_feeds, metric=score))
    project.export("model.int8.onnx")

Each command of quantlens-cli is a method of `Project` or a function here, with the command's options as keywords.
"""

from . import _native
from ._capture import Capture, TensorRecord
from ._commands import doctor, merge, operators
from ._errors import Error, QuantlensWarning
from ._metric import SetMetric
from ._project import Project
from ._recording import Recording, record
from ._report import Report

__version__: str = _native.version

__all__ = [
    "Capture",
    "Error",
    "Project",
    "QuantlensWarning",
    "Recording",
    "Report",
    "SetMetric",
    "TensorRecord",
    "doctor",
    "merge",
    "operators",
    "record",
]
