"""This machine, as a run describes it."""

import platform

import psutil

from pgworkbench.domain.records.servers import Machine
from pgworkbench.system.platforms import PLATFORM


def this_machine() -> Machine:
    """A description of this machine, without its name, which an export would have to hide."""
    return Machine(
        system=f"{platform.system()} {platform.release().partition('-')[0]}",
        cpu=PLATFORM.processor_name(),
        cores=psutil.cpu_count() or 1,
        memory=psutil.virtual_memory().total,
    )
