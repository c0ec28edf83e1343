"""The command line in a process that modes and limits bind, also when the tests run as root."""

import os
import subprocess
import sys
from contextlib import contextmanager

_OVERRIDES = "-dac_override,-dac_read_search"


def limited_cli(*arguments, largest_file=None):
    argv = [sys.executable, "-B", "-m", "pgworkbench", *map(str, arguments)]
    if largest_file is not None:
        argv = ["prlimit", f"--fsize={largest_file}", *argv]
    if os.geteuid() == 0:
        argv = ["setpriv", f"--bounding-set={_OVERRIDES}", f"--inh-caps={_OVERRIDES}", *argv]
    return subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)


@contextmanager
def with_mode(path, mode):
    before = path.stat().st_mode
    path.chmod(mode)
    try:
        yield
    finally:
        path.chmod(before)
