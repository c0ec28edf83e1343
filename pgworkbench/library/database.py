"""The open SQLite file: its connections, transactions and migrations."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError, DisconnectionError
from sqlalchemy.pool import ConnectionPoolEntry

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.library import files
from pgworkbench.library.failures import explain, explained
from pgworkbench.library.schema import REVISION
from pgworkbench.system.file_systems import is_on_network

# Alembic keeps the migration under way in globals, which two libraries would share.
_MIGRATING = threading.Lock()


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


@contextmanager
def guarded(path: Path) -> Iterator[None]:
    """Keep others from opening the library at `path`, while it is created, migrated or replaced."""
    with explained(path):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(path.with_suffix(".lock")):
            yield


class Database:
    """The library's SQLite database. It is safe to share between threads, and between processes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        url = URL.create("sqlite", database=str(path))
        options = {"timeout": files.BUSY_SECONDS}
        self._engine = create_engine(url, connect_args=options, max_overflow=-1)
        event.listen(self._engine, "connect", _configure)
        event.listen(self._engine, "checkout", self._follow_file)
        event.listen(self._engine, "begin", _begin)
        with guarded(path):
            found = files.revision_of(path)
            _choose_journal(path)
            if found != REVISION:
                self._migrate(found)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._transaction(self._engine) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        # Taking the lock first makes a second writer wait, where a later upgrade would fail.
        engine = self._engine.execution_options(begin="BEGIN IMMEDIATE")
        with self._transaction(engine) as connection:
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, engine: Engine) -> Iterator[Connection]:
        try:
            with engine.begin() as connection:
                yield connection
        except (DBAPIError, sqlite3.Error) as error:
            # Not an InputError, which promises that nothing was changed: a run may be under way.
            told = explain(error, self.path)
            raise WorkbenchError(told.message, told.hint) from error

    def _migrate(self, found: str | None) -> None:
        from alembic import command
        from alembic.config import Config

        if found:
            files.back_up(self.path, files.spare_name(self.path, f"format-{found}"))
        config = Config()
        location = str(Path(__file__).with_name("migrations"))
        config.set_main_option("script_location", location.replace("%", "%%"))
        with _MIGRATING, self.writing() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    def _follow_file(self, _: Any, entry: ConnectionPoolEntry, __: Any) -> None:
        """Connect anew once a restore, by any process, has put another file in the place."""
        with suppress(OSError):
            inode = self.path.stat().st_ino
            if entry.info.setdefault("inode", inode) != inode:
                raise DisconnectionError


def _choose_journal(path: Path) -> None:
    """Set the journal mode: WAL, unless the file is on a network file system."""
    # WAL lets the window read while a run writes, but needs memory that machines cannot share.
    mode = "DELETE" if is_on_network(path) else "WAL"
    # A library that is read-only, or in use, stays as it is until a later start.
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path, timeout=0)) as plain:
        plain.execute(f"PRAGMA journal_mode = {mode}")


def _configure(connection: sqlite3.Connection, _: Any) -> None:
    # We send BEGIN ourselves: the driver's own would let DDL escape a rollback.
    connection.isolation_level = None
    connection.execute("PRAGMA foreign_keys = ON")
    # SQLite's own lower() and LIKE know only ASCII.
    connection.create_function("casefold", 1, str.casefold, deterministic=True)


def _begin(connection: Connection) -> None:
    connection.exec_driver_sql(connection.get_execution_options().get("begin", "BEGIN"))
