"""The lines of a plot. Long ones are kept as a picture, to which only their new ends are added."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPixmap

from pgworkbench.gui.kit.theme import translucent
from pgworkbench.gui.plots import painting
from pgworkbench.gui.plots.plot import Plot
from pgworkbench.gui.plots.trace import Points, Trace

# With more new samples than this, the picture is made anew.
_LONGEST_END = 64


@dataclass(frozen=True)
class TraceLine:
    """A trace and its look. `dash` is 0 for the line that leads."""

    trace: Trace
    colour: str
    dash: int


class TraceLayer:
    """Draws a plot's lines, the first on top."""

    def __init__(self, plot: Plot) -> None:
        self._plot = plot
        # What the picture shows, and for each line how many samples it had then.
        self._shown: object = None
        self._lengths: list[int] = []
        self._picture = QPixmap()

    def draw(self, painter: QPainter, lines: Sequence[TraceLine], until: float) -> None:
        """Draw the samples up to the moment `until`."""
        plot = self._plot
        shown = (lines, until, plot.x_ruler, plot.y_ruler, plot.area, plot.devicePixelRatioF())
        if shown != self._shown or self._has_grown_much(lines):
            low, high, pixels = plot.x_ruler.low, plot.x_ruler.high, plot.area.width()
            views = [line.trace.view(low, high, pixels, until) for line in lines]
            if sum(len(x) for x, _, _ in views) <= painting.FINE_POINTS:
                self._shown = None
                self._draw_lines(painter, lines, views, is_fine=True)
                return
            self._take_picture(lines, views)
            self._shown, self._lengths = shown, [len(line.trace) for line in lines]
        painter.drawPixmap(0, 0, self._picture)
        ends = [x.trace.since(n - 1, until) for x, n in zip(lines, self._lengths, strict=True)]
        self._draw_lines(painter, lines, ends, is_fine=False)

    def _has_grown_much(self, lines: Sequence[TraceLine]) -> bool:
        return sum(len(line.trace) for line in lines) - sum(self._lengths) > _LONGEST_END

    def _take_picture(self, lines: Sequence[TraceLine], views: Sequence[Points]) -> None:
        ratio = self._plot.devicePixelRatioF()
        self._picture = QPixmap(self._plot.viewport().size() * ratio)
        self._picture.setDevicePixelRatio(ratio)
        self._picture.fill(Qt.GlobalColor.transparent)
        with QPainter(self._picture) as painter:
            self._draw_lines(painter, lines, views, is_fine=False)

    def _draw_lines(
        self,
        painter: QPainter,
        lines: Sequence[TraceLine],
        views: Sequence[Points],
        *,
        is_fine: bool,
    ) -> None:
        plot = self._plot
        for line, (times, values, joined) in reversed(list(zip(lines, views, strict=True))):
            if not len(times):
                continue
            x, y = plot.px(times), plot.py(values)
            # Smoothing and dashes are lost on a line that fills every column, and cost the most.
            pixels = plot.area.width() if is_fine else max(x[-1] - x[0], 1)
            is_dense = len(x) > 1.5 * pixels or np.abs(np.diff(y)).sum() > 12 * pixels
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, not is_dense)
            width = (1.4 if line.dash else 1.8) * plot.zoom if is_fine else 1
            colour = translucent(line.colour, 0.8 if line.dash else 1)
            stroke = painting.pen(colour, width, line.dash)
            stroke.setCosmetic(not is_fine)
            # A hairline drawn thrice, a screen's dot apart, costs far less than a wide line.
            dot = 1 / plot.devicePixelRatioF()
            shifts = [(0, 0)] if is_fine or is_dense else [(0, 0), (0, dot), (dot, 0)]
            painting.draw_curve(painter, x, y, joined, stroke, shifts)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
