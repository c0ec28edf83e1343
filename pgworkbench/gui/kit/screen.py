"""Keeping windows within a small screen."""

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QApplication, QWidget

# What a window manager will add, at most, to a window that it has not shown yet.
_LIKELY_FRAME = QSize(8, 40)
_FITTED = "fitted"


def fit_to_screen(window: QWidget) -> None:
    """Make a window small enough for its screen, and bring it all into view."""
    if window.isMaximized() or window.isFullScreen():
        return
    room = window.screen().availableGeometry()
    frame = window.frameSize() - window.size() if window.isVisible() else _LIKELY_FRAME
    largest = room.size() - frame
    if (size := window.size().boundedTo(largest)) == window.size():
        return
    window.setMinimumSize(window.minimumSize().boundedTo(largest))
    window.resize(size)
    spare = largest - size
    window.move(room.x() + spare.width() // 2, room.y() + spare.height() // 2)


def fit_every_window(app: QApplication) -> None:
    """Have each window fitted when it first gets the focus. After that, its size is the user's."""

    def fit() -> None:
        if (window := app.activeWindow()) and not window.property(_FITTED):
            window.setProperty(_FITTED, True)
            fit_to_screen(window)

    app.focusWindowChanged.connect(fit)
