"""One load, split among hosts that start together."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from pgworkbench.domain.errors import InputError, InvalidTrial, WorkbenchError
from pgworkbench.domain.records.evidence import LoadHost
from pgworkbench.domain.records.outcome import ABORTED
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.load import Load
from pgworkbench.loadgen.generator import Invocation, LoadOutput, Route
from pgworkbench.loadgen.hosts import Host, Shell
from pgworkbench.loadgen.latencies import LatencyLog
from pgworkbench.loadgen.pgbench.arguments import arguments, files
from pgworkbench.loadgen.pgbench.host_script import Transcript, host_script
from pgworkbench.loadgen.pgbench.local import read_output
from pgworkbench.loadgen.pgbench.output import parse_summaries
from pgworkbench.loadgen.summary import ProgressLine
from pgworkbench.loadgen.together import SummedTicks, merged_summary, split
from pgworkbench.servers import protections
from pgworkbench.servers.client_tools import without_files

_PING = Invocation(Load((Script("ping"),), transactions=30, latencies=True), ("SELECT;\n",), None)
_START_PATIENCE = 30


@dataclass(frozen=True)
class _Part:
    """One host's share of a load, once it has run."""

    host: Host
    lines: list[str]
    transcript: Transcript
    seconds: float
    clock_offset_ms: float | None

    @property
    def first_error(self) -> str:
        return " ".join(self.lines[:2]).strip().rstrip(".") or "it gave no reason"


class RemotePgbench:
    """Runs pgbench on load hosts, and merges their results.

    Creating one tries every host: it must have pgbench, and reach the server as safely as we do.
    """

    def __init__(self, hosts: Sequence[Host], route: Route, stop: Stop) -> None:
        self._hosts, self._lost = hosts, ""
        self._round_trips = {}
        for host in hosts:
            _check_protections(host, route, stop)
        for host in hosts:
            (part,) = _run_together([(host, _PING)], route, lambda _: None, stop)
            if part.transcript.status != 0:
                hint = "It needs pgbench, and must reach the server at the same address as we do."
                if not host.encrypted:
                    hint += " Over tcp:// no password is sent: it needs a password file of its own."
                raise InputError(
                    f"The load host {host.name} cannot run pgbench on this server: "
                    f"{part.first_error}.",
                    hint,
                )
            self._round_trips[host.name] = part.transcript.log.histogram().quantile_ms(0.5)

    def command(self, invocation: Invocation) -> list[str]:
        names = ",".join(host.name for host in self._hosts)
        return [f"[{names}]", "pgbench", *arguments(invocation, invocation.load.clients)]

    def run(
        self,
        invocation: Invocation,
        route: Route,
        on_tick: Callable[[ProgressLine], None],
        stop: Stop,
    ) -> LoadOutput:
        shares = list(zip(self._hosts, split(invocation, len(self._hosts)), strict=False))
        parts = _run_together(shares, route, SummedTicks(len(shares), on_tick).add, stop)
        if lost := [part.host.name for part in parts if part.transcript.status is None]:
            message = f"The load host {lost[0]} was lost."
            if self._lost == lost[0]:
                raise WorkbenchError(message, "Bring it back, and resume the run.")
            self._lost = lost[0]
            raise InvalidTrial(ABORTED, message)
        self._lost = ""
        summaries = [next(parse_summaries(part.lines), None) for part in parts]
        known = [summary for summary in summaries if summary]
        return LoadOutput(
            status=max(abs(part.transcript.status or 0) for part in parts),
            summary=merged_summary(known) if len(known) == len(parts) else None,
            lines=[line for part in parts for line in part.lines],
            log=LatencyLog.merged(part.transcript.log for part in parts),
            hosts=tuple(map(self._seen, parts)),
        )

    def _seen(self, part: _Part) -> LoadHost:
        said, name = part.transcript, part.host.name
        thread = said.cpu_seconds and said.cpu_seconds / said.threads / part.seconds
        return LoadHost(name, said.busy, thread, self._round_trips[name], part.clock_offset_ms)


def _check_protections(host: Host, route: Route, stop: Stop) -> None:
    """Refuse a host whose libpq is too old for the connection, before it gets any password.

    Its pgbench is asked, since the version of a program says little about that of its libpq.
    """
    if demanded := without_files(route.endpoint.protections):
        script = host_script([protections.rehearsal(demanded)], {}, {}, clients=1)
        (part,) = _run_scripts([(host, script)], lambda _: None, stop)
        program = f"The pgbench of the load host {host.name}"
        protections.refuse_too_old(program, "\n".join(part.lines), demanded)


def _run_together(
    shares: Sequence[tuple[Host, Invocation]],
    route: Route,
    on_tick: Callable[[ProgressLine], None],
    stop: Stop,
) -> list[_Part]:
    scripts = [(host, _script(host, invocation, route, stop)) for host, invocation in shares]
    return _run_scripts(scripts, on_tick, stop)


def _run_scripts(
    scripts: Sequence[tuple[Host, str]], on_tick: Callable[[ProgressLine], None], stop: Stop
) -> list[_Part]:
    start = threading.Barrier(len(scripts))
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(len(scripts)))
        futures = []
        for host, script in scripts:
            shell = host.shell()
            stack.callback(shell.close)
            stack.enter_context(stop.interrupting(shell.close))
            shell.send(script)
            futures.append(pool.submit(_follow, host, shell, start, on_tick))
        parts = [future.result() for future in futures]
    stop.check()
    return parts


def _script(host: Host, invocation: Invocation, route: Route, stop: Stop) -> str:
    database, secrets, variables = route.elsewhere(stop, with_password=host.encrypted)
    words = arguments(invocation, 1)
    words[words.index("-j") + 1] = "@threads"
    clients = invocation.load.clients
    return host_script([*words, database], files(invocation) | secrets, variables, clients)


def _follow(
    host: Host, shell: Shell, start: threading.Barrier, on_tick: Callable[[ProgressLine], None]
) -> _Part:
    transcript, moments = Transcript(), {}

    def pgbench_lines() -> Iterator[str]:
        for line in shell.lines():
            if line.startswith("@ready"):
                with suppress(threading.BrokenBarrierError):
                    start.wait(_START_PATIENCE)
                    moments["go"] = time.time()
                    shell.send("go")
                if not moments:
                    shell.close()
            if line.startswith(("@clock", "@times")):
                moments[line[1:6]] = time.time()
            if not transcript.takes(line):
                yield line

    lines = read_output(pgbench_lines(), on_tick, lambda: None)
    if not moments:
        start.abort()  # The others must not wait for a host that will never be ready.
    offset = None
    if transcript.clock is not None:
        offset = 1000 * (transcript.clock - (moments["go"] + moments["clock"]) / 2)
    seconds = moments.get("times", 1) - moments.get("clock", 0)
    return _Part(host, lines, transcript, max(seconds, 0.1), offset)
