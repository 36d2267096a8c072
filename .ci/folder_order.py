"""Fails if folders include each other, directly or through other folders.

A folder and the folders inside it count as separate, so `core/quant` and `core/quant/emit` may not include each other.
"""

import graphlib
import re
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import PurePosixPath


def main(sources: list[str]) -> int:
    # For each folder, the folders that it includes, each with one line that does so.
    includes: dict[str, dict[str, str]] = defaultdict(dict)
    for source in sorted(sources):
        folder = str(PurePosixPath(source).parent)
        with open(source, encoding="utf-8") as file:
            for header in re.findall(r'^#\s*include "(.+/.+)"', file.read(), re.MULTILINE):
                if (other := str(PurePosixPath(header).parent)) != folder:
                    includes[folder].setdefault(other, f"{source} includes {header}")
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        print("These folders include each other:", " -> ".join(cycle))
        for folder, other in pairwise(cycle):
            print(" ", includes[folder][other])
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
