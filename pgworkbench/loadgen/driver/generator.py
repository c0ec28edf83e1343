"""One load, shared among the driver's workers, and their reports put together."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from itertools import chain
from typing import Any

import msgspec

from pgworkbench.domain.errors import InputError, InvalidTrial, WorkbenchError, sentence
from pgworkbench.domain.records.evidence import LoadHost
from pgworkbench.domain.records.histogram import GROWTH
from pgworkbench.domain.records.outcome import ABORTED
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.load import DivergingError, Load, ReplayResult
from pgworkbench.loadgen.driver.workers import LocalWorkers, Worker, on_host
from pgworkbench.loadgen.generator import Invocation, LoadOutput, OnTick, RefusedStatement, Route
from pgworkbench.loadgen.hosts import Host
from pgworkbench.loadgen.latencies import LatencyLog, LatencySums
from pgworkbench.loadgen.summary import ProgressLine, Summary
from pgworkbench.loadgen.together import SummedTicks, split
from pgworkbench.loadgen.worker.jobs import CapturedScript, Login, MixJob, ReplayJob, Sendable
from pgworkbench.measure.host.memory_limit import MemoryLimit
from pgworkbench.sql.passwords import without_passwords
from pgworkbench.system.platforms import PLATFORM

NAME = "pgworkbench-driver"
# One worker sends tens of thousands of statements a second.
_MOST_LOCAL_WORKERS = 8
_PING = Invocation(
    Load((Script("ping"),), transactions=30),
    texts=(),
    seconds=None,
    mix=(CapturedScript([[Sendable(b"SELECT")]], [(1, 1)]),),
)


class _Totals(msgspec.Struct):
    """A worker's last report."""

    seconds: float
    cpu_seconds: float
    scripts: dict[int, LatencySums]
    failed: int
    # Of a mix.
    lag_seconds: float = 0
    refused: tuple[int, int, str, str, int] | None = None
    # Of a replay.
    lags: dict[int, LatencySums] = {}
    client_lag_seconds: float = 0
    server_lag_seconds: float = 0
    errors: list[tuple[int, str, int, str]] = []
    rows: dict[int, int] = {}
    repaired: dict[int, int] = {}
    skipped: int = 0


class _StartingLine:
    """Where workers wait until all have connected."""

    def __init__(self, workers: int) -> None:
        self._missing, self._lock, self._open = workers, threading.Lock(), threading.Event()
        self._is_called_off = False

    def wait(self, keep_alive: Callable[[], None]) -> bool:
        """Return whether the load may start."""
        with self._lock:
            self._missing -= 1
            if not self._missing:
                self._open.set()
        while not self._open.wait(1):
            keep_alive()
        return not self._is_called_off

    def call_off(self) -> None:
        """Let go those who still wait. It does nothing once the load has started."""
        with self._lock:
            self._is_called_off |= not self._open.is_set()
            self._open.set()


