"""Curves with their bands, trials, marks and guides."""

from datetime import datetime

import numpy as np
from pyqtgraph import arrayToQPath
from PySide6.QtCore import QLineF, QPointF
from PySide6.QtGui import QPainter, QResizeEvent

from pgworkbench.domain.records.charts import Line, LineChart
from pgworkbench.domain.records.series import Floats, MarkKind
from pgworkbench.domain.units import format_value
from pgworkbench.gui.kit.theme import theme, translucent
from pgworkbench.gui.plots import painting
from pgworkbench.gui.plots.figures import name_of, reading
from pgworkbench.gui.plots.legend import LegendEntry
from pgworkbench.gui.plots.plot import Plot
from pgworkbench.gui.plots.ruler import Calendar, ScreenRuler, fitted
from pgworkbench.gui.plots.trace import Trace

# Up to this many, the points of a curve are measurements that deserve a dot each.
_FEW = 40


class _ScreenCurve:
    """A line's numbers as arrays, with NaN where one is missing."""

    def __init__(self, line: Line) -> None:
        self.line = line
        self.x, self.y = _floats(line.x), _floats(line.y)
        banded = len(line.low) == len(line.high) == len(line.x)
        self.band = (_floats(line.low), _floats(line.high)) if banded else None
        self.dash = 2 if line.published else 1 if line.style == "dashed" else 0
        self.trace: Trace | None = None
        if len(self.x) > painting.FINE_POINTS and (np.diff(self.x) >= 0).all():
            self.trace = Trace()
            self.trace.extend(self.x, self.y, 0)

    def reach(self) -> list[float]:
        each = _floats(tuple(value for values in self.line.trials for value in values))
        return _extremes(np.concatenate((self.y, each, *(self.band or ()))))


