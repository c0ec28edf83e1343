"""One long job at a time, with its progress and a way to cancel it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QProgressBar

from pgworkbench.domain.errors import Cancelled, WorkbenchError
from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.stop import Stop
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.layout import column, row
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import ElidedLabel
from pgworkbench.gui.tasks import background

if TYPE_CHECKING:
    pass

# It returns what to tell the user when it is done.
Job = Callable[[ReportProgress, Stop], str]


class Activity(Card):
    """Hidden while idle. `ended` carries the job's message, its error, or None if cancelled."""

    ended = Signal(object)

    def __init__(self) -> None:
        super().__init__(margins=(16, 10, 12, 12))
        self.step = ElidedLabel(role="strong")
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setAccessibleName("Progress")
        self.cancel = button("Cancel", on_click=self._cancel)
        self.body.addLayout(row((column(self.step, self.bar, spacing=6), 1), 8, self.cancel))
        self._stop = Stop()
        # The worker only appends here, so that it never touches a widget.
        self._reports: list[tuple[str, float | None]] = []
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._show_progress)
        self.hide()

    def run(self, title: str, job: Job, *, cancellable: bool = True) -> None:
        stop = self._stop = Stop()
        reports = self._reports = [(title, None)]

        def work() -> object:
            try:
                return job(lambda step, fraction: reports.append((step, fraction)), stop)
            except Cancelled:
                return None
            except Exception as error:
                return error  # So that the page is usable again, even after a bug.

        self.cancel.setVisible(cancellable)
        self.cancel.setEnabled(True)
        self._show_progress()
        self._timer.start()
        self.show()
        if cancellable:
            self.cancel.setFocus()
        background(self, work, self._end)

    def _show_progress(self) -> None:
        step, fraction = self._reports[-1]
        self.step.setText(step if fraction is None else f"{step} · {fraction:.0%}")
        self.bar.setRange(0, 0 if fraction is None else 100)
        self.bar.setValue(round(100 * (fraction or 0)))

    def _cancel(self) -> None:
        self.cancel.setEnabled(False)
        self._stop.request()

    def _end(self, outcome: object) -> None:
        self._timer.stop()
        self.hide()
        self.ended.emit(outcome)
        if isinstance(outcome, Exception) and not isinstance(outcome, WorkbenchError):
            raise outcome
