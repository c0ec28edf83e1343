"""Three live charts holding a million points, beside pyqtgraph's own peak downsampling.

A frame is one new sample in each chart and a paint of all three. Both sides are timed in turn, in
CPU time, so that a busy machine slows neither more than the other.

We keep a picture of a long line, so a further figure moves the axis, which has it drawn anew.
"""

import os
import statistics
import time

import numpy as np

from pgworkbench.domain.events import Sample
from pgworkbench.domain.records.runs import Axis, RunSpec
from pgworkbench.domain.records.series import RSS_SERIES, SIZE_SERIES, TPS_SERIES, Series
from tests.benchmarks.figure import Figure

KINDS = (TPS_SERIES, RSS_SERIES, SIZE_SERIES)
POINTS = 1_000_000 // len(KINDS) + 1
FRAMES = 40
SIZE = (1040, 480)


def measure():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtWidgets import QApplication

    from pgworkbench.gui.kit.theme import theme

    app = QApplication.instance() or QApplication([])
    theme().apply("light")
    x = np.arange(float(POINTS + FRAMES))
    random = np.random.default_rng(1)
    ys = [random.normal(1000, 60, len(x)) for _ in KINDS]
    ours, theirs = _medians(app, x, _ours(x, ys), _theirs(x, ys))
    panned, again = _medians(app, x, _ours(x, ys, pans=True), _theirs(x, ys))
    detail = f"{ours:.1f} ms against {theirs:.1f} ms"
    return [
        Figure("Redraw of a million points, ms", ours, at_most=16),
        Figure("Redraw against pyqtgraph's downsampling", ours / theirs, detail, at_most=0.25),
        Figure("The same while panning", panned / again, f"{panned:.1f} ms", at_most=0.5),
    ]


def _medians(app, x, *sides):
    times = [[], []]
    for widget, _ in sides:
        widget.resize(*SIZE)
        widget.show()
    for index in range(POINTS, len(x)):
        for (widget, add), taken in zip(sides, times, strict=True):
            app.processEvents()
            began = time.thread_time()
            add(index)
            widget.grab()
            taken.append(1000 * (time.thread_time() - began))
    for widget, _ in sides:
        widget.hide()
        widget.deleteLater()
    return map(statistics.median, times)


def _ours(x, ys, pans=False):
    from pgworkbench.gui.plots.live_charts import LiveCharts

    spec = RunSpec(
        experiment="redraw",
        question="",
        axes=(Axis("server", "Server", ("17",)),),
        cases=({"server": "17"},),
        metrics=(),
        series=KINDS,
    )
    curves = list(zip(KINDS, ys, strict=True))
    charts = LiveCharts()
    charts.show_series(
        spec, [Series(k.name, 0, 0, x[:POINTS], y[:POINTS]) for k, y in curves], (), {}
    )

    def add(index):
        for kind, y in curves:
            charts.feed(Sample(kind.name, 0, 0, x[index], y[index]))
        if pans:
            charts.timeline.zoomed = (x[index - POINTS], x[index])
        charts.redraw()

    return charts, add


def _theirs(x, ys):
    import pyqtgraph as pg

    view = pg.GraphicsLayoutWidget()
    curves = []
    for row in range(len(ys)):
        plot = view.addPlot(row=row, col=0)
        plot.setDownsampling(auto=True, mode="peak")
        plot.setClipToView(True)
        plot.setXRange(x[0], x[-1])
        curves.append(plot.plot(skipFiniteCheck=True))

    def add(index):
        for curve, y in zip(curves, ys, strict=True):
            curve.setData(x[: index + 1], y[: index + 1])

    return view, add
