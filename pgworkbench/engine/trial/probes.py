"""Reading a trial's probes, each in a session of its own."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import Cancelled, InputError, InvalidTrial, WorkbenchError
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.probes import MAX_READINGS, NO_READING, PROBE_CUT_OFF, ProbeSetup
from pgworkbench.domain.workload.work import at_step
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.trial.live import TrialSeries
from pgworkbench.engine.trial.results import TrialResults
from pgworkbench.measure.probe_query import ProbeCutOff, probe_settings, read_probe
from pgworkbench.measure.session import PgSession
from pgworkbench.system.background import Background

_FAILED = "probe-failed"


class ProbeReader:
    """Reads one probe through a trial, and keeps what it needs to report its columns."""

    def __init__(
        self, setup: ProbeSetup, session: PgSession, series: TrialSeries, results: TrialResults
    ) -> None:
        self.probe, self._columns = setup
        self._session, self._series, self._results = session, series, results
        self._first: dict[str, float] | None = None
        self._last: dict[str, float] = {}
        self._is_too_slow = False
        self.readings = 0

    def read(self, step: int | None, *, is_last: bool = False) -> None:
        """Take a reading. Raise InvalidTrial if the query fails."""
        script = self.probe.script if step is None else at_step(self.probe.script, step)
        found: dict[str, float] = {}
        try:
            # Once it has used up its timeout, every further reading would cost as much.
            if is_last or not self._is_too_slow:
                found = read_probe(script, self._session)
        except ProbeCutOff as error:
            self._is_too_slow = error.sqlstate == sqlstates.QUERY_CANCELED
            self._results.warn(PROBE_CUT_OFF, error.message)
            if is_last:
                self._last = {}  # An earlier reading must not pass for the last.
        except InputError as error:
            # What it looks at may be made only later, by the work or by an event.
            if is_last or error.sqlstate not in sqlstates.UNDEFINED:
                raise InvalidTrial(_FAILED, error.message, cause=error) from None
        self.readings += 1
        self._take(found)

    def record(self) -> None:
        for name in self._columns:
            self._results.record(self.probe.metric(name), self._last.get(name))
            if name not in self._last:
                when = (
                    "before the work, or after it" if self.probe.column(name).counter else "at all"
                )
                message = (
                    f'{self.probe.script.place(1)}: the column "{name}" had no reading {when}.'
                )
                self._results.warn(NO_READING, message)

    def _take(self, found: dict[str, float]) -> None:
        if self._first is None:
            self._first = found
        for name, value in found.items():
            if self.probe.column(name).counter:
                if name not in self._first:
                    continue
                value -= self._first[name]
            self._last[name] = value
            if kind := self.probe.series(name):
                self._series.add_point(kind.name, value)


class TrialProbes(ExitStack):
    """The probes of one trial. Leaving the block ends their threads and closes their sessions."""

    def __init__(
        self,
        setups: Sequence[ProbeSetup],
        sessions: CaseSessions,
        series: TrialSeries,
        results: TrialResults,
        stop: Stop,
    ) -> None:
        super().__init__()
        self._setups, self._sessions, self._stop = setups, sessions, stop
        self._series, self._results = series, results
        self._readers: list[ProbeReader] = []
        self._clocks: list[_ProbeClock] = []
        self._running = ExitStack()
        # The step that is under way; None beside a load.
        self.step: int | None = None

    @property
    def readings(self) -> int:
        return sum(reader.readings for reader in self._readers)

    def begin(self) -> None:
        """Take the readings before the work, and start the clocks."""
        for setup in self._setups:
            session = self._sessions.beside("probe", probe_settings(setup.probe), self._stop)
            self.enter_context(closing(session))
            self._readers.append(ProbeReader(setup, session, self._series, self._results))
        # Last in, so that no thread outlasts its session.
        self.callback(self._running.close)
        for reader in self._readers:
            if reader.probe.every != "end" or reader.probe.has_counters:
                reader.read(self.step)
        for reader in self._readers:
            if interval := reader.probe.interval:
                clock = _ProbeClock(reader, interval, lambda: self.step, self._results)
                self._clocks.append(self._running.enter_context(clock))

    def after_step(self) -> None:
        """Read the probes of every step. For the last step, `finish` does."""
        for reader in self._readers:
            if reader.probe.every == "step":
                reader.read(self.step)

    def stop_clocks(self) -> None:
        self._running.close()
        for clock in self._clocks:
            if clock.error:
                raise clock.error

    def finish(self) -> None:
        """Take each probe's last reading, and record its columns."""
        self.stop_clocks()
        for reader in self._readers:
            reader.read(self.step, is_last=True)
            reader.record()


class _ProbeClock(Background):
    """Reads a probe at its interval. It has a thread, so that a slow probe delays no other."""

    def __init__(
        self,
        reader: ProbeReader,
        interval: float,
        step: Callable[[], int | None],
        results: TrialResults,
    ) -> None:
        super().__init__("probe")
        self._reader, self._interval, self._step, self._results = reader, interval, step, results
        self.error: WorkbenchError | None = None

    def _work(self) -> None:
        start, interval = time.monotonic(), self._interval
        try:
            # A reading that takes too long makes it skip beats, and not hurry to make them up.
            while not self._over.wait(interval - (time.monotonic() - start) % interval):
                if self._reader.readings >= MAX_READINGS:
                    place = self._reader.probe.script.place(1)
                    message = f"{place}: this probe was stopped after {MAX_READINGS:,} readings."
                    self._results.warn(PROBE_CUT_OFF, message)
                    return
                self._reader.read(self._step())
        except Cancelled:
            pass
        except WorkbenchError as error:
            self.error = error
