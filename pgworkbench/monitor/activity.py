"""What a whole server is doing at this moment: transactions, sessions and their waits."""

from collections import Counter
from dataclasses import dataclass

from pgworkbench.domain.records.series import TPS_SERIES, SeriesKind
from pgworkbench.domain.units import Unit
from pgworkbench.measure.statements.read_only_session import THIS_DATABASE, rows
from pgworkbench.servers.login import Connection

CONNECTIONS = SeriesKind("connections", "Connections", Unit.COUNT, "connections")
DATABASE_SIZE = SeriesKind("database_size", "Database size", Unit.BYTES, "database_size")
NO_WAIT = "CPU (no wait)"
_WAIT_CLASSES = {"Lock": "wait_lock", "IO": "wait_io", "LWLock": "wait_lwlock"}

# These call the functions behind the statistics views, which also read pg_authid and pg_rewrite.
_TRANSACTIONS = """
SELECT oid AS datid, pg_stat_get_db_xact_commit(oid) + pg_stat_get_db_xact_rollback(oid) AS count,
       date_part('epoch', clock_timestamp()) AS at,
       concat(pg_postmaster_start_time(), pg_stat_get_db_stat_reset_time(oid)) AS epoch
FROM pg_database
"""
# Of another role's session, a plain role sees only that it exists. The query has no table, operator
# or aggregate, so that it needs few catalogs: it matters most when one of them is locked.
_SESSIONS = """
SELECT pid, pg_backend_pid() AS our_pid, backend_type, state, wait_event_type, wait_event
FROM pg_stat_get_activity(NULL) WHERE datid IS NOT NULL AND usesysid IS NOT NULL
"""


@dataclass(frozen=True)
class Transactions:
    """Each database's transaction count, and the start or reset that it counts from.

    `at` is the server's clock.
    """

    at: float
    counts: dict[int, tuple[int, str]]

    def rate_since(self, earlier: "Transactions", ours: int) -> float | None:
        """Transactions per second since `earlier`, less `ours`. None after a restart or reset."""
        done = 0
        for database, (count, epoch) in self.counts.items():
            before, began = earlier.counts.get(database, (0, epoch))
            # Before 15, a database's first use also sets the time of its reset.
            if count < before or (before and epoch != began):
                return None
            done += count - before
        return max(done - ours, 0) / (self.at - earlier.at) if self.at > earlier.at else None


def activity_kinds(*, sees_all: bool) -> tuple[SeriesKind, ...]:
    whose = "" if sees_all else " of this role"
    return (
        TPS_SERIES,
        CONNECTIONS,
        SeriesKind("idle_in_transaction", f"Idle in transaction{whose}", Unit.COUNT, "connections"),
        SeriesKind("active", f"Active sessions{whose}", Unit.COUNT, "waits"),
        SeriesKind("wait_lock", "Lock", Unit.COUNT, "waits"),
        SeriesKind("wait_io", "I/O", Unit.COUNT, "waits"),
        SeriesKind("wait_lwlock", "LWLock", Unit.COUNT, "waits"),
        DATABASE_SIZE,
    )


def read_transactions(connection: Connection) -> Transactions:
    found = rows(connection, _TRANSACTIONS)
    return Transactions(found[0]["at"], {r["datid"]: (r["count"], r["epoch"]) for r in found})


def read_sessions(connection: Connection) -> tuple[dict[str, float], Counter[str]]:
    """A value for each series of sessions, and the active ones by what they wait for."""
    names = (CONNECTIONS.name, "idle_in_transaction", "active", *_WAIT_CLASSES.values())
    values, waits = dict.fromkeys(names, 0.0), Counter[str]()
    for row in rows(connection, _SESSIONS):
        if row["pid"] == row["our_pid"] or row["backend_type"] not in (None, "client backend"):
            continue
        state, kind = row["state"] or "", row["wait_event_type"]
        values[CONNECTIONS.name] += 1
        if state.startswith("idle in transaction"):
            values["idle_in_transaction"] += 1
        elif state == "active":
            values["active"] += 1
            waits[f"{kind}: {row['wait_event']}" if kind else NO_WAIT] += 1
            if kind in _WAIT_CLASSES:
                values[_WAIT_CLASSES[kind]] += 1
    return values, waits


def read_size(connection: Connection) -> float:
    return float(rows(connection, f"SELECT pg_database_size({THIS_DATABASE}) AS b")[0]["b"])
