"""Keeping the machine from going to sleep during a run."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pgworkbench.system.processes import DEVNULL, PIPE, Child


@contextmanager
def kept_awake() -> Iterator[None]:
    """Keep the machine awake for a `with` block, where the system has a way to ask for that."""
    if sys.platform == "win32":
        import ctypes

        continuous, system_required = 0x80000000, 0x1
        ctypes.windll.kernel32.SetThreadExecutionState(continuous | system_required)
        try:
            yield
        finally:
            ctypes.windll.kernel32.SetThreadExecutionState(continuous)
        return
    argv = ["systemd-inhibit", "--what=idle:sleep", "--who=pgworkbench", "--why=A run is going on"]
    argv = ["caffeinate", "-i"] if sys.platform == "darwin" else argv
    if not shutil.which(argv[0]):
        yield
        return
    # Both hold off sleep for as long as their command runs, and `cat` runs as long as we do.
    with Child([*argv, "cat"], stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL):
        yield
