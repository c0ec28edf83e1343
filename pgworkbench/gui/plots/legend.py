"""A legend that wraps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from pgworkbench.gui.kit.theme import font, theme
from pgworkbench.gui.plots.painting import draw_text, pen

_WIDEST_NAME = 320


@dataclass(frozen=True)
class LegendEntry:
    """One entry of a legend.

    With no `slot` in the palette it is grey. `dash` is for a line, as `painting.pen` takes it.
    """

    text: str
    slot: int | None = None
    shape: Literal["box", "line", "shade", "none"] = "box"
    dash: int = 0


class Legend(QWidget):
    """A legend whose entries wrap onto as many lines as they need."""

    def __init__(self, scale: float = 1.0) -> None:
        super().__init__()
        self.keys: tuple[LegendEntry, ...] = ()
        self._scale = scale
        self._font = font(12 * scale)
        self._metrics = QFontMetrics(self._font)
        self._step = self._metrics.height() + 4
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def set_keys(self, keys: Sequence[LegendEntry]) -> None:
        if tuple(keys) == self.keys:
            return
        before = self.heightForWidth(self.width())
        self.keys = tuple(keys)
        self.setAccessibleName(", ".join(key.text for key in keys))
        if self.heightForWidth(self.width()) != before:
            self.updateGeometry()
        self.update()

    def heightForWidth(self, width: int) -> int:
        return max((top + self._step for _, _, top, _ in self._placed(width)), default=0)

    def sizeHint(self) -> QSize:
        return QSize(80, self._step if self.keys else 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.keys:
            return
        spare = max(self.height() - self.heightForWidth(self.width()), 0)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(self._font)
            for key, left, top, text in self._placed(self.width()):
                middle = top + (self._step + spare) / 2
                self._draw_sample(painter, key, left, middle)
                start = QPointF(left + self._sample_width(key), middle)
                draw_text(painter, start, text, theme().colours.muted, 0)

    def _sample_width(self, key: LegendEntry) -> int:
        return round({"line": 22, "none": 0}.get(key.shape, 16) * self._scale)

    def _placed(self, width: int) -> list[tuple[LegendEntry, int, int, str]]:
        placed, left, top = [], 0, 0
        for key in self.keys:
            room = min(width - self._sample_width(key), round(_WIDEST_NAME * self._scale))
            text = self._metrics.elidedText(key.text, Qt.TextElideMode.ElideMiddle, room)
            wide = self._sample_width(key) + self._metrics.horizontalAdvance(text)
            if left and left + wide > width:
                left, top = 0, top + self._step
            placed.append((key, left, top, text))
            left += wide + round(16 * self._scale)
        return placed

    def _draw_sample(self, painter: QPainter, key: LegendEntry, left: float, middle: float) -> None:
        colour = theme().colours.muted if key.slot is None else theme().series(key.slot)
        side = 10 * self._scale
        if key.shape == "line":
            painter.setPen(pen(colour, 1.6 * self._scale, key.dash))
            painter.drawLine(QLineF(left, middle, left + 1.7 * side, middle))
        elif key.shape != "none":
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(
                QColor(theme().colours.border_strong if key.shape == "shade" else colour)
            )
            painter.drawRoundedRect(QRectF(left + 0.5, middle - side / 2, side, side), 2.5, 2.5)
