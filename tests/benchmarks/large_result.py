"""Opening a result of 3,000 statements, until its table is drawn."""

import time
from statistics import median

from pgworkbench.gui.tasks import dispatcher
from tests.benchmarks.figure import Figure
from tests.benchmarks.shown import open_window, spin_until
from tests.benchmarks.statements import SETUP, saved_workload
from tests.support.experiments import run_experiment

STATEMENTS = 3000
RUNS = {
    "statement-impact": {"rounds": 2},
    "setting-sweep": {"rounds": 2, "duration": 8, "warmup": 0},
}


def _seconds_to_open(window, run_id):
    start, before = time.perf_counter(), window.runs.view
    window.context.open_run(run_id)
    spin_until(lambda: window.runs.view is not before and window.runs.view.complete, every_ms=5)
    table = window.runs.view.show_tab("Statements").table
    spin_until(table.isVisible, every_ms=1)
    table.viewport().repaint()
    assert table.model().rowCount() > 0.99 * STATEMENTS
    seconds = time.perf_counter() - start
    spin_until(dispatcher.idle)
    return seconds


def measure():
    figures = []
    with open_window() as window:
        bench = window.context.bench
        common = {"setup": SETUP, "settings": {"work_mem": ["4MB", "8MB"]}}
        common["scripts"] = saved_workload(bench, STATEMENTS)
        # Any first result loads the charts' library.
        first = run_experiment(bench, "unique-bloat")
        window.context.open_run(first.header.id)
        spin_until(lambda: getattr(window.runs.view, "complete", False))
        for experiment, values in RUNS.items():
            run_id = run_experiment(bench, experiment, "17", **common, **values).header.id
            times = [_seconds_to_open(window, run_id) for _ in range(5)]
            detail = f"from {min(times):.2f} to {max(times):.2f}"
            figures.append(
                Figure(f"Seconds to open {experiment}", median(times), detail, at_most=1)
            )
    return figures
