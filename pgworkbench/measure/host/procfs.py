"""Reading procfs on the server's own machine, and never on another."""

import queue
import re
import secrets
import shlex
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from typing import Protocol

import psutil

from pgworkbench.domain.capabilities import Capabilities
from pgworkbench.domain.errors import QueryError, WorkbenchError
from pgworkbench.domain.experiment.needs import Finding, Severity
from pgworkbench.domain.experiment.readings import Footprint, Memory
from pgworkbench.domain.sql import Sql, name
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.session import PgSession
from pgworkbench.servers.ssh import ssh_command
from pgworkbench.system.processes import DEVNULL, PIPE, Child

_READ = Sql("SELECT pg_read_file(path, 0, 262144, true) FROM unnest({paths}::text[]) AS path")
_STARTED = "SELECT extract(epoch FROM backend_start) FROM pg_stat_get_activity(pg_backend_pid())"
_CLOCK_TICKS = 100
_SSH_PATIENCE = 15


class Procfs(Protocol):
    """A way to read files under /proc on the server's machine."""

    def read(self, session: PgSession, paths: Sequence[str]) -> list[str]:
        """Each file's text; empty for one that is gone or closed to us."""


class LocalFiles:
    """Reads the files directly, for a server on this machine."""

    def read(self, session: PgSession, paths: Sequence[str]) -> list[str]:
        return [_local_text(path) for path in paths]


class ServerFiles:
    """Reads the files through pg_read_file, so that a remote server needs no SSH."""

    def read(self, session: PgSession, paths: Sequence[str]) -> list[str]:
        # A process can end between the opening of its file and the reading.
        with suppress(QueryError):
            return [text or "" for (text,) in session.query(_READ, paths=list(paths))]
        return [""] * len(paths)


class SshFiles:
    """Reads the files over SSH.

    One shell stays open, since a new ssh each second would load the server.
    """

    def __init__(self, destination: str, stack: ExitStack, stop: Stop) -> None:
        argv = ssh_command(destination, ["sh"])
        self._child = stack.enter_context(Child(argv, stdin=PIPE, stderr=DEVNULL))
        self._stop = stop
        self._end = f"end-{secrets.token_hex(8)}"
        self._texts: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        reader = threading.Thread(target=self._collect, name="procfs", daemon=True)
        reader.start()
        stack.callback(reader.join)
        stack.callback(self._child.end)

    def read(self, session: PgSession, paths: Sequence[str]) -> list[str]:
        script = f'for f in {shlex.join(paths)}; do cat "$f"; echo; echo {self._end}; done\n'
        stdin = self._child.process.stdin
        with self._lock, self._stop.interrupting(self._child.end):
            with suppress(OSError, ValueError, queue.Empty):
                if stdin and self._child.process.poll() is None:
                    print(script, file=stdin, flush=True)
                    answers = iter(lambda: self._texts.get(timeout=_SSH_PATIENCE), None)
                    if len(texts := list(islice(answers, len(paths)))) == len(paths):
                        return texts
            # An answer that came late would be taken for the next question's.
            self._child.end()
        return [""] * len(paths)

    def _collect(self) -> None:
        lines: list[str] = []
        for line in self._child.process.stdout or ():
            if line.rstrip() == self._end:
                self._texts.put("".join(lines).strip())
                lines = []
            else:
                lines.append(line)
        self._texts.put(None)


def find_procfs(
    session: PgSession, capabilities: Capabilities, ssh_machine: str, stack: ExitStack, stop: Stop
) -> Procfs | Finding:
    """The cheapest way to the server's procfs that proves right, or why there is none."""
    if capabilities.pooler:
        return _lacking(
            "a pooler hides which backends are ours", "Connect to the server's own port."
        )
    if capabilities.local:
        return LocalFiles()
    if _is_this_backend(ServerFiles(), session):
        return ServerFiles()
    if ssh_machine:
        try:
            if _is_this_backend(remote := SshFiles(ssh_machine, stack, stop), session):
                return remote
        except WorkbenchError as error:
            return _lacking(error.message.rstrip("."), error.hint)
        stop.check()
        return _lacking(
            "the SSH machine does not answer, or does not run this server",
            "Check the server's SSH machine under Servers.",
        )
    role = name(capabilities.role).text
    return _lacking(
        "the server is not on this machine, and this role may not read its files",
        f"Name its SSH machine under Servers, or: GRANT pg_read_server_files TO {role}; "
        f"GRANT EXECUTE ON FUNCTION pg_read_file(text, bigint, bigint, boolean) TO {role};",
    )


