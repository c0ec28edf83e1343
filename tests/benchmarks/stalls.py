"""The longest time for which the window's thread is busy during a run, and Stop's delay."""

import time
from itertools import pairwise

from pgworkbench.domain.records.runs import LogLine
from tests.benchmarks.figure import Figure
from tests.benchmarks.shown import open_window, spin_until, start_run


def measure():
    with open_window() as window:
        return [_stall(window), _stop(window)]


def _stall(window):
    beats = []
    for experiment, values in (
        ("unique-bloat", {}),
        ("setting-sweep", {"duration": 4, "rounds": 2}),
    ):
        running = start_run(window, experiment, values)
        beats.append(own := [])
        spin_until(lambda: own.append(time.perf_counter()) or running.status != "running", 5)  # noqa: B023
    gaps = sorted(1000 * (b - a) for own in beats for a, b in pairwise(own))
    detail = (
        f"a 5 ms timer over two runs: {len(gaps):,} beats, median {gaps[len(gaps) // 2]:.1f} ms"
    )
    return Figure("Longest stall of the window during a run, in ms", gaps[-1], detail, at_most=100)


def _stop(window):
    running, began = (
        start_run(window, "noise-check", {"setup": "SELECT pg_sleep(3600)", "scripts": "SELECT 1"}),
        [],
    )
    running.happened.connect(
        lambda e: isinstance(e, LogLine) and "3600" in e.text and began.append(time.monotonic())
    )
    spin_until(lambda: began and time.monotonic() > began[0] + 0.5)
    start = time.monotonic()
    window.runs.view.stop.click()
    spin_until(lambda: running.status != "running")
    detail = "inside a statement that would take an hour, until the sandbox is gone"
    return Figure("Seconds for Stop", time.monotonic() - start, detail, at_most=2)
