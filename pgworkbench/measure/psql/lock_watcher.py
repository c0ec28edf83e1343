"""The locks of a statement that commits by itself, and so leaves none to be read afterwards."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress

from pgworkbench.domain.errors import Cancelled, WorkbenchError
from pgworkbench.domain.sql import Sql
from pgworkbench.measure.session import PgSession
from pgworkbench.system.background import Background

# Each is the oid of a relation, and a mode as pg_locks spells it.
Locks = set[tuple[int, str]]

LOCKS_OF = Sql("""
    SELECT relation::bigint, mode FROM pg_catalog.pg_locks
    WHERE pid = {pid} AND locktype = 'relation'
""")
# First those that the statement names, or whose index or parent it names. With no more than
# max_locks_per_transaction's default, they crowd nobody out of the server's lock table.
_TABLES = Sql("""
    WITH named AS (SELECT oid FROM pg_catalog.pg_class WHERE relname = ANY ({named}::name[]))
    SELECT c.oid::bigint, c.oid::regclass::text
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND {which}
      AND has_table_privilege(c.oid, 'UPDATE')
    ORDER BY c.oid IN (
        TABLE named
        UNION SELECT indrelid FROM pg_catalog.pg_index WHERE indexrelid IN (TABLE named)
        UNION SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent IN (TABLE named)
    ) DESC, c.oid
    LIMIT 64
""")
_IS_IN_THE_WAY = Sql("SELECT pg_backend_pid() = ANY (pg_blocking_pids({pid}))")
_STOPS_WRITES = ("ShareLock", "ShareRowExclusiveLock", "ExclusiveLock")
_LOOK_EVERY = 0.002


class LockWatcher(Background):
    """Collects the locks of a backend in `seen`, however briefly it holds them.

    Two sessions take turns to hold the tables, so that the backend has to wait for each lock that
    would stop reads or writes. Then the other session takes over what it has not yet asked for.
    """

    def __init__(
        self,
        sessions: tuple[PgSession, PgSession],
        pid: int,
        tables: Mapping[str, object],
        named: Collection[str],
        *,
        waits_once: bool,
    ) -> None:
        super().__init__("locks")
        self._holder, self._idle = sessions
        self._pid, self._waits_once = pid, waits_once
        self._tables = _TABLES.given(**tables, named=sorted(named))
        self.seen = Locks()
        found = [name for _, name in self._holder.query(self._tables)]
        _hold(self._holder, {"SHARE UPDATE EXCLUSIVE": found})

    def _work(self) -> None:
        # The statement itself meets a Stop or a lost server too, and reports it.
        with suppress(Cancelled, WorkbenchError):
            try:
                while not self._over.wait(_LOOK_EVERY):
                    ((is_waiting,),) = self._holder.query(_IS_IN_THE_WAY, pid=self._pid)
                    self.seen |= set(self._holder.query(LOCKS_OF, pid=self._pid))
                    if is_waiting:
                        self._let_pass()
            finally:
                for session in (self._holder, self._idle):
                    if session.in_transaction:
                        session.query("ROLLBACK")

    def _let_pass(self) -> None:
        if not self._waits_once:
            taken = {oid for oid, mode in self.seen if mode == "AccessExclusiveLock"}
            readable = {oid for oid, mode in self.seen if mode in _STOPS_WRITES} - taken
            found = [each for each in self._idle.query(self._tables) if each[0] not in taken]
            by_mode = {
                "ACCESS SHARE": [name for oid, name in found if oid in readable],
                "ROW EXCLUSIVE": [name for oid, name in found if oid not in readable],
            }
            _hold(self._idle, by_mode)
        self._holder.query("ROLLBACK")
        self._holder, self._idle = self._idle, self._holder


def _hold(session: PgSession, by_mode: Mapping[str, Collection[str]]) -> None:
    # With a stricter level it would keep a snapshot, for which a concurrent build waits.
    session.query("BEGIN ISOLATION LEVEL READ COMMITTED")
    for mode, tables in by_mode.items():
        if tables:
            session.query(f"LOCK {', '.join(f'ONLY {each}' for each in tables)} IN {mode} MODE")


@contextmanager
def without_lock_timeout(session: PgSession) -> Iterator[None]:
    """Keep a migration from giving up while it waits for a watcher."""
    ((before,),) = session.query("SHOW lock_timeout")
    session.query("SET lock_timeout = 0")
    try:
        yield
    finally:
        session.attempt(Sql("SET lock_timeout = {before}"), before=before)
