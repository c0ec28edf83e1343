"""The button that tries something in the background, with its Cancel and its status."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.stop import Stop
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import Action, button
from pgworkbench.gui.kit.feedback import Spinner
from pgworkbench.gui.kit.layout import row
from pgworkbench.gui.kit.text import ElidedLabel
from pgworkbench.gui.tasks.task import OnError, Task

_T = TypeVar("_T")


class TryBar(QWidget):
    """A click calls `start`, which calls `run`. At rest, the status says `what` a try does."""

    def __init__(self, context: AppContext, start: Action, what: str, text: str = "Try it") -> None:
        super().__init__()
        self._what, self._task = what, Task(self, context, retry=start)
        self.button = button(text, icon="play", on_click=start)
        self.cancel = button("Cancel", on_click=self._task.cancel)
        self.status, self._spinner = ElidedLabel(role="muted"), Spinner()
        self.setLayout(row(self.button, self.cancel, self._spinner, (self.status, 1)))
        self._poll = QTimer(self, interval=200)
        self._poll.timeout.connect(lambda: self.status.setText(self._task.progress[0] or "Trying"))
        self.rest()

    def run(
        self,
        work: Callable[[Stop, ReportProgress], _T],
        done: Callable[[_T], object],
        failed: OnError,
    ) -> None:
        self.cancel.show()
        self.cancel.setFocus()
        self.button.hide()
        self._spinner.show()
        self._poll.start()
        self._task.run_job(work, done, failed, ended=self.rest)

    def rest(self) -> None:
        """Give up any try that is under way."""
        self._task.abandon()
        self._poll.stop()
        self.button.show()
        # Qt would hand the focus of what is hidden to the next field, and scroll there.
        if self.cancel.hasFocus():
            self.button.setFocus()
        self.cancel.hide()
        self._spinner.hide()
        self.status.setText(self._what)
