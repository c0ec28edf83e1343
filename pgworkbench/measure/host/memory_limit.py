"""Ending a child process that grows too large."""

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.system.background import Background
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.processes import Child

# A result arrives at a gigabyte a second at most, so the shortest pause overshoots by some 50 MB.
_FASTEST_GROWTH = 1e9
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0


class MemoryLimit(Background):
    """Ends a child process whose private memory passes `limit`. It watches until the block ends."""

    def __init__(self, child: Child, limit: float) -> None:
        super().__init__("memory limit")
        self.exceeded = False
        self._child, self._limit = child, limit

    def check_generator(self, name: str) -> None:
        """Raise WorkbenchError if the child, which is a load generator, was ended."""
        if self.exceeded:
            raise WorkbenchError(
                f"Stopped: {name} grew past the limit of {format_value(self._limit, Unit.BYTES)}. "
                "It holds the whole result of each client's query.",
                "Return fewer rows, use fewer clients, or raise max_memory.",
            )

    def _work(self) -> None:
        pause = _SHORTEST_PAUSE
        while not self._over.wait(pause):
            memory = PLATFORM.memory_of(self._child.pid)
            room = self._limit - (memory.private if memory else 0)
            if room < 0:
                self.exceeded = True
                self._child.end()
                return
            # Each look takes CPU from a local server, so there is none before the room can run out.
            pause = min(max(room / _FASTEST_GROWTH / 2, _SHORTEST_PAUSE), _LONGEST_PAUSE)
