"""A pair of pyqtgraph axes, and between them an area that a subclass paints in pixels.

Painting in pixels keeps lines and labels the same size at any zoom, and no text passes through
pyqtgraph's labels, which read HTML.
"""

import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QResizeEvent,
    QWheelEvent,
)

from pgworkbench.domain.records.series import Floats
from pgworkbench.gui.kit.theme import font, theme
from pgworkbench.gui.plots.hover_note import draw_note
from pgworkbench.gui.plots.ruler import ScreenRuler


class Plot(pg.GraphicsView):  # type: ignore[misc]
    """The base of a live plot: two axes, and an area that a subclass paints.

    `scale` enlarges type and strokes.
    """

    def __init__(self, *, scale: float = 1.0) -> None:
        super().__init__(background=None)
        self.x_ruler = self.y_ruler = ScreenRuler()
        self.zoom = scale
        self.pointer: QPointF | None = None
        self.lettering = font(11 * scale)
        self._ticks: dict[str, list[tuple[float, str]]] = {"x": [], "y": []}
        self._box = pg.ViewBox(enableMouse=False, enableMenu=False)
        self._box.setRange(xRange=(0, 1), yRange=(0, 1), padding=0)
        self._axes = {"x": self._axis("bottom"), "y": self._axis("left")}
        layout = pg.GraphicsLayout()
        layout.setSpacing(0)
        layout.addItem(self._axes["y"], 0, 0)
        layout.addItem(self._box, 0, 1)
        layout.addItem(self._axes["x"], 1, 1)
        self.setCentralItem(layout)
        self.setStyleSheet("background: transparent; border: none")
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.set_margins(left=58 * scale, bottom=24 * scale)
        self._recolour()
        theme().changed.connect(self._recolour)

    @property
    def area(self) -> QRectF:
        return QRectF(self._box.geometry())

    def sizeHint(self) -> QSize:
        return QSize(480, self.minimumHeight())

    def set_margins(self, *, left: float, bottom: float, right: float = 18) -> None:
        self._right = right * self.zoom
        self.centralWidget.setContentsMargins(0, 7 * self.zoom, self._right, 0)
        self._axes["y"].setWidth(left)
        self._axes["x"].setHeight(bottom)
        self._labels_x = bottom > 10
        self._label_axes()

    def set_rulers(self, x: ScreenRuler, y: ScreenRuler) -> None:
        if (x, y) != (self.x_ruler, self.y_ruler):
            self.x_ruler, self.y_ruler = x, y
            self._label_axes()
        self.viewport().update()

    def px(self, values: ArrayLike) -> Floats:
        """The horizontal pixel positions of x values."""
        area = self.area
        return area.left() + self.x_ruler.fractions(values) * area.width()

    def py(self, values: ArrayLike) -> Floats:
        """The vertical pixel positions of y values."""
        area = self.area
        return area.bottom() - self.y_ruler.fractions(values) * area.height()

    def draw(self, painter: QPainter) -> None:
        """Paint the data."""
        raise NotImplementedError

    def describe(self, point: QPointF) -> list[str]:
        """The lines of a note about what lies at a point."""
        raise NotImplementedError

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        painter.save()
        try:
            painter.setFont(self.lettering)
            self._draw_grid(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.draw(painter)
            painter.setClipping(False)
            if self.pointer is not None and (lines := self.describe(self.pointer)):
                draw_note(painter, QRectF(self.viewport().rect()), self.pointer, lines)
        finally:
            painter.restore()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event is not None:  # pyqtgraph also calls this while we are being built
            self._label_axes()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pointer = event.position() if self.area.contains(event.position()) else None
        self.viewport().update()

    def leaveEvent(self, event: QEvent) -> None:
        self.pointer = None
        self.viewport().update()

    # A chart in a page that scrolls must not swallow the wheel or the keys.
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()

    def _axis(self, side: str) -> pg.AxisItem:
        axis = pg.AxisItem(side, linkView=self._box, maxTickLength=0)
        axis.setStyle(tickFont=self.lettering, tickTextOffset=7, hideOverlappingLabels=False)
        axis.setStyle(textFillLimits=[(0, 99)])
        axis.setPen(QColor(Qt.GlobalColor.transparent))
        axis.setStyle(tickAlpha=0)
        axis.setTicks([[]])
        # Its labels seldom change, and would be set in type again for each new sample.
        axis.setCacheMode(axis.CacheMode.DeviceCoordinateCache)
        return axis

    def _recolour(self) -> None:
        for axis in self._axes.values():
            axis.setTextPen(theme().colours.muted)
        self.viewport().update()

    def _label_axes(self) -> None:
        across = max(self.width() - self._axes["y"].maximumWidth() - self._right, 1)
        x = self.x_ruler.ticks(max(int(across / (110 * self.zoom)), 3)) if self._labels_x else []
        y = self.y_ruler.ticks(min(max(int(self.height() / (26 * self.zoom)), 3), 6))
        for name, ruler, found in (("x", self.x_ruler, x), ("y", self.y_ruler, y)):
            # Rounded to within a pixel, so that an axis is laid out only when it shows.
            placed = [(round(float(ruler.fractions(value)), 3), text) for value, text in found]
            if placed != self._ticks[name]:
                self._ticks[name] = placed
                self._axes[name].setTicks([placed])

    def _draw_grid(self, painter: QPainter) -> None:
        area, colours = self.area, theme().colours
        heights = (round(area.bottom() - at * area.height()) for at, _ in self._ticks["y"])
        for y in heights:
            painter.fillRect(QRectF(area.left(), y, area.width(), 1), colours.grid)
        painter.fillRect(QRectF(area.left(), area.bottom(), area.width(), 1), colours.border_strong)
