"""The most memory that a child process ever held."""

from contextlib import suppress
from pathlib import Path

import psutil

from pgworkbench.measure.host.procfs import kilobyte_fields
from pgworkbench.system.background import Background

_FIRST_PAUSE, _LONGEST_PAUSE = 0.001, 0.02


class PeakMemory(Background):
    """Follows the peak memory of a process until the block ends.

    It reads the kernel's high-water mark, so no spike between two samples is lost. wait4's figure
    will not do: it starts at the size of the parent, which dwarfs a small tool.
    """

    def __init__(self, pid: int) -> None:
        super().__init__("peak memory")
        self.bytes: int | None = None
        self._pid = pid

    def _work(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            with suppress(OSError, KeyError, psutil.Error):
                self.bytes = max(self._high_water_mark(), self.bytes or 0) or None
            if self._over.wait(pause):
                return
            pause = min(pause * 1.02, _LONGEST_PAUSE)

    def _high_water_mark(self) -> int:
        if psutil.LINUX:
            status = Path(f"/proc/{self._pid}/status").read_text(errors="replace")
            return kilobyte_fields(status)["VmHWM"]
        memory = psutil.Process(self._pid).memory_info()
        return int(getattr(memory, "peak_wset", memory.rss))
