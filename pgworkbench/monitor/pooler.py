"""PgBouncer's admin console: its pools, and rates from its totals."""

import time
from dataclasses import dataclass

from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.units import Unit
from pgworkbench.measure.statements.read_only_session import NamedRow, lenient_cursor
from pgworkbench.servers.login import Connection

CONSOLE = "pgbouncer"
POOLER_KINDS = (
    SeriesKind("pooler_clients", "PgBouncer clients", Unit.COUNT, "pooler"),
    SeriesKind("pooler_waiting", "Waiting", Unit.COUNT, "pooler"),
)
_TOTALS = ("total_xact_count", "total_query_count", "total_query_time", "total_wait_time")


@dataclass(frozen=True)
class Pool:
    """One row of SHOW POOLS: the clients and server connections of a database and user."""

    database: str
    user: str
    mode: str
    clients: int
    waiting: int
    servers_active: int
    servers_idle: int
    longest_wait: float


@dataclass(frozen=True)
class Traffic:
    """One database's rates and mean times between two readings. A mean of nothing is None."""

    database: str
    transactions_per_second: float
    queries_per_second: float
    query_ms: float | None
    wait_ms: float | None


@dataclass(frozen=True)
class Pooler:
    """One reading of the console: its pools, and each database's running totals."""

    at: float
    pools: list[Pool]
    totals: dict[str, tuple[int, ...]]

    @property
    def values(self) -> dict[str, float]:
        return {
            "pooler_clients": sum(pool.clients + pool.waiting for pool in self.pools),
            "pooler_waiting": sum(pool.waiting for pool in self.pools),
        }

    def traffic_since(self, earlier: "Pooler") -> list[Traffic]:
        """Each database's traffic since `earlier`."""
        # PgBouncer's own averages change only once a minute.
        traffic, seconds = [], self.at - earlier.at
        for database, now in self.totals.items():
            before = earlier.totals.get(database, (0, 0, 0, 0))
            changes = [new - old for new, old in zip(now, before, strict=True)]
            if min(changes) >= 0 and seconds > 0:
                done, queries, query_us, wait_us = changes
                means = (
                    query_us / queries / 1000 if queries else None,
                    wait_us / done / 1000 if done else None,
                )
                traffic.append(Traffic(database, done / seconds, queries / seconds, *means))
        return traffic


def read_pooler(console: Connection) -> Pooler:
    pools = [
        Pool(
            row["database"],
            row["user"],
            row["pool_mode"],
            int(row["cl_active"]),
            int(row["cl_waiting"]),
            int(row["sv_active"]),
            int(row["sv_idle"]) + int(row["sv_used"]),
            int(row["maxwait"]) + int(row.get("maxwait_us", 0)) / 1e6,
        )
        for row in _show(console, b"SHOW POOLS")
    ]
    totals = {
        row["database"]: tuple(int(row[name]) for name in _TOTALS)
        for row in _show(console, b"SHOW STATS")
    }
    return Pooler(time.monotonic(), pools, totals)


def _show(console: Connection, command: bytes) -> list[NamedRow]:
    found = lenient_cursor(console).execute(command).fetchall()
    return [row for row in found if row["database"] != CONSOLE]
