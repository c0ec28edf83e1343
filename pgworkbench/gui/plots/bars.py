"""Grouped or stacked bars from zero. They lie on their side when names or numbers need room."""

from collections.abc import Iterator
from dataclasses import dataclass

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFontMetrics, QPainter

from pgworkbench.domain.records.charts import BarChart, Bars
from pgworkbench.domain.units import format_value
from pgworkbench.gui.kit.theme import theme, translucent
from pgworkbench.gui.plots.figures import figure, interval, name_of, reading, trials
from pgworkbench.gui.plots.legend import LegendEntry
from pgworkbench.gui.plots.painting import draw_dots, draw_guide, draw_text, pen
from pgworkbench.gui.plots.plot import Plot
from pgworkbench.gui.plots.ruler import ScreenRuler, fitted

_THICKEST = 72


@dataclass(frozen=True)
class _Bar:
    """One bar, or one segment of a stack.

    `lane` counts within the category. `tip` is where its label goes; None for no label.
    """

    series: Bars
    category: int
    lane: int
    base: float
    value: float | None
    tip: float | None
    label: str


class BarPlot(Plot):
    """A `BarChart` on the screen."""

    def __init__(self, chart: BarChart) -> None:
        count, measured = len(chart.categories), [s for s in chart.series if not s.published]
        # A published figure is never added to a measured one.
        self._lanes = [[series] for series in chart.series]
        if chart.stacked:
            stacks = (measured, [series for series in chart.series if series.published])
            self._lanes = [stack for stack in stacks if stack]
        longest = max(map(len, chart.categories), default=0)
        self.sideways = longest * count > 84 or count * len(self._lanes) > 16
        super().__init__(grid="x" if self.sideways else "y")
        self._chart = chart
        self.bars = [bar for category in range(count) for bar in self._bars(category)]
        reach = [guide.y for guide in chart.guides]
        for bar in self.bars:
            reach += [bar.base + (bar.value or 0), *self._spread(bar)]
        values = fitted(reach, chart.y, zero=True, room=0.13)
        names = tuple((index + 0.5, name) for index, name in enumerate(chart.categories))
        if self.sideways:
            width = max(map(QFontMetrics(self.lettering).horizontalAdvance, chart.categories))
            self.set_margins(left=min(width + 14, 240), bottom=24)
            self.set_rulers(values, ScreenRuler(count, 0, fixed=names))
            self.setMinimumHeight(count * (15 * len(self._lanes) + 12) + 32)
        else:
            self.set_rulers(ScreenRuler(0, count or 1, fixed=names), values)
            self.setMinimumHeight(160)
            self.best_height = 280

    def keys(self) -> list[LegendEntry]:
        if len(self._chart.series) == 1 and not self._chart.series[0].published:
            return []
        return [
            LegendEntry(name_of(series), series.colour, "outline" if series.published else "box")
            for series in self._chart.series
        ]

    def draw(self, painter: QPainter) -> None:
        for bar in self.bars:
            if bar.value is not None:
                self._draw_bar(painter, bar, bar.value)
                self._draw_spread(painter, bar)
        for guide in self._chart.guides:
            draw_guide(painter, self.area, self._along(guide.y), guide.label, upright=self.sideways)
        for bar in self.bars:
            if bar.tip is not None:
                self._draw_label(painter, bar, bar.tip)

    def describe(self, point: QPointF) -> list[str]:
        at = point.y() if self.sideways else point.x()
        if not self.bars:
            return []
        near = min(self.bars, key=lambda bar: abs(self._middle(bar) - at))
        unit, lane = self._chart.y.unit, self._lanes[near.lane]
        readings = [reading(series, near.category, unit) for series in lane]
        return [self._chart.categories[near.category], *readings]

    def _bars(self, category: int) -> Iterator[_Bar]:
        for lane, stack in enumerate(self._lanes):
            values = [figure(series.values, category) for series in stack]
            known = [value for value in values if value is not None]
            total = format_value(sum(known), self._chart.y.unit, short=True) if known else "n/a"
            total = f"≥ {total}" if 0 < len(known) < len(values) else total
            up = down = 0.0
            for series, value in zip(stack, values, strict=True):
                base = down if (value or 0) < 0 else up
                up, down = up + max(value or 0, 0), down + min(value or 0, 0)
                tip = (up or down) if series is stack[-1] else None
                yield _Bar(series, category, lane, base, value, tip, total)

    def _spread(self, bar: _Bar) -> list[float]:
        """The values of a bar's interval and trials.

        It is empty within a stack, where they would mislead; hovering still shows the interval.
        """
        if len(self._lanes[bar.lane]) > 1 or bar.value is None:
            return []
        return [*(interval(bar.series, bar.category) or ()), *trials(bar.series, bar.category)]

    def _slot(self) -> float:
        length = self.area.height() if self.sideways else self.area.width()
        return length / len(self._chart.categories)

    def _thickness(self) -> float:
        return min(self._slot() * 0.76 / len(self._lanes), 30 if self.sideways else _THICKEST)

    def _middle(self, bar: _Bar) -> float:
        start = self.area.top() if self.sideways else self.area.left()
        offset = (bar.lane - (len(self._lanes) - 1) / 2) * self._thickness()
        return start + (bar.category + 0.5) * self._slot() + offset

    def _along(self, value: float) -> float:
        ruler, place = (self.x_ruler, self.px) if self.sideways else (self.y_ruler, self.py)
        return float(place(max(value, ruler.low)))

    def _point(self, across: float, value: float) -> QPointF:
        point = QPointF(across, self._along(value))
        return point.transposed() if self.sideways else point

    def _draw_bar(self, painter: QPainter, bar: _Bar, value: float) -> None:
        middle, half = self._middle(bar), self._thickness() * 0.45
        corners = self._point(middle - half, bar.base), self._point(middle + half, bar.base + value)
        colour = theme().series(bar.series.colour)
        if bar.series.published:
            painter.setPen(pen(colour, 1.2, dash=1))
            painter.setBrush(QBrush(translucent(colour, 0.7), Qt.BrushStyle.BDiagPattern))
        else:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colour))
        painter.drawRoundedRect(QRectF(*corners).normalized(), 2, 2)

    def _draw_spread(self, painter: QPainter, bar: _Bar) -> None:
        if not self._spread(bar):
            return
        middle, thickness, ink = self._middle(bar), self._thickness(), theme().colours.text
        each = trials(bar.series, bar.category)
        if len(each) > 1:
            offsets = [
                (index / (len(each) - 1) - 0.5) * thickness / 2 for index in range(len(each))
            ]
            dots = [self._point(middle + dx, y) for dx, y in zip(offsets, each, strict=True)]
            x, y = [dot.x() for dot in dots], [dot.y() for dot in dots]
            draw_dots(painter, x, y, translucent(ink, 0.45), 2)
        if bounds := interval(bar.series, bar.category):
            cap = min(thickness / 5, 5)
            painter.setPen(pen(ink, 1.2))
            painter.drawLine(QLineF(self._point(middle, bounds[0]), self._point(middle, bounds[1])))
            for end in bounds:
                painter.drawLine(self._point(middle - cap, end), self._point(middle + cap, end))

    def _draw_label(self, painter: QPainter, bar: _Bar, tip: float) -> None:
        colours = theme().colours
        colour = colours.muted if bar.label == "n/a" else colours.text
        at = self._point(self._middle(bar), max([tip, 0, *self._spread(bar)]))
        room = self._slot() if len(self._lanes) == 1 else self._thickness()
        if self.sideways:
            draw_text(painter, at + QPointF(6, 0), bar.label, colour, 0, backed=True)
        elif painter.fontMetrics().horizontalAdvance(bar.label) <= room:
            draw_text(painter, at - QPointF(0, 3), bar.label, colour, 0.5, 1, backed=True)
