"""Running work on a thread, and handing its outcome to the GUI thread."""

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import shiboken6
from PySide6.QtCore import QCoreApplication, QObject, QTimer

_T = TypeVar("_T")
_POLL_MS = 10


class _Dispatcher(QObject):
    """The courier of outcomes. Workers only put them on a queue, and so never call Qt."""

    def __init__(self) -> None:
        super().__init__(QCoreApplication.instance())
        self.outcomes: queue.SimpleQueue[tuple[int, object]] = queue.SimpleQueue()
        # The callbacks stay here, so that the last reference to a widget dies on this thread.
        self.pending: dict[int, tuple[QObject, object, Callable[[Any], object]]] = {}
        self.count = 0
        self.timer = QTimer(self, interval=_POLL_MS)
        self.timer.timeout.connect(self._deliver)

    def _deliver(self) -> None:
        while not self.outcomes.empty():
            key, outcome = self.outcomes.get()
            owner, _, finish = self.pending.pop(key)
            if shiboken6.isValid(owner):
                finish(outcome)
        if not self.pending:
            self.timer.stop()


@dataclass(frozen=True)
class Raised:
    """The outcome of work that did not return."""

    error: BaseException


_dispatcher: _Dispatcher | None = None


def submit(owner: QObject, work: Callable[[], _T], finish: Callable[[_T | Raised], object]) -> None:
    """Run `work` on a thread, then `finish` on the GUI thread unless `owner` has been deleted."""
    global _dispatcher
    if _dispatcher is None or not shiboken6.isValid(_dispatcher):
        _dispatcher = _Dispatcher()
    key = _dispatcher.count = _dispatcher.count + 1
    outcomes = _dispatcher.outcomes
    _dispatcher.pending[key] = (owner, work, finish)
    _dispatcher.timer.start()

    def run() -> None:
        try:
            outcomes.put((key, work()))
        except BaseException as error:
            outcomes.put((key, Raised(error)))

    threading.Thread(target=run, name="task", daemon=True).start()


def idle() -> bool:
    """Whether all background work has ended and been delivered."""
    return _dispatcher is None or not _dispatcher.pending
