"""What the operating system under the app can measure and do."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class PlatformTraits:
    """What an operating system offers to a run on this machine. Pre-flight names what it lacks."""

    name: str
    # PSS, page tables, swapping and throttling are read from there.
    has_procfs: bool = False
    # Whether the kernel keeps each process's peak memory, so that no spike escapes.
    keeps_peaks: bool = False
    evicts_files: bool = False
    has_unix_sockets: bool = False
    # Whether a wait for a socket can end within a fraction of a millisecond.
    has_fine_timers: bool = False
    ram_disk: str = ""
