"""The counters of the server's machine: CPU, memory, disks, swap and throttling."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import psutil

from pgworkbench.measure.host import cgroups
from pgworkbench.measure.host.procfs import LocalFiles, Procfs, kilobyte_fields
from pgworkbench.measure.session import PgSession

_FILES = ("/proc/stat", "/proc/meminfo", "/proc/vmstat")
_PAGE = 4096
# Looked up once for each session, so that two readings count the same groups.
_cgroup_files: WeakKeyDictionary[PgSession, list[str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class MachineCounters:
    """A machine's counters at one moment.

    All but `memory_used` are running totals. Those of the CPU share a unit, which may be any.
    """

    at: float
    cpu: float
    idle: float
    steal: float
    memory_used: int | None
    read_bytes: int | None
    written_bytes: int | None
    swapped_bytes: int
    throttled_seconds: float

    def shares_since(self, earlier: "MachineCounters") -> tuple[float, float] | None:
        """The busy and the stolen share of all cores' time since `earlier`."""
        if (whole := self.cpu - earlier.cpu) <= 0:
            return None
        stolen = (self.steal - earlier.steal) / whole
        return max(1 - (self.idle - earlier.idle) / whole - stolen, 0), stolen


def read_machine(procfs: Procfs, session: PgSession) -> MachineCounters | None:
    if isinstance(procfs, LocalFiles) and not psutil.LINUX:
        return _without_procfs()
    if session not in _cgroup_files:
        _cgroup_files[session] = _throttling_files(procfs, session)
    return parse_machine(*procfs.read(session, [*_FILES, *_cgroup_files[session]]))


def parse_machine(stat: str, meminfo: str, vmstat: str, *cgroup: str) -> MachineCounters | None:
    """Parse the counters from the texts of procfs files.

    `cgroup` holds the texts of `cgroups.throttling_files`.
    """
    # user, nice, system, idle, iowait, irq, softirq, steal; guests are counted in user already.
    if not (first := re.match(r"cpu((?: +\d+){8})", stat)):
        return None
    ticks = [int(word) for word in first[1].split()]
    memory = kilobyte_fields(meminfo)
    events = {key: int(n) for key, n in re.findall(r"^(\w+) (\d+)$", vmstat, re.M)}
    disks = [1024 * events[key] if key in events else None for key in ("pgpgin", "pgpgout")]
    known = {"MemTotal", "MemAvailable"} <= set(memory)
    return MachineCounters(
        at=time.monotonic(),
        cpu=sum(ticks),
        idle=ticks[3] + ticks[4],
        steal=ticks[7],
        memory_used=memory["MemTotal"] - memory["MemAvailable"] if known else None,
        read_bytes=disks[0],
        written_bytes=disks[1],
        swapped_bytes=_PAGE * (events.get("pswpin", 0) + events.get("pswpout", 0)),
        throttled_seconds=cgroups.throttled_seconds(cgroup),
    )


def on_battery() -> bool:
    with suppress(AttributeError, OSError):
        battery = psutil.sensors_battery()
        return battery is not None and battery.power_plugged is False
    return False


def _throttling_files(procfs: Procfs, session: PgSession) -> list[str]:
    """The cgroup files that tell how long the session's backend was throttled."""
    paths = [f"/proc/{session.pid}/cgroup", "/proc/self/mountinfo"]
    files = cgroups.throttling_files(*procfs.read(session, paths))
    # Through the server, one file that is closed to it would take all other counters with it.
    return files if files and any(procfs.read(session, files)) else []


def _without_procfs() -> MachineCounters:
    cpu, memory, disk = psutil.cpu_times(), psutil.virtual_memory(), psutil.disk_io_counters()
    read, written = (disk.read_bytes, disk.write_bytes) if disk else (None, None)
    used = memory.total - memory.available
    return MachineCounters(time.monotonic(), sum(cpu), cpu.idle, 0, used, read, written, 0, 0)
