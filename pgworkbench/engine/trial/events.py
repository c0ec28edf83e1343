"""Running a trial's events: each in a session and on a thread of its own, at its time or step."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import Cancelled, InputError, InvalidTrial, WorkbenchError
from pgworkbench.domain.records.series import Mark, MarkKind
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.session_events import (
    EVENT_CANCELLED,
    EVENT_FAILED,
    EventEnding,
    EventResult,
    SessionEvent,
)
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.sampling.sampler import Sampler
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.engine.trial.results import TrialResults
from pgworkbench.measure.guard.sql_guard import Bounds, SqlGuard
from pgworkbench.measure.psql.timed import TimedScripts
from pgworkbench.system.background import Background

_STATE = Sql("""
    SELECT wait_event_type IN ('Lock', 'Timeout'),
           extract(epoch FROM clock_timestamp() - query_start)::float8
    FROM pg_stat_get_activity({pid}) WHERE state = 'active'
""")
_IS_THERE = Sql("SELECT FROM pg_stat_get_activity({pid})")
_BLOCKERS = Sql("SELECT unnest(pg_blocking_pids({pid}))")
# How long a statement of an event may keep a step from beginning. One that is held is meant to
# have done its part by then; any other is meant to run beside the work.
_HEAD_START, _HEAD_START_IF_HELD = 0.05, 5.0
_TICK = 0.5
_EXIT_PATIENCE = 5


class EventSession:
    """One event in one trial. Any thread may call `begin` and `end`."""

    def __init__(
        self,
        event: SessionEvent,
        server: TargetServer,
        sessions: CaseSessions,
        bounds: Bounds,
        folder: Path | None,
        recorder: Recorder,
    ) -> None:
        self.event, self._recorder, self.stop = event, recorder, Stop()
        self._session = sessions.beside("event", event.settings, self.stop)
        self.pid = self._session.pid
        send = server.on_behalf(self._session, self._session.query)
        self.scripts = TimedScripts(SqlGuard(self._session, bounds), send, folder)
        self._thread = threading.Thread(target=self._run, name="event", daemon=True)
        self._lock = threading.Lock()
        self.began: float | None = None
        self.ended: float | None = None
        self.ending = EventEnding.CANCELLED
        self.error: Exception | None = None
        # For a migration. It is called on the event's thread.
        self.before_statement: Callable[[int], None] = lambda _: None

    @property
    def is_running(self) -> bool:
        """Whether its SQL is under way."""
        return self._thread.is_alive()

    @property
    def is_holding(self) -> bool:
        return self.began is not None and self.ended is None and not self.is_running

    @property
    def result(self) -> EventResult:
        timing = self.scripts.timing
        return EventResult(
            name=self.event.name,
            ending=self.ending,
            seconds=timing.seconds,
            statement_seconds=tuple(timing.each or ()),
        )

    def begin(self) -> None:
        self.began = self._recorder.now()
        # For the live charts alone. The mark that is kept spans the whole event.
        self._recorder.emit(Mark(MarkKind.EVENT, self.event.name, self.began))
        script = self.event.script
        self._recorder.log("sql", f"-- {script.name}\n{script.sql}", repeats=script.sql)
        self._thread.start()

    def wait_for_its_sql(self, seconds: float) -> None:
        self._thread.join(seconds)

    def end(self) -> None:
        """Cancel its SQL if that still runs, and close its session, which rolls it back."""
        if self.is_running:
            self.stop.request()
            self._thread.join()
        self._close()

    def _run(self) -> None:
        try:
            is_migration = self.event.is_migration
            self.scripts.run(self.event.script, self.before_statement if is_migration else None)
            self.ending = EventEnding.FINISHED
        except Cancelled:
            pass
        except Exception as error:
            timed_out = getattr(error, "sqlstate", "") == sqlstates.LOCK_NOT_AVAILABLE
            if timed_out and self.event.is_migration:
                self.ending = EventEnding.GAVE_UP
            else:
                self.error = error
        if not (self.event.is_held and self.ending is EventEnding.FINISHED):
            self._close()

    def _close(self) -> None:
        with self._lock:
            self._session.close()
            if self.began is not None and self.ended is None:
                self.ended = self._recorder.now()
                self._recorder.mark(Mark(MarkKind.EVENT, self.event.name, self.began, self.ended))


class TrialEvents(ExitStack):
    """The events of one trial. Leaving the block ends them all."""

    def __init__(
        self,
        events: Sequence[SessionEvent],
        open_session: Callable[[SessionEvent], EventSession],
        sampler: Sampler,
        results: TrialResults,
        stop: Stop,
    ) -> None:
        super().__init__()
        self._events, self._open_session = events, open_session
        self._sampler, self._results, self._stop = sampler, results, stop
        self.sessions: list[EventSession] = []
        self._clock = ExitStack()
        self._deadlocked: EventSession | None = None
        # The backend of the step that is under way.
        self.work_pid: int | None = None

    def connect(self) -> None:
        """Open every session beforehand, so that each event can begin on time."""
        for event in self._events:
            self.sessions.append(session := self._open_session(event))
            session.before_statement = self._begin_before_statement
            self.callback(session.end)
            self.enter_context(self._stop.interrupting(session.stop.request))
        self.callback(self._clock.close)

    def start_clock(self, *, seconds: float = math.inf) -> None:
        """Let time count from now. After so many `seconds`, whatever still runs is ended."""
        if not self.sessions:
            return
        timed = [s for s in self.sessions if not (s.event.at_step or s.event.at_statement)]
        actions = [(each.event.at, each.begin) for each in timed]
        for each in self.sessions:
            until = None if each.event.at_statement else each.event.until
            actions.append((min(until or math.inf, seconds), each.end))
        self._clock.enter_context(_Clock(actions, self._free_work, self._stop))

    def end_before(self, step: int) -> None:
        for each in self.sessions:
            if each.event.until_step == step:
                each.end()
                self._wait_for_exit(each)

    def begin_before(self, step: int) -> None:
        for each in self.sessions:
            if each.event.at_step == step:
                each.begin()
                self._wait_until_under_way(each)

    def finish(self) -> tuple[EventResult, ...]:
        """End them all, and return what they did. Raise InvalidTrial if one failed."""
        self._clock.close()
        for each in self.sessions:
            each.end()
            self._wait_for_exit(each)
        self._stop.check()
        for each in self.sessions:
            self._judge(each)
        return tuple(each.result for each in self.sessions)

    def _begin_before_statement(self, number: int) -> None:
        for each in (each for each in self.sessions if each.event.at_statement == number):
            each.begin()
            each.wait_for_its_sql(_HEAD_START_IF_HELD)
            timer = threading.Timer(each.event.until or 0, each.end)
            self.callback(timer.cancel)
            timer.start()

    def _judge(self, session: EventSession) -> None:
        name, error = f'The event "{session.event.name}"', session.error
        if isinstance(error, InputError) and error.sqlstate:
            raise InvalidTrial(EVENT_FAILED, f"{name} failed. {error.message}", cause=error)
        if error:
            raise error  # Such as the guard's refusal, which every other trial would meet too.
        if session.began is None:
            migrations = (each for each in self.sessions if each.event.is_migration)
            if any(each.ending is not EventEnding.FINISHED for each in migrations):
                return  # That it did not get so far is a result.
            what = "migration" if session.event.at_statement else "work"
            message = f"{name} was not due until after the {what} had ended."
            raise InvalidTrial(EVENT_FAILED, message)
        if session is self._deadlocked:
            message = f"{name} held a lock that the work needed in order to reach its until_step."
            raise InvalidTrial(EVENT_FAILED, message)
        if session.ending is EventEnding.CANCELLED:
            self._results.warn(EVENT_CANCELLED, f"{name} was still running, and was cancelled.")

    def _free_work(self) -> None:
        """End an event that waits for a step while the work waits for that event."""
        holding = [each for each in self.sessions if each.is_holding and each.event.until_step]
        if holding and self.work_pid:
            blockers = {pid for (pid,) in self._ask(_BLOCKERS, self.work_pid)}
            for each in (each for each in holding if each.pid in blockers):
                self._deadlocked = each
                each.end()

    def _wait_until_under_way(self, session: EventSession) -> None:
        head_start = _HEAD_START_IF_HELD if session.event.is_held else _HEAD_START
        deadline = time.monotonic() + _HEAD_START_IF_HELD
        while session.is_running and time.monotonic() < deadline:
            self._stop.sleep(0.002)
            if any(waits or age > head_start for waits, age in self._ask(_STATE, session.pid)):
                return
        if session.ended is not None:
            self._wait_for_exit(session)

    def _wait_for_exit(self, session: EventSession) -> None:
        """Its locks and its snapshot go with its backend, a moment after the session."""
        deadline = time.monotonic() + _EXIT_PATIENCE
        while self._ask(_IS_THERE, session.pid) and time.monotonic() < deadline:
            self._stop.sleep(0.002)

    def _ask(self, query: Sql, pid: int) -> list[tuple[Any, ...]]:
        with self._sampler.borrowed() as session:
            return session.query(query, pid=pid)


class _Clock(Background):
    """Carries out each action at its time since the block began, and `tick` in between."""

    def __init__(
        self,
        actions: Sequence[tuple[float, Callable[[], None]]],
        tick: Callable[[], None],
        stop: Stop,
    ) -> None:
        super().__init__("events")
        self._actions, self._tick, self._stop = sorted(actions, key=lambda a: a[0]), tick, stop

    def _work(self) -> None:
        start = time.monotonic()
        try:
            for due, act in self._actions:
                while (left := start + due - time.monotonic()) > 0:
                    if self._over.wait(min(left, _TICK)):
                        return
                    self._tick()
                act()
        except Cancelled:
            pass
        except WorkbenchError as error:
            self._stop.request(error)
