"""A load, and what it measured."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pgworkbench.domain.records.histogram import Histogram
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.workload.probes import Probe
from pgworkbench.domain.workload.saved import WorkloadSnapshot
from pgworkbench.domain.workload.session_events import EventResult, SessionEvent

BUILTINS = ("tpcb-like", "simple-update", "select-only")
QueryProtocol = Literal["simple", "extended", "prepared"]


def builtin(name: str) -> Script:
    return Script(name, builtin=name)


@dataclass(frozen=True)
class Replaying:
    """How a captured workload is replayed."""

    snapshot: WorkloadSnapshot
    # 1 is as logged, and 0 without pauses.
    speed: float
    # Only so many of the capture's first seconds; 0 for all.
    length: float
    # The seconds after which a call gives up waiting for a lock.
    lock_timeout: float


@dataclass(frozen=True)
class Alternation:
    """How the statements are compared one at a time, with the cases taking turns at each."""

    # What a round should take at least. One of many statements takes longer.
    round_seconds: float
    # The seconds after which one execution is cancelled.
    timeout: float
    # The suspects' rounds for each first round. Their intervals are corrected for their number.
    retests: int = 2
    # Whether a write to a copy is committed where it can be sent again, and not rolled back.
    commits: bool = False


@dataclass(frozen=True)
class Load:
    """A load: its scripts, its clients and how long it runs.

    It runs for `transactions` per client if given, else for `seconds`, else for the run's duration.
    """

    scripts: tuple[Script, ...]
    clients: int = 1
    seconds: float | None = None
    transactions: int | None = None
    # Arrivals per second over all clients; 0 for a closed loop.
    rate: float = 0
    protocol: QueryProtocol = "simple"
    # Log each transaction, for percentiles. That costs the fastest statements some TPS.
    latencies: bool = False
    # Read each statement's time from pg_stat_statements, where it is there.
    statements: bool = False
    # The role to run as, such as the one that a ScratchRole step made.
    role: str = ""
    # What happens beside it, after the warm-up.
    probes: tuple[Probe, ...] = ()
    events: tuple[SessionEvent, ...] = ()
    # Log every transaction however long it runs, to find the longest stall. It needs `latencies`.
    stalls: bool = False
    # Give the scripts that read clients of their own, so that no read queues behind a write.
    reads_apart: bool = False
    # For that, the names of the scripts that write although their text does not show it.
    hidden_writers: frozenset[str] = frozenset()
    # With this, the scripts' captured calls run once each, in place of a mix.
    replay: Replaying | None = None
    # With this, the engine runs each script by itself, in all cases of a round together.
    alternation: Alternation | None = None

    @property
    def is_timed(self) -> bool:
        """Whether it runs for a time, and not until its transactions or its calls are done."""
        return not (self.transactions or self.replay or self.alternation)


@dataclass(frozen=True)
class ScriptResult:
    """The transaction count and latencies of one script of a load."""

    transactions: int
    latency_ms: float | None
    stddev_ms: float | None
    # Of a large workload, only the worst statements have one: each takes kilobytes in every trial.
    histogram: Histogram | None


@dataclass(frozen=True)
class StatementTimes:
    """One statement's execution time, from pg_stat_statements."""

    mean_ms: float
    stddev_ms: float


@dataclass(frozen=True)
class DivergingError:
    """An error of a script's calls that the log did not have. `said` is only to be shown."""

    script: str
    sqlstate: str
    count: int
    said: str = field(repr=False)


@dataclass(frozen=True)
class ReplayResult:
    """What a replay measured besides its latencies. The mappings are by script name."""

    seconds: float
    # How much later than its time each call started; empty without pauses.
    lags: Histogram
    # The sums of those lags, by who was behind.
    client_lag_seconds: float
    server_lag_seconds: float
    errors: tuple[DivergingError, ...]
    # The rows that were returned or changed.
    rows: Mapping[str, int]
    # The calls that had failed in the log, and did not now.
    repaired: Mapping[str, int]
    # The calls that were not sent, since their transaction had failed.
    skipped: int


@dataclass(frozen=True)
class LoadResult:
    """What a load measured."""

    tps: float
    latency_ms: float
    stddev_ms: float | None
    transactions: int
    # With `latencies`: by script name, and under "" for all of them.
    scripts: Mapping[str, ScriptResult] = field(default_factory=dict)
    # By their text, without constants.
    statements: Mapping[str, StatementTimes] = field(default_factory=dict)
    # In all. WAL is the whole server's, and temporary files are the database's.
    wal_bytes: int | None = None
    temp_bytes: int | None = None
    # No more rows than this were inserted, updated or deleted.
    most_rows_changed: int | None = None
    # With `stalls`, in seconds: the longest latency from a transaction's scheduled start.
    longest_stall: float | None = None
    # With `reads_apart` too, where there are such scripts.
    read_stall: float | None = None
    write_stall: float | None = None
    events: tuple[EventResult, ...] = ()
    replay: ReplayResult | None = None
