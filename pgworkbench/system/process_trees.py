"""Finding processes, and ending them with all that they started."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.platforms.interface import EndRequest

# psutil passes on what it has no name for.
_UNREADABLE = (psutil.Error, OSError)


def ask_to_end(pid: int, request: EndRequest) -> None:
    """Pass a request on to a process, unless it has ended."""
    with suppress(*_UNREADABLE):
        PLATFORM.ask_to_end(psutil.Process(pid), request)


def end_tree(pid: int, request: EndRequest, grace: float) -> None:
    """Ask a process to end, wait for it and its descendants, and kill whichever of them stay."""
    try:
        root = psutil.Process(pid)
        family = [root, *root.children(recursive=True)]
    except psutil.Error:
        return
    ask_to_end(pid, request)
    if not _wait(family, grace):
        with suppress(psutil.Error):
            family += root.children(recursive=True)
        _kill(family)


def end_backends_in(data: Path) -> None:
    """Kill the backends that work in a data folder, whose postmaster has died."""
    place = data.resolve()
    _kill([each for each in _postgres_processes() if working_folder(each.pid) == place])


def end_servers_in(folders: Sequence[Path]) -> None:
    """Kill the postmasters whose data is in one of these folders of ours, with their backends."""
    family = []
    for process in _postgres_processes():
        data = data_folder_of(process.pid)
        if data and any(data.is_relative_to(folder) for folder in folders):
            with suppress(*_UNREADABLE):
                process.suspend()  # So that it starts no backend that we would miss.
                family += [process, *process.children(recursive=True)]
    _kill(family)


def runs_from(folder: Path) -> bool:
    """Whether a program that was started from `folder` is running."""
    commands = map(arguments_of, psutil.pids())
    return any(command and Path(command[0]).parent == folder for command in commands)


def arguments_of(pid: int) -> list[str]:
    """A process's command line; empty if it has ended."""
    try:
        return psutil.Process(pid).cmdline()
    except (*_UNREADABLE, ValueError):
        return []


def data_folder_of(pid: int) -> Path | None:
    """The data folder that a postmaster was started with; None for any other process."""
    words = arguments_of(pid)
    return Path(words[words.index("-D") + 1]) if "-D" in words[:-1] else None


def working_folder(pid: int) -> Path | None:
    """A process's current folder; None if it has ended, or we may not look."""
    with suppress(*_UNREADABLE):
        if folder := psutil.Process(pid).cwd():
            return Path(os.path.realpath(folder))
    return None


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _postgres_processes() -> Iterator[psutil.Process]:
    name = PLATFORM.program(Path(), "postgres").name
    for process in psutil.process_iter():
        with suppress(*_UNREADABLE):
            if process.name() == name:
                yield process


def _kill(processes: Sequence[psutil.Process]) -> None:
    living = list(filter(is_alive, processes))
    for process in living:
        with suppress(*_UNREADABLE):
            process.suspend()  # So that it takes no more shared memory once we have looked.
    segments = PLATFORM.shared_memory_of(process.pid for process in living)
    for process in living:
        with suppress(*_UNREADABLE):
            process.kill()
    _wait(living, 0.5)
    PLATFORM.release_shared_memory(segments)


def _wait(processes: Sequence[psutil.Process], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while any(map(is_alive, processes)):
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.01)
    return True
