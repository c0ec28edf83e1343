"""Strokes that several plots share. Every position is in pixels."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from pyqtgraph.functions import arrayToQPath, arrayToQPolygonF
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from pgworkbench.domain.records.series import Floats, MarkKind
from pgworkbench.gui.kit.theme import theme, translucent

# Qt takes seconds over a long path that is both wide and smooth, so only short ones get to be.
FINE_POINTS = 900
_DASHES = ((), (4, 3), (1, 2), (6, 2, 1, 2))
_MARK_COLOURS = {MarkKind.WARMUP: "faint", MarkKind.EVENT: "accent_text"}
_FAR = 1e6


def pen(colour: str | QColor, width: float = 1, dash: int = 0) -> QPen:
    """A pen for plots. `dash` 0 is solid; the others are patterns that can be told apart."""
    made = QPen(QColor(colour), width, c=Qt.PenCapStyle.FlatCap, j=Qt.PenJoinStyle.RoundJoin)
    if dash:
        made.setDashPattern(_DASHES[(dash - 1) % 3 + 1])
    return made


def draw_curve(
    painter: QPainter,
    x: Floats,
    y: Floats,
    joined: NDArray[np.bool_],
    stroke: QPen,
    shifts: Iterable[tuple[float, float]] = ((0, 0),),
) -> None:
    """Draw a line through the points.

    `joined[i]` ties point i to the next. A point that is tied to nothing is a dot.
    """
    x, y = x.clip(-_FAR, _FAR), y.clip(-_FAR, _FAR)
    if len(x) > 1 and joined.all():
        path = QPainterPath()
        path.addPolygon(arrayToQPolygonF(x, y))
    else:
        ties = np.concatenate(([False], joined, [False]))
        path = arrayToQPath(x, y, connect=ties[1:], finiteCheck=False)
        alone, hollow = ~(ties[:-1] | ties[1:]), stroke.style() != Qt.PenStyle.SolidLine
        draw_dots(painter, x[alone], y[alone], stroke.color(), stroke.widthF() + 1.2, hollow=hollow)
    for shift in shifts:
        painter.strokePath(path.translated(*shift) if any(shift) else path, stroke)


def draw_dots(
    painter: QPainter,
    x: Iterable[float],
    y: Iterable[float],
    colour: str | QColor,
    radius: float,
    *,
    hollow: bool = False,
) -> None:
    painter.setPen(pen(colour, 1.3) if hollow else Qt.PenStyle.NoPen)
    painter.setBrush(QColor(theme().colours.surface if hollow else colour))
    for centre in zip(x, y, strict=True):
        painter.drawEllipse(QPointF(*centre), radius, radius)


def draw_text(
    painter: QPainter,
    at: QPointF,
    text: str,
    colour: str,
    across: float = 0.5,
    down: float = 0.5,
) -> None:
    """Draw one line of text.

    `across` and `down` say which point of the text's box lies at `at`: 0, 0 is its top left.
    """
    metrics = painter.fontMetrics()
    left = at.x() - across * metrics.horizontalAdvance(text)
    painter.setPen(QColor(colour))
    painter.drawText(QPointF(left, at.y() - down * metrics.height() + metrics.ascent()), text)


def draw_marks(
    painter: QPainter,
    area: QRectF,
    marks: Iterable[tuple[MarkKind, str, float, float]],
    *,
    labelled: bool,
) -> None:
    """Draw marks as shaded spans or dashed lines.

    Each mark is its kind, label, left and right. A label that would overlap is left out.
    """
    free_from = area.left()
    for kind, text, left, right in sorted(marks, key=lambda mark: mark[2]):
        if not (right >= area.left() and left <= area.right()):
            continue
        colour = getattr(theme().colours, _MARK_COLOURS.get(kind, "warn"))
        if right > left:
            span = QRectF(left, area.top(), max(right - left, 1), area.height())
            painter.fillRect(span.intersected(area), translucent(colour, 0.14))
        else:
            painter.setPen(pen(translucent(colour, 0.8), 1, dash=1))
            painter.drawLine(QLineF(left, area.top(), left, area.bottom()))
        if labelled and max(left, area.left()) >= free_from:
            width = painter.fontMetrics().horizontalAdvance(text)
            start = min(max(left, area.left()) + 4, area.right() - width)
            if start >= free_from and (kind is not MarkKind.WARMUP or width < right - left - 6):
                draw_text(painter, QPointF(start, area.top()), text, theme().colours.muted, 0, 0)
                free_from = start + width + 6
