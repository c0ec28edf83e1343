"""The relations that cannot be opened now, because of DDL, VACUUM FULL, REINDEX or LOCK."""

from contextlib import suppress

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import QueryError
from pgworkbench.measure.statements.read_only_session import THIS_DATABASE, rows
from pgworkbench.servers.login import Connection

# A lock that is only waited for counts too, since we would queue behind it. Those who wait for a
# row hold a lock of this mode as well, but on the tuple. Shared catalogs are in database 0.
_LOCKED = f"""
SELECT DISTINCT relation FROM pg_lock_status()
WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock' AND database IN (0, {THIS_DATABASE})
"""
_FIRST_USER_OID = 16384
_CATALOGS = f"""
SELECT relation::regclass AS name FROM ({_LOCKED}) AS locked WHERE relation < {_FIRST_USER_OID}
"""
_MOST_NAMED = 3


def locked_relations(connection: Connection) -> set[int]:
    return {row["relation"] for row in rows(connection, _LOCKED)}


def catalog_in_the_way(connection: Connection) -> QueryError:
    """Why a query met a lock, with the names of the locked catalogs if those can be read."""
    names: list[str] = []
    with suppress(QueryError):
        names = sorted(row["name"] for row in rows(connection, _CATALOGS))
    listed = ", ".join(names[:_MOST_NAMED]) + (", …" if len(names) > _MOST_NAMED else "")
    return QueryError(
        f"Another session locks {listed or 'a catalog'}, so not everything can be read.",
        "What cannot be read keeps its last figures, if it has any, until the lock is gone.",
        sqlstate=sqlstates.LOCK_NOT_AVAILABLE,
    )
