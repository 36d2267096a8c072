"""Checks what the sources include.

No folders may include each other, directly or through others. A folder and those inside it count as separate. The
fronts reach the quantizer only through core/project, and only system/ includes the operating system's headers.
"""

import graphlib
import re
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path, PurePosixPath

# The sources that a rule covers, the headers that they must not include, and why.
FORBIDDEN = [
    (
        r"(app|views)/",
        r'"core/(planner/|quant/(pipeline|decide/|solve/|emit/))',
        "only core/project runs the quantizer",
    ),
    (
        r"(app|core|kernels|views)/",
        r"<(sys/|linux/|(unistd|dlfcn|fcntl|fnmatch|spawn|sched|poll|pthread|windows)\.h)",
        "what depends on the operating system belongs in system/",
    ),
]


def main(sources: list[str]) -> int:
    faults = []
    # For each folder, the folders that it includes, each with one line that does so.
    includes: dict[str, dict[str, str]] = defaultdict(dict)
    for source in sorted(sources):
        folder = str(PurePosixPath(source).parent)
        for header in re.findall(r'^#\s*include (["<].+?[">])', Path(source).read_text("utf-8"), re.MULTILINE):
            line = f"{source} includes {header}"
            faults += [
                f"{line}: {why}" for who, what, why in FORBIDDEN if re.match(who, source) and re.match(what, header)
            ]
            if header.startswith('"') and (other := str(PurePosixPath(header[1:-1]).parent)) != folder:
                includes[folder].setdefault(other, line)
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        faults.append("these folders include each other: " + " -> ".join(cycle))
        faults += [f"  {includes[folder][other]}" for folder, other in pairwise(cycle)]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
