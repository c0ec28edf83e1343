"""What a load cost the server beyond time: WAL, temporary files and changed rows."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from pgworkbench.domain.sql import Sql
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.catalog.flushing import wait_until_readable
from pgworkbench.measure.session import PgSession

_TEMP = "SELECT temp_bytes FROM pg_stat_database WHERE datname = current_database()"
_FPI = "SELECT wal_fpi FROM pg_stat_wal"
ROWS_CHANGED = Sql("""
    SELECT coalesce(sum(pg_stat_get_tuples_inserted(c.oid) + pg_stat_get_tuples_updated(c.oid)
                        + pg_stat_get_tuples_deleted(c.oid)), 0)::bigint
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'm') AND {which}
""")
_VOLATILE = Sql("""
    SELECT FROM pg_proc WHERE proname = ANY ({names}::name[]) AND provolatile = 'v'
      AND pronamespace <> 'pg_catalog'::regnamespace
""")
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


@dataclass(frozen=True)
class Usage:
    """Running totals in bytes: WAL for the whole server, temporary files for the database."""

    wal: int | None
    temp: int | None

    def since(self, earlier: "Usage") -> "Usage":
        return Usage(growth(earlier.wal, self.wal), growth(earlier.temp, self.temp))


@dataclass(frozen=True)
class WorkCounters:
    """Running totals: a dataset's changed rows, temporary files, and the server's page images."""

    rows: int
    temp: int | None
    fpi: int | None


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
        return growth(earlier.rows, self.rows) if self.tables == earlier.tables else None


def wait_for_exit(session: PgSession, application: str, ours: list[int], stop: Stop) -> None:
    """Wait up to a second for an application's backends to exit, except the pids in `ours`.

    A backend hands in its last statistics as it exits, a moment after its client has gone.
    """
    deadline = time.monotonic() + 1
    while time.monotonic() < deadline:
        if not session.query(_LEAVING, application=application, ours=[0, *ours]):
            return
        stop.sleep(0.01)


def wal_position(session: PgSession) -> int | None:
    """The WAL insert position in bytes; None on a standby, or if the server refuses."""
    # A query of its own, since a managed server may refuse it.
    return next((position for (position,) in session.attempt(_WAL).rows), None)


def read_usage(session: PgSession, stop: Stop) -> Usage:
    wal, found = wal_position(session), session.attempt(_TEMP)
    if not found.rows:
        return Usage(wal, None)
    if found.rows[0][0]:
        wait_until_readable(session, stop)
    return Usage(wal, int(session.query(_TEMP)[0][0]))


def read_work_counters(session: PgSession, tables: Mapping[str, object]) -> WorkCounters:
    """Read the counters as they stand. `tables` says whose rows count."""
    has_view = session.connection.info.server_version >= 140_000
    temp, images = session.attempt(_TEMP).rows, session.attempt(_FPI).rows if has_view else []
    return WorkCounters(
        session.query(ROWS_CHANGED, **tables)[0][0],
        temp[0][0] if temp else None,
        images[0][0] if images else None,
    )


def any_may_write(session: PgSession, functions: Collection[str]) -> bool:
    """Whether a function of one of these names could change rows, as none of PostgreSQL's does."""
    return bool(functions and session.query(_VOLATILE, names=sorted(functions)))


def growth(before: int | None, after: int | None) -> int | None:
    """How much a total grew; None if it is unknown, or if it fell and so was reset."""
    return None if before is None or after is None or after < before else after - before
