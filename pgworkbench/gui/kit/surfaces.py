"""The large parts of a page.

PageHeader("Servers", "Saved connections and sandboxes", [add_button])
card = Card(label("Method", "heading"), table); card.body.addWidget(more)
CardButton(name, description, ...).clicked          # also by Space and Enter
EmptyState("library", "No runs yet", "Finished runs are kept here.", [browse_button])
Fold("Log", log_view)                               # .set_open(True), .toggled
"""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QFrame, QSizePolicy, QWidget

from pgworkbench.gui.kit import icons
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.layout import STRETCH, Item, Margins, column, row
from pgworkbench.gui.kit.text import ElidedLabel, label, plain_caption


class Card(QFrame):
    """A rounded surface with its items in a column, `body`."""

    def __init__(self, *items: Item, spacing: int = 10, margins: Margins = 16) -> None:
        super().__init__()
        self.body = column(*items, spacing=spacing, margins=margins)
        self.setLayout(self.body)


class CardButton(QAbstractButton):
    """A card that is a button, also to a screen reader, which says `name` and `description`."""

    def __init__(
        self, name: str, description: str, *items: Item, spacing: int = 8, margins: Margins = 15
    ) -> None:
        super().__init__()
        self.setLayout(column(*items, spacing=spacing, margins=margins))
        self.setAccessibleName(name)
        self.setAccessibleDescription(description)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def paintEvent(self, event: QPaintEvent) -> None:
        """The style sheet has drawn the surface, and the items draw themselves."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)


class PageHeader(QWidget):
    """The top of a page: the labels `title` and `subtitle`, and `buttons` at the right."""

    def __init__(self, title: str, subtitle: str = "", actions: Sequence[QWidget] = ()) -> None:
        super().__init__()
        self.title = ElidedLabel(title, "title")
        self.subtitle = ElidedLabel(role="muted")
        self.buttons = row(*actions)
        self.setLayout(row((column(self.title, self.subtitle, spacing=2), 1), 8, self.buttons))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.set_subtitle(subtitle)

    def set_title(self, text: str) -> None:
        self.title.setText(text)

    def set_subtitle(self, text: str) -> None:
        self.subtitle.setText(text)
        self.subtitle.setVisible(bool(text))


class EmptyState(QWidget):
    """What a page says when it has nothing to show, and what to do about it."""

    def __init__(
        self, icon: str, title: str, text: str = "", actions: Sequence[QWidget] = ()
    ) -> None:
        super().__init__()
        self.title, self.text = label(title, "heading"), label(text, "muted")
        for each in (self.title, self.text):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        picture = row(STRETCH, icons.IconLabel(icon, "faint", 40), STRETCH)
        buttons = row(STRETCH, *actions, STRETCH)
        middle = column(STRETCH, picture, 6, self.title, self.text, 8, buttons, STRETCH, spacing=6)
        self.setLayout(row(STRETCH, (middle, 2), STRETCH, margins=16))


class Fold(QWidget):
    """A heading that shows and hides its content."""

    toggled = Signal(bool)

    def __init__(self, title: str, content: QWidget, *, open: bool = False) -> None:
        super().__init__()
        self.content = content
        self.header = button(title, icon="chevron-right")
        self.header.setProperty("kind", "fold")
        self.header.setCheckable(True)
        # A long title is cut, and does not widen the page.
        self.header.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setLayout(column(self.header, (content, 1), spacing=6))
        self.header.setChecked(open)
        self._show(open)
        self.header.toggled.connect(self._show)

    @property
    def is_open(self) -> bool:
        return self.header.isChecked()

    def set_open(self, open: bool) -> None:
        self.header.setChecked(open)

    def set_title(self, text: str) -> None:
        self.header.setText(plain_caption(text))

    def _show(self, open: bool) -> None:
        self.header.setIcon(icons.icon("chevron-down" if open else "chevron-right"))
        self.content.setVisible(open)
        self.toggled.emit(open)
