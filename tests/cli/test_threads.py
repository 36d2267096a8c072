"""How many threads start, and how they wait, as OpenMP itself reports it."""

import os
import re
import subprocess

import pytest
from judge import CLI, cli

PLAIN = {name: value for name, value in os.environ.items() if "OMP_" not in name}


@pytest.mark.skipif(bool(os.environ.get("QUANTLENS_SANITIZE")), reason="that build has LLVM's OpenMP")
@pytest.mark.parametrize(
    ("given", "spins"), [({}, "400"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "passive"}, "0")]
)
def test_threads_spin_briefly_unless_the_user_chooses(given, spins):
    settings = PLAIN | given | {"OMP_DISPLAY_ENV": "verbose"}
    done = subprocess.run([CLI, "--version"], env=settings, capture_output=True, text=True, check=True)
    assert re.findall(r"GOMP_SPINCOUNT = '(\d+)'", done.stderr)[-1] == spins
    assert len(done.stdout.splitlines()) == 1


def test_affinity_bounds_the_threads():
    core = min(os.sched_getaffinity(0))
    assert cli("doctor", env=PLAIN, preexec_fn=lambda: os.sched_setaffinity(0, {core}))["threads"] == 1
