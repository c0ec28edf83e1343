"""Temporary folders that are closed to other users and never outlive the app."""

import errno
import os
import secrets
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from pgworkbench.domain.stop import Stop
from pgworkbench.system import reaper
from pgworkbench.system.accounts import can_reach
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.platforms.interface import Account


def disk_temp_folder() -> Path:
    """Where a server's data goes by default: on a disk, and within its account's reach."""
    for folder in PLATFORM.temporary_folders():
        if os.access(folder, os.W_OK) and can_reach(folder):
            return folder
    return Path(tempfile.gettempdir())


def new_folder(parent: Path, prefix: str) -> Path:
    """Create a folder with a random name, which only its owner can enter."""
    # Not mkdtemp: on Windows, it tries two billion names in a folder that it may not write to.
    folder = parent.absolute() / (prefix + secrets.token_hex(6))
    folder.mkdir(mode=0o700)
    return folder


@contextmanager
def private_folder(parent: Path | None = None, owner: Account | None = None) -> Iterator[Path]:
    """A temporary folder that only its owner can enter, removed even if the app is killed."""
    if owner and parent is None and not can_reach(Path(tempfile.gettempdir())):
        parent = disk_temp_folder()
    reaper.start()  # It takes a moment, in which a kill would leave the folder.
    folder = new_folder(parent or Path(tempfile.gettempdir()), "pgwb-")
    reaper.watch_folder(folder)
    try:
        if owner:
            PLATFORM.hand_over(folder, owner)
        yield folder
    finally:
        PLATFORM.remove_folder(folder)
        reaper.forget_folder(folder)


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block succeeds.

    A symbolic link is followed. The file keeps its rights; a `private` one is the user's alone.
    """
    with suppress(FileNotFoundError):
        if not stat.S_ISREG(path.stat().st_mode):
            raise OSError(errno.EINVAL, "It is not a regular file", str(path))
    target = Path(os.path.realpath(path))
    # Nobody else can read a draft in there, and the reaper removes it if we are killed.
    with private_folder(target.parent) as folder:
        draft = folder / "draft"
        yield draft
        if private:
            with suppress(PermissionError):  # FAT has no modes.
                draft.chmod(0o600)
            draft.replace(target)
        else:
            PLATFORM.replace_file(draft, target)


@contextmanager
def locked(path: Path, stop: Stop, waiting: Callable[[], None] | None = None) -> Iterator[None]:
    """Hold a lock that other processes and threads respect, and that a crash releases."""
    import filelock

    lock = filelock.FileLock(path)
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            if waiting:
                waiting()
            stop.sleep(0.1)
    try:
        yield
    finally:
        lock.release()


def disk_bytes(*folders: Path) -> int:
    """The size of the files under `folders`. One with several hard links counts once."""
    sizes = {}
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in names:
                with suppress(OSError):
                    status = os.lstat(f"{parent}/{name}")
                    sizes[status.st_dev, status.st_ino] = status.st_size
    return sum(sizes.values())


def lies_in(path: Path, folder: Path | None) -> bool:
    """Whether `path` is inside `folder`, both as written and with links followed.

    A path that is written as lying elsewhere is never accessed.
    """
    if folder is None:
        return False
    spelt, within = (Path(os.path.abspath(each)) for each in (path, folder))  # noqa: PTH100 - resolve() would look at it.
    return spelt.is_relative_to(within) and path.resolve().is_relative_to(folder.resolve())


def spool_folder(preferred: Path | None) -> AbstractContextManager[Path]:
    """A private folder for large files, on a disk: under `preferred`, if that exists."""
    return private_folder(preferred if preferred and preferred.is_dir() else disk_temp_folder())
