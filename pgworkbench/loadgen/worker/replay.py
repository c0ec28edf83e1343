"""Replaying captured sessions. Order is kept within a session, and time keeps it between them."""

import heapq
import threading
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from time import perf_counter

from psycopg import OperationalError

from pgworkbench.loadgen.worker.jobs import (
    BEGIN,
    ROLLBACK,
    CallBlock,
    ReplayJob,
    Sendable,
    TimedCall,
)
from pgworkbench.loadgen.worker.link import CONNECTION_FAILURE, Link
from pgworkbench.loadgen.worker.loop import EventLoop, Latencies, LoadClock

# Calls are read this many seconds ahead, and no more than so many wait while anything runs.
_AHEAD, _MOST_WAITING = 2.0, 200_000
_PAUSE = 0.02
FAILING = Sendable(b"SELECT 1 / 0")
# What is rolled back never comes to the commit at which a deferred constraint fails.
_CHECK_AT_ONCE = Sendable(b"SET CONSTRAINTS ALL IMMEDIATE")


class _Lane:
    """A connection's place, which one session after another takes."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.calls: deque[TimedCall] = deque()
        self.link: Link | None = None
        self.running: TimedCall | None = None
        self.sent_at = self.free_since = 0.0
        # After an error that the log did not have, until the transaction's end.
        self.is_skipping = False
        self.timer: threading.Timer | None = None
        # How far it is behind for calls that failed in the log, which may not say when they began.
        self.excused = 0.0

    def put_first(self, statement: Sendable) -> None:
        self.calls.appendleft(TimedCall(0, self.number, None, statement, recovers=True))


class Replay:
    """One worker's share of a replay. Making one connects its lanes."""

    def __init__(self, job: ReplayJob, blocks: Iterator[CallBlock], loop: EventLoop) -> None:
        self._job, self._blocks, self._loop = job, blocks, loop
        self._lanes = {number: _Lane(number) for number in job.lanes}
        for lane in self._lanes.values():
            loop.check()
            lane.link = Link.open(job.login)
            loop.watch(lane.link, lane)
        self._block = next(blocks, None)
        # The lanes that wait for a connection, for a moment, or for a result.
        self._waiting: set[_Lane] = set()
        self._sleeping: list[tuple[float, int]] = []
        self._look_again = 0.0
        self._connected: deque[tuple[_Lane, Future[Link]]] = deque()
        self._latencies, self._lags = Latencies(job.growth), Latencies(job.growth)
        self._errors: Counter[tuple[int, str]] = Counter()
        self._said: dict[tuple[int, str], str] = {}
        self._rows: Counter[int] = Counter()
        self._repaired: Counter[int] = Counter()
        self._skipped = 0
        self._client_lag = self._server_lag = 0.0

    def run(self) -> dict[str, object]:
        clock, sleeping = LoadClock(), self._sleeping
        self._clock = clock
        with ThreadPoolExecutor(8) as self._connecting:
            while self._read_on() or self._waiting:
                now = perf_counter()
                if now >= clock.next_tick:
                    clock.tick()
                while sleeping and sleeping[0][0] <= now:
                    self._advance(self._lanes[heapq.heappop(sleeping)[1]])
                until = min(sleeping[0][0], clock.next_tick) if sleeping else clock.next_tick
                if self._block or self._waiting:
                    for lane in self._loop.wait(until - perf_counter(), exactly=bool(sleeping)):
                        self._receive(lane)
                while self._connected:
                    self._take_link(*self._connected.popleft())
        return clock.totals() | {
            "scripts": self._latencies.plain(),
            "failed": self._errors.total() + self._skipped,
            "lags": self._lags.plain(),
            "client_lag_seconds": self._client_lag,
            "server_lag_seconds": self._server_lag,
            "errors": [[*key, count, self._said[key]] for key, count in self._errors.items()],
            "rows": self._rows,
            "repaired": self._repaired,
            "skipped": self._skipped,
        }

    def _read_on(self) -> bool:
        """Hand out the blocks that will soon be due, and return whether any is left."""
        lanes = self._lanes
        while self._block and self._block.earlier < perf_counter() - self._clock.began + _AHEAD:
            if self._waiting and perf_counter() < self._look_again:
                break
            if sum(len(lane.calls) for lane in self._waiting) > _MOST_WAITING:
                self._look_again = perf_counter() + _PAUSE
                break
            for call in self._block.calls:
                lanes[call.lane].calls.append(call)
            for lane in lanes.values():
                if lane not in self._waiting:
                    self._advance(lane)
            self._block = next(self._blocks, None)
        return self._block is not None

    def _advance(self, lane: _Lane) -> None:
        """Go on with a lane until it has to wait, or has no more calls."""
        self._waiting.add(lane)
        while lane.calls:
            call, now = lane.calls[0], perf_counter()
            if call.statement is None:
                self._disconnect(lane)
                lane.is_skipping = False
            elif lane.is_skipping and not call.recovers:
                self._skipped += call.script is not None
            elif lane.link is None:
                self._connect(lane)
                return
            elif (due := self._clock.began + call.due) > now:
                heapq.heappush(self._sleeping, (due, lane.number))
                return
            else:
                self._send(lane, lane.link, call, now)
                return
            lane.calls.popleft()
        self._waiting.remove(lane)

    def _send(self, lane: _Lane, link: Link, call: TimedCall, now: float) -> None:
        assert call.statement
        if call.failed_in_log and link.is_idle and not call.statement.controls_transaction:
            # It runs for the numbers that it takes from sequences, but must change nothing.
            lane.calls.insert(1, TimedCall(0, lane.number, None, ROLLBACK, recovers=True))
            lane.put_first(_CHECK_AT_ONCE)
            lane.put_first(BEGIN)
        elif self._job.is_paced and call.script is not None:
            lane.excused = min(lane.excused, now - self._clock.began - call.due)
            due = self._clock.began + call.due + lane.excused
            self._lags.add(0, now - due)
            self._clock.lag += now - due
            # Until its session's last call was over, it was waiting for the server.
            self._server_lag += max(lane.free_since - due, 0)
            self._client_lag += now - max(lane.free_since, due)
        call = lane.running = lane.calls.popleft()
        assert call.statement
        if call.failed_in_log:
            # It may have failed by a time-out that this server does not have.
            lane.timer = threading.Timer(call.patience, link.canceller())
            lane.timer.daemon = True
            lane.timer.start()
        lane.is_skipping, lane.sent_at = False, perf_counter()
        try:
            link.send(call.statement)
        except OperationalError as error:
            self._lose(lane, error)

    def _receive(self, lane: _Lane) -> None:
        if not (link := lane.link):
            return
        try:
            if not link.receive() or not (call := lane.running):
                return
        except OperationalError as error:
            self._lose(lane, error)
            return
        self._end_call(lane)
        if call.script is None:
            pass
        elif call.failed_in_log:
            lane.excused += lane.free_since - lane.sent_at
            if not link.error:
                self._repaired[call.script] += 1
                if not link.is_idle:
                    lane.put_first(FAILING)
        elif link.error:
            self._count_error(call.script, link.error.sqlstate, link.error.said)
            lane.is_skipping = link.has_failed_transaction
        else:
            seconds = lane.free_since - lane.sent_at
            self._latencies.add(call.script, seconds)
            self._rows[call.script] += link.rows
            self._clock.count += 1
            self._clock.latency += seconds
        self._advance(lane)

    def _end_call(self, lane: _Lane) -> None:
        lane.running, lane.free_since = None, perf_counter()
        if lane.timer:
            lane.timer.cancel()
            lane.timer = None

    def _lose(self, lane: _Lane, error: OperationalError) -> None:
        """Go on in a new session. If the server is gone, connecting ends the replay."""
        self._disconnect(lane)
        if call := lane.running:
            self._end_call(lane)
            if call.script is not None:
                self._count_error(call.script, CONNECTION_FAILURE, str(error))
            self._advance(lane)

    def _count_error(self, script: int, sqlstate: str, said: str) -> None:
        self._errors[script, sqlstate] += 1
        self._said.setdefault((script, sqlstate), said)

    def _connect(self, lane: _Lane) -> None:
        def connected(future: Future[Link]) -> None:
            self._connected.append((lane, future))
            self._loop.wake()

        self._connecting.submit(Link.open, self._job.login).add_done_callback(connected)

    def _take_link(self, lane: _Lane, future: Future[Link]) -> None:
        lane.link, lane.free_since = future.result(), perf_counter()
        self._loop.watch(lane.link, lane)
        self._advance(lane)

    def _disconnect(self, lane: _Lane) -> None:
        if lane.link:
            self._loop.close(lane.link)
            lane.link = None
