"""The list of pages at the left."""

from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QFrame, QLabel

from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.icons import app_icon, icon
from pgworkbench.gui.kit.layout import STRETCH, column, row
from pgworkbench.gui.kit.text import label

PAGES = ("experiments", "runs", "library", "servers", "monitor", "workloads")


class Rail(QFrame):
    """The navigation buttons at the left of the window. `chosen` carries a page's name."""

    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "rail")
        self.setAccessibleName("Pages")
        self.setFixedWidth(184)
        self.buttons = {
            name: button(name.capitalize(), "ghost", name, partial(self.chosen.emit, name))
            for name in PAGES
        }
        for each in self.buttons.values():
            each.setProperty("kind", "rail")
            each.setCheckable(True)
            each.setAutoExclusive(True)  # A screen reader then says which of the pages is shown.
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            each.setIconSize(QSize(26, 18))
        logo = QLabel()
        logo.setPixmap(app_icon().pixmap(QSize(26, 26), self.devicePixelRatioF()))
        brand = row(
            logo, label("pgworkbench", "heading", wrap=False), STRETCH, margins=(8, 6, 0, 0)
        )
        self.setLayout(column(brand, 16, *self.buttons.values(), STRETCH, spacing=3, margins=12))

    def select(self, chosen: str) -> None:
        for name, each in self.buttons.items():
            each.setChecked(name == chosen)
            each.setIcon(icon(name, "accent_text" if name == chosen else "muted"))

    def set_count(self, name: str, count: int) -> None:
        self.buttons[name].setText(name.capitalize() + (f"  ·  {count}" if count else ""))
