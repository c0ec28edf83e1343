"""Ratios with their intervals, around "no change"."""

import math

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QFontMetrics, QPainter

from pgworkbench.charts.palette import tone_colour
from pgworkbench.charts.ticks import ticks
from pgworkbench.domain.records.charts import Interval, IntervalChart
from pgworkbench.domain.units import Unit, format_change, format_value
from pgworkbench.gui.kit.theme import theme, translucent
from pgworkbench.gui.plots.legend import LegendEntry
from pgworkbench.gui.plots.painting import draw_dots, draw_text, pen
from pgworkbench.gui.plots.plot import Plot
from pgworkbench.gui.plots.ruler import ScreenRuler

_ROW = 34


class IntervalPlot(Plot):
    """An `IntervalChart` on the screen: a row for each ratio, with its interval and verdict."""

    def __init__(self, chart: IntervalChart) -> None:
        super().__init__(grid="x")
        self._chart = chart
        advance = QFontMetrics(self.lettering).horizontalAdvance
        names = max((advance(row.label) for row in chart.rows), default=0)
        verdicts = max((advance(_verdict(row)) for row in chart.rows), default=0)
        self.set_margins(left=min(names + 14, 240), bottom=24, right=verdicts + 16)
        rows = tuple((index + 0.5, row.label) for index, row in enumerate(chart.rows))
        self.set_rulers(_ratios(chart), ScreenRuler(len(rows) or 1, 0, fixed=rows))
        self.setMinimumHeight(_ROW * len(rows) + 44)

    def keys(self) -> list[LegendEntry]:
        margin = format_value(self._chart.margin * 100, Unit.PERCENT)
        return [LegendEntry(f"within ±{margin}: counts as equivalent", shape="shade")]

    def draw(self, painter: QPainter) -> None:
        area, colours, margin = self.area, theme().colours, self._chart.margin
        left, one, right = (self._at(ratio) for ratio in (1 - margin, 1, 1 + margin))
        band = QRectF(left, area.top(), right - left, area.height())
        painter.fillRect(band, translucent(colours.faint, 0.16))
        painter.setPen(pen(colours.muted))
        painter.drawLine(QLineF(one, area.top(), one, area.bottom()))
        for index, row in enumerate(self._chart.rows):
            y, colour = float(self.py(index + 0.5)), tone_colour(row.tone, dark=theme().dark)
            if row.low is not None and row.high is not None:
                painter.setPen(pen(colour, 2.5))
                painter.drawLine(QLineF(self._at(row.low), y, self._at(row.high), y))
            draw_dots(painter, [self._at(row.ratio)], [y], colour, 5)
            draw_text(painter, QPointF(area.right() + 12, y), _verdict(row), colour, 0)

    def describe(self, point: QPointF) -> list[str]:
        index = int((point.y() - self.area.top()) / self.area.height() * len(self._chart.rows))
        if not 0 <= index < len(self._chart.rows):
            return []
        row = self._chart.rows[index]
        if row.low is None or row.high is None:
            return [row.label, _verdict(row), "no interval"]
        return [row.label, _verdict(row), f"{_spelt(row.low)} to {_spelt(row.high)}"]

    def _at(self, ratio: float) -> float:
        return float(self.px(min(max(ratio, self.x_ruler.low), self.x_ruler.high)))


def _spelt(ratio: float) -> str:
    return format_change(ratio) if ratio < 3 else format_value(ratio, Unit.RATIO)


def _verdict(row: Interval) -> str:
    return f"{_spelt(row.ratio)}  {row.verdict}"


def _ratios(chart: IntervalChart) -> ScreenRuler:
    """The axis of ratios: percentages for small changes, logarithmic once they are many-fold."""
    ends = [1 - 2 * chart.margin, 1 + 2 * chart.margin, 0.99, 1.01]
    for row in chart.rows:
        ends += [end for end in (row.low, row.ratio, row.high) if end and 0 < end < math.inf]
    low, high = min(ends), max(ends)
    if high > 4 and low > 0:
        return ScreenRuler(low / 1.2, high * 1.2, Unit.RATIO, 2 if high / low < 200 else 10)
    low, high = low - (high - low) / 20, high + (high - low) / 20
    steps = (1 + step / 100 for step in ticks(100 * low - 100, 100 * high - 100, Unit.PERCENT, 5))
    named = [(at, "0" if at == 1 else format_change(at)) for at in steps if low <= at <= high]
    return ScreenRuler(low, high, fixed=tuple(named))
