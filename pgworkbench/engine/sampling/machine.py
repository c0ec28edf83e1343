"""The server's machine: its live series, and the evidence of noise."""

import time
from collections.abc import Mapping
from typing import Any

from pgworkbench.domain.records import series
from pgworkbench.domain.records.evidence import MachineSeen
from pgworkbench.engine.sampling.sampler import Collector, SampleContext
from pgworkbench.measure.host.machine_counters import MachineCounters, growth, on_battery

_SMALL_QUERY = "SELECT count(*) FROM pg_catalog.generate_series(1, 20000)"
# CPU time is counted in hundredths of a second.
_SHORTEST_INTERVAL = 0.3


class MachineCollector(Collector):
    """Samples the CPU, memory and disks of the server's machine."""

    def __init__(self) -> None:
        self._first: MachineCounters | None = None
        self._last: MachineCounters | None = None
        self._small_query_ms: float | None = None

    def begin(self, context: SampleContext) -> None:
        self._first = self._last = _read(context)
        if self._first is None and self._small_query_ms is None:
            self._small_query_ms = min(_timed(context) for _ in range(3))

    def sample(self, context: SampleContext) -> None:
        last = self._last
        if (
            not last
            or time.monotonic() - last.at < _SHORTEST_INTERVAL
            or not (now := _read(context))
        ):
            return
        self._last, seconds = now, now.at - last.at
        if shares := now.shares_since(last):
            context.add_point(series.CPU_SERIES.name, 100 * shares[0])
            if shares[1] is not None:
                context.add_point(series.STEAL_SERIES.name, 100 * shares[1])
        if now.memory_used is not None:
            context.add_point(series.MACHINE_MEMORY_SERIES.name, now.memory_used)
        for kind, before, after in (
            (series.DISK_WRITE_SERIES, last.written_bytes, now.written_bytes),
            (series.DISK_READ_SERIES, last.read_bytes, now.read_bytes),
        ):
            if (rate := growth(before, after, per=seconds)) is not None:
                context.add_point(kind.name, rate)

    def end(self, context: SampleContext) -> Mapping[str, Any]:
        self.sample(context)
        first, last = self._first, _read(context)
        if not (first and last):
            return {"machine": MachineSeen(small_query_ms=self._small_query_ms)}
        busy, steal = last.shares_since(first) or (None, None)
        swapped = growth(first.swapped_bytes, last.swapped_bytes)
        seconds = last.at - first.at
        seen = MachineSeen(
            cores=context.server.facts.cores,
            busy=busy,
            steal=steal,
            swapped_bytes=None if swapped is None else round(swapped),
            throttled=growth(first.throttled_seconds, last.throttled_seconds, per=seconds),
            on_battery=context.server.capabilities.local and on_battery(),
        )
        return {"machine": seen}


def _read(context: SampleContext) -> MachineCounters | None:
    machine = context.server.machine
    return machine.counters(context.session) if machine else None


def _timed(context: SampleContext) -> float:
    start = time.perf_counter()
    context.session.query(_SMALL_QUERY)
    return 1000 * (time.perf_counter() - start)
