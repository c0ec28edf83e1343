"""Text that stays text: nothing here reads HTML.

label("Library", "title")
label(run.conclusion, "answer", selectable=True)
ElidedLabel(server.name, "strong")       # one line; the rest is in its tooltip
set_tooltip(widget, name)
QCheckBox(plain_caption(name))           # buttons, tabs and menus read & as a shortcut
"""

import html
from typing import Literal

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QLabel, QWidget

Role = Literal[
    "display",
    "title",
    "heading",
    "answer",
    "prose",
    "body",
    "strong",
    "muted",
    "caption",
    "error",
    "todo",
    "mono",
]


def label(
    text: str = "", role: Role = "body", *, wrap: bool = True, selectable: bool = False
) -> QLabel:
    """A label of plain text, styled by its role.

    Pass `wrap=False` for a short label in a row, which Qt would otherwise fold early.
    """
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    if selectable:
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made


def plain_tooltip(text: str) -> str:
    """The text escaped for a tooltip, which would otherwise guess whether it is HTML."""
    return f'<p style="white-space: pre-wrap">{html.escape(text)}</p>' if text else ""


def set_tooltip(widget: QWidget, text: str) -> None:
    """Give a widget a tooltip of plain text. A screen reader would otherwise read out its HTML."""
    widget.setToolTip(plain_tooltip(text))
    widget.setAccessibleDescription(text)


def plain_caption(text: str) -> str:
    """The text escaped for a button, tab or menu, which reads `&` as a shortcut."""
    return text.replace("&", "&&")


class ElidedLabel(QLabel):
    """One line that ends in … where it does not fit. `text()` is always the whole."""

    def __init__(self, text: str = "", role: Role = "body") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(" ".join(text.splitlines()))
        self._offer_rest()

    def sizeHint(self) -> QSize:
        return super().sizeHint() + QSize(2, 0)

    def minimumSizeHint(self) -> QSize:
        return QSize(24, super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._offer_rest()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawText(self.contentsRect(), self.alignment(), self._shown())

    def _shown(self) -> str:
        width = self.contentsRect().width()
        return self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, width)

    def _offer_rest(self) -> None:
        set_tooltip(self, "" if self._shown() == self.text() else self.text())
