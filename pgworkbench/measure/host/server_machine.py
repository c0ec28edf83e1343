"""The machine that a server runs on, as far as it can be seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from pgworkbench.domain.experiment.readings import Footprint, Memory
from pgworkbench.measure.host.machine_counters import MachineCounters
from pgworkbench.measure.session import PgSession


@dataclass(frozen=True)
class HighWaterMark:
    """The largest RSS that a process has had, and what it holds now."""

    peak: int
    now: Memory


class ServerMachine(Protocol):
    """Reads a server's machine. `session` is one of ours there, which it may read through.

    A process that has ended, or that is closed to us, is left out of a result.
    """

    def memory(self, session: PgSession, pids: Sequence[int]) -> list[Memory]: ...

    def footprints(self, session: PgSession, pids: Sequence[int]) -> list[Footprint]: ...

    def marks(self, session: PgSession, pids: Sequence[int]) -> dict[int, HighWaterMark]: ...

    def reset_mark(self, pid: int) -> bool:
        """Set a process's mark back to its present size, and return whether that was allowed."""

    def size(self, session: PgSession) -> tuple[int | None, int | None]:
        """The number of cores, and the bytes of memory."""

    def counters(self, session: PgSession) -> MachineCounters | None: ...


def together(memories: Sequence[Memory]) -> tuple[int, int]:
    """The total RSS and private memory of several processes.

    Shared memory is in every process's RSS, and counts once.
    """
    private = sum(memory.private for memory in memories)
    return private + max(memory.shared for memory in memories), private
