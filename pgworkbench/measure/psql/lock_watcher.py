"""The locks that a statement lets go before it ends, by a commit or by catching an error."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress

from pgworkbench.domain.errors import Cancelled, WorkbenchError
from pgworkbench.domain.sql import Sql
from pgworkbench.measure.psql.reader import PsqlCommand
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.statements import refuses_to_wait, tables_named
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
_STATE = Sql("""
    SELECT pg_backend_pid() = ANY (pg_blocking_pids({pid})), wait_event = 'PgSleep'
    FROM pg_stat_clear_snapshot(), LATERAL pg_stat_get_activity({pid})
""")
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
        command: PsqlCommand,
    ) -> None:
        super().__init__("locks")
        self._holder, self._idle = sessions
        self._pid = pid
        # VACUUM would try for seconds to truncate a table that somebody holds.
        self._takes_turns = command.tree.kind != "VacuumStmt"
        self._tables = _TABLES.given(**tables, named=sorted(_names_in(command)))
        self.seen: Locks = set(self._holder.query(LOCKS_OF, pid=pid))
        if not refuses_to_wait(command.text):
            # Two sessions cannot hold this mode at once, so only the first turn has it.
            self._take_turn(
                self._holder, "ROW EXCLUSIVE" if self.seen else "SHARE UPDATE EXCLUSIVE"
            )

    def _work(self) -> None:
        # The statement itself meets a Stop or a lost server too, and reports it.
        with suppress(Cancelled, WorkbenchError):
            try:
                while not self._over.wait(_LOOK_EVERY):
                    state = self._holder.query(_STATE, pid=self._pid)
                    is_waiting, is_asleep = state[0] if state else (False, False)
                    self.seen |= set(self._holder.query(LOCKS_OF, pid=self._pid))
                    if is_waiting:
                        self._let_pass()
                    elif is_asleep and self._holder.in_transaction and not self._has_written():
                        # It may be a loop that tries for a lock without waiting, again and again.
                        self._holder.query("ROLLBACK")
            finally:
                for session in (self._holder, self._idle):
                    if session.in_transaction:
                        session.query("ROLLBACK")

    def _has_written(self) -> bool:
        return any(mode == "RowExclusiveLock" for _, mode in self.seen)

    def _let_pass(self) -> None:
        if self._takes_turns:
            self._take_turn(self._idle, "ROW EXCLUSIVE")
        self._holder.query("ROLLBACK")
        self._holder, self._idle = self._idle, self._holder

    def _take_turn(self, session: PgSession, mode: str) -> None:
        """Hold the tables in this mode, or in one that the backend's own locks allow."""
        taken = {oid for oid, seen in self.seen if seen == "AccessExclusiveLock"}
        readable = {oid for oid, seen in self.seen if seen in _STOPS_WRITES}
        found = [each for each in session.query(self._tables) if each[0] not in taken]
        by_mode = {
            "ACCESS SHARE": [name for oid, name in found if oid in readable],
            mode: [name for oid, name in found if oid not in readable],
        }
        _hold(session, by_mode)


def _names_in(command: PsqlCommand) -> set[str]:
    """The names that may be those of relations. DROP INDEX holds its own as plain strings."""
    strings = {part["sval"] for part in command.tree.walk() if part.kind == "String"}
    return {*tables_named(command.text), *(strings if command.tree.kind == "DropStmt" else ())}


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
