"""What differs by platform: accounts, signals, process trees and the environment of children."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from pgworkbench.system import shared_memory

# PostgreSQL's immediate shutdown. Windows has no such signal, and ends the process outright.
QUIT: int = getattr(signal, "SIGQUIT", signal.SIGTERM)
KILL: int = getattr(signal, "SIGKILL", signal.SIGTERM)
# Linux has one; elsewhere there is no such folder, and the user names one.
RAM_DISK = Path("/dev/shm")


@dataclass(frozen=True)
class Account:
    """Another user to run a child as. PostgreSQL refuses to run as root."""

    uid: int
    gid: int


def detached(account: Account | None = None) -> dict[str, Any]:
    """Popen arguments for a child that Ctrl+C in our terminal does not reach."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    arguments: dict[str, Any] = {"start_new_session": True}
    if account:
        arguments |= {"user": account.uid, "group": account.gid, "extra_groups": []}
    return arguments


def child_environment() -> dict[str, str]:
    """Our environment, less what would mislead a child."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PG", "_PYI_"))}
    if getattr(sys, "frozen", False):
        # Otherwise a system's postgres loads our copies of lz4, zstd and OpenSSL, with no sign.
        for name in ("LD_LIBRARY_PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH"):
            env.pop(name, None)
        if original := env.pop("LD_LIBRARY_PATH_ORIG", None):
            env["LD_LIBRARY_PATH"] = original
    return env


def allow_open_files(count: int) -> None:
    """Let our children open `count` files, as far as the hard limit allows."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = count if hard == resource.RLIM_INFINITY else min(count, hard)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def drop_from_cache(file: Path) -> None:
    """Ask the system to forget a file's pages. Only Linux does, so check by reading."""
    if sys.platform == "linux":
        with file.open("rb") as opened:
            os.fsync(opened.fileno())
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def free_port() -> int:
    """A loopback port that nobody uses at this moment."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def end_tree(pid: int, first_signal: int, grace: float) -> None:
    """Signal a process, wait for it and its descendants, and kill whichever of them stay."""
    try:
        root = psutil.Process(pid)
        family = [root, *root.children(recursive=True)]
        if sys.platform == "win32":
            root.terminate()
        else:
            root.send_signal(first_signal)
    except psutil.Error:
        return
    if not _wait(family, grace):
        with suppress(psutil.Error):
            family += root.children(recursive=True)
        _kill(family)


def end_orphans(name: str, folder: Path) -> None:
    """Kill the processes called `name` that work in `folder`, whose parent has died."""
    place = str(folder.resolve())
    everyone = psutil.process_iter(["name", "cwd"])
    _kill([p for p in everyone if p.info["name"] == name and p.info["cwd"] == place])


def end_servers_in(folders: Sequence[Path]) -> None:
    """Kill the postmasters whose data is in one of these folders of ours, with their backends."""
    family = []
    for process in psutil.process_iter(["name", "cmdline"]):
        words = process.info["cmdline"] or []
        if process.info["name"] != "postgres" or "-D" not in words[:-1]:
            continue
        data = Path(words[words.index("-D") + 1])
        if any(data.is_relative_to(folder) for folder in folders):
            with suppress(psutil.Error):
                process.suspend()  # So that it starts no backend that we would miss.
                family += [process, *process.children(recursive=True)]
    _kill(family)


def runs_from(folder: Path) -> bool:
    """Whether a program that was started from `folder` is running."""
    commands = (process.info["cmdline"] for process in psutil.process_iter(["cmdline"]))
    return any(command and Path(command[0]).parent == folder for command in commands)


def arguments_of(pid: int) -> list[str]:
    """A process's command line; empty if it has ended."""
    try:
        return psutil.Process(pid).cmdline()
    except (psutil.Error, ValueError):
        return []


def _kill(processes: Sequence[psutil.Process]) -> None:
    living = list(filter(is_alive, processes))
    for process in living:
        with suppress(psutil.Error):
            process.suspend()  # So that it takes no more shared memory once we have looked.
    segments = shared_memory.held_by(process.pid for process in living)
    for process in living:
        with suppress(psutil.Error):
            process.kill()
    _wait(living, 0.5)
    shared_memory.release(segments)


def _wait(processes: Sequence[psutil.Process], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while any(map(is_alive, processes)):
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.01)
    return True


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
