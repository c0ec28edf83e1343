"""A server that we have started."""

from contextlib import suppress

import psutil

from pgworkbench.system import reaper
from pgworkbench.system.platforms.interface import EndRequest
from pgworkbench.system.process_trees import end_tree, is_alive
from pgworkbench.system.processes import Child


class Postmaster:
    """A sandbox's postmaster. Unless it is `kept`, it does not outlive the app.

    `launcher` is the child that started it: the postmaster itself, or on Windows a pg_ctl.
    """

    def __init__(self, launcher: Child, pid: int, *, kept: bool) -> None:
        self.launcher, self.pid = launcher, pid
        self._process: psutil.Process | None = None
        with suppress(psutil.Error):
            self._process = psutil.Process(pid)
        if not kept:
            reaper.watch_process(pid, EndRequest.IMMEDIATE_SHUTDOWN)

    @property
    def running(self) -> bool:
        return self._process is not None and is_alive(self._process)

    def end(self) -> None:
        """Shut it down at once, and kill it if it does not go."""
        if self.running:
            end_tree(self.pid, EndRequest.IMMEDIATE_SHUTDOWN, grace=1.0)
        reaper.forget_process(self.pid)
        self.launcher.end()
