"""A trial's live series, marks and progress."""

import time

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.events import Board
from pgworkbench.domain.records.runs import LogKind
from pgworkbench.domain.records.series import TPS_SERIES, Mark, MarkKind, SeriesKind
from pgworkbench.domain.records.tables import Table
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.sampling.sampler import Sampler


class TrialSeries:
    """The series of one trial, to which the sampler, the load and the experiment add."""

    def __init__(self, recorder: Recorder, case: int, trial: int) -> None:
        self._recorder, self._case, self._trial = recorder, case, trial
        self.has_tps = False

    def add_point(self, name: str, y: float, x: float | None = None) -> None:
        """Add a point: at `x`, or else at the present time."""
        self.has_tps |= name == TPS_SERIES.name
        self._recorder.sample(name, self._case, self._trial, y, x)


class TrialDisplay:
    """Passes an experiment's progress, points and marks to the views. Implements `LiveDisplay`."""

    def __init__(
        self, server_name: str, series: TrialSeries, sampler: Sampler, recorder: Recorder
    ) -> None:
        self._server_name, self._series = server_name, series
        self._sampler, self._recorder = sampler, recorder
        self._step_began = time.perf_counter()

    def progress(self, fraction: float) -> None:
        self._recorder.estimator.reach(fraction)

    def begin_step(self, text: str, seconds: float = 0) -> None:
        # It takes the place of the trial's own step, whose time has been counted off already.
        self._recorder.estimator.expect(seconds)
        self._recorder.step(text, seconds)

    def sample(self, done: int = 0) -> None:
        if done:
            self.add_point(TPS_SERIES, done / (time.perf_counter() - self._step_began))
        self._sampler.after_step()
        # Sampling is no part of the next step's time.
        self._step_began = time.perf_counter()

    def add_point(self, kind: SeriesKind, value: float) -> None:
        self._series.add_point(kind.name, value)

    def trace(self, kind: SeriesKind, x: float, y: float) -> None:
        self._series.add_point(kind.name, y, x)

    def mark(self, label: str) -> None:
        self._recorder.mark(Mark(MarkKind.EVENT, label, self._recorder.now()))

    def show(self, table: Table) -> None:
        self._recorder.emit(Board(table))

    def log(self, kind: LogKind, text: str) -> None:
        self._recorder.log(kind, text)

    def problem(self, error: WorkbenchError) -> None:
        self._recorder.problem(WorkbenchError(f"{self._server_name}: {error.message}", cause=error))
