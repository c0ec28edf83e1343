"""A run that this window started. Its events are read from a timer, so no thread touches Qt."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.events import Finished, Problem, Sample, Started
from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.runs import Status, TrialRecord

if TYPE_CHECKING:
    from pgworkbench.engine.run.job import Job

# Each look takes CPU from a local server, so there are fewer once something is measured.
_POLL_MS, _MEASURING_POLL_MS = 100, 250
_EVENTS_AT_ONCE = 2000


class Running(QObject):
    """A job's events as signals. `refused` offers its request back, if it could not begin."""

    happened = Signal(object)
    # The run has been put in the library.
    stored = Signal()
    ended = Signal()
    refused = Signal(object, object)

    def __init__(self, parent: QObject, job: "Job", request: Request | None = None) -> None:
        super().__init__(parent)
        self.job, self.request = job, request
        self.run_id: int | None = None
        self.status = Status.RUNNING
        self.error: WorkbenchError | None = None
        # What servers said of this run's errors, by the error's message. It is stored nowhere.
        self.details: dict[str, str] = {}
        self._has_measured = False
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._read)
        self._timer.start()

    @property
    def was_refused(self) -> bool:
        """Whether it failed before its first trial, and so has no result to show."""
        return self.status is Status.FAILED and not (self._has_measured or self.job.earlier)

    def _read(self) -> None:
        for event in self.job.pending(_EVENTS_AT_ONCE):
            if isinstance(event, Sample | TrialRecord) and not self._has_measured:
                self._has_measured = True
                self._timer.setInterval(_MEASURING_POLL_MS)
            self.happened.emit(event)
            if isinstance(event, Problem | Finished) and event.error and event.error.detail:
                self.details.setdefault(event.error.message, event.error.detail)
            if isinstance(event, Started):
                self.run_id = event.run_id
                self.stored.emit()
            elif isinstance(event, Finished):
                self.run_id, self.status, self.error = event.run_id, event.status, event.error
                self._timer.stop()
                self.ended.emit()
