"""What is measured: metrics, live series and the estimates made from trials."""

from enum import StrEnum

from msgspec import Struct

from pgworkbench.domain.units import Unit


class Better(StrEnum):
    """The direction in which a metric improves."""

    HIGHER = "higher"
    LOWER = "lower"


class Metric(Struct, frozen=True):
    """A quantity with a name. Without `better` it is reported and never judged."""

    name: str
    label: str
    unit: Unit
    better: Better | None = None
    # Sizes and counts that do not vary between trials get no statistics.
    exact: bool = False
    # A latency percentile: its value comes from the trials' merged histograms.
    quantile: float | None = None
    # What a gain is paid with, such as space. A tie goes to the candidate that has less of it.
    cost: bool = False
    # Whether a case's value counts as exact once every round has given the same.
    exact_if_repeated: bool = False


class Estimate(Struct, frozen=True):
    """One metric of one case. `low` and `high` bound a 95% interval, where there is one."""

    value: float
    low: float | None
    high: float | None
    trials: tuple[float, ...]


TPS = Metric("tps", "Transactions per second", Unit.PER_SECOND, Better.HIGHER)
LATENCY = Metric("latency_ms", "Mean latency", Unit.MILLISECONDS, Better.LOWER)
P50 = Metric("p50_ms", "Median latency", Unit.MILLISECONDS, Better.LOWER, quantile=0.5)
P95 = Metric("p95_ms", "p95 latency", Unit.MILLISECONDS, Better.LOWER, quantile=0.95)
P99 = Metric("p99_ms", "p99 latency", Unit.MILLISECONDS, Better.LOWER, quantile=0.99)
# Only by statement, from pg_stat_statements.
STATEMENT_TIME = Metric("statement_ms", "Mean time", Unit.MILLISECONDS, Better.LOWER)
# Inserted, updated or deleted. It is never judged: it says whether two cases did the same work.
ROWS_WRITTEN = Metric("rows_written", "Rows written per transaction", Unit.COUNT)
# Where statements are timed one at a time: the mean of their times, weighted by their calls.
CALL_TIME = Metric("call_ms", "Time per call", Unit.MILLISECONDS, Better.LOWER)
