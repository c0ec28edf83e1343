"""Telling the user how things stand. A tone is a domain Tone, its text, or "info".

Badge("production", "bad"); badge.set("better", verdict.tone)
banner = Banner()                         # hidden until it has a message
banner.show_error(error); banner.show_message("warn", "Few rounds.", "Run six."); banner.hide()
Banner("info", "A run was interrupted.", action=("Clean up", self._clean))
Toast(self, "Run deleted.", action=("Undo", self._undo))      # shows and removes itself
Spinner()                                 # turns while it is visible
"""

from typing import Literal

from PySide6.QtCore import QEvent, QObject, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QHideEvent, QPainter, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QFrame, QLabel, QSizePolicy, QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.charts import Tone
from pgworkbench.gui.kit.controls import Action, button, icon_button
from pgworkbench.gui.kit.icons import IconLabel
from pgworkbench.gui.kit.layout import STRETCH, column, row
from pgworkbench.gui.kit.text import ElidedLabel, label, plain_caption
from pgworkbench.gui.kit.theme import restyle, theme

AnyTone = Tone | Literal["neutral", "info", "good", "warn", "bad"]
NamedAction = tuple[str, Action]
# The icon of each tone, and its colour.
TONE_ICONS = {
    "neutral": ("info", "muted"),
    "info": ("info", "accent_text"),
    "good": ("check", "good"),
    "warn": ("warning", "warn"),
    "bad": ("error", "bad"),
}


class Badge(QLabel):
    """A short label in the colour of its tone."""

    def __init__(self, text: str = "", tone: AnyTone = "neutral") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(20)
        self.setText(text)
        self.setProperty("tone", str(tone))

    def set(self, text: str, tone: AnyTone = "neutral") -> None:
        self.setText(text)
        restyle(self, tone=str(tone))


class Banner(QFrame):
    """A message in the page. `message` and `hint` are its labels, `action` its button."""

    def __init__(
        self,
        tone: AnyTone = "info",
        message: str = "",
        hint: str = "",
        action: NamedAction | None = None,
    ) -> None:
        super().__init__()
        self._icon = IconLabel("info", size=18)
        self.message = label(selectable=True)
        self.hint = label(role="muted", selectable=True)
        self.action = button("", on_click=self._act)
        words = column(self.message, self.hint, spacing=2)
        picture = column(STRETCH, self._icon, STRETCH, spacing=0)
        self.setLayout(row(picture, (words, 1), self.action, spacing=10, margins=(12, 10, 12, 10)))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._set(tone, message, hint, action)
        if not message:
            self.hide()

    def show_message(
        self, tone: AnyTone, message: str, hint: str = "", action: NamedAction | None = None
    ) -> None:
        self._set(tone, message, hint, action)
        self.show()

    def show_error(self, error: WorkbenchError, action: NamedAction | None = None) -> None:
        self.show_message("bad", error.explanation, error.hint, action)

    def _set(self, tone: AnyTone, message: str, hint: str, action: NamedAction | None) -> None:
        self._offer = action
        self._icon.set_icon(*TONE_ICONS[tone])
        self.message.setText(message)
        self.hint.setText(hint)
        self.hint.setVisible(bool(hint))
        self.action.setText(plain_caption(action[0]) if action else "")
        self.action.setVisible(action is not None)
        self.setAccessibleName(message)
        restyle(self, tone=str(tone))

    def _act(self) -> None:
        if self._offer:
            self._offer[1]()


class Toast(QFrame):
    """A passing note at the foot of the window. A new one replaces the last."""

    # A window with controls at its foot gives their height in a property of this name.
    CLEARANCE = "toastClearance"

    def __init__(
        self, parent: QWidget, text: str, action: NamedAction | None = None, *, seconds: float = 0
    ) -> None:
        window = parent.window()
        for earlier in window.findChildren(Toast):
            earlier.close()
        super().__init__(window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAccessibleName(text)
        self._offer = action
        self.message = ElidedLabel(text)
        self.action = button(action[0] if action else "", on_click=self._act)
        dismiss = icon_button("close", "Dismiss", self.close)
        self.setLayout(row((self.message, 1), 4, self.action, dismiss, margins=(16, 6, 6, 6)))
        self.action.setVisible(action is not None)
        self._timer = QTimer(self, interval=int(1000 * (seconds or (10 if action else 4))))
        self._timer.timeout.connect(self._expire)
        self._timer.start()
        window.installEventFilter(self)
        if action:
            # What it offers may act on the widget that it came from.
            parent.destroyed.connect(self.close)
        self.show()
        self._place()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _place(self) -> None:
        window, wanted = self.window(), self.sizeHint()
        self.resize(min(wanted.width(), window.width() - 48), wanted.height())
        foot = window.height() - 24 - (window.property(self.CLEARANCE) or 0)
        self.move((window.width() - self.width()) // 2, foot - self.height())
        self.raise_()

    def _expire(self) -> None:
        if not (self.underMouse() or self.action.hasFocus()):
            self.close()

    def _act(self) -> None:
        self.close()
        if self._offer:
            self._offer[1]()


class Spinner(QWidget):
    """A busy indicator, which turns while it is visible."""

    def __init__(self, size: int = 16) -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.setAccessibleName("Working")
        self._angle = 0
        self._timer = QTimer(self, interval=60)
        self._timer.timeout.connect(self._turn)

    def showEvent(self, event: QShowEvent) -> None:
        self._timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def paintEvent(self, event: QPaintEvent) -> None:
        ring, colours = QRectF(self.rect()).adjusted(2, 2, -2, -2), theme().colours
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colours.border), 2))
            painter.drawEllipse(ring)
            painter.setPen(QPen(QColor(colours.accent_text), 2, c=Qt.PenCapStyle.RoundCap))
            painter.drawArc(ring, -16 * self._angle, 16 * 100)

    def _turn(self) -> None:
        self._angle = (self._angle + 24) % 360
        self.update()
