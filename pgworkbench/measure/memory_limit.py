"""Ending a child process that grows too large."""

import threading
from contextlib import suppress
from typing import Self

import psutil

from pgworkbench.system.processes import Child

# A result arrives at a gigabyte a second at most, so this overshoots by some 50 MB.
_PAUSE = 0.05


class MemoryLimit:
    """Watches the child until the block ends."""

    def __init__(self, child: Child, limit: float) -> None:
        self.exceeded = False
        self._child, self._limit = child, limit
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="memory limit", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()

    def _watch(self) -> None:
        with suppress(psutil.Error):
            process = psutil.Process(self._child.pid)
            while not self._over.wait(_PAUSE):
                memory = process.memory_info()
                if memory.rss - getattr(memory, "shared", 0) > self._limit:
                    self.exceeded = True
                    self._child.end()
                    return
