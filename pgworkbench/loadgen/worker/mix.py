"""Running a weighted mix of scripts, by pgbench's rules for rates, failures and the end."""

import heapq
import math
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate
from random import Random
from time import perf_counter

from psycopg import OperationalError

from pgworkbench.loadgen.worker.jobs import ROLLBACK, MixJob, Sendable
from pgworkbench.loadgen.worker.link import CONNECTION_FAILURE, Link, ServerError
from pgworkbench.loadgen.worker.loop import EventLoop, Latencies, LoadClock

# A serialization failure and a deadlock fail their transaction, and not the load.
_PASSING = ("40001", "40P01")
LEFT_OPEN = ServerError("", "The script ends inside a transaction")
# A float holds no more whole numbers than this.
_EXACT = 2**52


class _Client:
    __slots__ = ("at", "done", "due", "has_failed", "link", "script", "statements")

    def __init__(self, link: Link) -> None:
        self.link = link
        self.statements: Sequence[Sendable] = ()
        self.script = self.at = self.done = 0
        self.due = 0.0
        self.has_failed = False


class Mix:
    """One worker's share of a mix. Making one connects its clients."""

    def __init__(self, job: MixJob, loop: EventLoop) -> None:
        self._job, self._loop, self._random = job, loop, Random(job.seed)
        self._cumulative = list(accumulate(job.weights))
        self._latencies = Latencies(job.growth)
        self._clients: list[_Client] = []
        for _ in range(job.clients):
            loop.check()
            self._clients.append(client := _Client(Link.open(job.login)))
            loop.watch(client.link, client)
        self._sleeping: list[tuple[float, int, _Client]] = []
        self._active, self._failed, self._lag = job.clients, 0, 0.0
        self._refused: list[object] | None = None

    def run(self) -> dict[str, object]:
        job, loop, sleeping = self._job, self._loop, self._sleeping
        clock = self._clock = LoadClock()
        self._end = clock.began + job.seconds if job.seconds else math.inf
        self._arrival = clock.began
        for client in self._clients:
            self._schedule(client, clock.began)
        # At a fixed rate the last transaction may be over before the time is.
        last_tick = self._end + 0.5 if job.seconds else 0
        while (self._active or clock.next_tick < last_tick) and not self._refused:
            now = perf_counter()
            if now >= clock.next_tick:
                clock.tick()
                continue
            while sleeping and sleeping[0][0] <= now:
                self._begin(heapq.heappop(sleeping)[2], now)
            until = min(sleeping[0][0], clock.next_tick) if sleeping else clock.next_tick
            for client in loop.wait(until - now, exactly=bool(sleeping)):
                try:
                    if client.link.receive() and client.statements:
                        self._go_on(client)
                except OperationalError as error:
                    self._refused = [client.script, client.at, CONNECTION_FAILURE, str(error), 1]
        return clock.totals() | {
            "scripts": self._latencies.plain(),
            "failed": self._failed,
            "lag_seconds": self._lag,
            "refused": self._refused,
        }

    def _schedule(self, client: _Client, now: float) -> None:
        """Give a free client its next transaction, unless the load is over."""
        job, client.statements = self._job, ()
        if job.rate:
            self._arrival += self._random.expovariate(job.rate)
        client.due = self._arrival if job.rate else now
        if now >= self._end or client.due >= self._end or client.done == job.transactions:
            self._active -= 1
        elif client.due > now:
            heapq.heappush(self._sleeping, (client.due, id(client), client))
        else:
            self._begin(client, now)

    def _begin(self, client: _Client, now: float) -> None:
        random, cumulative = self._random.random, self._cumulative
        client.script = bisect(cumulative, random() * cumulative[-1])
        script = self._job.scripts[client.script]
        assert script
        picks = [
            low + int(random() * (high - low + 1))
            if high - low < _EXACT
            else self._random.randint(low, high)
            for low, high in script.ranges
        ]
        client.statements, client.at = script.statements_for(picks), 0
        if self._job.rate:
            self._lag += now - client.due
            self._clock.lag += now - client.due
        else:
            # Drawing the values is the client's time, and not the server's.
            client.due = perf_counter()
        client.link.send(client.statements[0])

    def _go_on(self, client: _Client) -> None:
        link = client.link
        if error := link.error:
            if error.sqlstate not in _PASSING:
                self._refused = self._refused or [client.script, client.at, *error]
                return
            client.has_failed = True
            client.statements, client.at = () if link.is_idle else (ROLLBACK,), -1
        client.at += 1
        if client.at < len(client.statements):
            link.send(client.statements[client.at])
            return
        now, clock = perf_counter(), self._clock
        if not link.is_idle:
            self._refused = self._refused or [client.script, client.at - 1, *LEFT_OPEN]
            return
        if client.has_failed:
            self._failed += 1
            client.has_failed = False
        else:
            due = clock.epoch + client.due if self._job.with_stalls else None
            self._latencies.add(client.script, now - client.due, due)
            clock.count += 1
            clock.latency += now - client.due
        client.done += 1
        self._schedule(client, now)
