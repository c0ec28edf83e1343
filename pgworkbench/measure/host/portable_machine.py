"""This machine, read without procfs, as on Windows and macOS."""

import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

from pgworkbench.domain.experiment.readings import Footprint, Memory
from pgworkbench.measure.host.machine_counters import MachineCounters
from pgworkbench.measure.host.server_machine import HighWaterMark
from pgworkbench.measure.session import PgSession
from pgworkbench.system.platforms import PLATFORM


class PortableMachine:
    """Reads this machine through its platform. Implements `ServerMachine`."""

    def memory(self, session: PgSession, pids: Sequence[int]) -> list[Memory]:
        return list(filter(None, map(PLATFORM.memory_of, pids)))

    def footprints(self, session: PgSession, pids: Sequence[int]) -> list[Footprint]:
        return [Footprint(m.rss, None, m.private, None) for m in self.memory(session, pids)]

    def marks(self, session: PgSession, pids: Sequence[int]) -> dict[int, HighWaterMark]:
        return {
            pid: HighWaterMark(peak, now)
            for pid in pids
            if (now := PLATFORM.memory_of(pid)) and (peak := PLATFORM.peak_memory(pid))
        }

    def reset_mark(self, pid: int) -> bool:
        return not PLATFORM.traits.keeps_peaks  # Then the mark is always the present size.

    def size(self, session: PgSession) -> tuple[int | None, int | None]:
        return psutil.cpu_count(), psutil.virtual_memory().total

    def counters(self, session: PgSession) -> MachineCounters:
        cpu, memory, disks = psutil.cpu_times(), psutil.virtual_memory(), None
        with suppress(OSError, RuntimeError):  # Windows may have its disk counters turned off.
            disks = psutil.disk_io_counters()
        return MachineCounters(
            at=time.monotonic(),
            # Windows also lists the time of interrupts, which is part of the system's.
            cpu=cpu.user + getattr(cpu, "nice", 0) + cpu.system + cpu.idle,
            idle=cpu.idle,
            memory_used=memory.total - memory.available,
            read_bytes=disks.read_bytes if disks else None,
            written_bytes=disks.write_bytes if disks else None,
        )
