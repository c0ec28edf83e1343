"""Garbage collection on the GUI thread only.

Python collects on whichever thread happens to allocate, and a Qt object that is freed on a worker
hangs the window.

GarbageCollector(app, freezes_imports=True)      # once, right after the QApplication
"""

import gc
import sys

from PySide6.QtCore import QObject, QTimer

_MANY_MODULES = 20


class GarbageCollector(QObject):
    """Turns automatic collection off, and does the same work from a timer.

    With `freezes_imports`, all that is alive after an import is never looked through again. The
    libraries that load on first use would otherwise make each full collection take 200 ms.
    """

    def __init__(
        self,
        parent: QObject | None = None,
        interval_ms: int = 1000,
        *,
        freezes_imports: bool = False,
    ) -> None:
        super().__init__(parent)
        self._freezes_imports, self._modules = freezes_imports, 0
        self._freeze_imports()
        gc.disable()
        # Each call into Qt lets go of the interpreter, and would wait 5 ms behind a busy worker.
        sys.setswitchinterval(0.0002)
        self._timer = QTimer(self, interval=interval_ms)
        self._timer.timeout.connect(self.collect)
        self._timer.start()

    def collect(self) -> None:
        """Collect the oldest generation that is due."""
        self._freeze_imports()
        counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
        due = [age for age, (count, limit) in enumerate(counts) if count > limit]
        if not due:
            return
        gc.collect(due[-1])

    def _freeze_imports(self) -> None:
        # It happens a few times in all, so the garbage that it keeps along with them is bounded.
        if self._freezes_imports and len(sys.modules) >= self._modules + _MANY_MODULES:
            self._modules = len(sys.modules)
            gc.freeze()

    def stop(self) -> None:
        self._timer.stop()
        gc.enable()
