"""This machine, as a run describes it."""

import platform
import re
from contextlib import suppress
from pathlib import Path

import psutil

from pgworkbench.domain.records.servers import Machine


def this_machine() -> Machine:
    """A description of this machine, without its name, which an export would have to hide."""
    cpu = platform.machine()
    with suppress(OSError):
        if model := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M):
            cpu = model[1]
    return Machine(
        system=f"{platform.system()} {platform.release().partition('-')[0]}",
        cpu=cpu,
        cores=psutil.cpu_count() or 1,
        memory=psutil.virtual_memory().total,
    )
