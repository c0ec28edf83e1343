"""Instruments that reach past the scratch space: roles, tablespaces, caches and restarts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Footprint:
    """One backend's memory, in bytes. `pss` counts a shared page by its share; it needs smaps."""

    rss: int
    pss: int | None
    private: int
    page_tables: int


class Admin(Protocol):
    """Whatever it creates is journalled, and goes when the run ends."""

    def role(self) -> str:
        """A role that cannot log in, and that our sessions can take with the setting `role`."""

    def footprints(self, pids: Sequence[int]) -> list[Footprint]:
        """Empty where the backends' memory cannot be read."""

    def device(self, tablespace: str = "") -> int | None:
        """Equal for tablespaces on one file system; None if the server's disks cannot be seen."""

    # The rest is for sandboxes only. A restart closes every session; `db` is then a new one.

    def tablespace(self, folder: str) -> str:
        """A tablespace in a private folder under `folder`, or with none on a RAM disk."""

    def restart_cold(self, table: str) -> None:
        """Empty shared buffers, and drop the table's files from the system's cache."""

    def bytes_read(self) -> int | None:
        """What the server's processes have really read from disk so far."""

    def time_checksums(self) -> float | None:
        """The seconds that enabling checksums takes offline; None if the build cannot."""
