"""Adding up what the steps of a work cost, and nothing that happened between them."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from pgworkbench.domain.records.series import ROWS_SERIES, STEP_SERIES, TPS_SERIES
from pgworkbench.domain.workload.session_events import EventResult
from pgworkbench.domain.workload.work import Work, WorkResult, at_step
from pgworkbench.engine.trial.beside import Beside
from pgworkbench.engine.trial.events import EventSession, TrialEvents
from pgworkbench.measure import sizes
from pgworkbench.measure.catalog.usage import WorkCounters, growth, read_work_counters, wal_position
from pgworkbench.measure.psql.timed import ScriptTiming
from pgworkbench.sql.psql_variables import filled_in
from pgworkbench.sql.statements import discards_row_counts

Note = Callable[[ScriptTiming], None]
# Sizes and memory are charted after a step only if the last sample is this old.
_SAMPLE_EVERY = 0.05


class WorkMeter:
    """The totals of one trial's work. It also draws each step on the live charts."""

    def __init__(self, work: Work, beside: Beside, events: TrialEvents) -> None:
        self._work, self._beside, self._events = work, beside, events
        self._peaks: list[int | None] = []
        self._recorder, self._marks = beside.recorder, beside.marks()
        self._total = ScriptTiming()
        self._spans: list[tuple[float, float]] = []
        self._wal: int | None = 0
        self._temp: int | None = 0
        self._fpi: int | None = 0
        # The rows that the server counted during the steps, whoever wrote them.
        self._counted = 0
        self._before = WorkCounters(0, None, None)
        # The rows that the command tags gave, at each step since the counters were last read.
        self._tagged: list[tuple[int, int]] = []
        self._sampled_at = -math.inf

    @contextmanager
    def step(self, number: int) -> Iterator[Note]:
        """Measure the block as a step. It is handed a function to call with each timing."""
        timings: list[ScriptTiming] = []
        before, start = self._wal_position(), self._recorder.now()
        yield timings.append
        self._spans.append((start, self._recorder.now()))
        self._wal = _plus(self._wal, growth(before, self._wal_position()))
        total, series = self._total, self._beside.series
        seconds = sum(timing.seconds for timing in timings)
        total.seconds += seconds
        for timing in timings:
            total.rows += timing.rows
            total.hides_writes |= timing.hides_writes
            total.functions |= timing.functions
        self._tagged.append((number, total.rows))
        series.add_point(STEP_SERIES.name, seconds)
        if seconds:
            series.add_point(TPS_SERIES.name, sum(each.statements for each in timings) / seconds)
        if self._recorder.now() - self._sampled_at > _SAMPLE_EVERY:
            self._beside.sampler.after_step()
            self._sampled_at = self._recorder.now()

    def note_peak(self, peak: int | None) -> None:
        self._peaks.append(peak)

    def start_counting(self) -> None:
        self._before = self._counters()

    def stop_counting(self) -> None:
        before, after = self._before, self._counters()
        self._temp = _plus(self._temp, growth(before.temp, after.temp))
        self._fpi = _plus(self._fpi, growth(before.fpi, after.fpi))
        self._counted += after.rows - before.rows
        tagged, self._tagged = self._tagged, []
        rows = self._rows()
        if rows != self._total.rows:
            # Only the counters know, and they do not tell these steps apart.
            tagged = [] if rows is None else [(tagged[-1][0], rows)]
        for step, so_far in tagged:
            self._beside.series.add_point(ROWS_SERIES.name, so_far, step)

    def result(self, events: tuple[EventResult, ...]) -> WorkResult:
        beside, others = self._beside, self._beside.others_since(self._marks)
        shares_wal = others.may_have_written or self._overlaps(beside.writers(self._events))
        shares_temp = others.may_have_spilled or self._overlaps(self._events.sessions)
        if shares_wal and not others.may_have_written:
            message = "An event wrote during the work, so WAL is not shown as the work's."
            self._recorder.log("info", message, repeats=message)
        with beside.sampler.borrowed() as session:
            ((tables, indexes),) = session.query(sizes.TABLES_AND_INDEXES, **beside.dataset.tables)
        return WorkResult(
            seconds=self._total.seconds,
            rows=self._rows(),
            wal_bytes=None if shares_wal else self._wal,
            wal_fpi=None if shares_wal else self._fpi,
            # That nobody spilled is true of the work too.
            temp_bytes=None if shares_temp and self._temp else self._temp,
            peak_memory=None if None in self._peaks else max(filter(None, self._peaks)),
            table_bytes=tables,
            index_bytes=indexes,
            events=events,
        )

    def _rows(self) -> int | None:
        """The rows written so far: by the command tags, unless the work writes behind them."""
        tagged = self._total.rows
        if not self._beside.hides_writes(self._total):
            return tagged
        if discards_row_counts(filled_in(at_step(self._work.script, 1)).sql):
            return None
        if self._counted <= tagged:
            return tagged
        return None if self._overlaps(self._beside.writers(self._events)) else self._counted

    def _overlaps(self, events: Iterable[EventSession]) -> bool:
        """Whether one of these events went on during a step."""
        return any(
            each.began < end and start < (each.ended or math.inf)
            for each in events
            if each.began is not None
            for start, end in self._spans
        )

    def _wal_position(self) -> int | None:
        with self._beside.sampler.borrowed() as session:
            return wal_position(session)

    def _counters(self) -> WorkCounters:
        with self._beside.sampler.borrowed() as session:
            return read_work_counters(session, self._beside.dataset.tables)


def _plus(total: int | None, more: int | None) -> int | None:
    return None if total is None or more is None else total + more
