"""How the Monitor reads a server: in short read-only transactions that leave nothing set.

Every setting is local to its transaction, so that a pooler's other clients never inherit one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg import sql
from psycopg.rows import dict_row

from pgworkbench.domain.errors import QueryError
from pgworkbench.servers.endpoint import Connection

Row = dict[str, Any]
# In the text of our queries, to keep them out of the top statements.
SIGNATURE = "/* pgworkbench monitor */"
_LIMITS = (
    "SET TRANSACTION READ ONLY; SET LOCAL search_path = pg_catalog; SET LOCAL jit = off;"
    "SET LOCAL lock_timeout = '250ms'; SET LOCAL statement_timeout = '5s';"
    "SET LOCAL idle_in_transaction_session_timeout = '30s'"
)
_IDENTITY = """
SELECT split_part(current_setting('server_version'), ' ', 1) AS version,
       current_database()::text AS database, current_user::text AS role,
       pg_has_role('pg_read_all_stats', 'USAGE') AS sees_all, pg_backend_pid() AS pid
"""


@dataclass(frozen=True)
class Identity:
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
    with connection.transaction():
        connection.execute(_LIMITS)
        yield


def rows(connection: Connection, query: str, *values: object) -> list[Row]:
    """Within `reading`. A refusal is a QueryError, after which other queries still work."""
    signed = query.replace("SELECT", f"SELECT {SIGNATURE}", 1).encode()
    try:
        with connection.transaction():
            return (
                connection.cursor(row_factory=dict_row).execute(signed, values or None).fetchall()
            )
    except psycopg.Error as error:
        if connection.closed:
            raise
        sqlstate = error.sqlstate or ""
        message = f"The server refused a query (SQLSTATE {sqlstate or 'unknown'})."
        raise QueryError(message, sqlstate=sqlstate, detail=first_line(error)) from None


def identify(connection: Connection) -> Identity:
    (row,) = rows(connection, _IDENTITY)
    return Identity(pooled=row.pop("pid") != connection.info.backend_pid, **row)


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") + "."
