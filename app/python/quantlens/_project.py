import inspect
import json
import os
import subprocess
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeVar, Unpack

from . import _keywords as keywords
from ._capture import Capture
from ._errors import Error
from ._keywords import File, Samples
from ._options import COMMANDS, help_on, is_text, refuse_unknown
from ._progress import Observer
from ._report import Report
from ._window import open_window
from ._workbench import LOCK, Scratch, Workbench, warn_about

Method = TypeVar("Method", bound=Callable[..., Any])
LASTING = {"data", *keywords.Lasting.__annotations__} - {"part"}  # the recipe remembers the part


class ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


def lists_options(command: str, options: type) -> Callable[[Method], Method]:
    def extend(method: Method) -> Method:
        method.__doc__ = inspect.cleandoc(method.__doc__ or "") + help_on(command, options.__annotations__)
        return method

    return extend


def anchored(keyword: str, value: Any) -> Any:
    """Makes a path absolute, so that it still holds after the working folder has changed."""
    if not is_text(value):
        return value
    text = os.fsdecode(value)
    script = text.rpartition(":")[0]
    is_file = COMMANDS["open"][keyword].type == "path" and Path(text).exists()
    return Path(text).absolute() if is_file or script.lower().endswith(".py") else value


class Project:
    """A model with its samples and its recipe.

    Each method is a command of quantlens-cli, takes that command's options as keywords, and returns its report. An
    option that is given to the project holds for every method, and one that is given to a method holds for that call.
    `quantize` and `tune` change the recipe, so the project keeps the samples and the device that they were given.

    The model is loaded and calibrated once, and again only if a file, an array or an option has changed.
    """

    @lists_options("open", keywords.Opening)
    def __init__(
        self,
        model: File | ModelProto,
        data: Samples = None,
        *,
        progress: bool | Observer | None = None,
        **options: Unpack[keywords.Opening],
    ) -> None:
        """Loads a model, which is a path or an onnx.ModelProto, and opens the samples that will calibrate it.

        `data` is a path, an array that stacks the samples on its first axis, a dict of such arrays by input name, or
        an iterable of feeds. An array is NumPy's, or anything with DLPack, and is not copied. An iterable that is not
        a list, such as a generator or a DataLoader, is read once, into a temporary file.

        `progress` is True or False for a line on standard error, or a function of (stage, done, total). By default the
        line shows in a terminal or a notebook.
        """
        for keyword in options.keys() & COMMANDS["open"].keys() - keywords.Opening.__annotations__.keys():
            raise TypeError(f"Project() has no option '{keyword}'; give it to quantize()")
        self._bench = Workbench(progress)
        self._model = (
            Path(os.fsdecode(model)).absolute() if isinstance(model, str | os.PathLike) else self._store(model)
        )
        self._options: dict[str, Any] = {}
        self._is_busy = False
        self._call("open", {"data": data, **options}, keeps={"data", *keywords.Opening.__annotations__} - {"recipe"})

    def __repr__(self) -> str:
        return f"<quantlens.Project of {self._model.name} in {self.recipe['precision']}>"

    @property
    def recipe(self) -> dict[str, Any]:
        """A copy of the choices that `quantize` or `tune` has made, with the fields of a recipe's file."""
        with LOCK:
            return dict(json.loads(self._bench.native.recipe()))

    @lists_options("inspect", keywords.Inspect)
    def inspect(self, **options: Unpack[keywords.Inspect]) -> Report:
        """Describes the model: its inputs, outputs, task and operators."""
        return self._call("inspect", options)

    @lists_options("extract", keywords.Extract)
    def extract(self, output: File, **options: Unpack[keywords.Extract]) -> Report:
        """Cuts out all between the tensors `from_` and `to`, and fills the folder `output` with that model.

        The values that its inputs and outputs have on the project's samples go into `samples` and `outputs` there.
        """
        return self._call("extract", {"output": output, **options})

    @lists_options("quantize", keywords.Choosing)
    def quantize(self, precision: str | None = None, **options: Unpack[keywords.Choosing]) -> Report:
        """Chooses the precisions, in place of any earlier choice, and calibrates for them.

        `precision` is for every node where it is valid and safe, and `set` gives other nodes their own, as in
        `quantize("int8", set={"*head*": "fp32"})`. The report says what each node got.
        """
        return self._call("quantize", {"precision": precision, **options}, keeps=LASTING)

    @lists_options("evaluate", keywords.Evaluate)
    def evaluate(self, data: Samples = None, **options: Unpack[keywords.Evaluate]) -> Report:
        """Judges the recipe against FP32, on `data` with its `labels`, or else on the project's test set or samples.

        `metric` may be your own function `score(outputs, index)`, which gets one feed's outputs as a dict of arrays and
        returns a number, or a `SetMetric`. Higher is better. `report["metrics"]["custom"]` then has its `reference`,
        its `value`, and the 95% `interval` of their difference.
        """
        return self._call("evaluate", as_test_set(data, options))

    @lists_options("sensitivity", keywords.Sensitivity)
    def sensitivity(self, precision: str | None = None, **options: Unpack[keywords.Sensitivity]) -> Report:
        """Quantizes each layer alone, and ranks the layers by the harm to the outputs, or to your own `metric`."""
        return self._call("sensitivity", {"precision": precision, **options})

    @lists_options("tune", keywords.Tune)
    def tune(self, output: File | None = None, **options: Unpack[keywords.Tune]) -> Report:
        """Finds the cheapest recipe that meets a goal, makes it the project's own, and writes it to `output` if given.

        With your own `metric`, `max_drop` is the most of it that may be lost. Each search starts from what `quantize`
        chose, and leaves the nodes that were `set` there as they are.
        """
        return self._call("tune", {"output": output, **options}, keeps=LASTING)

    @lists_options("explore", keywords.Explore)
    def explore(self, output: File | None = None, **options: Unpack[keywords.Explore]) -> Report:
        """Tries many recipes and marks the best trade-offs. The folder `output` gets a recipe for each of those."""
        return self._call("explore", {"output": output, **options})

    @lists_options("export", keywords.Export)
    def export(self, output: File, **options: Unpack[keywords.Export]) -> Report:
        """Writes the model with the recipe's precisions, and checks the file in its runtime."""
        return self._call("export", {"output": output, **options})

    @lists_options("verify", keywords.Verify)
    def verify(self, export: File, data: Samples = None, **options: Unpack[keywords.Verify]) -> Report:
        """Runs an export in ONNX Runtime or OpenVINO for its accuracy, size and speed. `data` is as for `evaluate`."""
        return self._call("verify", {"export": export, **as_test_set(data, options)})

    @lists_options("compare", keywords.Compare)
    def compare(self, other: File | None = None, **options: Unpack[keywords.Compare]) -> Report:
        """Compares FP32, tensor by tensor, with the recipe, or with another model, recipe or capture.

        `other` may also be the activations that another program wrote, such as the result of `quantlens.record`. With
        `runtime`, the second side's tensors come from ONNX Runtime or OpenVINO.
        """
        return self._call("compare", {"b": other, **options})

    @lists_options("capture", keywords.Capture)
    def capture(self, output: File | None = None, **options: Unpack[keywords.Capture]) -> Capture:
        """Runs the recipe on the samples, and records its tensors in the HDF5 file `output`, or in a temporary one."""
        scratch = Scratch()
        path = output or scratch.made() / "capture.h5"
        report = self._call("capture", {"output": path, **options})
        capture = Capture(path)
        capture.report, capture._scratch = report, None if output else scratch
        return capture

    @lists_options("run", keywords.Run)
    def run(self, output: File, **options: Unpack[keywords.Run]) -> Report:
        """Runs the recipe on the samples, and fills the folder `output` with a .npz file of outputs for each feed."""
        return self._call("run", {"output": output, **options})

    @lists_options("feeds", keywords.Feeds)
    def feeds(self, output: File, **options: Unpack[keywords.Feeds]) -> Report:
        """Fills the folder `output` with a .npz file for each feed, as the model gets it."""
        return self._call("feeds", {"output": output, **options})

    @lists_options("generate", keywords.Generate)
    def generate(self, prompt: str, **options: Unpack[keywords.Generate]) -> Report:
        """Continues a prompt greedily, with the model as it is and with the recipe."""
        return self._call("generate", {"prompt": prompt, **options})

    def save(self, output: File, *, overwrite: bool = False) -> Report:
        """Writes the recipe for the window and the command line. It names the model and samples that are files."""
        return self._call("save", {"output": output, "overwrite": overwrite})

    def show(self, *, screenshot: File | None = None) -> subprocess.Popen[bytes]:
        """Opens the window on this model, these samples and this recipe, and returns its process without waiting.

        The window works on a copy: save a recipe there, and give it to `quantize(recipe=...)`. With `screenshot`, the
        window saves its picture to that PNG file and closes.
        """
        metric = self._options.get("metric")
        return open_window(
            lambda folder: self._call("show", {"output": folder}, stacklevel=5),
            metric if isinstance(metric, Path) else None,
            screenshot,
        )

    def _store(self, model: ModelProto) -> Path:
        if not hasattr(model, "SerializeToString"):
            raise Error(f"a model is a path or an onnx.ModelProto, but this is of type {type(model).__name__}")
        # Side files are looked for beside a model and one folder up. Both folders are the project's own.
        path = self._bench.scratch.made() / "model/model.onnx"
        path.parent.mkdir()
        try:
            contents = model.SerializeToString()
        except Exception as error:
            raise Error(f"{error}; save a model of over 2 GB with external data, and give its path") from error
        path.write_bytes(contents)
        return path

    def _call(self, command: str, given: Mapping[str, Any], keeps: Collection[str] = (), stacklevel: int = 3) -> Report:
        known = COMMANDS[command]
        refuse_unknown("Project" if command == "open" else command, given, known.keys() - {"model", "a"})
        with LOCK:
            if self._is_busy:
                raise Error("a metric or a generator cannot use the project that is calling it")
            try:
                self._is_busy = True
                own = {key: self._bench.stand_in(key, value) for key, value in given.items() if value is not None}
                kept = {key: anchored(key, value) for key, value in own.items() if key in keeps}
                options = self._without_outdated(own) | own | kept
                model = {"model": self._model, "a": self._model}
                report = self._bench.run(
                    command, {key: value for key, value in (options | model).items() if key in known}
                )
                if keeps:
                    self._options = (
                        self._without_outdated({key: own[key] for key in own.keys() & {*keeps, "recipe"}}) | kept
                    )
            finally:
                self._is_busy = False
                self._bench.forget_all_but(self._options)
        warn_about(report, stacklevel)
        return report

    def _without_outdated(self, new: Mapping[str, Any]) -> dict[str, Any]:
        """The project's options, without those that belong to the samples or the recipe which `new` replaces."""
        belonging = {"data": ("labels", "more_data", "ranges"), "test_data": ("test_labels",), "recipe": ("target",)}
        replaced = [key for key in belonging if key in new and anchored(key, new[key]) != self._options.get(key)]
        outdated = {each for key in replaced for each in belonging[key]}
        return {key: value for key, value in self._options.items() if key not in outdated}


def as_test_set(data: Samples, options: Mapping[str, Any]) -> dict[str, Any]:
    """Samples that are given only to be judged must not calibrate, so they and their labels become the test set."""
    if data is None:
        return dict(options)
    if "test_data" in options:
        raise TypeError("give the samples to judge either as `data` or as `test_data`")
    return {"test_data": data} | {"test_labels" if key == "labels" else key: value for key, value in options.items()}
