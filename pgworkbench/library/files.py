"""A library as a plain SQLite file: telling what it is, and copying it."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from pgworkbench.domain.errors import InputError
from pgworkbench.library.failures import RESTORE, BadContent, code_of, explained
from pgworkbench.library.schema import REVISION, metadata
from pgworkbench.library.scrubbing import scrub
from pgworkbench.system.folders import replacing

BUSY_SECONDS = 30
# Beside a library, these may hold what its last transactions wrote.
LOG_SUFFIXES = ("-wal", "-journal")
_FOREIGN = "is not a pgworkbench library"


@contextmanager
def connected(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as connection:
        connection.text_factory = lambda data: data.decode(errors="replace")
        try:
            yield connection
        except UnicodeDecodeError as error:
            # The driver fails so on SQLite's complaint, when that quotes a garbled schema.
            raise BadContent(path, "is damaged") from error


def revision_of(path: Path) -> str | None:
    """A library file's schema revision, or None if it is empty.

    A foreign or newer file is refused.
    """
    with explained(path), connected(path) as connection:
        try:
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                return None
            (found,) = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()
        except sqlite3.Error as error:
            if code_of(error) == sqlite3.SQLITE_ERROR:  # It has no such table.
                raise BadContent(path, _FOREIGN) from error
            raise
        # Other programs use Alembic too.
        if not re.fullmatch(r"(?!0000)\d{4}", str(found)):
            raise BadContent(path, _FOREIGN)
        if str(found) > REVISION:
            raise BadContent(path, "was written by a newer pgworkbench", "Update the app.")
        if found == REVISION and not _has_our_tables(connection):
            raise BadContent(path, "is damaged, or is not a library")
    return str(found)


def check_whole(path: Path) -> None:
    """Refuse a file unless it is a library that this version opens, with every page sound."""
    if revision_of(path) is None:
        raise BadContent(path, "is empty")
    with explained(path), connected(path) as connection:
        if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise BadContent(path, "is damaged")


def back_up(library: Path, path: Path) -> None:
    """Copy a library, which may be in use, to one private file that is known to restore.

    The copy is redacted, whatever the library holds.
    """
    own = [Path(f"{library}{suffix}") for suffix in ("", "-shm", *LOG_SUFFIXES)]
    if any(same_place(path, each) for each in (*own, library.with_suffix(".lock"))):
        raise InputError(f"{path} is part of the library itself.", "Choose another name.")
    try:
        with replacing(path, private=True) as draft:
            copy(library, draft)
            make_standalone(draft)
            check_whole(draft)
            with connected(draft) as connection:
                scrub(connection)
    except BadContent as error:
        raise _not_backed_up(library, error.fault) from error
    except sqlite3.Error as error:
        if code_of(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise _not_backed_up(library, "is damaged") from error
        raise _not_written(path, str(error)) from error
    except OSError as error:
        raise _not_written(path, error.strerror) from error


def copy(source: Path, target: Path) -> None:
    """Give `target` the content of `source` in one transaction, while others have them open."""

    def give_up_if_locked(status: int, *_: int) -> None:
        # SQLite has waited already, and the driver would try again for ever.
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise InputError(
                "Another program keeps the library locked.",
                "Close that program, or try again later.",
            )

    with connected(source) as reader, connected(target) as writer:
        reader.backup(writer, progress=give_up_if_locked)


def make_standalone(draft: Path) -> None:
    """Take a new copy out of WAL mode, in which even a reader has to write to its folder."""
    try:
        with connected(draft) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")
            connection.execute("BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        # We have just written this file, so only a bad header can make it read-only.
        if code_of(error) == sqlite3.SQLITE_READONLY:
            raise BadContent(draft, "is damaged") from error
        raise


def spare_name(library: Path, tag: str) -> Path:
    """An unused name beside the library, for what it held before a change."""
    names = (library.with_suffix(f".{tag}-{number}.backup") for number in count(1))
    return next(name for name in names if not name.exists())


def same_place(one: Path, other: Path) -> bool:
    with suppress(OSError):  # Such as for a device's name on Windows.
        return os.path.realpath(one) == os.path.realpath(other)
    return False


def _has_our_tables(connection: sqlite3.Connection) -> bool:
    for table in metadata.tables.values():
        rows = connection.execute("SELECT name FROM pragma_table_info(?)", (table.name,))
        if set(table.columns.keys()) - {name for (name,) in rows}:
            return False
    return True


def _not_backed_up(library: Path, fault: str) -> BadContent:
    hint = f"No backup was made. Export the runs that still open as bundles. {RESTORE}"
    return BadContent(library, fault, hint)


def _not_written(path: Path, reason: str | None) -> InputError:
    return InputError(
        f"Cannot write {path}: {reason}.",
        "Choose a folder that has room, and that you may write to.",
    )
