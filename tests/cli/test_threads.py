"""How many threads a command uses."""

import os

from judge import cli

PLAIN = {name: value for name, value in os.environ.items() if "OMP_" not in name}


def test_affinity_bounds_the_threads():
    core = min(os.sched_getaffinity(0))
    assert cli("doctor", env=PLAIN, preexec_fn=lambda: os.sched_setaffinity(0, {core}))["threads"] == 1


def test_the_environment_can_choose_the_threads():
    assert cli("doctor", env=PLAIN | {"OMP_NUM_THREADS": "3"})["threads"] == 3
    assert cli("doctor", env=PLAIN | {"OMP_NUM_THREADS": "many"})["threads"] == cli("doctor", env=PLAIN)["threads"]
