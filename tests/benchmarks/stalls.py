"""The longest time for which the window's thread is busy in a run or a result; Stop's delay."""

import time
from functools import partial
from itertools import pairwise

from pgworkbench.domain.records.runs import LogLine
from pgworkbench.gui.tasks import dispatcher
from tests.benchmarks.figure import Figure
from tests.benchmarks.shown import longest_stall, open_window, spin_until, start_run
from tests.support.sample_runs import sample_run


def measure():
    with open_window() as window:
        return [_stall(window), _opening(window), _stop(window)]


def _stall(window):
    beats = []
    for experiment, values in (
        ("unique-bloat", {}),
        ("setting-sweep", {"duration": 4, "rounds": 2}),
    ):
        running = start_run(window, experiment, values)
        beats.append(own := [])
        spin_until(lambda: own.append(time.perf_counter()) or _shows_result(window), 5)
        assert running.status == "completed", running.error
    gaps = sorted(1000 * (b - a) for own in beats for a, b in pairwise(own))
    detail = (
        f"a 5 ms timer over two runs: {len(gaps):,} beats, median {gaps[len(gaps) // 2]:.1f} ms"
    )
    title = "Longest stall of the window from the start of a run to its drawn result, in ms"
    return Figure(title, gaps[-1], detail, at_most=100)


def _shows_result(window):
    from pgworkbench.gui.runs.result import ResultView

    return isinstance(view := window.runs.view, ResultView) and view.complete


def _opening(window):
    """A stored run of 30 cases, and then each of its tabs."""
    rates = {f"value {case}": [1000 + 9 * case + n for n in range(6)] for case in range(30)}
    (run_id,) = window.context.bench.runs.store.add(sample_run(rates))

    def open_run():
        window.context.open_run(run_id)
        spin_until(lambda: _shows_result(window) and window.runs.view.run.header.id == run_id)

    def show_tab(index):
        tabs, until = window.runs.view.tabs, time.monotonic() + 0.5
        spin_until(lambda: tabs.setCurrentIndex(index) or True)
        spin_until(lambda: dispatcher.idle() and time.monotonic() > until)

    stalls, tabs = {"Answer": longest_stall(open_run)}, window.runs.view.tabs
    for index in range(1, tabs.count()):
        stalls[tabs.tabText(index)] = longest_stall(partial(show_tab, index))
    detail = ", ".join(f"{tab} {ms:.0f} ms" for tab, ms in stalls.items())
    title = "Longest stall while a result of 30 cases opens, in ms"
    return Figure(title, max(stalls.values()), detail, at_most=100)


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
