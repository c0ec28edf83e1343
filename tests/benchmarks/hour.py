"""The app's memory over a run of one hour, with the live view open."""

import time

import psutil

from tests.benchmarks.figure import Figure
from tests.benchmarks.shown import open_window, spin_until, start_run

VALUES = {
    "scripts": "select-only",
    "scale": 1,
    "geqo": "on,off",
    "rate": 50,
    "duration": 58,
    "warmup": 2,
    "rounds": 30,
}


def measure():
    memory = []
    with open_window() as window:
        running, start = start_run(window, "setting-sweep", VALUES), time.monotonic()

        def look():
            if running.status == "running" and time.monotonic() > start + 600:
                memory.append(psutil.Process().memory_info().rss)
            return running.status != "running"

        spin_until(look, every_ms=1000)
    assert running.status == "completed", running.error
    detail = f"{memory[0] / 1e6:.0f} MB after ten minutes, at most {max(memory) / 1e6:.0f} MB later"
    return [Figure("Memory over an hour's run", max(memory) / memory[0], detail, at_most=1.1)]
