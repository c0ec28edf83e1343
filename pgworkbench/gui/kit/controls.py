"""Things to press and to type in.

button("Run", "primary", icon="play", on_click=self._run)     # on_click takes no arguments
icon_button("trash", "Delete this run", on_click=self._delete)
size = Segmented({"quick": "Quick", "full": "Full"}, name="Size")
size.changed.connect(...); size.value; size.set_value("full")
SearchField("Search runs").searched.connect(...)              # after a pause in typing
"""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QButtonGroup, QFrame, QLineEdit, QPushButton, QSizePolicy

from pgworkbench.gui.kit import icons
from pgworkbench.gui.kit.layout import row
from pgworkbench.gui.kit.text import plain_caption, set_tooltip

ButtonStyle = Literal["primary", "secondary", "ghost", "danger", "chip", "link"]
Action = Callable[[], object]
_ICON_COLOURS = {"primary": "on_accent", "danger": "bad"}
_TYPING_PAUSE_MS = 150


def button(
    text: str,
    kind: ButtonStyle = "secondary",
    icon: str | None = None,
    on_click: Action | None = None,
) -> QPushButton:
    made = _Button(plain_caption(text))
    made.setProperty("kind", kind)
    made.setAutoDefault(False)
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    if icon:
        made.setIcon(icons.icon(icon, _ICON_COLOURS.get(kind, "muted")))
        made.setIconSize(QSize(19 if text else 16, 16))
    if on_click is not None:
        made.clicked.connect(lambda: on_click())
    return made


def icon_button(
    icon: str, name: str, on_click: Action | None = None, kind: ButtonStyle = "ghost"
) -> QPushButton:
    """A button with only an icon. `name` is its tooltip, and what a screen reader says."""
    made = button("", kind, icon, on_click)
    made.setProperty("bare", True)
    made.setAccessibleName(name)
    set_tooltip(made, name)
    made.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    return made


class _Button(QPushButton):
    """A button that Enter presses whenever it has the focus, not only in a dialog."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)


class Segmented(QFrame):
    """One of a few choices, side by side. `changed` carries the new value."""

    changed = Signal(object)

    def __init__(self, choices: Mapping[Any, str], value: object = None, *, name: str = "") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self.buttons = {key: button(text) for key, text in choices.items()}
        self._group = QButtonGroup(self)
        for index, each in enumerate(self.buttons.values()):
            each.setCheckable(True)
            each.setAutoExclusive(True)  # To a screen reader, a radio button.
            self._group.addButton(each, index)
        self.setLayout(row(*self.buttons.values(), spacing=2, margins=2))
        self.set_value(value if value in choices else next(iter(choices)))
        self._group.idToggled.connect(self._toggled)

    @property
    def value(self) -> Any:
        return list(self.buttons)[self._group.checkedId()]

    def set_value(self, value: object) -> None:
        self.buttons[value].setChecked(True)

    def _toggled(self, index: int, checked: bool) -> None:
        if checked:
            self.changed.emit(list(self.buttons)[index])


class SearchField(QLineEdit):
    """A search box that emits `searched` after a pause in typing. Escape empties it."""

    searched = Signal(str)

    def __init__(self, placeholder: str = "Search") -> None:
        super().__init__()
        self.setPlaceholderText(placeholder)
        self.setAccessibleName(placeholder)
        self.addAction(icons.icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self._clear = self.addAction(icons.icon("close"), QLineEdit.ActionPosition.TrailingPosition)
        self._clear.setText("Clear")
        self._clear.setVisible(False)
        self._clear.triggered.connect(self.clear)
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._search)
        self.textChanged.connect(self._typed)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.text():
            self.clear()
        else:
            super().keyPressEvent(event)

    def _typed(self, text: str) -> None:
        self._clear.setVisible(bool(text))
        self._pause.start()

    def _search(self) -> None:
        self.searched.emit(self.text())