class Driver:
    """Runs a mix or a replay in worker processes: on the `hosts` or, with none, on this machine."""

    def __init__(self, hosts: Sequence[Host], local_workers: int, memory_limit: float) -> None:
        self._hosts, self._memory_limit = hosts, memory_limit
        self._most = len(hosts) or min(local_workers, _MOST_LOCAL_WORKERS)
        self._local = LocalWorkers()
        self._round_trips: dict[str, float | None] = {}

    def prepare(self, clients: int) -> None:
        """Start this machine's workers ahead of a load."""
        if not self._hosts:
            self._local.warm_up(self._worker_count(clients))

    def try_hosts(self, route: Route, stop: Stop) -> None:
        """Raise InputError unless each load host can run the driver, and reach the server."""
        for host in self._hosts:
            output = Driver([host], 0, 0).run(_PING, route, lambda _: None, stop)
            if output.status:
                hint = "It must reach the server at the same address as we do."
                if not host.encrypted:
                    hint += " Over tcp:// no password is sent: it needs a password file of its own."
                said = " ".join(output.lines)
                raise InputError(
                    f"The load host {host.name} cannot reach this server. {said}", hint
                )
            self._round_trips[host.name] = output.log.histogram().quantile_ms(0.5)

    def close(self) -> None:
        self._local.close()

    def command(self, invocation: Invocation) -> list[str]:
        where = [f"[{','.join(host.name for host in self._hosts)}]"] if self._hosts else []
        return [*where, *command_words(invocation)]

    def run(self, invocation: Invocation, route: Route, on_tick: OnTick, stop: Stop) -> LoadOutput:
        PLATFORM.allow_open_files(invocation.load.clients + 100)
        jobs = list(self._jobs(invocation, route, stop))
        line, ticks = _StartingLine(len(jobs)), SummedTicks(len(jobs), on_tick)

        def do(number: int) -> tuple[str, Any]:
            try:
                return self._do(number, jobs[number], line, ticks, stop)
            finally:
                line.call_off()
                ticks.leave()

        with ThreadPoolExecutor(len(jobs)) as pool:
            reports = list(pool.map(do, range(len(jobs))))
        stop.check()
        if lost := [content for topic, content in reports if topic == "lost"]:
            return LoadOutput(1, None, [sentence(without_passwords(lost[0]))], LatencyLog())
        totals = [msgspec.convert(content, _Totals, str_keys=True) for _, content in reports]
        return self._output(invocation, totals)

    def _worker_count(self, connections: int) -> int:
        needed = 1 if self._hosts else math.ceil(connections / PLATFORM.most_sockets)
        return max(min(self._most, connections), needed, 1)

    def _jobs(self, invocation: Invocation, route: Route, stop: Stop) -> Iterator[Iterable[object]]:
        """For each worker, its job and what follows that."""
        if feed := invocation.feed:
            assert invocation.load.replay
            workers = self._worker_count(feed.lanes)
            for number in range(workers):
                job = ReplayJob(
                    login=self._login(number, invocation, route, stop),
                    growth=GROWTH,
                    lanes=range(number, feed.lanes, workers),
                    is_paced=invocation.load.replay.speed > 0,
                )
                yield chain([job], feed.blocks(job.lanes), [None])
            return
        for number, share in enumerate(
            split(invocation, self._worker_count(invocation.load.clients))
        ):
            load = share.load
            pairs = zip(load.scripts, share.mix, strict=True)
            yield [
                MixJob(
                    login=self._login(number, invocation, route, stop),
                    growth=GROWTH,
                    scripts=share.mix,
                    weights=[script.weight if bound else 0 for script, bound in pairs],
                    clients=load.clients,
                    seconds=share.seconds,
                    transactions=None if share.seconds else load.transactions,
                    rate=load.rate,
                    seed=share.seed,
                    with_stalls=load.stalls,
                )
            ]

    def _login(self, number: int, invocation: Invocation, route: Route, stop: Stop) -> Login:
        if not self._hosts:
            return Login(*route.client(stop), {}, invocation.prefix)
        conninfo, files, variables = route.elsewhere(
            stop, with_password=self._hosts[number].encrypted
        )
        return Login(conninfo, variables, files, invocation.prefix)

    def _do(
        self,
        number: int,
        job: Iterable[object],
        line: _StartingLine,
        ticks: SummedTicks,
        stop: Stop,
    ) -> tuple[str, Any]:
        host = self._hosts[number] if self._hosts else None
        started: AbstractContextManager[Worker] = on_host(host) if host else self._local.borrowed()
        with started as worker, stop.interrupting(worker.end), ExitStack() as stack:
            memory = worker.child and MemoryLimit(worker.child, self._memory_limit)
            if memory:
                stack.enter_context(memory)
            topic, content = worker.do(job, line.wait, lambda tick: ticks.add(ProgressLine(*tick)))
        stop.check()
        if memory:
            memory.check_generator("the driver")
        if not topic and host:
            raise InvalidTrial(ABORTED, f"The load host {host.name} was lost.")
        if not topic:
            detail = "".join(worker.stray_lines[-1:])
            raise WorkbenchError(
                "The driver's process has ended.", "Resume the run.", detail=detail
            )
        return topic, content

    def _output(self, invocation: Invocation, totals: Sequence[_Totals]) -> LoadOutput:
        log = LatencyLog.of_sums(each.scripts for each in totals)
        count, failed = log.count(), sum(each.failed for each in totals)
        refused = next((_refusal(*each.refused) for each in totals if each.refused), None)
        lag_ms = 1000 * sum(each.lag_seconds for each in totals) / max(count + failed, 1)
        summary = Summary(
            transactions=count,
            failed=failed,
            tps=count / max(each.seconds for each in totals),
            latency_ms=log.mean_ms(),
            lag_ms=lag_ms if invocation.load.rate else None,
            aborted=refused is not None,
        )
        shares = [each.cpu_seconds / each.seconds for each in totals]
        pairs = zip(self._hosts, shares, strict=False)
        return LoadOutput(
            status=2 if refused else 0,
            summary=summary,
            lines=[],
            log=log,
            busiest_thread=None if self._hosts else max(shares),
            all_threads=None if self._hosts else sum(shares),
            hosts=tuple(
                LoadHost(host.name, None, share, self._round_trips.get(host.name))
                for host, share in pairs
            ),
            refused=refused,
            replay=_replay_result(invocation, totals) if invocation.feed else None,
        )


def command_words(invocation: Invocation) -> list[str]:
    """What the driver does, in the form of a command, for the review and the log."""
    load = invocation.load
    if load.replay:
        return [NAME, "replay", f"connections={load.clients}", f"speed={load.replay.speed:g}"]
    words = [NAME, "mix", f"scripts={len(load.scripts)}", f"clients={load.clients}"]
    words += [f"seconds={invocation.seconds}"] if invocation.seconds else []
    words += [f"rate={load.rate:g}"] if load.rate else []
    return words + ([f"seed={invocation.seed}"] if invocation.seed else [])


def said_by_server(text: str) -> str:
    """The parts of a server's error, which come a line each, as sentences."""
    return " ".join(sentence(without_passwords(part)) for part in text.splitlines() if part.strip())


def _refusal(script: int, statement: int, sqlstate: str, said: str, line: int) -> RefusedStatement:
    return RefusedStatement(script, statement, sqlstate, said_by_server(said), line)


def _replay_result(invocation: Invocation, totals: Sequence[_Totals]) -> ReplayResult:
    names = [script.name for script in invocation.load.scripts]
    errors, said = Counter[tuple[int, str]](), dict[tuple[int, str], str]()
    rows, repaired = Counter[str](), Counter[str]()
    for each in totals:
        rows.update({names[script]: count for script, count in each.rows.items()})
        repaired.update({names[script]: count for script, count in each.repaired.items()})
        for script, sqlstate, count, words in each.errors:
            errors[script, sqlstate] += count
            said[script, sqlstate] = said_by_server(words)
    return ReplayResult(
        seconds=max(each.seconds for each in totals),
        lags=LatencyLog.of_sums(each.lags for each in totals).histogram(),
        client_lag_seconds=sum(each.client_lag_seconds for each in totals),
        server_lag_seconds=sum(each.server_lag_seconds for each in totals),
        errors=tuple(
            DivergingError(names[script], sqlstate, count, said[script, sqlstate])
            for (script, sqlstate), count in errors.most_common()
        ),
        rows=dict(rows),
        repaired=dict(repaired),
        skipped=sum(each.skipped for each in totals),
    )
