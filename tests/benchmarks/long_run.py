"""A run of 24 hours at one sample a second: opening it, and exporting its chart as an SVG."""

import re
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from pgworkbench.analysis.report.timeline import all_charts
from pgworkbench.domain.records.series import LIVE_SERIES, Series
from pgworkbench.workbench.bench import Workbench
from tests.benchmarks.figure import Figure
from tests.support.sample_runs import sample_run

SECONDS = 86_400
LEVEL = 1000
# Single seconds at three times the level.
SPIKES = range(1234, SECONDS, 7200)


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        with Workbench(home) as bench:
            (run_id,) = bench.runs.store.add(_long_run())
        with Workbench(home) as bench:
            bench.runs.list()
            start = time.perf_counter()
            all_charts(bench.runs.get(run_id))
            opening = time.perf_counter() - start
            (path,) = bench.exports.export(run_id, home / "tps.svg", "tps")
            svg = path.read_text(encoding="utf-8")
            size = path.stat().st_size
    samples = f"{SECONDS * len(LIVE_SERIES):,} samples, read and reduced for its charts"
    return [
        Figure("Opening a run of 24 hours, in seconds", opening, samples, at_most=1),
        Figure("Its SVG, in MB", size / 1e6, f"{size:,} bytes", at_most=1),
        Figure(
            "Spikes of one second in that SVG",
            _spikes(svg),
            f"of {len(SPIKES)}",
            at_least=len(SPIKES),
        ),
    ]


def _long_run():
    x, random = np.arange(1.0, SECONDS + 1), np.random.default_rng(0)
    series = [Series(kind.name, 0, 0, x, random.normal(LEVEL, 40, SECONDS)) for kind in LIVE_SERIES]
    series[0].y[list(SPIKES)] = 3 * LEVEL
    return replace(sample_run({"on": [LEVEL]}), series=tuple(series), marks=())


def _spikes(svg):
    """Vertices of the curve that lie in the top tenth of its range."""
    curve = max(re.findall(r' d="([^"]+)"', svg), key=len)
    y = np.array(re.findall(r"[ML] \S+ (\S+)", curve), dtype=float)
    return int((y < y.min() + np.ptp(y) / 10).sum())
