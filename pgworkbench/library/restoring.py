"""Putting a backup in the library's place, whatever is there now."""

import os
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.servers import Profile
from pgworkbench.domain.records.undo import UndoStep
from pgworkbench.library import files
from pgworkbench.library.database import Database, guarded
from pgworkbench.library.failures import BadContent, code_of
from pgworkbench.library.library import LIBRARY_FILE, RUNNING_FOLDER
from pgworkbench.library.owners import Owners
from pgworkbench.library.scrubbing import scrub
from pgworkbench.system.folders import private_folder, replacing

# A row of the undo journal: its owner, server and step.
_JournalRow = tuple[str, str, str]
_UNREADABLE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


@dataclass(frozen=True)
class Replaced:
    """What became of the library that a backup replaced."""

    # Where it is now; None if there was none.
    kept: Path | None
    # Whether `kept` is a backup that can be restored in its turn.
    restorable: bool
    # Whether all of its undo journal was carried over.
    journal_whole: bool


def restore(home: Path, backup: Path) -> Replaced:
    """Replace the home's library with a backup.

    The backup is checked and prepared in a copy, so a bad one changes nothing.
    """
    library = home / LIBRARY_FILE
    if files.same_place(backup, library):
        raise InputError(f"{backup} is the library itself.", "Choose a backup of it.")
    with guarded(library), private_folder(home) as folder:
        staged = folder / LIBRARY_FILE
        _stage(backup, staged)
        if Owners(home / RUNNING_FOLDER).any_alive():
            raise InputError("A run is in progress.", "Restore the backup when it has ended.")
        if not library.exists():
            _write_journal(staged, [], whole=True)
            with replacing(library) as draft:
                shutil.move(staged, draft)
                for suffix in ("-shm", *files.LOG_SUFFIXES):
                    # Left by a library that was moved away; they would be applied to this one.
                    Path(f"{os.path.realpath(library)}{suffix}").unlink(missing_ok=True)
            return Replaced(None, restorable=False, journal_whole=True)
        pending, whole = _read_journal(library)
        _write_journal(staged, pending, whole=whole)
        _carry_workloads(library, staged)
        kept = files.spare_name(library, "before-restore")
        try:
            files.check_whole(library)
            files.back_up(library, kept)
        except BadContent:
            return Replaced(_swap(staged, library), restorable=False, journal_whole=whole)
        try:
            files.copy(staged, library)
        except (sqlite3.Error, InputError):
            kept.unlink()  # The library is as it was.
            raise
        return Replaced(kept, restorable=True, journal_whole=whole)


def _stage(backup: Path, staged: Path) -> None:
    """Copy a backup as bytes: SQLite cannot open one in WAL mode where it may not write."""
    choose = "Choose another backup. The library was not changed."
    if not os.path.isfile(backup) or not os.access(backup, os.R_OK):  # noqa: PTH113 - never raises
        raise InputError(
            f"{backup} is not a file that you may read.", "Check its path and permissions."
        )
    shutil.copyfile(backup, staged)
    for suffix in files.LOG_SUFFIXES:
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{os.path.realpath(backup)}{suffix}", f"{staged}{suffix}")
    try:
        files.check_whole(staged)
        files.make_standalone(staged)
    except BadContent as error:
        raise InputError(f"{backup} {error.fault}.", choose) from error
    Database(staged).close()  # Opening it brings it to today's format.
    with files.connected(staged) as connection:
        scrub(connection)


def _read_journal(library: Path) -> tuple[list[_JournalRow], bool]:
    """The steps that this version can read, oldest first, and whether those are all."""
    rows: list[_JournalRow] = []
    whole = True
    try:
        with files.connected(library) as connection:
            # With this, SQLite reads what is left of a file that was cut short.
            connection.execute("PRAGMA writable_schema = ON")
            for row in connection.execute("SELECT owner, server, step FROM undo ORDER BY id"):
                if _is_understood(*row):
                    rows.append(row)
                else:
                    whole = False
    except BadContent:
        whole = False
    except sqlite3.Error as error:
        if code_of(error) not in _UNREADABLE:
            raise
        whole = False
    return rows, whole


def _is_understood(owner: object, server: str, step: str) -> bool:
    try:
        msgspec.json.decode(server, type=Profile)
        msgspec.json.decode(step, type=UndoStep)
    except (msgspec.DecodeError, TypeError, UnicodeDecodeError):
        return False
    return isinstance(owner, str)


def _write_journal(staged: Path, pending: Sequence[_JournalRow], *, whole: bool) -> None:
    """Give the staged backup the current undo journal, which describes the servers as they are.

    Where part of it is lost, the backup's own steps stay too, as the best that is known.
    """
    with files.connected(staged) as connection, connection:
        if whole:
            connection.execute("DELETE FROM undo")
        known = set(connection.execute("SELECT owner, server, step FROM undo"))
        new = [row for row in pending if row not in known]
        connection.executemany("INSERT INTO undo (owner, server, step) VALUES (?, ?, ?)", new)


def _carry_workloads(library: Path, staged: Path) -> None:
    """Add the workloads that the backup lacks. Their files of values would be left to nobody."""
    with suppress(BadContent, sqlite3.Error), files.connected(library) as connection:
        rows = connection.execute("SELECT uid, name, record FROM workload").fetchall()
        with files.connected(staged) as target, target:
            for uid, name, record in rows:
                # Of two with one name, the backup's was removed since, and its values with it.
                target.execute("DELETE FROM workload WHERE name = ? AND uid <> ?", (name, uid))
                target.execute(
                    "INSERT OR IGNORE INTO workload VALUES (?, ?, ?)", (uid, name, record)
                )


def _swap(staged: Path, library: Path) -> Path:
    """Move a file that SQLite cannot copy aside, as it is, and `staged` into its place."""
    real = Path(os.path.realpath(library))
    kept = files.spare_name(real, "before-restore")
    with replacing(real) as draft:
        shutil.move(staged, draft)
        real.rename(kept)
        for suffix in files.LOG_SUFFIXES:
            with suppress(FileNotFoundError):
                Path(f"{real}{suffix}").rename(f"{kept}{suffix}")
        Path(f"{real}-shm").unlink(missing_ok=True)
    with suppress(OSError):
        kept.chmod(0o600)
    return kept
