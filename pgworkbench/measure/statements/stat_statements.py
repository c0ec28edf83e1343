"""The one reader of pg_stat_statements. A statement is its query id. Counters are never reset."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import QueryError
from pgworkbench.measure.statements.read_only_session import (
    NOT_CONVERTIBLE,
    THIS_DATABASE,
    NamedRow,
    rows,
)
from pgworkbench.servers.login import Connection

_NOT_LOADED = "55000"
# The second is for two encodings that have no conversion at all.
_FOREIGN_TEXT = (*NOT_CONVERTIBLE, sqlstates.UNDEFINED_FUNCTION)
_EXTENSION = f"""
SELECT schema, current_setting('block_size')::int AS block, {THIS_DATABASE} AS database,
       to_regprocedure(schema || '.pg_stat_statements_info()') IS NOT NULL AS has_info
FROM (SELECT extnamespace::regnamespace::text AS schema FROM pg_extension
      WHERE extname = 'pg_stat_statements') AS extension
"""
_DATABASE = "SELECT oid FROM pg_database WHERE datname = %s"
_BLOCKS = [f"{of}_blks_{how}" for of in ("shared", "local", "temp") for how in ("read", "written")]


class StatementFigures(NamedTuple):
    """A statement's figures, summed over its calls.

    `io_bytes` were read or written outside shared buffers, temporary files included.
    """

    calls: int = 0
    total_ms: float = 0
    rows: int = 0
    io_bytes: int = 0
    # Of each call's milliseconds, for a standard deviation.
    squares: float = 0

    def plus(self, other: "StatementFigures") -> "StatementFigures":
        return StatementFigures._make(
            mine + theirs for mine, theirs in zip(self, other, strict=True)
        )

    def minus(self, other: "StatementFigures") -> "StatementFigures":
        return StatementFigures._make(
            mine - theirs for mine, theirs in zip(self, other, strict=True)
        )


class StatementEntry(NamedTuple):
    """One role's use of one statement. `began` is known from PostgreSQL 14."""

    figures: StatementFigures
    began: datetime | None = None

    def continues(self, earlier: "StatementEntry") -> bool:
        """Whether it counts on from `earlier`; False if it was evicted or reset meanwhile."""
        now, then = self.figures, earlier.figures
        grown = now.calls >= then.calls and now.total_ms >= then.total_ms
        return grown and self.began == earlier.began


@dataclass(frozen=True)
class StatementCounters:
    """The entries at one moment, by role and query id, and the roles' names by their oids."""

    entries: dict[tuple[int, int], StatementEntry]
    role_names: dict[int, str] = field(default_factory=dict)

    def roles(self) -> dict[int, tuple[str, ...]]:
        """The roles that have run each query id, the one that spent the most time on it first."""
        found: dict[int, tuple[str, ...]] = {}
        for role, queryid in sorted(self.entries, key=lambda k: -self.entries[k].figures.total_ms):
            found[queryid] = (*found.get(queryid, ()), self.role_names[role])
        return found

    def since(self, earlier: "StatementCounters | None") -> dict[int, StatementFigures]:
        """What each query id did meanwhile. An entry that began anew counts from zero."""
        done: dict[int, StatementFigures] = {}
        for key, entry in self.entries.items():
            change, queryid = entry.figures, key[1]
            if earlier and (before := earlier.entries.get(key)) and entry.continues(before):
                change = change.minus(before.figures)
            if change.calls:
                done[queryid] = done[queryid].plus(change) if queryid in done else change
        return done


@dataclass(frozen=True)
class StatStatements:
    """Reads the extension's entries for one database.

    Get it from `find`, and use both within `reading`.
    """

    schema: str
    block: int
    has_info: bool
    # An oid, since entries outlive a dropped database, also one of the same name.
    database: int

    def counters(self, connection: Connection, wanted: Callable[[str], bool]) -> StatementCounters:
        """Read the counters of the roles whose names are `wanted`, as far as our role may.

        No text is read, which the server would have to fetch from a file and convert.
        """
        query = f"""SELECT *, pg_get_userbyid(userid) AS role
                    FROM {self.schema}.pg_stat_statements(false) WHERE dbid = {self.database}"""
        try:
            found, reset = rows(connection, query), self._last_reset(connection)
        except QueryError as error:
            if error.sqlstate == _NOT_LOADED:
                raise QueryError(
                    "pg_stat_statements is installed but not loaded.",
                    "Add pg_stat_statements to shared_preload_libraries, which takes a restart.",
                ) from None
            raise
        entries = {
            (row["userid"], row["queryid"]): StatementEntry(
                self._figures(row), row.get("stats_since", reset)
            )
            for row in found
            # A statement inside a function is already counted in its caller.
            if row["queryid"] is not None and row.get("toplevel", True) and wanted(row["role"])
        }
        return StatementCounters(entries, {row["userid"]: row["role"] for row in found})

    def texts(self, connection: Connection, ids: Iterable[int]) -> dict[int, str]:
        """Read the texts of these query ids. The server keeps many commands with their values."""
        if not (listed := ",".join(str(int(each)) for each in set(ids))):
            return {}
        query = f"""SELECT queryid, query FROM {self.schema}.pg_stat_statements(true)
                    WHERE dbid = {self.database} AND queryid = ANY ('{{{listed}}}'::bigint[])"""
        try:
            return {row["queryid"]: row["query"] for row in rows(connection, query) if row["query"]}
        except QueryError as error:
            if error.sqlstate not in _FOREIGN_TEXT:
                raise
            # The server converts the texts of all databases before it picks those of one.
            raise QueryError(
                "The server gives out no statement's text, since it cannot convert one from a "
                "database in another encoding.",
                "An administrator can remove that database's entries with "
                "pg_stat_statements_reset(0, its_oid, 0).",
                sqlstate=error.sqlstate,
                detail=error.detail,
            ) from None

    def _last_reset(self, connection: Connection) -> datetime | None:
        query = f"SELECT stats_reset FROM {self.schema}.pg_stat_statements_info()"
        return rows(connection, query)[0]["stats_reset"] if self.has_info else None

    def _figures(self, row: NamedRow) -> StatementFigures:
        time = "exec_time" if "total_exec_time" in row else "time"  # Renamed in 13.
        calls, mean, deviation = row["calls"], row[f"mean_{time}"], row[f"stddev_{time}"]
        moved = self.block * sum(row[column] for column in _BLOCKS)
        squares = calls * (deviation**2 + mean**2)
        return StatementFigures(calls, row[f"total_{time}"], row["rows"], moved, squares)


def find(connection: Connection, database: str | None = None) -> StatStatements:
    """Find the extension in the connection's database, to read about that database or another."""
    if not (found := rows(connection, _EXTENSION)):
        raise QueryError(
            "pg_stat_statements is not installed in this database.",
            "Have an administrator run CREATE EXTENSION pg_stat_statements. It must also be in "
            "shared_preload_libraries.",
        )
    if database is not None:
        found[0]["database"] = next((r["oid"] for r in rows(connection, _DATABASE, database)), 0)
    return StatStatements(**found[0])
