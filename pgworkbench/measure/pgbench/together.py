"""Several pgbench processes that make one load together."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from statistics import fmean

from msgspec import structs

from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.load import Load
from pgworkbench.measure.pgbench.local import (
    Generator,
    Invocation,
    PgbenchResult,
    Route,
)
from pgworkbench.measure.pgbench.log import LatencyLog
from pgworkbench.measure.pgbench.output import ProgressLine, Summary
from pgworkbench.sql.statements import may_write


class SummedTicks:
    """Adds up the processes' TPS for each second, and reports it once all of them have."""

    def __init__(self, processes: int, on_tick: Callable[[ProgressLine], None]) -> None:
        self._processes, self._on_tick, self._lock = processes, on_tick, threading.Lock()
        self._seconds: dict[int, list[float]] = defaultdict(list)

    def add(self, tick: ProgressLine) -> None:
        with self._lock:
            self._seconds[second := round(tick.seconds)].append(tick.tps)
            if len(self._seconds[second]) == self._processes:
                self._on_tick(ProgressLine(second, sum(self._seconds.pop(second))))


def merged_summary(summaries: Sequence[Summary]) -> Summary:
    def mean(field: str) -> float | None:
        found = [(getattr(each, field), each.transactions) for each in summaries]
        known = [(value, weight) for value, weight in found if value is not None and weight]
        return fmean(*zip(*known, strict=True)) if known else None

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


def reads_and_writes(load: Load) -> tuple[list[int], list[int]]:
    """The numbers of the scripts that only read, and of those that write."""
    writes = [
        number
        for number, script in enumerate(load.scripts)
        if may_write(script) or script.name in load.hidden_writers
    ]
    return [number for number in range(len(load.scripts)) if number not in writes], writes


def run_reads_apart(
    generator: Generator,
    invocation: Invocation,
    route: Route,
    on_tick: Callable[[ProgressLine], None],
    stop: Stop,
) -> PgbenchResult:
    """Run a load as two, each with half of the clients: one for its reads, one for its writes."""
    groups = [group for group in reads_and_writes(invocation.load) if group]
    shares = [_share(invocation, group, len(groups)) for group in groups]
    ticks = SummedTicks(len(shares), on_tick)
    with ThreadPoolExecutor(len(shares)) as pool:
        results = list(pool.map(lambda share: generator.run(share, route, ticks.add, stop), shares))
    summaries = [result.summary for result in results if result.summary]
    return PgbenchResult(
        status=max(abs(result.status) for result in results),
        summary=merged_summary(summaries) if len(summaries) == len(results) else None,
        lines=[line for result in results for line in result.lines],
        log=LatencyLog.merged(result.log for result in results),
        busiest_thread=max((r.busiest_thread for r in results if r.busiest_thread), default=None),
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
