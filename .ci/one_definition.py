"""Refuse two types of one name in one namespace: the linker silently gives both the same destructor."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path


def types_in(source: Path) -> Iterator[str]:
    """It relies on clang-format's layout, where only what is at namespace level starts a line."""
    namespaces: list[str] = []
    for line in source.read_text().splitlines():
        if opened := re.match(r"namespace ?([\w:]*) \{(?!.*\})", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (defined := re.match(r"(?:struct|class|enum class) (\w+) (?:final )?[:{]", line)) and all(namespaces):
            yield "::".join([*namespaces, defined[1]])


def main() -> int:
    places = defaultdict(list)
    for source in sys.argv[1:]:
        for name in types_in(Path(source)):
            places[name].append(source)
    clashes = {name: sources for name, sources in places.items() if len(sources) > 1}
    for name, sources in clashes.items():
        print(f"{name} is defined in {' and '.join(sources)}")
    return 1 if clashes else 0


if __name__ == "__main__":
    sys.exit(main())
