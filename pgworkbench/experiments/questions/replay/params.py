"""The replay's parameters and metrics."""

from dataclasses import dataclass, replace
from typing import Any

from msgspec import structs

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.kinds import Duration, Number
from pgworkbench.domain.experiment.params import Param, Values
from pgworkbench.domain.experiment.sql_kinds import Scripts, saved_reference
from pgworkbench.domain.records.metrics import LATENCY, P50, P95, P99, TPS, Better, Metric
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.workloads import WorkloadSource
from pgworkbench.domain.units import Unit
from pgworkbench.domain.workload.saved import WorkloadSnapshot, snapshot_of
from pgworkbench.experiments.questions.replay import example
from pgworkbench.experiments.shared import workload


@dataclass(frozen=True)
class CapturedTraffic(Scripts):
    """A saved workload that came from a log, with all the statements that a replay sends."""

    def parse(self, raw: object) -> tuple[Script, ...]:
        raw = example.example() if raw == example.NAME else raw
        if not isinstance(raw, WorkloadSnapshot) and saved_reference(raw):
            return super().parse(raw)
        if not isinstance(raw, WorkloadSnapshot) or raw.workload.source is not WorkloadSource.LOG:
            raise InputError(
                "must be a workload from a log: only a log has sessions and times.",
                "Import a log, or run these statements as a mix, as in setting-sweep.",
            )
        if not raw.is_whole:
            raise InputError(
                "cannot be only some statements: a replay sends whole sessions.",
                "Run it without worst and only, or leave statements out of the saved workload.",
            )
        if not raw.mix:
            raise InputError("has no query to replay.", "Take some of its statements in again.")
        return raw.replayed

    def dump(self, value: tuple[Script, ...]) -> Any:
        return example.NAME if is_example(value) else super().dump(value)

    def text(self, value: tuple[Script, ...]) -> str:
        return example.NAME if is_example(value) else super().text(value)

    def describe(self) -> str:
        return "a workload from a log, given with --workload, or example"


def is_example(scripts: tuple[Script, ...]) -> bool:
    return snapshot_of(scripts) is example.example()


TRAFFIC: Param[tuple[Script, ...]] = Param(
    workload.SCRIPTS.name,
    "Traffic",
    CapturedTraffic(),
    default=lambda _: example.example().replayed,
    help="Each trial sends every call once, in its own session and at its own time. Give it the "
    "data of the moment at which the log begins.",
)
SPEED = Param(
    "speed",
    "Speed",
    Number(0, 10_000),
    default=1.0,
    help="1 is as logged, and 2 is twice as fast. With 0 there are no pauses.",
)
LENGTH = Param(
    "length",
    "Only the first",
    Duration(),
    default=0.0,
    help="How much of the log a trial replays, such as 5min. With 0, all of it.",
)
LOCK_TIMEOUT = Param(
    "lock_wait",
    "Longest wait for a lock",
    Duration(0.01, 3600),
    default=5.0,
    help="A call that waits longer fails, and the rest of its transaction is skipped.",
    advanced=True,
)
SETTINGS = replace(
    workload.SETTINGS,
    help="Give a setting several values to compare them. With none, nothing is changed.",
    advanced=False,
    takes_other_names=True,
)
SECONDS = Metric("seconds", "Time of the replay", Unit.SECONDS, Better.LOWER)
LAG = Metric("lag_p99_ms", "Lag of 99% of the calls", Unit.MILLISECONDS)
ERRORS = Metric("errors", "Errors that the log did not have", Unit.COUNT)
CALLS_PER_SECOND = structs.replace(TPS, label="Calls per second")


def metrics(values: Values) -> tuple[Metric, ...]:
    """At a set pace every case takes as long, so latency decides."""
    first = (LATENCY, SECONDS) if values[SPEED] else (SECONDS, LATENCY)
    return (*first, CALLS_PER_SECOND, P50, P95, P99, LAG, ERRORS)
