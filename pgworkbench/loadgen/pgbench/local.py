"""One invocation of real pgbench, on this machine."""

import math
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.load import Load
from pgworkbench.loadgen.generator import Invocation, LoadOutput, Route, default_threads
from pgworkbench.loadgen.latencies import LatencyLog
from pgworkbench.loadgen.pgbench.arguments import arguments, files
from pgworkbench.loadgen.pgbench.output import parse_progress, parse_summaries
from pgworkbench.loadgen.summary import ProgressLine
from pgworkbench.measure.host.memory_limit import MemoryLimit
from pgworkbench.system import processes
from pgworkbench.system.folders import private_folder
from pgworkbench.system.platforms import PLATFORM

_LOG_BLOCK = 256 * 1024
_KEPT_LINES = 2000


class LocalPgbench:
    """Runs pgbench on this machine. With `beside_server`, it takes only half of the cores."""

    def __init__(
        self, binary: Path, *, beside_server: bool, memory_limit: float = math.inf
    ) -> None:
        self.binary, self._memory_limit = binary, memory_limit
        self._threads = default_threads(beside_server)

    def command(self, invocation: Invocation) -> list[str]:
        return [str(self.binary), *arguments(invocation, self._threads)]

    def run(
        self,
        invocation: Invocation,
        route: Route,
        on_tick: Callable[[ProgressLine], None],
        stop: Stop,
    ) -> LoadOutput:
        database, env = route.client(stop)
        PLATFORM.allow_open_files(invocation.load.clients + 100)
        with private_folder() as folder:
            for file_name, text in files(invocation).items():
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
            memory.check_generator("pgbench")
            # Read only now, so that parsing takes no CPU from the trial.
            logs = folder.glob("latency.*")
            log = LatencyLog.merged(_read_log(path, invocation.load, stop) for path in logs)
        summary = next(parse_summaries(lines), None)
        return LoadOutput(status, summary, lines, log, cpu.busiest, cpu.total)

    def builtin_text(self, name: str) -> str:
        shown = processes.run([self.binary, f"--show-script={name}"])
        return re.sub(r"\A-- .*\n", "", shown.stderr + shown.stdout) if shown.status == 0 else ""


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
        if used := PLATFORM.thread_seconds(self._pid):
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
