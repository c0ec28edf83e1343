"""Layouts in one expression.

self.setLayout(column(header, row(search, STRETCH, add), (table, 1), margins=PAGE_MARGINS))
scrolled(boxed(column(first, 24, second, STRETCH)))    # a number is a gap; a pair stretches
FlowLayout(spacing=16, column_width=280)               # a grid of equal cards; else like words
clear(layout)
"""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QLayoutItem,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

STRETCH = None
PAGE_MARGINS = (28, 22, 28, 22)
Item = QWidget | QLayout | int | tuple[QWidget | QLayout, int] | None
Margins = int | tuple[int, int, int, int]


def row(*items: Item, spacing: int = 8, margins: Margins = 0) -> QHBoxLayout:
    layout = QHBoxLayout()
    _fill(layout, items, spacing, margins)
    return layout


def column(*items: Item, spacing: int = 12, margins: Margins = 0) -> QVBoxLayout:
    layout = QVBoxLayout()
    _fill(layout, items, spacing, margins)
    return layout


def boxed(layout: QLayout) -> QWidget:
    """A layout as a widget, to hide, stack or scroll."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolled(widget: QWidget) -> QScrollArea:
    """The widget in a frameless, transparent scroll area, whose width it takes."""
    area = QScrollArea()
    area.viewport().setObjectName("viewport")
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(widget)
    widget.setAutoFillBackground(False)
    return area


def divider() -> QFrame:
    line = QFrame()
    line.setProperty("role", "divider")
    line.setFixedHeight(1)
    return line


def clear(layout: QLayout) -> None:
    """Delete everything in a layout."""
    while (item := layout.takeAt(0)) is not None:
        if (widget := item.widget()) is not None:
            widget.hide()
            widget.deleteLater()
        elif (inner := item.layout()) is not None:
            clear(inner)


class FlowLayout(QLayout):
    """A layout that wraps its items like words.

    With `column_width`, equal columns at least that wide fill each line.
    """

    def __init__(
        self,
        parent: QWidget | None = None,
        *,
        spacing: int = 8,
        column_width: int = 0,
        most_columns: int = 99,
    ) -> None:
        super().__init__(parent)
        self._items: list[QLayoutItem] = []
        self._column_width = column_width
        self._most_columns = max(most_columns, 1)
        self.setSpacing(spacing)
        self.setContentsMargins(0, 0, 0, 0)

    def addItem(self, item: QLayoutItem) -> None:
        self._items.append(item)

    def count(self) -> int:
        return len(self._items)

    def itemAt(self, index: int) -> QLayoutItem | None:
        return self._items[index] if 0 <= index < len(self._items) else None

    def takeAt(self, index: int) -> QLayoutItem | None:
        return self._items.pop(index) if 0 <= index < len(self._items) else None

    def expandingDirections(self) -> Qt.Orientation:
        return Qt.Orientation(0)

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        margins = self.contentsMargins()
        places = self._places(width - margins.left() - margins.right())
        bottom = max((place.bottom() + 1 for _, place in places), default=0)
        return bottom + margins.top() + margins.bottom()

    def minimumSize(self) -> QSize:
        size = QSize(0, 0)
        for item in self._items:
            size = size.expandedTo(item.minimumSize())
        return size.grownBy(self.contentsMargins())

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def setGeometry(self, rect: QRect) -> None:
        super().setGeometry(rect)
        inside = self.contentsRect()
        for item, place in self._places(inside.width()):
            item.setGeometry(place.translated(inside.topLeft()))

    def _places(self, width: int) -> list[tuple[QLayoutItem, QRect]]:
        gap, each = self.spacing(), 0
        if self._column_width:
            fitting = max((width + gap) // (self._column_width + gap), 1)
            each = (width + gap) // min(fitting, self._most_columns) - gap
        lines: list[list[tuple[QLayoutItem, int, int]]] = []
        x = 0
        for item in self._items:
            if item.isEmpty():
                continue
            wide = each or min(item.sizeHint().width(), width)
            if not lines or x + wide > width:
                lines.append([])
                x = 0
            lines[-1].append((item, x, wide))
            x += wide + gap
        places, y = [], 0
        for line in lines:
            height = max(_height(item, wide) for item, _, wide in line)
            places += [(item, QRect(left, y, wide, height)) for item, left, wide in line]
            y += height + gap
        return places


def _height(item: QLayoutItem, width: int) -> int:
    return item.heightForWidth(width) if item.hasHeightForWidth() else item.sizeHint().height()


def _fill(layout: QBoxLayout, items: tuple[Item, ...], spacing: int, margins: Margins) -> None:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*((margins,) * 4 if isinstance(margins, int) else margins))
    for item in items:
        part, stretch = item if isinstance(item, tuple) else (item, 0)
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, int):
            layout.addSpacing(part)
        elif isinstance(part, QLayout):
            layout.addLayout(part, stretch)
        else:
            layout.addWidget(part, stretch)
