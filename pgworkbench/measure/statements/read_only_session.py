"""How statistics are read: in short read-only transactions that leave nothing set.

Every setting is local to its transaction, so that a pooler's other clients never inherit one.
"""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import psycopg
from psycopg import sql
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.rows import dict_row

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import QueryError
from pgworkbench.servers.login import Connection

NamedRow = dict[str, Any]
# In the text of our queries, to keep them out of the top statements.
SIGNATURE = "/* pgworkbench monitor */"
# Unlike pg_database, it can be read whatever is locked.
THIS_DATABASE = "(SELECT datid FROM pg_stat_get_activity(pg_backend_pid()))"
# Bytes that are not valid in their encoding, and a character that the other encoding lacks.
NOT_CONVERTIBLE = ("22021", "22P05")
# A serializable default could wait for others' transactions, and a standby refuses it.
_MODE = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY"
_SETTINGS = {
    "search_path": "pg_catalog",
    "jit": "off",
    "lock_timeout": "'250ms'",
    "statement_timeout": "'5s'",
    "idle_in_transaction_session_timeout": "'30s'",
    # How values are written, which a server, a database or a role may have changed.
    "datestyle": "ISO",
    "timezone": "'UTC'",
    "extra_float_digits": "3",
    "quote_all_identifiers": "off",
}
_IDENTITY = """
SELECT current_setting('server_version') AS version, current_database() AS database,
       current_user AS role, pg_has_role('pg_read_all_stats', 'USAGE') AS sees_all,
       pg_backend_pid() AS pid
"""


@dataclass(frozen=True)
class Identity:
    """The server, database and role of a connection, and what that role may see."""

    version: str
    database: str
    role: str
    # Other roles' sessions and statements.
    sees_all: bool
    pooled: bool

    @property
    def grant(self) -> str:
        return f"GRANT pg_read_all_stats TO {sql.Identifier(self.role).as_string()};"


@contextmanager
def reading(connection: Connection) -> Iterator[None]:
    settings = dict(_SETTINGS)
    if connection.info.server_version >= 170_000:
        settings["transaction_timeout"] = "0"
    sets = [f"SET LOCAL {name} = {value}" for name, value in settings.items()]
    with connection.transaction():
        connection.execute("; ".join([_MODE, *sets]).encode())
        yield


def rows(connection: Connection, query: str, *values: object) -> list[NamedRow]:
    """Run a query within `reading`, and return its rows.

    A refusal is a QueryError, after which other queries still work.
    """
    signed = query.replace("SELECT", f"SELECT {SIGNATURE}", 1).encode()
    encoding = connection.info.parameter_status("server_encoding") or "UTF8"
    try:
        return _fetch(connection, signed, values, unconverted_from=None)
    except QueryError as error:
        if error.sqlstate not in NOT_CONVERTIBLE or encoding == "UTF8":
            raise
    # One name that has no spelling in UTF-8 must not hide all the others.
    return _fetch(connection, signed, values, unconverted_from=encoding)


@contextmanager
def unless_locked() -> Iterator[None]:
    """Go on after the block if one of its queries met a lock."""
    try:
        yield
    except QueryError as error:
        if error.sqlstate != sqlstates.LOCK_NOT_AVAILABLE:
            raise


def lenient_cursor(connection: Connection, codec: str = "utf-8") -> psycopg.Cursor[NamedRow]:
    """A cursor whose rows are dictionaries, and in which undecodable bytes become U+FFFD."""
    cursor = connection.cursor(row_factory=dict_row)
    for kind in ("text", "name"):
        cursor.adapters.register_loader(kind, _text_loader(codec))
    return cursor


def identify(connection: Connection) -> Identity:
    (row,) = rows(connection, _IDENTITY)
    row["version"] = row["version"].split()[0]
    return Identity(pooled=row.pop("pid") != connection.info.backend_pid, **row)


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") + "."


def _fetch(
    connection: Connection, query: bytes, values: tuple[object, ...], unconverted_from: str | None
) -> list[NamedRow]:
    try:
        # Only a rollback ends a SET LOCAL with its savepoint.
        with connection.transaction(force_rollback=unconverted_from is not None):
            if unconverted_from:
                connection.execute("SET LOCAL client_encoding = SQL_ASCII")
            cursor = lenient_cursor(connection, _codec(unconverted_from or "UTF8"))
            return cursor.execute(query, values or None).fetchall()
    except psycopg.Error as error:
        if connection.closed:
            raise
        sqlstate = error.sqlstate or ""
        message = f"The server refused a query (SQLSTATE {sqlstate or 'unknown'})."
        raise QueryError(message, sqlstate=sqlstate, detail=first_line(error)) from None


@cache
def _text_loader(codec: str) -> type[Loader]:
    class Text(Loader):
        def load(self, data: Buffer) -> str:
            return bytes(data).decode(codec, "replace")

    return Text


def _codec(encoding: str) -> str:
    """Python's codec for a server encoding."""
    # SQL_ASCII says nothing of its bytes, and UTF-8 is the likeliest.
    try:
        return codecs.lookup(encoding.replace("WIN", "cp")).name
    except LookupError:
        return "utf-8"
