from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, SupportsFloat


@dataclass(frozen=True)
class SetMetric:
    """A metric of a whole set of feeds, such as mAP or word error rate. Higher is better.

    `collect(outputs, index)` is called for each feed, as a metric of one feed is, and may return anything. `score` gets
    a list of those results, and returns a number. Any object or class that has these two methods serves as well.
    """

    collect: Callable[..., Any]
    score: Callable[[list[Any]], SupportsFloat]


class JudgesWholeSet(Protocol):
    @property
    def collect(self) -> Callable[..., Any]: ...
    @property
    def score(self) -> Callable[[list[Any]], SupportsFloat]: ...


# A built-in metric's name, FILE.py:NAME, a function that gives a figure for each feed, or a metric of a whole set.
Metric = str | Callable[..., Any] | JudgesWholeSet