def memory_of(procfs: Procfs, session: PgSession, pids: Sequence[int]) -> list[Memory]:
    """Read the memory of those of the processes that still run."""
    if isinstance(procfs, LocalFiles) and not psutil.LINUX:
        return [found for pid in pids if (found := _without_procfs(pid))]
    texts = procfs.read(session, [f"/proc/{pid}/status" for pid in pids]) if pids else []
    sizes = [kilobyte_fields(text) for text in texts]
    return [Memory(size["VmRSS"], size["RssAnon"]) for size in sizes if "RssAnon" in size]


def together(memories: Sequence[Memory]) -> tuple[int, int]:
    """The total RSS and private memory of several processes.

    Shared memory is in every process's RSS, and counts once.
    """
    private = sum(memory.private for memory in memories)
    return private + max(memory.rss - memory.private for memory in memories), private


def footprints(procfs: Procfs, session: PgSession, pids: Sequence[int]) -> list[Footprint]:
    """Read the memory footprint of each process that still runs."""
    # smaps is open only to the server's own account, so the server may have to read it for us.
    paths = [f"/proc/{pid}/smaps_rollup" for pid in pids]
    if not any(rollups := procfs.read(session, paths)):
        rollups = ServerFiles().read(session, paths)
    statuses = procfs.read(session, [f"/proc/{pid}/status" for pid in pids])
    found = [kilobyte_fields(f"{a}\n{b}") for a, b in zip(statuses, rollups, strict=True)]
    return [
        Footprint(size["VmRSS"], size.get("Pss"), _private(size), size["VmPTE"])
        for size in found
        if "RssAnon" in size
    ] or [Footprint(m.rss, None, m.private, 0) for m in memory_of(procfs, session, pids)]


def machine_size(procfs: Procfs, session: PgSession) -> tuple[int | None, int | None]:
    """The machine's number of cores, and its bytes of memory."""
    if isinstance(procfs, LocalFiles):
        return psutil.cpu_count(), psutil.virtual_memory().total
    stat, meminfo = procfs.read(session, ["/proc/stat", "/proc/meminfo"])
    cores = len(re.findall(r"^cpu\d", stat, re.MULTILINE))
    return cores or None, kilobyte_fields(meminfo).get("MemTotal")


def kilobyte_fields(text: str) -> dict[str, int]:
    """The `Name: 123 kB` lines of status, meminfo or smaps_rollup, in bytes."""
    return {key: int(kb) * 1024 for key, kb in re.findall(r"^(\w+):\s+(\d+) kB", text, re.M)}


def _private(size: dict[str, int]) -> int:
    """A process's private memory, from smaps if that could be read."""
    # RssAnon also counts pages that a backend still shares with the postmaster.
    return size["Private_Clean"] + size["Private_Dirty"] if "Pss" in size else size["RssAnon"]


def _is_this_backend(procfs: Procfs, session: PgSession) -> bool:
    """Whether `procfs` shows the session's backend, and so is that of the server's machine."""
    # The same pid, a PostgreSQL name and the same start time: no other machine has all three.
    process, system = procfs.read(session, [f"/proc/{session.pid}/stat", "/proc/stat"])
    booted = re.search(r"^btime (\d+)", system, re.MULTILINE)
    if not booted or not re.search(r"\((postgres|postmaster)", process):
        return False
    started = int(booted[1]) + int(process.rpartition(")")[2].split()[19]) / _CLOCK_TICKS
    return abs(started - float(session.query(_STARTED)[0][0])) < 3


def _lacking(reason: str, fix: str) -> Finding:
    return Finding(Severity.LACKS, f"The backends' memory cannot be read: {reason}.", fix)


def _local_text(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def _without_procfs(pid: int) -> Memory | None:
    try:
        memory = psutil.Process(pid).memory_full_info()
    except psutil.Error:
        return None
    return Memory(memory.rss, memory.uss)
