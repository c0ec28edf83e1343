"""A grid of tiles: a heat map where they have values, else coloured by tone."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter

from pgworkbench.charts.palette import tone_colour
from pgworkbench.domain.records.charts import MatrixChart, Tile, Tone
from pgworkbench.gui.kit.theme import theme, translucent
from pgworkbench.gui.plots.legend import LegendEntry
from pgworkbench.gui.plots.painting import draw_text
from pgworkbench.gui.plots.plot import Plot
from pgworkbench.gui.plots.ruler import ScreenRuler


class MatrixPlot(Plot):
    """A `MatrixChart` on the screen."""

    def __init__(self, chart: MatrixChart) -> None:
        super().__init__(grid="")
        self._chart = chart
        values = [tile.value for row in chart.tiles for tile in row if tile.value is not None]
        known = [value for value in values if math.isfinite(value)]
        self._least, self._most = min(known, default=0), max(known, default=0)
        width = max(map(QFontMetrics(self.lettering).horizontalAdvance, chart.rows), default=0)
        self.set_margins(left=min(width + 14, 240), bottom=24, right=2)
        columns, rows = (
            tuple((index + 0.5, name) for index, name in enumerate(names))
            for names in (chart.columns, chart.rows)
        )
        self.set_rulers(
            ScreenRuler(0, len(columns) or 1, fixed=columns),
            ScreenRuler(len(rows) or 1, 0, fixed=rows),
        )
        self.setMinimumHeight(36 * len(rows) + 32)

    def keys(self) -> list[LegendEntry]:
        return []

    def draw(self, painter: QPainter) -> None:
        for _, _, tile, box in self._tiles():
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(self._fill(tile))
            painter.drawRoundedRect(box.adjusted(1.5, 1.5, -1.5, -1.5), 5, 5)
            mode, room = Qt.TextElideMode.ElideRight, int(box.width()) - 8
            lines = tile.text.splitlines()[: max(int(box.height()) // 15, 1)]
            for index, line in enumerate(lines):
                at = box.center() + QPointF(0, 14 * (index - (len(lines) - 1) / 2))
                text = painter.fontMetrics().elidedText(line, mode, room)
                draw_text(painter, at, text, theme().colours.text)

    def describe(self, point: QPointF) -> list[str]:
        for row, column, tile, box in self._tiles():
            if box.contains(point):
                return [f"{row}, {column}", *tile.text.splitlines()]
        return []

    def _tiles(self) -> list[tuple[str, str, Tile, QRectF]]:
        chart = self._chart
        x, y = self.px(range(len(chart.columns) + 1)), self.py(range(len(chart.rows) + 1))
        return [
            (row, column, tile, QRectF(QPointF(x[j], y[i]), QPointF(x[j + 1], y[i + 1])))
            for i, (row, tiles) in enumerate(zip(chart.rows, chart.tiles, strict=False))
            for j, (column, tile) in enumerate(zip(chart.columns, tiles, strict=False))
        ]

    def _fill(self, tile: Tile) -> QColor:
        if tile.value is None or not math.isfinite(tile.value):
            colour = tone_colour(tile.tone, dark=theme().dark)
            return translucent(colour, 0.12 if tile.tone is Tone.NEUTRAL else 0.3)
        share = (tile.value - self._least) / (self._most - self._least or 1)
        # No deeper than leaves the text readable.
        return translucent(theme().series(0), 0.07 + 0.5 * share)
