"""Linux, where procfs tells all about a process."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pgworkbench.domain.experiment.readings import Memory
from pgworkbench.domain.platforms import PlatformTraits
from pgworkbench.system.kilobyte_fields import kilobyte_fields, memory_in
from pgworkbench.system.platforms import posix
from pgworkbench.system.platforms.interface import Segment

assert sys.platform == "linux"  # mypy reads no further elsewhere.

_DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


class Linux(posix.Posix):
    traits = PlatformTraits(
        name="Linux",
        has_procfs=True,
        keeps_peaks=True,
        evicts_files=True,
        has_unix_sockets=True,
        has_fine_timers=True,
        ram_disk="/dev/shm",
    )
    has_session_bus = True
    _sleep_inhibitor = (
        *("systemd-inhibit", "--what=idle:sleep"),
        *("--who=pgworkbench", "--why=A run is going on"),
    )
    _postgres_patterns = (
        "usr/lib/postgresql/*/bin",  # Debian, Ubuntu
        "usr/pgsql-*/bin",  # RHEL, Fedora
        "usr/lib/postgresql[0-9]*/bin",  # SUSE
        "usr/libexec/postgresql[0-9]*",  # Alpine
        "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    )
    _certificate_files = (
        "/etc/ssl/certs/ca-certificates.crt",  # Debian, Ubuntu, Arch, Alpine
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # RHEL, Fedora
        "/etc/ssl/ca-bundle.pem",  # SUSE
    )

    def lacks_display(self) -> bool:
        return not any(map(os.environ.get, _DISPLAYS))

    def shared_memory_of(self, pids: Iterable[int]) -> set[Segment]:
        found: set[Segment] = set()
        for pid in pids:
            if _procfs_text(f"{pid}/comm").strip() == "postgres":
                maps = _procfs_text(f"{pid}/maps")
                found.update(map(int, re.findall(r" (\d+) +/SYSV[0-9a-f]{8}", maps)))
                found.update(map(Path, re.findall(r" (/dev/shm/PostgreSQL\.\d+)", maps)))
        return found

    def memory_of(self, pid: int) -> Memory | None:
        return memory_in(_procfs_text(f"{pid}/status"))

    def peak_memory(self, pid: int) -> int | None:
        return kilobyte_fields(_procfs_text(f"{pid}/status")).get("VmHWM")

    def processor_name(self) -> str:
        model = re.search(r"^model name\s*: (.+)", _procfs_text("cpuinfo"), re.MULTILINE)
        return model[1] if model else super().processor_name()

    def how_to_install_postgres(self, major: int) -> str:
        return f"Install PostgreSQL {major} from your distribution or from postgresql.org"

    def drop_from_cache(self, file: Path) -> None:
        with file.open("rb") as opened:
            os.fsync(opened.fileno())
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _procfs_text(name: str) -> str:
    with suppress(OSError):
        return Path("/proc", name).read_text(errors="replace")
    return ""
