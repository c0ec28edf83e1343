"""macOS. For another process's private memory and threads, psutil needs root; libproc does not."""

import ctypes
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import psutil

from pgworkbench.domain.experiment.readings import Memory
from pgworkbench.domain.platforms import PlatformTraits
from pgworkbench.system.platforms import posix

assert sys.platform != "win32"  # mypy reads no further there.

# An app that the Finder starts has only the system's folders on its PATH.
_PACKAGE_MANAGERS = ("/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin")
# From <sys/proc_info.h> and <mach/vm_region.h>.
_PIDTHREADINFO, _PIDLISTTHREADS, _PIDREGIONINFO = 5, 6, 7
_COPY_ON_WRITE, _PRIVATE, _LARGE_PAGE = 1, 2, 8
_MOST_THREADS = 1024


class _RegionInfo(ctypes.Structure):
    """proc_regioninfo."""

    _fields_ = (
        ("_before", ctypes.c_uint32 * 13),
        ("references", ctypes.c_uint32),
        ("_shadow_depth", ctypes.c_uint32),
        ("share_mode", ctypes.c_uint32),
        ("private_pages", ctypes.c_uint32),
        ("shared_pages", ctypes.c_uint32),
        ("_object_and_depth", ctypes.c_uint32 * 2),
        ("address", ctypes.c_uint64),
        ("size", ctypes.c_uint64),
    )


class _ThreadInfo(ctypes.Structure):
    """proc_threadinfo."""

    _fields_ = (
        ("user_nanoseconds", ctypes.c_uint64),
        ("system_nanoseconds", ctypes.c_uint64),
        ("_scheduling", ctypes.c_int32 * 8),
        ("_name", ctypes.c_char * 64),
    )


class MacOs(posix.Posix):
    traits = PlatformTraits(name="macOS", has_unix_sockets=True, has_fine_timers=True)
    _sleep_inhibitor = ("caffeinate", "-i")
    _postgres_patterns = (
        *("opt/homebrew/opt/postgresql*/bin", "opt/homebrew/opt/libpq*/bin"),
        *("usr/local/opt/postgresql*/bin", "usr/local/opt/libpq*/bin"),  # Homebrew on Intel
        "opt/local/lib/postgresql*/bin",  # MacPorts
        "Applications/Postgres.app/Contents/Versions/*/bin",
        "Library/PostgreSQL/*/bin",  # EDB's installer
    )
    _certificate_files = ("/etc/ssl/cert.pem",)

    def memory_of(self, pid: int) -> Memory | None:
        private = mmap.PAGESIZE * sum(map(_own_pages, _regions(pid)))
        rss = self.peak_memory(pid)
        return Memory(rss, private) if rss and private else None

    def peak_memory(self, pid: int) -> int | None:
        with suppress(psutil.Error, OSError):
            return psutil.Process(pid).memory_info().rss
        return None

    def thread_seconds(self, pid: int) -> list[float]:
        handles, thread = (ctypes.c_uint64 * _MOST_THREADS)(), _ThreadInfo()
        count = _ask(pid, _PIDLISTTHREADS, 0, handles) // ctypes.sizeof(ctypes.c_uint64)
        return [
            (thread.user_nanoseconds + thread.system_nanoseconds) / 1e9
            for handle in handles[:count]
            if _ask(pid, _PIDTHREADINFO, handle, thread)
        ]

    def processor_name(self) -> str:
        name = ctypes.create_string_buffer(256)
        size = ctypes.c_size_t(len(name))
        key = b"machdep.cpu.brand_string"
        _system().sysctlbyname(key, name, ctypes.byref(size), None, ctypes.c_size_t(0))
        return name.value.decode() or super().processor_name()

    def search_path(self) -> list[str]:
        return list(dict.fromkeys([*os.get_exec_path(), *_PACKAGE_MANAGERS]))

    def how_to_install_postgres(self, major: int) -> str:
        return f"Run `brew install postgresql@{major}`, or install Postgres.app"


def _regions(pid: int) -> Iterator[_RegionInfo]:
    """The regions of a process's address space; none if it is another user's."""
    address = 0
    while _ask(pid, _PIDREGIONINFO, address, region := _RegionInfo()):
        yield region
        if (following := region.address + region.size) <= address:
            return
        address = following


def _own_pages(region: _RegionInfo) -> int:
    """A region's resident pages that no other process has, as `top` counts them."""
    mode = region.share_mode
    if mode in (_PRIVATE, _LARGE_PAGE) or (mode == _COPY_ON_WRITE and region.references == 1):
        return int(region.private_pages + region.shared_pages)
    return int(region.private_pages) if mode == _COPY_ON_WRITE else 0


def _ask(
    pid: int, what: int, about: int, answer: "ctypes.Structure | ctypes.Array[ctypes.c_uint64]"
) -> int:
    """Have proc_pidinfo fill `answer` in, and return how many bytes it wrote."""
    written = _system().proc_pidinfo(
        pid, what, ctypes.c_uint64(about), ctypes.byref(answer), ctypes.sizeof(answer)
    )
    return max(int(written), 0)


@cache
def _system() -> ctypes.CDLL:
    return ctypes.CDLL(None)  # libSystem, which every program has loaded.
