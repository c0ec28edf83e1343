"""The seam between the engine and whatever makes the load."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import psutil

from pgworkbench.domain.records.evidence import LoadHost
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.load import Load, ReplayResult
from pgworkbench.loadgen.latencies import LatencyLog
from pgworkbench.loadgen.summary import ProgressLine, Summary
from pgworkbench.loadgen.worker.jobs import MixScript, ReplayFeed, SettingsPrefix
from pgworkbench.servers.client_tools import Portable, portable
from pgworkbench.servers.endpoint import Endpoint

OnTick = Callable[[ProgressLine], None]


@dataclass(frozen=True)
class Invocation:
    """All that a generator is told, except where the server is. It may hold the user's data."""

    load: Load
    # For pgbench: the text of each of the load's scripts; empty for a built-in one.
    texts: tuple[str, ...] = field(repr=False)
    # None when the load counts transactions, or is a replay.
    seconds: float | None
    seed: int = 0
    scale: int = 1
    # For our driver: each script with its values, None if it is left out; or the calls to replay.
    mix: tuple[MixScript | None, ...] = field(default=(), repr=False)
    feed: ReplayFeed | None = field(default=None, repr=False)
    prefix: SettingsPrefix | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Route:
    """Where a generator connects, and as which session."""

    endpoint: Endpoint
    dbname: str | None
    application_name: str
    settings: Mapping[str, str]

    def client(self, stop: Stop) -> tuple[str, dict[str, str]]:
        return self.endpoint.client(
            dbname=self.dbname,
            application_name=self.application_name,
            settings=self.settings,
            stop=stop,
        )

    def elsewhere(self, stop: Stop, *, with_password: bool) -> Portable:
        """The connection in a form that a generator on another machine can use."""
        options = self.endpoint.direct_options(
            self.dbname, self.application_name, self.settings, stop
        )
        return portable(options, with_password=with_password)


@dataclass(frozen=True)
class RefusedStatement:
    """The error that ended one of our driver's loads. `said` can quote the user's rows."""

    script: int
    # Which of the script's statements it was, counted from 0.
    statement: int
    sqlstate: str
    said: str = field(repr=False)
    # The line of the statement that the server pointed at, counted from 1.
    line: int = 1


@dataclass(frozen=True)
class LoadOutput:
    """The result of one invocation. If it has no summary, `lines` or `refused` say why."""

    status: int
    summary: Summary | None
    lines: Sequence[str]
    log: LatencyLog
    # The share of one core that the generator's busiest thread used, and that all of them did.
    busiest_thread: float | None = None
    all_threads: float | None = None
    # For the validity report: one entry for each other machine that made load.
    hosts: tuple[LoadHost, ...] = ()
    refused: RefusedStatement | None = None
    replay: ReplayResult | None = None


class LoadGenerator(Protocol):
    """What makes a load: pgbench or our own driver, on this machine or on others."""

    def command(self, invocation: Invocation) -> list[str]:
        """The command line for the log, without the connection."""

    def run(
        self, invocation: Invocation, route: Route, on_tick: OnTick, stop: Stop
    ) -> LoadOutput: ...


def default_threads(beside_server: bool) -> int:
    return max((psutil.cpu_count() or 1) // (2 if beside_server else 1), 1)
