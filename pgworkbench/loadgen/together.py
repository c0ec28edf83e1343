"""Several processes that make one load together."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from statistics import fmean

from msgspec import structs

from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.load import Load
from pgworkbench.loadgen.generator import Invocation, LoadGenerator, LoadOutput, Route
from pgworkbench.loadgen.latencies import LatencyLog
from pgworkbench.loadgen.summary import ProgressLine, Summary
from pgworkbench.sql.statements import may_write


class SummedTicks:
    """Adds up the processes' figures for each second, and reports them once all of them have."""

    def __init__(self, processes: int, on_tick: Callable[[ProgressLine], None]) -> None:
        self._processes, self._on_tick, self._lock = processes, on_tick, threading.Lock()
        self._seconds: dict[int, list[ProgressLine]] = defaultdict(list)
        self._latest = 0
        # For each process that has ended, the latest second that any had reported by then.
        self._ends: list[int] = []

    def add(self, tick: ProgressLine) -> None:
        with self._lock:
            self._seconds[second := round(tick.seconds)].append(tick)
            self._latest = max(self._latest, second)
            ended = sum(end < second for end in self._ends)
            if len(self._seconds[second]) + ended >= self._processes:
                ticks = self._seconds.pop(second)
                tps = sum(each.tps for each in ticks)
                latency_ms = _mean([(each.latency_ms, each.tps) for each in ticks])
                lag_ms = _mean([(each.lag_ms, each.tps) for each in ticks])
                self._on_tick(ProgressLine(second, tps, latency_ms, lag_ms))

    def leave(self) -> None:
        """Wait no more for one of the processes, as when its share of a replay is over."""
        with self._lock:
            self._ends.append(self._latest)


def _mean(weighted: Sequence[tuple[float | None, float]]) -> float | None:
    known = [(value, weight) for value, weight in weighted if value is not None and weight]
    return fmean(*zip(*known, strict=True)) if known else None


def merged_summary(summaries: Sequence[Summary]) -> Summary:
    def mean(field: str) -> float | None:
        return _mean([(getattr(each, field), each.transactions) for each in summaries])

    return Summary(
        tps=sum(each.tps or 0 for each in summaries),
        latency_ms=mean("latency_ms"),
        lag_ms=mean("lag_ms"),
        aborted=any(each.aborted for each in summaries),
        transactions=sum(each.transactions for each in summaries),
        failed=sum(each.failed for each in summaries),
        retried=sum(each.retried for each in summaries),
        skipped=sum(each.skipped for each in summaries),
    )


def split(invocation: Invocation, hosts: int) -> Iterator[Invocation]:
    """Divide a load's clients among the hosts, and its rate in proportion.

    With fewer clients than hosts, some hosts get nothing.
    """
    load = invocation.load
    for number in range(min(hosts, load.clients)):
        clients = load.clients // hosts + (1 if number < load.clients % hosts else 0)
        share = replace(load, clients=clients, rate=load.rate * clients / load.clients)
        yield replace(
            invocation, load=share, seed=invocation.seed and invocation.seed + number * 10**9
        )


def reads_and_writes(load: Load) -> tuple[list[int], list[int]]:
    """The numbers of the scripts that only read, and of those that write."""
    writes = [
        number
        for number, script in enumerate(load.scripts)
        if may_write(script) or script.name in load.hidden_writers
    ]
    return [number for number in range(len(load.scripts)) if number not in writes], writes


def run_reads_apart(
    generator: LoadGenerator,
    invocation: Invocation,
    route: Route,
    on_tick: Callable[[ProgressLine], None],
    stop: Stop,
) -> LoadOutput:
    """Run a load as two, each with half of the clients: one for its reads, one for its writes."""
    groups = [group for group in reads_and_writes(invocation.load) if group]
    shares = [_share(invocation, group, len(groups)) for group in groups]
    ticks = SummedTicks(len(shares), on_tick)
    with ThreadPoolExecutor(len(shares)) as pool:
        results = list(pool.map(lambda share: generator.run(share, route, ticks.add, stop), shares))
    summaries = [result.summary for result in results if result.summary]
    return LoadOutput(
        status=max(abs(result.status) for result in results),
        summary=merged_summary(summaries) if len(summaries) == len(results) else None,
        lines=[line for result in results for line in result.lines],
        log=LatencyLog.merged(result.log for result in results),
        busiest_thread=max((r.busiest_thread for r in results if r.busiest_thread), default=None),
        refused=next((result.refused for result in results if result.refused), None),
    )


def _share(invocation: Invocation, group: Sequence[int], groups: int) -> Invocation:
    """The part of a load that runs these scripts. The others get weight 0, so numbers stay."""
    load = invocation.load
    scripts = tuple(
        script if number in group else structs.replace(script, weight=0)
        for number, script in enumerate(load.scripts)
    )
    share = sum(each.weight for each in scripts) / sum(each.weight for each in load.scripts)
    clients = max(load.clients // groups, 1)
    return replace(
        invocation, load=replace(load, scripts=scripts, clients=clients, rate=load.rate * share)
    )
