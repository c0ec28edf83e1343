"""The counters of the server's machine: CPU, memory, disks, swap and throttling."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from pgworkbench.measure.host import cgroups
from pgworkbench.system.kilobyte_fields import kilobyte_fields

_PAGE = 4096


@dataclass(frozen=True)
class MachineCounters:
    """A machine's counters at one moment.

    All but `memory_used` are running totals. Those of the CPU share a unit, which may be any.
    """

    at: float
    cpu: float
    idle: float
    memory_used: int | None
    read_bytes: int | None
    written_bytes: int | None
    # Only procfs has these.
    steal: float | None = None
    swapped_bytes: int | None = None
    throttled_seconds: float | None = None

    def shares_since(self, earlier: "MachineCounters") -> tuple[float, float | None] | None:
        """The busy and the stolen share of all cores' time since `earlier`."""
        if (whole := self.cpu - earlier.cpu) <= 0:
            return None
        stolen = growth(earlier.steal, self.steal, per=whole)
        return max(1 - (self.idle - earlier.idle) / whole - (stolen or 0), 0), stolen


def growth(before: float | None, after: float | None, *, per: float = 1) -> float | None:
    """How much a running total grew, if the machine keeps it."""
    return None if before is None or after is None else (after - before) / per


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
