"""What was seen beside each trial, for the validity checks. None means "could not be read"."""

from msgspec import Struct

# More than monitoring makes.
FOREIGN_COMMITS_A_SECOND = 50


class LoadHost(Struct, frozen=True):
    """Another machine that generated load.

    `cpu` is a share of the whole machine, and `busiest_thread` a share of one core.
    """

    name: str
    cpu: float | None = None
    busiest_thread: float | None = None
    # From there to the server, and its clock against ours.
    round_trip_ms: float | None = None
    clock_offset_ms: float | None = None


class LoadSeen(Struct, frozen=True, kw_only=True):
    """A trial's load: how it was set up, what it achieved and the CPU that it used."""

    clients: int
    seconds: float | None
    rate: float
    builtins: tuple[str, ...]
    scale: int
    # For one transaction.
    round_trips: float
    tps: float | None
    latency_ms: float | None
    lag_ms: float | None
    transactions: int
    failed: int
    retried: int
    skipped: int
    ticks: tuple[float, ...]
    # Shares of one core that the generator used on this machine.
    busiest_thread: float | None
    all_threads: float | None
    hosts: tuple[LoadHost, ...] = ()
    is_replay: bool = False


class Hold(Struct, frozen=True):
    """A transaction that stayed the oldest for at least `seconds`.

    `transactions` is the age of its xmin.
    """

    seconds: float
    transactions: int
    ours: bool


class Activity(Struct, frozen=True, kw_only=True):
    """A summary of a trial's samples of pg_stat_activity. Each count is a number of samples."""

    looks: int
    # Of our own sessions, by `Type: event`.
    waits: dict[str, int]
    foreign: int
    autovacuum: int
    # By how many transactions a foreign snapshot aged while it stayed the oldest.
    held_back: int
    # The longest hold that was seen at all, also of the workload's own sessions.
    longest_hold: Hold | None = None


class Counters(Struct, frozen=True, kw_only=True):
    """How the server's cumulative statistics changed during a trial."""

    seconds: float
    checkpoint: bool | None
    wal_bytes: int | None
    # How long a checkpoint cycle would take at this rate of WAL.
    cycle_seconds: float | None
    # At least so many were not ours.
    foreign_commits: int
    autovacuums: int
    reset: bool
    # By how many the dead rows of the run's tables grew.
    dead_tuples: int = 0


class Start(Struct, frozen=True):
    """The size and the dead rows of the run's tables when a trial began."""

    bytes: int
    dead_tuples: int


class MachineSeen(Struct, frozen=True, kw_only=True):
    """How busy the server's machine was during a trial, in shares of the whole machine.

    Where its counters cannot be read, the time of a small query stands in.
    """

    cores: int | None = None
    busy: float | None = None
    steal: float | None = None
    swapped_bytes: int | None = None
    throttled: float | None = None
    on_battery: bool = False
    small_query_ms: float | None = None


class Evidence(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Everything that was observed during one trial for the validity checks."""

    load: LoadSeen | None = None
    activity: Activity | None = None
    counters: Counters | None = None
    start: Start | None = None
    machine: MachineSeen | None = None
    pooler: bool = False
    local: bool = False
    # What the data's text was sorted by.
    locale: str = ""
    # Whether the trial read its settings back, and whether it claimed a cold cache.
    settings_read: bool = False
    cold: bool = False
    # When the measured part began, in seconds since the run did.
    began: float | None = None
