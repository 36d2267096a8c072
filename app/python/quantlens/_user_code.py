"""Runs the user's samples and metrics for the C++ core.

The module uses this file in its own process. The command line and the window send its text to a Python of the user's
choice, and run it as a program. So it needs only Python 3.9 and NumPy, and imports nothing of Quantlens.

A request is a dict and some arrays, and so is its reply. Its "do" names a method of `Server`, and its "of" a reference:
FILE.py:NAME, or <NAME> for an object that was put in `Server.objects`.
"""

from __future__ import annotations

import importlib.util
import inspect
import io
import itertools
import json
import os
import struct
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Fields = dict[str, Any]
Reply = tuple[Fields, list[Array]]

# What a metric may ask for by the names of its parameters, after the outputs and the index.
PARAMETERS = ("reference", "feed", "name", "test")


class Refusal(Exception):
    """What the user gave is not samples, or not a metric."""


def kind_of(value: object) -> str:
    return "None" if value is None else f"of type {type(value).__name__}"


def is_array(value: object) -> bool:
    return hasattr(value, "__dlpack__") or hasattr(value, "__array__")


def to_array(value: Any) -> Array | None:
    """Returns the numbers in row-major order, without a copy if they lie so already. Returns None for anything else."""
    if hasattr(value, "detach"):  # PyTorch exports no tensor that needs a gradient, and NumPy has no BF16 or FP8
        value = value.detach().cpu()
        if value.is_floating_point() and value.element_size() < 4 and str(value.dtype) != "torch.float16":
            value = value.float()
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        is_on_cpu = value.__dlpack_device__()[0] == 1
        value = np.from_dlpack(value) if is_on_cpu else np.from_dlpack(value, device="cpu")
    try:
        array = np.asarray(value)
    except ValueError:  # rows of unequal lengths
        return None
    if array.dtype.kind not in "fiub" or array.dtype.itemsize > 8:
        return None
    return np.require(array, array.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"])


def reply_with(feed: object) -> Reply:
    """A feed is a mapping, one array, or a tuple. The arrays of a tuple are named as numpy.savez names them."""
    if isinstance(feed, Mapping):
        values = {str(name): value for name, value in feed.items()}
    elif isinstance(feed, (tuple, list)):
        values = {f"arr_{place}": value for place, value in enumerate(feed)}
    else:
        values = {"arr_0": feed}
    arrays = {name: array for name, value in values.items() if (array := to_array(value)) is not None}
    if not arrays:
        raise Refusal(
            f"a feed is a dict of arrays of numbers, one such array, or a tuple of them, but this is {kind_of(feed)} "
            "and has none. Text, pictures and sound are read from files"
        )
    return {"names": list(arrays)}, list(arrays.values())


class Metric:
    """A function that gives a figure for each feed, or an object whose `collect` and `score` judge a whole set."""

    def __init__(self, given: Any) -> None:
        self.of_whole_set = hasattr(given, "collect") and hasattr(given, "score")
        self.given = given() if self.of_whole_set and isinstance(given, type) else given
        self.function: Callable[..., Any] = self.given.collect if self.of_whole_set else given
        if not callable(self.function):
            raise Refusal(f"a metric is a function, or has `collect` and `score`, but this is {kind_of(given)}")
        named = self.given.score if self.of_whole_set and not isinstance(given, type) else given
        self.title = getattr(named, "__qualname__", type(named).__name__).rpartition("<locals>.")[2]
        signature = inspect.signature(self.function)
        self.takes = [name for name in list(signature.parameters)[2:] if name in PARAMETERS]
        try:
            signature.bind({}, 0, **dict.fromkeys(self.takes))
        except TypeError:
            raise Refusal(
                f"a metric takes (outputs, index), and then any of {', '.join(PARAMETERS)} by name, "
                f"but {self.title} takes {signature}"
            ) from None
        self.kept: dict[int, object] = {}

    def figure_of(self, value: Any) -> Reply:
        array = to_array(value)
        if array is None or array.size != 1:
            what = kind_of(value) if array is None else f"an array of shape {array.shape}"
            raise Refusal(f"{self.title} must return one number, but its result is {what}")
        return {"figure": repr(float(array.item()))}, []


class Server:
    def __init__(self) -> None:
        self.objects: dict[str, object] = {}
        self.scripts: dict[str, ModuleType] = {}
        self.streams: dict[str, Iterator[object]] = {}
        self.metrics: dict[str, Metric] = {}
        self.numbers = itertools.count()

    def answer(self, request: str, arrays: list[Array]) -> tuple[str, list[Array]]:
        fields = json.loads(request)
        try:
            reply, values = getattr(self, fields["do"].replace(" ", "_"))(fields, arrays)
        except Refusal as refusal:
            reply, values = {"refusal": str(refusal)}, []
        return json.dumps(reply), values

    def forget(self, reference: str) -> None:
        for table in (self.objects, self.streams, self.metrics):
            table.pop(reference, None)

    def find(self, reference: str) -> Any:
        if reference in self.objects:
            return self.objects[reference]
        path, _, name = reference.rpartition(":")
        if not path:
            raise Refusal("this names an object of a Python program, which is not here")
        if path not in self.scripts:
            self.scripts[path] = import_file(Path(path))
        if not hasattr(self.scripts[path], name):
            raise Refusal(f"the file defines no '{name}'")
        return getattr(self.scripts[path], name)

    def metric_for(self, fields: Fields) -> Metric:
        if fields["of"] not in self.metrics:
            self.metrics[fields["of"]] = Metric(self.find(fields["of"]))
        metric = self.metrics[fields["of"]]
        for number in fields["released"]:
            metric.kept.pop(number, None)
        return metric

    def open_samples(self, fields: Fields, _: list[Array]) -> Reply:
        """Replies with the arrays if they stack all the samples. Otherwise "next feed" follows."""
        samples = self.find(fields["of"])
        is_made = callable(samples) and not isinstance(samples, Iterable)
        if is_made:
            samples = samples()
        if isinstance(samples, Mapping) or is_array(samples):
            reply, arrays = reply_with(samples)
            return reply | {"lasts": not is_made}, arrays
        if isinstance(samples, (str, bytes)) or not (isinstance(samples, Iterable) or hasattr(samples, "__getitem__")):
            raise Refusal(
                f"samples are an array, a dict of arrays or an iterable of feeds, but this is {kind_of(samples)}"
            )
        if isinstance(samples, Iterable):
            self.streams[fields["of"]] = iter(samples)
        else:  # a map-style data set, which need not raise IndexError at its end
            self.streams[fields["of"]] = (samples[index] for index in range(len(samples)))
        return {"lasts": isinstance(samples, (list, tuple)) and not is_made}, []

    def next_feed(self, fields: Fields, _: list[Array]) -> Reply:
        """Replies without "names" at the end."""
        for feed in self.streams[fields["of"]]:
            return reply_with(feed)
        return {}, []

    def open_metric(self, fields: Fields, _: list[Array]) -> Reply:
        self.metrics.pop(fields["of"], None)
        metric = self.metric_for(fields)
        return {"title": metric.title, "of whole set": metric.of_whole_set, "takes": metric.takes}, []

    def ask(self, fields: Fields, arrays: list[Array]) -> Reply:
        """Gives one feed to a metric. The request has the names of the arrays, in three groups."""
        metric = self.metric_for(fields)
        values = iter(arrays)
        given = fields | {
            group: {name: next(values) for name in fields[group]} for group in ("outputs", "reference", "feed")
        }
        result = metric.function(given["outputs"], given["index"], **{name: given[name] for name in metric.takes})
        if not metric.of_whole_set:
            return metric.figure_of(result)
        number = next(self.numbers)
        metric.kept[number] = result
        return {"kept": number}, []

    def score(self, fields: Fields, _: list[Array]) -> Reply:
        """Gives what was collected from some feeds to a metric of a whole set."""
        metric = self.metric_for(fields)
        return metric.figure_of(metric.given.score([metric.kept[number] for number in fields["kept"]]))


def import_file(path: Path) -> ModuleType:
    """Imports it under its own name if that is free, so that a loader's worker processes can import it too."""
    name = path.stem if path.stem not in sys.modules else f"_quantlens_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise Refusal("this is not a Python file")
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def serve() -> None:
    """Answers the requests that arrive on standard input, which is a socket. child_process.h has the messages' form."""
    header = struct.Struct("=qQ")
    with open(os.dup(0), "rb") as reader, open(os.dup(0), "wb") as writer:  # noqa: PTH123
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

        def receive() -> tuple[int, bytes]:
            number, size = header.unpack(reader.read(header.size))
            return number, reader.read(size)

        def send(reply: str, arrays: Sequence[Array]) -> None:
            sys.stdout.flush()
            writer.write(header.pack(len(arrays), len(reply)) + reply.encode("ascii"))
            for array in arrays:
                npy = io.BytesIO()
                np.save(npy, array)
                writer.write(header.pack(0, npy.tell()))
                writer.write(npy.getbuffer())
            writer.flush()

        server = Server()
        send("{}", [])
        while reader.peek(1):
            count, request = receive()
            arrays = [np.load(io.BytesIO(receive()[1])) for _ in range(count)]
            try:
                reply, arrays = server.answer(request.decode(), arrays)
            except (Exception, SystemExit) as error:
                reply, arrays = json.dumps({"raised": describe(error)}), []
            send(reply, arrays)


def describe(error: BaseException) -> str:
    """The exception, and then the frames of the user's own code."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
    return "".join(traceback.format_exception_only(type(error), error) + traceback.format_list(frames)).rstrip()


if __name__ == "__main__":
    serve()
