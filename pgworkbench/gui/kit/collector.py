"""Garbage collection on the GUI thread only.

Python collects on whichever thread happens to allocate, and a Qt object that is freed on a worker
hangs the window.

Collector(app)      # once, right after the QApplication
"""

import gc
import sys

from PySide6.QtCore import QObject, QTimer


class GarbageCollector(QObject):
    """Turns automatic collection off, and does the same work from a timer."""

    def __init__(self, parent: QObject | None = None, interval_ms: int = 1000) -> None:
        super().__init__(parent)
        gc.disable()
        # Each call into Qt lets go of the interpreter, and would wait 5 ms behind a busy worker.
        sys.setswitchinterval(0.0002)
        self._timer = QTimer(self, interval=interval_ms)
        self._timer.timeout.connect(self.collect)
        self._timer.start()

    def collect(self) -> None:
        """Collect the oldest generation that is due."""
        counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
        due = [age for age, (count, limit) in enumerate(counts) if count > limit]
        if not due:
            return
        gc.collect(due[-1])

    def stop(self) -> None:
        self._timer.stop()
        gc.enable()
