"""For how long CPU limits have held a process back, from its control groups (v1 and v2)."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

# The counter, and how many of its units make a second: v2's, then v1's.
_THROTTLED = {"throttled_usec": 1e6, "throttled_time": 1e9}


def throttling_files(membership: str, mounts: str) -> list[str]:
    """The files that `throttled_seconds` needs, from /proc/PID/cgroup and the reader's mountinfo.

    A limit is counted in the group that has it, which may be any above the process's own.
    """
    groups = {
        controller: PurePosixPath(path)
        for controllers, path in re.findall(r"^\d+:([^:]*):(/.*)$", membership, re.MULTILINE)
        for controller in controllers.split(",")
    }
    # Where both versions are mounted, the controller is v1's if v1 lists it.
    in_v1 = "cpu" in groups
    group = groups.get("cpu" if in_v1 else "")
    # A path with ".." lies outside of the reader's namespace.
    if group is None or ".." in group.parts:
        return []
    for root, mount_point in _mounts(mounts, in_v1=in_v1):
        if group.is_relative_to(root):
            own = group.relative_to(root)
            shared = [f"{mount_point / each}/cpu.stat" for each in (own, *own.parents)]
            return [f"{mount_point / own}/cpu.stat.local", *shared]
    return []


def throttled_seconds(texts: Sequence[str]) -> float:
    """The running total of throttled time, summed over the cores.

    From Linux 6.6, cpu.stat.local has it for the limits of all groups above, also those that a
    container cannot see. That file is silent in a group that has no CPU controller.
    """
    local, *shared = [_counter(text) for text in texts] or [None]
    return local if local is not None else sum(filter(None, shared))


def _counter(stat: str) -> float | None:
    for name, per_second in _THROTTLED.items():
        if found := re.search(rf"^{name} (\d+)$", stat, re.MULTILINE):
            return int(found[1]) / per_second
    return None


def _mounts(mountinfo: str, *, in_v1: bool) -> list[tuple[PurePosixPath, PurePosixPath]]:
    """Each mount of the CPU's hierarchy: which group it shows, and where. The widest is first."""
    found = []
    pattern = r"^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S* (\S+)$"
    for root, place, kind, options in re.findall(pattern, mountinfo, re.MULTILINE):
        has_cpu = "cpu" in options.split(",") if in_v1 else kind == "cgroup2"
        if has_cpu:
            found.append((_path(root), _path(place)))
    return sorted(found, key=lambda mount: len(mount[0].parts))


def _path(escaped: str) -> PurePosixPath:
    return PurePosixPath(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), escaped))
