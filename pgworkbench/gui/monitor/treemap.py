"""Tables and indexes as tiles whose areas are their sizes. A table and its indexes share a hue."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from pgworkbench.gui.kit.text import set_tooltip
from pgworkbench.gui.kit.theme import font, theme, translucent

if TYPE_CHECKING:
    from pgworkbench.monitor.storage import Relation


def squarified(sizes: Sequence[float], box: QRectF) -> list[QRectF]:
    """Bruls, Huizing and van Wijk's layout, for positive sizes that come largest first."""
    scale = box.width() * box.height() / (sum(sizes) or 1)
    areas, tiles, free = [size * scale for size in sizes], list[QRectF](), QRectF(box)
    while areas:
        upright = free.width() >= free.height()
        side, count = max(min(free.width(), free.height()), 1e-9), 1
        while count < len(areas) and _worst(areas[: count + 1], side) <= _worst(
            areas[:count], side
        ):
            count += 1
        strip, areas = areas[:count], areas[count:]
        depth, along = sum(strip) / side, 0.0
        for area in strip:
            length = area / depth
            tile = QRectF(0, along, depth, length) if upright else QRectF(along, 0, length, depth)
            tiles.append(tile.translated(free.topLeft()))
            along += length
        free.adjust(depth if upright else 0, 0 if upright else depth, 0, 0)
    return tiles


def _worst(strip: Sequence[float], side: float) -> float:
    """The most stretched tile's ratio of sides."""
    square = (sum(strip) / side) ** 2
    return max(max(strip) / square, square / min(strip))


class Treemap(QWidget):
    """A treemap of the sizes of tables and indexes.

    `chosen` carries the index of a clicked relation. The keyboard uses the table beside it.
    """

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._relations: Sequence[Relation] = ()
        self._selected: int | None = None
        self.setMouseTracking(True)
        self.setMinimumSize(200, 160)
        self.setAccessibleName("Treemap of the biggest tables and indexes")

    def set_relations(self, relations: "Sequence[Relation]", selected: int | None) -> None:
        """Show the relations, which come largest first.

        Those whose size a lock hides come last, and get no tile.
        """
        self._relations = [each for each in relations if each.size.bytes]
        self._selected = selected
        self.update()

    def tiles(self) -> list[QRectF]:
        return squarified([each.size.bytes for each in self._relations], QRectF(self.rect()))

    def paintEvent(self, event: QPaintEvent) -> None:
        tables = list(dict.fromkeys(each.table for each in self._relations))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, (each, tile) in enumerate(zip(self._relations, self.tiles(), strict=True)):
                box, hue = tile.adjusted(1.5, 1.5, -1.5, -1.5), tables.index(each.table)
                if box.isValid():
                    ring = QPen(QColor(theme().colours.text), 2)
                    painter.setPen(ring if index == self._selected else Qt.PenStyle.NoPen)
                    painter.setBrush(
                        translucent(theme().series(hue), 0.2 if each.is_index else 0.42)
                    )
                    painter.drawRoundedRect(box, 5, 5)
                    _write(painter, box.adjusted(8, 6, -4, -2), each)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        index = self._at(event.position())
        each = None if index is None else self._relations[index]
        set_tooltip(self, f"{each.name}\n{_size(each)}" if each else "")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (index := self._at(event.position())) is not None:
            self.chosen.emit(index)

    def _at(self, point: QPointF) -> int | None:
        return next((at for at, tile in enumerate(self.tiles()) if tile.contains(point)), None)


def _size(relation: "Relation") -> str:
    return str(relation.size) if relation.kind == "table" else f"{relation.size}, {relation.kind}"


def _write(painter: QPainter, box: QRectF, relation: "Relation") -> None:
    painter.setPen(QColor(theme().colours.text))
    for line, text in enumerate((relation.name.removeprefix("public."), _size(relation))):
        if box.width() > 36 and box.height() >= 16 * (line + 1):
            painter.setFont(font(12, bold=not line))
            shown = painter.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideRight, int(box.width())
            )
            painter.drawText(box.topLeft() + QPointF(0, 12 + 16 * line), shown)
