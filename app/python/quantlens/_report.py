from collections.abc import Iterator, Mapping
from typing import Any

from ._notebook import report_html


class Report(Mapping[str, Any]):
    """What a command found: a mapping with the fields of its `--json`, which prints as the command's own text.

    `ok` is False where the command line exits with status 1: a goal was missed, or an export is not fit to deploy. In a
    notebook, a report shows as tables and plots.
    """

    __module__ = "quantlens"

    def __init__(self, command: str, fields: dict[str, Any], text: str, *, ok: bool) -> None:
        self.command = command
        self.ok = ok
        self._fields = fields
        self._text = text

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return self._text.rstrip("\n")

    def _repr_html_(self) -> str:
        return report_html(self.command, self._fields, self._text)
