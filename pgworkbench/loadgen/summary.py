"""What a load generator reports: a line each second, and a summary at its end."""

from msgspec import Struct


class ProgressLine(Struct, frozen=True, gc=False):
    """A progress line. With --progress-timestamp, `seconds` counts from the epoch."""

    seconds: float
    tps: float
    latency_ms: float | None = None
    lag_ms: float | None = None
    skipped: int = 0
    failed: int = 0


class Summary(Struct, frozen=True, kw_only=True):
    """The summary of one invocation.

    What it did not report is None, as `tps` is after no transaction.
    """

    version: str = ""
    server_version: str = ""
    script: str = ""
    query_mode: str = ""
    clients: int | None = None
    threads: int | None = None
    scale: int | None = None
    # As asked for, not as run; None with -t.
    duration: float | None = None
    transactions: int = 0
    failed: int = 0
    retried: int = 0
    skipped: int = 0
    tps: float | None = None
    latency_ms: float | None = None
    latency_stddev_ms: float | None = None
    lag_ms: float | None = None
    aborted: bool = False
    errors: tuple[str, ...] = ()
    ticks: tuple[ProgressLine, ...] = ()
