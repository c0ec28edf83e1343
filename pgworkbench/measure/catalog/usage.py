"""What a load cost the server beyond time: WAL, temporary files and changed rows."""

import time
from dataclasses import dataclass
from typing import Self

from pgworkbench.domain.sql import Sql
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.session import PgSession

_COUNTERS = """
    SELECT temp_bytes, current_setting('server_version_num')::int < 150000
    FROM pg_stat_database WHERE datname = current_database()
"""
_WAL = "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint WHERE NOT pg_is_in_recovery()"
# Another server counts the rows of a foreign table.
_CHANGES = """
    SELECT tup_inserted + tup_updated + tup_deleted, n_tup_ins + n_tup_upd
    FROM pg_stat_database JOIN pg_stat_sys_tables ON relname = 'pg_class'
    WHERE datname = current_database() AND current_setting('track_counts')::bool
      AND NOT EXISTS (SELECT FROM pg_foreign_table)
"""
_LEAVING = Sql("""
    SELECT FROM pg_stat_activity WHERE application_name = {application} AND pid <> ALL ({ours})
""")
# Up to 14, statistics come from a file that may be this old.
_STALE_SECONDS = 0.6


@dataclass(frozen=True)
class Usage:
    """Running totals in bytes: WAL for the whole server, temporary files for the database."""

    wal: int | None
    temp: int | None

    def since(self, earlier: "Usage") -> "Usage":
        return Usage(_growth(earlier.wal, self.wal), _growth(earlier.temp, self.temp))


@dataclass(frozen=True)
class RowChanges:
    """A database's running totals of what anybody changed, also in what was rolled back."""

    rows: int
    tables: int

    @classmethod
    def read(cls, session: PgSession) -> Self | None:
        return next((cls(*row) for row in session.attempt(_CHANGES).rows), None)

    def rows_since(self, earlier: Self) -> int | None:
        """The rows changed since `earlier`.

        None after DDL, since a table that is dropped or truncated takes its counts with it.
        """
        return _growth(earlier.rows, self.rows) if self.tables == earlier.tables else None


def wait_for_exit(session: PgSession, application: str, ours: list[int], stop: Stop) -> None:
    """Wait up to a second for an application's backends to exit, except the pids in `ours`.

    A backend hands in its last statistics as it exits, a moment after its client has gone.
    """
    deadline = time.monotonic() + 1
    while time.monotonic() < deadline:
        if not session.query(_LEAVING, application=application, ours=[0, *ours]):
            return
        stop.sleep(0.01)


def wait_for_counters(session: PgSession, stop: Stop) -> None:
    """Wait until the statistics that backends have handed in can be read."""
    if session.connection.info.server_version < 150_000:
        stop.sleep(_STALE_SECONDS)


def wal_position(session: PgSession) -> int | None:
    """The WAL insert position in bytes; None on a standby, or if the server refuses."""
    # A query of its own, since a managed server may refuse it.
    return next((position for (position,) in session.attempt(_WAL).rows), None)


def read_usage(session: PgSession, stop: Stop) -> Usage:
    wal, found = wal_position(session), session.attempt(_COUNTERS)
    if not found.rows:
        return Usage(wal, None)
    temp, lags = found.rows[0]
    if temp and lags:
        stop.sleep(_STALE_SECONDS)
        temp = session.query(_COUNTERS)[0][0]
    return Usage(wal, int(temp))


def _growth(before: int | None, after: int | None) -> int | None:
    """How much a total grew; None if it is unknown, or if it fell and so was reset."""
    return None if before is None or after is None or after < before else after - before
