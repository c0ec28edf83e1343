"""A chart on the screen, drawn by the code that exports it.

view = ChartView()                            # put it in a Card
view.set_chart(chart, chart_set.edits_of(chart.name), chart_set.footer)
view.setMinimumHeight(view.best_height(900))  # for many rows or long plans, in a page that scrolls
"""

from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from pgworkbench.charts.alt_text import alt_text
from pgworkbench.charts.edits import edited
from pgworkbench.charts.screen import HotSpot, ScreenPicture, best_height, screen_preset
from pgworkbench.charts.style import THEMES, ChartTheme
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import Chart
from pgworkbench.gui.kit.theme import font, theme, translucent
from pgworkbench.gui.plots.hover_note import draw_note
from pgworkbench.gui.tasks.task import Task

# A page settles its layout in several steps, and one picture is enough for them all.
_PAUSE_MS = 40
_SMALLEST = QSize(320, 200)


@dataclass(frozen=True)
class _Order:
    """All that a picture depends on."""

    chart: Chart
    edits: ChartEdits
    footer: str
    size: tuple[int, int]
    ratio: float
    colours: ChartTheme

    def draw(self) -> tuple[ScreenPicture, str]:
        """The picture and its alt text. It is slow, and the first call imports matplotlib."""
        from pgworkbench.charts.render import screen_picture

        page = screen_preset(*self.size), self.colours
        picture = screen_picture(self.chart, self.edits, *page, self.ratio, self.footer)
        return picture, alt_text(self.chart, self.edits)


class ChartView(QWidget):
    """A chart of any kind at the widget's size and in the window's theme, with values on hover.

    It draws in the background, and only while it is visible. `drawn` follows each new picture.
    """

    drawn = Signal()

    def __init__(self, chart: Chart | None = None) -> None:
        super().__init__()
        self.chart: Chart | None = None
        self.picture: ScreenPicture | None = None
        self._edits, self._footer = ChartEdits(), ""
        self._image = QImage()
        self._ordered: _Order | None = None
        self._shown: _Order | None = None
        self._pointer: QPointF | None = None
        self._task = Task(self, in_turn=True)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._draw)
        self.setMouseTracking(True)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        theme().changed.connect(self.update)
        if chart is not None:
            self.set_chart(chart)

    def set_chart(self, chart: Chart, edits: ChartEdits | None = None, footer: str = "") -> None:
        """Show a chart. The preset and the theme of its `edits` are for exports, and not used."""
        if self.chart is None or chart.name != self.chart.name:
            self.picture = None
        self.chart, self._edits, self._footer = chart, edits or ChartEdits(), footer
        self.setAccessibleName(self._edits.title or chart.title)
        self.updateGeometry()
        self.update()

    @property
    def is_drawn(self) -> bool:
        """Whether the picture on show is that of the present chart, size and theme."""
        return self.picture is not None and self._shown == self._order()

    @property
    def pointed_at(self) -> HotSpot | None:
        if self.picture is None or self._pointer is None or not self.is_drawn:
            return None
        return self.picture.spot_at(self._pointer.x(), self._pointer.y())

    def best_height(self, width: int) -> int:
        """The height that the chart needs at this width, for every row to have full-sized type."""
        return best_height(edited(self.chart, self._edits), width) if self.chart else 0

    def sizeHint(self) -> QSize:
        return QSize(560, 300)

    def minimumSizeHint(self) -> QSize:
        return _SMALLEST

    def paintEvent(self, event: QPaintEvent) -> None:
        # Whatever outdates the picture also repaints the widget, and a hidden one is not painted.
        if not (self.is_drawn or self._is_on_its_way()):
            self._pause.start()
        with QPainter(self) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            painter.setFont(font(12))
            if self.picture is not None:
                self._paint_picture(painter)
            elif self.chart is not None:
                painter.setPen(QColor(theme().colours.faint))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Drawing…")

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.update()

    def _paint_picture(self, painter: QPainter) -> None:
        size = self._image.deviceIndependentSize()
        if not self.is_drawn:
            size = size.scaled(self.size().toSizeF(), Qt.AspectRatioMode.KeepAspectRatio)
        painter.drawImage(QRectF(QPointF(), size), self._image)
        if self._pointer is None or (spot := self.pointed_at) is None:
            return
        box = QRectF(QPointF(spot.left, spot.top), QPointF(spot.right, spot.bottom))
        if box.isEmpty():
            painter.setPen(QColor(theme().colours.text))
            painter.drawEllipse(box.center(), 5, 5)
        else:
            painter.fillRect(box, translucent(theme().colours.text, 0.06))
        draw_note(painter, QRectF(self.rect()), self._pointer, spot.lines)

    def _order(self) -> _Order | None:
        if self.chart is None:
            return None
        colours, size = theme().colours, self.size().expandedTo(_SMALLEST)
        return _Order(
            self.chart,
            self._edits,
            self._footer,
            (size.width(), size.height()),
            self.devicePixelRatioF(),
            replace(
                THEMES["dark" if theme().dark else "light"],
                paper=colours.surface,
                ink=colours.text,
                muted=colours.muted,
            ),
        )

    def _is_on_its_way(self) -> bool:
        return self._pause.isActive() or (self._task.busy and self._ordered == self._order())

    def _draw(self) -> None:
        if (order := self._order()) and self.isVisible() and not self.is_drawn:
            self._ordered = order
            self._task.run(order.draw, partial(self._show, order))

    def _show(self, order: _Order, result: tuple[ScreenPicture, str]) -> None:
        if self.chart is None or order.chart.name != self.chart.name:
            return
        picture, description = result
        self.picture, self._shown = picture, order
        pixels = picture.rgba, picture.width, picture.height, QImage.Format.Format_RGBA8888
        self._image = QImage(*pixels).convertToFormat(QImage.Format.Format_RGB32)
        self._image.setDevicePixelRatio(order.ratio)
        self.setAccessibleDescription(description)
        self.update()
        self.drawn.emit()
