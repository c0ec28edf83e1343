"""A Linux machine, read from its procfs."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

import psutil

from pgworkbench.domain.experiment.readings import Footprint, Memory
from pgworkbench.measure.host import cgroups
from pgworkbench.measure.host.machine_counters import MachineCounters, parse_machine
from pgworkbench.measure.host.procfs import LocalFiles, Procfs, ServerFiles
from pgworkbench.measure.host.server_machine import HighWaterMark
from pgworkbench.measure.session import PgSession
from pgworkbench.system.kilobyte_fields import kilobyte_fields, memory_in

_COUNTERS = ("/proc/stat", "/proc/meminfo", "/proc/vmstat")


class ProcfsMachine:
    """Reads a machine through `files`. Implements `ServerMachine`."""

    def __init__(self, files: Procfs) -> None:
        self._files = files
        # Looked up once for each session, so that two readings count the same groups.
        self._cgroup_files: WeakKeyDictionary[PgSession, list[str]] = WeakKeyDictionary()

    def memory(self, session: PgSession, pids: Sequence[int]) -> list[Memory]:
        return list(filter(None, map(memory_in, self._statuses(session, pids))))

    def footprints(self, session: PgSession, pids: Sequence[int]) -> list[Footprint]:
        # smaps is open only to the server's own account, so the server may have to read it for us.
        paths = [f"/proc/{pid}/smaps_rollup" for pid in pids]
        if not any(rollups := self._files.read(session, paths)):
            rollups = ServerFiles().read(session, paths)
        pairs = zip(self._statuses(session, pids), rollups, strict=True)
        return [
            Footprint(size["VmRSS"], size.get("Pss"), _private(size), size["VmPTE"])
            for size in (kilobyte_fields(f"{status}\n{rollup}") for status, rollup in pairs)
            if "RssAnon" in size
        ]

    def marks(self, session: PgSession, pids: Sequence[int]) -> dict[int, HighWaterMark]:
        return {
            pid: HighWaterMark(kilobyte_fields(status)["VmHWM"], now)
            for pid, status in zip(pids, self._statuses(session, pids), strict=True)
            if (now := memory_in(status))
        }

    def reset_mark(self, pid: int) -> bool:
        # Only the server's account and root may.
        if isinstance(self._files, LocalFiles):
            with suppress(OSError):
                return bool(Path(f"/proc/{pid}/clear_refs").write_text("5"))
        return False

    def size(self, session: PgSession) -> tuple[int | None, int | None]:
        if isinstance(self._files, LocalFiles):
            return psutil.cpu_count(), psutil.virtual_memory().total
        stat, meminfo = self._files.read(session, ["/proc/stat", "/proc/meminfo"])
        cores = len(re.findall(r"^cpu\d", stat, re.MULTILINE))
        return cores or None, kilobyte_fields(meminfo).get("MemTotal")

    def counters(self, session: PgSession) -> MachineCounters | None:
        if session not in self._cgroup_files:
            self._cgroup_files[session] = self._throttling_files(session)
        return parse_machine(*self._files.read(session, [*_COUNTERS, *self._cgroup_files[session]]))

    def _statuses(self, session: PgSession, pids: Sequence[int]) -> list[str]:
        return self._files.read(session, [f"/proc/{pid}/status" for pid in pids]) if pids else []

    def _throttling_files(self, session: PgSession) -> list[str]:
        """The cgroup files that tell how long the session's backend was throttled."""
        paths = [f"/proc/{session.pid}/cgroup", "/proc/self/mountinfo"]
        found = cgroups.throttling_files(*self._files.read(session, paths))
        # Through the server, one file that is closed to it would take all other counters with it.
        return found if found and any(self._files.read(session, found)) else []


def _private(size: dict[str, int]) -> int:
    """A process's private memory, from smaps if that could be read."""
    # RssAnon also counts pages that a backend still shares with the postmaster.
    return size["Private_Clean"] + size["Private_Dirty"] if "Pss" in size else size["RssAnon"]