class LinePlot(Plot):
    """A `LineChart` on the screen."""

    def __init__(self, chart: LineChart) -> None:
        super().__init__()
        self._chart = chart
        self._curves = [_ScreenCurve(line) for line in chart.series]
        across = [x for curve in self._curves for x in _extremes(curve.x)]
        up = [y for curve in self._curves for y in curve.reach()]
        self._across = fitted(across, chart.x, zero=False, room=0.025)
        if chart.dates:
            middle, single = (across or [0])[0], len(set(across)) < 2
            ends = (middle - 3600, middle + 3600) if single else None
            self._across = Calendar(*(ends or (self._across.low, self._across.high)))
        up += [guide.y for guide in chart.guides]
        self.set_rulers(self._across, fitted(up, chart.y, zero=True, room=0.08))
        self.setMinimumHeight(160)
        self.best_height = 280

    def keys(self) -> list[LegendEntry]:
        keys = [
            LegendEntry(
                name_of(line), line.colour, "dot" if line.style == "markers" else "line", dash
            )
            for line, dash in ((curve.line, curve.dash) for curve in self._curves)
        ]
        if len(keys) == 1 and not self._chart.series[0].published:
            keys = []
        warm = any(mark.kind is MarkKind.WARMUP for mark in self._chart.marks)
        return [*keys, LegendEntry("warm-up", shape="shade")] if warm else keys

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        if event is not None:
            self.x_ruler = self._with_levels()
        super().resizeEvent(event)

    def draw(self, painter: QPainter) -> None:
        painter.setClipRect(self.area.adjusted(-4, -4, 4, 4))
        marks = [
            (m.kind, m.label, float(self.px(m.start)), float(self.px(m.end or m.start)))
            for m in self._chart.marks
        ]
        painting.draw_marks(painter, self.area, marks, labelled=True)
        for curve in self._curves:
            self._draw_spread(painter, curve)
        fine = sum(len(curve.x) for curve in self._curves) <= 2 * painting.FINE_POINTS
        for curve in self._curves:
            self._draw_curve(painter, curve, 2 if fine else 1)
        for guide in self._chart.guides:
            painting.draw_guide(
                painter, self.area, float(self.py(guide.y)), guide.label, upright=False
            )
        if self.pointer is not None and (near := self._nearest(self.pointer)):
            x = float(self.px(near[0][0].x[near[0][1]]))
            painter.setPen(painting.pen(theme().colours.faint))
            painter.drawLine(QLineF(x, self.area.top(), x, self.area.bottom()))

    def describe(self, point: QPointF) -> list[str]:
        if not (near := self._nearest(point)):
            return []
        x, scale = float(near[0][0].x[near[0][1]]), self._chart.x
        heading = f"{scale.label}: {format_value(x, scale.unit)}".removeprefix(": ")
        if self._chart.dates:
            heading = f"{datetime.fromtimestamp(x):%Y-%m-%d %H:%M}"
        return [heading, *(reading(curve.line, at, self._chart.y.unit) for curve, at in near)]

    def _with_levels(self) -> ScreenRuler:
        """The x ruler, with ticks at the measured levels if they are few and far enough apart."""
        ruler = self._across
        levels = np.unique(np.concatenate([[], *(curve.x[:_FEW] for curve in self._curves)]))
        gaps = np.diff(ruler.fractions(levels)) * (self.width() - 80)
        if self._chart.dates or not 1 < len(levels) <= 12 or not (gaps > 52).all():
            return ruler
        named = tuple((level, ruler.spell(level)) for level in levels.tolist())
        return ScreenRuler(ruler.low, ruler.high, ruler.unit, ruler.log, named)

    def _nearest(self, point: QPointF) -> list[tuple[_ScreenCurve, int]]:
        found = []
        for curve in self._curves:
            if len(curve.x):
                distances = np.nan_to_num(abs(self.px(curve.x) - point.x()), nan=np.inf)
                found.append((float(distances.min()), curve, int(distances.argmin())))
        found.sort(key=lambda each: each[0])
        return [(curve, index) for distance, curve, index in found if distance <= found[0][0] + 2]

    def _draw_spread(self, painter: QPainter, curve: _ScreenCurve) -> None:
        colour, x = theme().series(curve.line.colour), self.px(curve.x)
        if curve.band:
            low, high = (self.py(np.maximum(edge, self.y_ruler.low)) for edge in curve.band)
            known = np.flatnonzero(np.isfinite(x + low + high))
            for part in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
                if len(part) > 1 and curve.line.style != "markers":
                    outline = np.r_[x[part], x[part][::-1]], np.r_[low[part], high[part][::-1]]
                    painter.fillPath(arrayToQPath(*outline), translucent(colour, 0.16))
                    continue
                painter.setPen(painting.pen(colour, 1.2))
                for index in part:
                    painter.drawLine(QLineF(x[index], low[index], x[index], high[index]))
        for at, values in zip(x, curve.line.trials, strict=False):
            y = self.py(values)
            y = y[np.isfinite(y + at)]
            painting.draw_dots(painter, [at] * len(y), y, translucent(colour, 0.4), 2)

    def _draw_curve(self, painter: QPainter, curve: _ScreenCurve, width: float) -> None:
        line, colour = curve.line, theme().series(curve.line.colour)
        x, y, joined = curve.x, curve.y, np.ones(max(len(curve.x) - 1, 0), dtype=np.bool_)
        if curve.trace and not self.x_ruler.log:
            x, y, joined = curve.trace.view(self.x_ruler.low, self.x_ruler.high, self.area.width())
        x, y = self.px(x), self.py(y)
        if line.style == "steps":
            x, y, joined = x.repeat(2)[1:], y.repeat(2)[:-1], joined.repeat(2)
        known = np.flatnonzero(np.isfinite(x + y))
        if not len(known):
            return
        x, y, joined = x[known], y[known], joined[known[:-1]] & (np.diff(known) == 1)
        if line.style != "markers":
            painting.draw_curve(painter, x, y, joined, painting.pen(colour, width, curve.dash))
        if line.style == "markers" or (len(curve.x) <= _FEW and line.style != "steps"):
            painting.draw_dots(painter, x, y, colour, 3.2, hollow=bool(curve.dash))


def _floats(numbers: tuple[float | None, ...]) -> Floats:
    return np.array(numbers, dtype=np.float64)


def _extremes(values: Floats) -> list[float]:
    """The ends of a linear axis, and of a logarithmic one."""
    known = values[np.isfinite(values)]
    parts = (part for part in (known, known[known > 0]) if len(part))
    return [float(end) for part in parts for end in (part.min(), part.max())]
