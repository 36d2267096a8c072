import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _notebook
from ._keywords import File
from ._report import Report
from ._workbench import LOCK, Scratch

STATISTICS = ("count", "min", "max", "mean", "std", "zeros", "nans", "infs")


class KeptValues(Mapping[int, Any]):
    """One tensor's values by the index of their feed. Each is read from the file when it is asked for."""

    def __init__(self, capture: "Capture", tensor: int) -> None:
        self._capture = capture
        self._tensor = tensor

    def __contains__(self, feed: object) -> bool:
        with LOCK:
            return feed in self._capture.feeds and self._capture._file.keeps(self._tensor, int(str(feed)))

    def __getitem__(self, feed: int) -> Any:
        if feed not in self:
            raise KeyError(f"the capture has not kept this tensor's values for feed {feed}")
        with LOCK:
            values = self._capture._file.values(self._tensor, int(feed))
        return values[0] if len(values) == 1 else values

    def __iter__(self) -> Iterator[int]:
        return (feed for feed in self._capture.feeds if feed in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(frozen=True, eq=False)
class TensorRecord:
    """What a capture holds of one tensor.

    `count`, `min`, `max`, `mean` and `std` cover its finite values over all feeds. `values[feed]` is an array, or a
    list of arrays for a tensor that a loop makes several times. The stored histogram has a row of `bin_edges` and one
    of `bin_counts` for each bin that holds a value other than zero. A bin's width is at most 0.4% of its values.
    """

    name: str
    count: int
    min: float
    max: float
    mean: float
    std: float
    zeros: int
    nans: int
    infs: int
    channel_min: NDArray[np.float32] = field(repr=False)
    channel_max: NDArray[np.float32] = field(repr=False)
    bin_edges: NDArray[np.float64] = field(repr=False)
    bin_counts: NDArray[np.uint64] = field(repr=False)
    values: Mapping[int, Any] = field(repr=False)

    @property
    def statistics(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in STATISTICS}

    def histogram(self, bins: int = 100, range: tuple[float, float] | None = None) -> tuple[NDArray[Any], NDArray[Any]]:
        """Returns counts and edges as numpy.histogram does. Each stored bin counts where its centre lies."""
        low, high = (self.min, self.max) if self.count else (0, 1)
        centres = np.clip(np.append(self.bin_edges.mean(axis=1), 0), low, high)
        weights = np.append(self.bin_counts.astype(np.int64), self.zeros)
        return np.histogram(centres, bins, range or (low, high), weights=weights)

    def _repr_html_(self) -> str:
        counts, edges = self.histogram()
        steps = [
            _notebook.Point(float(edge), float(np.log10(1 + count)), "")
            for count, *sides in zip(counts, edges, edges[1:], strict=False)
            for edge in (sides[0], np.nextafter(sides[1], sides[0]))
        ]
        chart = _notebook.plot(f"{self.name}: log10 of the count in each bin", steps, is_line=True)
        return _notebook.section([chart, _notebook.table([self.statistics])])


class Capture(Mapping[str, TensorRecord]):
    """A capture file, as a mapping from each tensor's name to its statistics, histogram and kept values.

    `feeds` maps each feed's index to its name. `report` is that of `Project.capture`, if the capture came from there.
    """

    __module__ = "quantlens"

    def __init__(self, path: File) -> None:
        self.path = Path(path)
        self.report: Report | None = None
        self._scratch: Scratch | None = None  # holds a temporary file
        with LOCK:
            self._file = _native.CaptureFile(os.fsencode(path))
        self._tensors = self._file.tensors()
        self.feeds = self._file.feeds()

    def __getitem__(self, name: str) -> TensorRecord:
        tensor = self._tensors[name]
        return TensorRecord(name, values=KeptValues(self, tensor), **self._file.record(tensor))

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<quantlens.Capture of {len(self)} tensors over {len(self.feeds)} feeds>"

    def _repr_html_(self) -> str:
        rows: list[dict[str, Any]] = [{"tensor": name, **record.statistics} for name, record in self.items()]
        points = [
            _notebook.Point(place, float(np.log10(size)), row["tensor"])
            for place, row in enumerate(rows)
            if (size := max(-row["min"], row["max"])) > 0
        ]
        chart = _notebook.plot("log10 of each tensor's greatest magnitude", points, ("first tensor", "last tensor"))
        return _notebook.section([chart, _notebook.folded(f"tensors ({len(rows)})", rows, False)])
