"""The most memory that a child process ever held."""

from pgworkbench.system.background import Background
from pgworkbench.system.platforms import PLATFORM

_FIRST_PAUSE, _LONGEST_PAUSE = 0.001, 0.02


class PeakMemory(Background):
    """Follows the peak memory of a process until the block ends.

    Where the kernel keeps a high-water mark, no spike between two samples is lost. wait4's figure
    will not do: it starts at the size of the parent, which dwarfs a small tool.
    """

    def __init__(self, pid: int) -> None:
        super().__init__("peak memory")
        self.bytes: int | None = None
        self._pid = pid

    def _work(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            self.bytes = max(PLATFORM.peak_memory(self._pid) or 0, self.bytes or 0) or None
            if self._over.wait(pause):
                return
            pause = min(pause * 1.02, _LONGEST_PAUSE)
