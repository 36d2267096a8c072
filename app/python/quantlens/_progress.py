import sys
import time
from collections.abc import Callable

# It gets the stage's name, the steps that are done, and all the stage's steps, or 0 if their number is not known.
Observer = Callable[[str, int, int], None]


class ProgressLine:
    """Shows a long call's progress on one line of standard error, or hands it to an observer."""

    QUIET_SECONDS = 0.5

    def __init__(self, wanted: bool | Observer | None) -> None:
        self.observer = wanted if callable(wanted) else None
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self.is_shown = is_watched if wanted is None else wanted is True
        self.start = time.monotonic()
        self.line = ""

    def show(self, stage: str, done: int, total: int, time_left: str) -> None:
        if self.observer:
            self.observer(stage, done, total)
        if self.is_shown and time.monotonic() - self.start > self.QUIET_SECONDS:
            self.write(f"{stage} {done + 1}" + (f"/{total}" if total else "") + (f", {time_left}" if time_left else ""))

    def write(self, line: str) -> None:
        if line != self.line:
            print(f"\r{line.ljust(len(self.line))}\r", end="", file=sys.stderr, flush=True)
            self.line = line
