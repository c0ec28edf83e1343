"""A sketch of a kind of chart, for a gallery card. It has no axes or numbers: it is not data.

Thumbnail("bars", seed=experiment.id)    # bars, lines, curve, intervals, matrix or plans
"""

import math
from collections.abc import Callable, Sequence
from random import Random

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from pgworkbench.gui.kit.theme import theme, translucent


class Thumbnail(QWidget):
    """A sketch of a kind of chart. The same seed gives the same picture."""

    def __init__(self, kind: str, seed: int | str = 0) -> None:
        super().__init__()
        self._sketch, self._seed = _SKETCHES[kind], seed
        self.setMinimumSize(56, 36)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(160, 72)

    def paintEvent(self, event: QPaintEvent) -> None:
        whole = QRectF(self.rect())
        inset = min(whole.height() / 6, 12)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            _block(painter, whole, QColor(theme().colours.sunken), 8)
            box = whole.adjusted(1.3 * inset, inset, -1.3 * inset, -inset)
            self._sketch(painter, box, Random(self._seed))


def _ink(strong: bool, opacity: float = 1) -> QColor:
    colours = theme().colours
    return translucent(colours.accent_hover if strong else colours.border_strong, opacity)


def _block(painter: QPainter, box: QRectF, colour: QColor, radius: float = 2.5) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawRoundedRect(box, radius, radius)


def _stroke(painter: QPainter, box: QRectF, heights: Sequence[float], strong: bool) -> None:
    step = box.width() / (len(heights) - 1)
    path = QPainterPath(QPointF(box.left(), box.bottom() - heights[0] * box.height()))
    for index, height in enumerate(heights):
        path.lineTo(box.left() + index * step, box.bottom() - height * box.height())
    round_ends = (Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)
    painter.strokePath(path, QPen(_ink(strong), 2, *round_ends))
    if strong:
        path.lineTo(box.bottomRight())
        path.lineTo(box.bottomLeft())
        painter.fillPath(path, _ink(True, 0.1))


def _bars(painter: QPainter, box: QRectF, random: Random) -> None:
    groups = random.randint(3, 5)
    slot = box.width() / groups
    wide = min(slot * 0.34, 18)
    for group in range(groups):
        for side in (0, 1):
            height = box.height() * random.uniform(0.25, 1)
            left = box.left() + (group + 0.5) * slot + (1 if side else -1 - wide)
            _block(painter, QRectF(left, box.bottom() - height, wide, height), _ink(bool(side)))


def _lines(painter: QPainter, box: QRectF, random: Random) -> None:
    for strong, rise in ((False, random.uniform(0, 0.2)), (True, random.uniform(0.45, 0.7))):
        heights = [0.15 + rise * step / 15 + random.uniform(-0.06, 0.1) for step in range(16)]
        _stroke(painter, box, heights, strong)


def _curve(painter: QPainter, box: QRectF, random: Random) -> None:
    for strong, top in ((False, random.uniform(0.45, 0.65)), (True, 1.0)):
        bend, sag = random.uniform(4, 8), random.uniform(0, 0.3)
        steps = [step / 40 for step in range(41)]
        heights = [top * (1 - math.exp(-bend * x)) * (1 - sag * x * x) for x in steps]
        _stroke(painter, box, heights, strong)


def _intervals(painter: QPainter, box: QRectF, random: Random) -> None:
    _block(painter, QRectF(box.center().x() - 0.75, box.top(), 1.5, box.height()), _ink(False))
    for row in range(3):
        at = random.uniform(0.2, 0.8)
        x, y = box.left() + at * box.width(), box.top() + (row + 0.5) * box.height() / 3
        half, colour = box.width() * random.uniform(0.08, 0.17), _ink(row != 1)
        _block(painter, QRectF(x - half, y - 1, 2 * half, 2), colour, 1)
        _block(painter, QRectF(x - 3.5, y - 3.5, 7, 7), colour, 3.5)


def _matrix(painter: QPainter, box: QRectF, random: Random) -> None:
    wide, high = box.width() / 6, box.height() / 3
    for row in range(3):
        for column in range(6):
            tile = QRectF(box.left() + column * wide, box.top() + row * high, wide, high)
            depth = 0.08 + (row + column) / 7 * random.uniform(0.5, 0.9)
            _block(painter, tile.adjusted(1, 1, -1, -1), _ink(True, depth))


def _plans(painter: QPainter, box: QRectF, random: Random) -> None:
    half, high, changed = box.width() / 2, box.height() / 4, random.randint(1, 3)
    for side in (0, 1):
        for line, depth in enumerate((0, 1, 2, 1)):
            left = box.left() + (side + depth * 0.1) * half
            wide = half * random.uniform(0.45, 0.68)
            bar = QRectF(left, box.top() + (line + 0.5) * high - 2, wide, 4)
            _block(painter, bar, _ink(side == 1 and line == changed), 2)


_SKETCHES: dict[str, Callable[[QPainter, QRectF, Random], None]] = {
    "bars": _bars,
    "lines": _lines,
    "curve": _curve,
    "intervals": _intervals,
    "matrix": _matrix,
    "plans": _plans,
}
