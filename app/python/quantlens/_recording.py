"""Writes a PyTorch run's activations. It uses only a module's own methods, and never imports torch."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from ._errors import Error
from ._keywords import File
from ._user_code import to_array

MARK = b"Recorded by Quantlens"


def tensors_in(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Finds the tensors in nested tuples and dicts. The only entry of a tuple keeps the tuple's name."""
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from tensors_in(each, f"{name}:{key}")
    elif isinstance(value, tuple | list):
        for place, each in enumerate(value):
            yield from tensors_in(each, name if len(value) == 1 else f"{name}:{place}")
    elif hasattr(value, "detach"):
        yield name, value


def is_recorded(path: Path) -> bool:
    if not re.fullmatch(r"\d{4,}\.npz", path.name) or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return archive.comment == MARK


class Recording:
    """The hooks that `record` has put on a module. `close()`, or the end of a `with` block, takes them off."""

    __module__ = "quantlens"

    def __init__(self, module: Any, folder: File) -> None:
        self.folder = Path(folder).absolute()
        self.feeds = 0
        self._archive: zipfile.ZipFile | None = None
        self._calls: Counter[str] = Counter()
        if not hasattr(module, "named_modules"):
            raise Error(f"record() takes a torch.nn.Module, but this is of type {type(module).__name__}")
        self.folder.mkdir(parents=True, exist_ok=True)
        earlier = sorted(self.folder.iterdir())
        for path in earlier:
            if not is_recorded(path):
                raise Error(
                    f"{folder}: the folder holds '{path.name}', which is no recording; name a new or empty folder"
                )
        self._earlier = earlier
        self._hooks = [module.register_forward_pre_hook(self._begin, with_kwargs=True)]
        for name, part in module.named_modules():
            self._hooks.append(part.register_forward_hook(partial(self._add, name) if name else self._end))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __fspath__(self) -> str:
        return str(self.folder)

    def close(self) -> None:
        while self._hooks:
            self._hooks.pop().remove()
        self._drop_unfinished()

    def _drop_unfinished(self) -> None:
        """A call that raised leaves no file."""
        if self._archive is not None:
            self._archive.close()
            self._archive = None
            (self.folder / ".unfinished").unlink()

    def _begin(self, _: Any, positional: tuple[Any, ...], named: dict[str, Any]) -> None:
        self._drop_unfinished()
        self._archive = zipfile.ZipFile(self.folder / ".unfinished", "w")
        self._archive.comment = MARK
        self._calls.clear()
        self._write("(input)", positional)
        self._write("(input)", named)

    def _add(self, name: str, _: Any, __: Any, output: Any) -> None:
        self._calls[name] += 1
        self._write(name if self._calls[name] == 1 else f"{name}#{self._calls[name]}", output)

    def _end(self, _: Any, __: Any, output: Any) -> None:
        if self._archive is None:
            return
        self._write("(output)", output)
        self._archive.close()
        self._archive = None
        while self._earlier:  # an earlier recording is replaced only once there is a new one
            self._earlier.pop().unlink()
        (self.folder / ".unfinished").rename(self.folder / f"{self.feeds:04}.npz")
        self.feeds += 1

    def _write(self, name: str, value: Any) -> None:
        """Writes at once, since a later module may change the tensor in place."""
        for key, tensor in tensors_in(value, name):
            if self._archive is not None and (array := to_array(tensor)) is not None:
                with self._archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)


def record(module: Any, folder: File = "activations") -> Recording:
    """Writes the activations of each call of a torch.nn.Module to `folder`, as 0000.npz, 0001.npz, and so on.

        with quantlens.record(model, "activations"):
            for batch in batches:
                model(batch)

    Each submodule's output is stored under its path, such as `layer1.0.conv1`. A second call in one run adds `#2`,
    and an entry of a tuple or a dict adds `:1` or `:logits`. The module's own are `(input)` and `(output)`.
    """
    return Recording(module, folder)
