"""The small card that tells the values under the pointer."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from pgworkbench.gui.kit.theme import theme


def draw_note(painter: QPainter, within: QRectF, beside: QPointF, lines: Sequence[str]) -> None:
    """Draw the card next to the pointer; its first line is the heading."""
    metrics, colours = painter.fontMetrics(), theme().colours
    step, widest = metrics.height() + 2, int(within.width() * 0.8)
    lines = [
        metrics.elidedText(line, Qt.TextElideMode.ElideMiddle, widest)
        for line in lines[: max(int(within.height() - 16) // step, 1)]
    ]
    width, height = max(map(metrics.horizontalAdvance, lines)) + 20, step * len(lines) + 12
    fits = beside.x() + 14 + width < within.right()
    left = beside.x() + 14 if fits else max(beside.x() - 14 - width, 1)
    top = max(min(beside.y() - height / 2, within.bottom() - height - 1), 1)
    painter.setPen(QColor(colours.border_strong))
    painter.setBrush(QColor(colours.surface))
    painter.drawRoundedRect(QRectF(round(left) + 0.5, round(top) + 0.5, width, height), 6, 6)
    for index, line in enumerate(lines):
        painter.setPen(QColor(colours.muted if index else colours.text))
        painter.drawText(QPointF(left + 10, top + 7 + index * step + metrics.ascent()), line)
