"""Temporary folders that are closed to other users and never outlive the app."""

import errno
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import psutil

from pgworkbench.domain.stop import Stop
from pgworkbench.system import reaper
from pgworkbench.system.accounts import can_reach
from pgworkbench.system.host import Account


def disk_temp_folder() -> Path:
    """Where a server's data goes by default. Not /tmp, often memory, where fsync costs nothing."""
    for name in (os.environ.get("TMPDIR"), "/var/tmp", tempfile.gettempdir(), "/tmp"):
        if name and os.access(name, os.W_OK) and can_reach(Path(name)):
            return Path(name)
    return Path(tempfile.gettempdir())


@contextmanager
def private_folder(parent: Path | None = None, owner: Account | None = None) -> Iterator[Path]:
    """A temporary folder that only its owner can enter, removed even if the app is killed."""
    if owner and parent is None and not can_reach(Path(tempfile.gettempdir())):
        parent = disk_temp_folder()
    reaper.start()  # It takes a moment, in which a kill would leave the folder.
    folder = Path(tempfile.mkdtemp(prefix="pgwb-", dir=parent))
    reaper.watch_folder(folder)
    try:
        if owner:
            os.chown(folder, owner.uid, owner.gid)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        reaper.forget_folder(folder)


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block succeeds.

    A symbolic link is followed. The file keeps its mode and owner; a `private` one gets mode 0600.
    """
    try:
        old = path.stat()
    except FileNotFoundError:
        old = None
    if old and not stat.S_ISREG(old.st_mode):
        raise OSError(errno.EINVAL, "It is not a regular file", str(path))
    target = Path(os.path.realpath(path))
    # Nobody else can read a draft in there, and the reaper removes it if we are killed.
    with private_folder(target.parent) as folder:
        draft = folder / "draft"
        yield draft
        if private:
            with suppress(PermissionError):  # FAT has no modes.
                draft.chmod(0o600)
        elif old:
            _give_rights(draft, old)
        draft.replace(target)


def _give_rights(path: Path, model: os.stat_result) -> None:
    """Give `path` the model's group, owner and mode, as far as we and its file system can."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(path, -1, model.st_gid)
            os.chown(path, model.st_uid, -1)
    with suppress(PermissionError):
        path.chmod(model.st_mode & 0o777)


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


def working_folder(pid: int) -> Path | None:
    """A process's current folder; None if it has ended, or we may not look."""
    with suppress(psutil.Error):
        if folder := psutil.Process(pid).cwd():
            return Path(folder)
    return None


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
