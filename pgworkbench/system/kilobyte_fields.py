"""The sizes in Linux's status, meminfo and smaps_rollup files, from whichever machine."""

import re

from pgworkbench.domain.experiment.readings import Memory


def kilobyte_fields(text: str) -> dict[str, int]:
    """The `Name: 123 kB` lines, in bytes."""
    return {key: int(kb) * 1024 for key, kb in re.findall(r"^(\w+):\s+(\d+) kB", text, re.M)}


def memory_in(status: str) -> Memory | None:
    """A process's memory, from its status file. A process that has ended has none."""
    sizes = kilobyte_fields(status)
    return Memory(sizes["VmRSS"], sizes["RssAnon"]) if "RssAnon" in sizes else None
