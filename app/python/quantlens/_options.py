"""Turns keywords into the values of the commands' options."""

import difflib
import operator
import os
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from keyword import iskeyword
from typing import Any

from . import _native
from ._errors import Error


def is_text(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def word_of(value: Any, separator: str = ",") -> bytes:
    if is_text(value):
        return os.fsencode(value)
    if isinstance(value, Iterable):
        return separator.encode().join(word_of(part) for part in value)
    return str(value).encode()


@dataclass(frozen=True)
class Option:
    names: str  # such as "MODEL", "--data" or "-o,--output"
    type: str
    help: str
    is_required: bool

    @property
    def keyword(self) -> str:
        word = self.names.rpartition("--")[2].replace("-", "_").lower()
        return f"{word}_" if iskeyword(word) else word

    def value_of(self, given: Any) -> object:
        try:
            match self.type:
                case "switch" if given in (True, False):
                    return bool(given)
                case "integer" if abs(operator.index(given)) < 2**63:
                    return operator.index(given)
                case "number":
                    return float(given)
                case "list" if isinstance(given, Mapping):
                    return [word_of(pair, "=") for pair in given.items()]
                case "list" if is_text(given) or not isinstance(given, Iterable):
                    return [word_of(given)]
                case "list":
                    return [word_of(each) for each in given]
                case "word":
                    return word_of(given, "x" if self.keyword == "size" else ",")
                case "path":
                    return os.fsencode(given)
        except (TypeError, ValueError):
            pass
        wanted = {"switch": "True or False", "integer": "a whole number"}.get(self.type, f"a {self.type}")
        raise Error(f"{self.keyword} must be {wanted}, but is {textwrap.shorten(repr(given), 60)}")


# The options of each command, by their keywords. User code runs in this process, so none chooses another Python.
COMMANDS = {
    command: {option.keyword: option for option in (Option(*row) for row in rows) if option.keyword != "python"}
    for command, rows in _native.commands().items()
}


def refuse_unknown(function: str, given: Iterable[str], known: Iterable[str]) -> None:
    for keyword in set(given).difference(known):
        hints = [f"; did you mean '{near}'?" for near in difflib.get_close_matches(keyword, known, 1)]
        raise TypeError(f"{function}() has no option '{keyword}'{''.join(hints)}")


def help_on(command: str, keywords: Iterable[str]) -> str:
    """The end of a docstring, with the command line's help on each of these options."""
    lines = (f"{keyword}: {option.help}" for keyword, option in COMMANDS[command].items() if keyword in keywords)
    wrapped = (textwrap.fill(line, 100, initial_indent="    ", subsequent_indent="        ") for line in lines)
    return "\n\nOptions:\n" + "\n".join(wrapped)
