"""One invocation of real pgbench, on this machine."""

import math
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import psutil

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.evidence import LoadHost
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.domain.workload.load import Load
from pgworkbench.measure.host.memory_limit import MemoryLimit
from pgworkbench.measure.pgbench.log import LatencyLog
from pgworkbench.measure.pgbench.output import (
    ProgressLine,
    Summary,
    parse_progress,
    parse_summaries,
)
from pgworkbench.servers.client_tools import Portable, portable
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.system import processes
from pgworkbench.system.folders import private_folder
from pgworkbench.system.host import allow_open_files

# A full log at 50,000 TPS is 5 GB an hour, so a longer trial logs this many seconds' worth.
_FULLY_LOGGED_SECONDS = 120
_LOG_BLOCK = 256 * 1024
_KEPT_LINES = 2000


@dataclass(frozen=True)
class Invocation:
    """All that pgbench is told, except where the server is."""

    load: Load
    # For each of the load's scripts, the text that pgbench gets; empty for a built-in one.
    texts: tuple[str, ...]
    # None when the load counts transactions.
    seconds: int | None
    seed: int = 0
    scale: int = 1

    def arguments(self, threads: int) -> list[str]:
        """pgbench's arguments. Scripts and logs are named relative to its working folder."""
        load = self.load
        # Without -n, pgbench empties any pgbench_history that it can see.
        words = ["-n", "-c", load.clients, "-j", min(threads, load.clients), "-M", load.protocol]
        words += ["-T", self.seconds] if self.seconds else ["-t", load.transactions]
        words += ["-P", 1]
        if load.rate:
            words += ["-R", f"{load.rate:.12g}"]
        if self.seed:
            words.append(f"--random-seed={self.seed}")
        if self.scale > 1 and all(self.texts):
            words += ["-s", self.scale]
        if load.latencies:
            words += ["-l", "--log-prefix=latency"]
            if (self.seconds or 0) > _FULLY_LOGGED_SECONDS and not load.stalls:
                words.append(f"--sampling-rate={_FULLY_LOGGED_SECONDS / (self.seconds or 1):.6f}")
        for number, (script, text) in enumerate(zip(load.scripts, self.texts, strict=True)):
            source = ["-f", f"script{number}.sql"] if text else ["-b", script.builtin]
            words += [source[0], source[1] + (f"@{script.weight}" if len(self.texts) > 1 else "")]
        return [str(word) for word in words]

    def files(self) -> dict[str, str]:
        return {f"script{number}.sql": text for number, text in enumerate(self.texts) if text}


@dataclass(frozen=True)
class Route:
    """Where pgbench connects, and as which session."""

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
        """The connection in a form that a pgbench on another machine can use."""
        options = self.endpoint.direct_options(
            self.dbname, self.application_name, self.settings, stop
        )
        return portable(options, with_password=with_password)


@dataclass(frozen=True)
class PgbenchResult:
    """The result of one pgbench invocation. If it has no summary, `lines` say why."""

    status: int
    summary: Summary | None
    lines: Sequence[str]
    log: LatencyLog
    # The share of one core that pgbench's busiest thread used, and that all of them did.
    busiest_thread: float | None = None
    all_threads: float | None = None
    # For the validity report: one entry for each other machine that made load.
    hosts: tuple[LoadHost, ...] = ()


class Generator(Protocol):
    """A load generator: pgbench on this machine, or on others."""

    def command(self, invocation: Invocation) -> list[str]:
        """The command line for the log, without the connection."""

    def run(
        self,
        invocation: Invocation,
        route: Route,
        on_tick: Callable[[ProgressLine], None],
        stop: Stop,
    ) -> PgbenchResult: ...


class LocalPgbench:
    """Runs pgbench on this machine. With `beside_server`, it takes only half of the cores."""

    def __init__(
        self, binary: Path, *, beside_server: bool, memory_limit: float = math.inf
    ) -> None:
        self.binary, self._memory_limit = binary, memory_limit
        self._threads = default_threads(beside_server)

    def command(self, invocation: Invocation) -> list[str]:
        return [str(self.binary), *invocation.arguments(self._threads)]

    def run(
        self,
        invocation: Invocation,
        route: Route,
        on_tick: Callable[[ProgressLine], None],
        stop: Stop,
    ) -> PgbenchResult:
        database, env = route.client(stop)
        allow_open_files(invocation.load.clients + 100)
        with private_folder() as folder:
            for file_name, text in invocation.files().items():
                (folder / file_name).write_text(text, encoding="utf-8")
            argv = [*self.command(invocation), database]
            with (
                processes.Child(argv, env=env | {"LC_ALL": "C"}, cwd=folder) as child,
                stop.interrupting(child.end),
                MemoryLimit(child, self._memory_limit) as memory,
            ):
                cpu = _CpuMeter(child.pid)
                lines = read_output(child.process.stdout or (), on_tick, cpu.sample)
                status = child.process.wait()
            stop.check()
            if memory.exceeded:
                raise WorkbenchError(
                    f"Stopped: pgbench grew past the limit of "
                    f"{format_value(self._memory_limit, Unit.BYTES)}. It holds the whole result of "
                    "each client's query.",
                    "Return fewer rows, use fewer clients, or raise max_memory.",
                )
            # Read only now, so that parsing takes no CPU from the trial.
            logs = folder.glob("latency.*")
            log = LatencyLog.merged(_read_log(path, invocation.load, stop) for path in logs)
        summary = next(parse_summaries(lines), None)
        return PgbenchResult(status, summary, lines, log, cpu.busiest, cpu.total)

    def builtin_text(self, name: str) -> str:
        shown = processes.run([self.binary, f"--show-script={name}"])
        return re.sub(r"\A-- .*\n", "", shown.stderr + shown.stdout) if shown.status == 0 else ""


def default_threads(beside_server: bool) -> int:
    return max((psutil.cpu_count() or 1) // (2 if beside_server else 1), 1)


def read_output(
    output: Iterable[str], on_tick: Callable[[ProgressLine], None], each_tick: Callable[[], None]
) -> list[str]:
    """Report progress lines as they come, and return the others."""
    lines: list[str] = []
    for line in output:
        if tick := parse_progress(line):
            each_tick()
            on_tick(tick)
            continue
        lines.append(line.rstrip())
        # A workload that raises a notice each time must not fill our memory.
        if len(lines) > 2 * _KEPT_LINES:
            del lines[_KEPT_LINES // 2 : -_KEPT_LINES // 2]
    return lines


class _CpuMeter:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._start = time.monotonic()
        self.busiest: float | None = None
        self.total: float | None = None

    def sample(self) -> None:
        with suppress(psutil.Error, ValueError):
            used = [t.user_time + t.system_time for t in psutil.Process(self._pid).threads()]
            elapsed = time.monotonic() - self._start
            # At its last tick, pgbench's other threads may have ended already.
            self.busiest = max(used) / elapsed
            self.total = max(sum(used) / elapsed, self.total or 0)


def _read_log(path: Path, load: Load, stop: Stop) -> LatencyLog:
    log = LatencyLog(with_stalls=load.stalls)
    with path.open("rb") as file:
        while block := file.read(_LOG_BLOCK):
            stop.check()
            log.feed(block)
    return log
