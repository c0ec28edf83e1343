"""Building a large page a piece at a time, so that the window answers in between.

in_turns(self, self._build())      # a generator that yields after each piece
"""

from collections.abc import Iterator

from PySide6.QtCore import QObject, QTimer

_DONE = object()


def in_turns(owner: QObject, pieces: Iterator[object]) -> None:
    """Do the first piece now, and each other in a turn of its own, while `owner` lives."""
    if next(pieces, _DONE) is not _DONE:
        QTimer.singleShot(1, owner, lambda: in_turns(owner, pieces))
