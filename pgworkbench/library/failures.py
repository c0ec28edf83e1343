"""What to tell the user when the library cannot be used.

Only a file whose content is at fault is called damaged, and only then is a backup advised: restored
over a library that is merely locked or out of room, it would take the place of the newer runs.
"""

import errno
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from pgworkbench.domain.errors import InputError
from pgworkbench.system.platforms import PLATFORM

RESTORE = (
    "Restore a backup with `pgworkbench library restore-backup FILE`, or in the window with "
    "Library › More › Restore a backup. Or move the file away to start an empty library."
)
_OTHER_HOME = "set PGWORKBENCH_HOME to a folder that you can write to."
_NEARLY_FULL = 1024**2


class BadContent(InputError):
    """The error for a file that is damaged, foreign or too new.

    `fault` says which, as in "is damaged".
    """

    def __init__(self, path: Path, fault: str, hint: str = RESTORE) -> None:
        super().__init__(f"{path} {fault}. It was left as it is.", hint)
        self.fault = fault


def code_of(error: BaseException) -> int:
    """SQLite's primary result code; 0 if the error has none."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn what goes wrong with the library at `path` into an InputError."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise explain(error, path) from error


def explain(error: BaseException, path: Path) -> InputError:
    if isinstance(error, DBAPIError) and error.orig:
        error = error.orig
    code = code_of(error)
    if code == sqlite3.SQLITE_CORRUPT:
        return BadContent(path, "is damaged")
    if code == sqlite3.SQLITE_NOTADB:
        return BadContent(path, "is damaged, or is not a library")
    cause, hint = _obstacle(error, path)
    return InputError(f"Cannot use the library {path}: {cause}.", hint)


def _obstacle(error: BaseException, path: Path) -> tuple[str, str]:
    """What stands in the way of a library that may well be healthy, and the way out."""
    code, number = code_of(error), getattr(error, "errno", None)
    said = getattr(error, "strerror", None) or str(error)
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL):
        return "another program keeps it locked", "Close that program, or try again later."
    if code and code not in (
        sqlite3.SQLITE_FULL,
        sqlite3.SQLITE_IOERR,
        sqlite3.SQLITE_CANTOPEN,
        sqlite3.SQLITE_READONLY,
        sqlite3.SQLITE_PERM,
    ):
        return said, "Try again. If this goes on, `pgworkbench library backup FILE` checks it."
    # A full disk and a missing right reach us under several codes, so we look for ourselves.
    if refusal := _missing_right(path):
        return refusal
    if code == sqlite3.SQLITE_FULL or number in (errno.ENOSPC, errno.EDQUOT) or _is_full(path):
        return "its disk is full", "Free some space there; what was saved before is intact."
    if code == sqlite3.SQLITE_IOERR:
        return (
            "its disk refused a read or a write",
            "Check that the disk is connected, and that it and your quota have room.",
        )
    return said, f"Check that folder, or {_OTHER_HOME}"


def _missing_right(path: Path) -> tuple[str, str] | None:
    # SQLite gives its two working files the mode and owner that the library had at the time.
    files = [path, Path(f"{path}-wal"), Path(f"{path}-shm"), path.with_suffix(".lock")]
    nearest_folder = [folder for folder in path.parents if os.path.lexists(folder)][:1]
    closed = [
        each
        for each in (*nearest_folder, *files)
        if os.access(each, os.F_OK) and not os.access(each, os.R_OK | os.W_OK)
    ]
    if not closed:
        return None
    if PLATFORM.belongs_to_another(closed[0]):
        return f"{closed[0]} belongs to another user", f"Run as that user, or {_OTHER_HOME}"
    state = "is read-only" if os.access(closed[0], os.R_OK) else "may not be read"
    names = ", ".join(each.name for each in closed)
    return f"{closed[0]} {state}", f"Allow reading and writing of {names}; or {_OTHER_HOME}"


def _is_full(path: Path) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(path.parent).free < _NEARLY_FULL
    return False
