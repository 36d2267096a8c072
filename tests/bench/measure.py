"""Run a program that prints JSON, and print that with its seconds and peak memory.

A child's peak starts at its parent's size, so the parent must be as small as this one.
"""

import json
import resource
import subprocess
import sys
import time

start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, check=False)
seconds = time.perf_counter() - start
if done.returncode != 0:
    sys.exit(1)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
cost = {
    "process_seconds": seconds,
    "cpu_seconds": used.ru_utime + used.ru_stime,
    "peak_mb": used.ru_maxrss * 1024 / 1e6,
}
json.dump({**json.loads(done.stdout), **cost}, sys.stdout)
