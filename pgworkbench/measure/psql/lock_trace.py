"""Tracing a migration: the locks that each statement takes, and the tables that it rewrites."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.statement_traces import LOCK_MODES, RelationLock, StatementTrace
from pgworkbench.domain.sql import Sql
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.measure.psql.lock_watcher import LOCKS_OF, Locks, LockWatcher, without_lock_timeout
from pgworkbench.measure.psql.reader import Psql, PsqlCommand
from pgworkbench.measure.psql.user_script import Send, commands_of, passed_over, run_command
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.literals import LEFT_OUT, without_values
from pgworkbench.sql.statements import SESSION_COMMANDS

MAX_STATEMENTS = 1000
# A routine that catches an error lets go of the locks that it took on the way there.
_RUN_ROUTINES = ("DoStmt", "CallStmt", "SelectStmt")
_EXCLUSIVE = LOCK_MODES[-1]
_RELATIONS = Sql("""
    SELECT c.oid::bigint, c.oid::regclass::text, relfilenode::bigint, relkind = 'S',
           coalesce(indrelid, 0)::bigint,
           coalesce((SELECT min(inhparent::bigint) FROM pg_inherits WHERE inhrelid = c.oid), 0)
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    LEFT JOIN pg_catalog.pg_index ON indexrelid = c.oid
    WHERE relkind IN ('r', 'p', 'f', 'm', 'v', 'i', 'S') AND relpersistence <> 't'
      AND nspname !~ '^pg_' AND {which}
""")


class _Relation(NamedTuple):
    name: str
    file: int
    is_sequence: bool
    # Of an index.
    table: int
    # Of a partition.
    parent: int


def trace_migration(
    script: Script,
    guard: SqlGuard,
    send: Send,
    observers: tuple[PgSession, PgSession],
    tables: Mapping[str, object],
    folder: Path | None,
) -> tuple[StatementTrace, ...]:
    """Run a script in the guard's session, and trace it.

    The `observers` are in the same database, and `tables` are the dataset's template values.
    """
    session, tracer = guard.session, _Tracer(guard, send, observers, tables)
    psql = Psql(folder, session, script.variables)
    traces: list[StatementTrace] = []
    for command in commands_of(psql, script, folder):
        if len(traces) >= MAX_STATEMENTS:
            message = f"a migration may have {MAX_STATEMENTS:,} statements."
            raise InputError(message, "Check it in parts.", place=command.place)
        start, locks, rewrites = time.perf_counter(), list[RelationLock](), list[str]()
        try:
            locks, rewrites = tracer.run(command)
        except QueryError as error:
            passed_over(error, command, psql, session)
        # What \gexec or a variable put together may hold the user's values.
        sql = command.text if command.text in script.sql else without_values(command.text)
        traces.append(
            StatementTrace(
                line=command.place.line,
                sql=sql or LEFT_OUT,
                seconds=time.perf_counter() - start,
                locks=tuple(locks),
                rewrites=tuple(rewrites),
            )
        )
    if session.in_transaction:
        message = "the migration leaves its transaction open, so none of it would stay."
        raise InputError(message, "End it with COMMIT.", place=script.place(traces[-1].line))
    return tuple(traces)


class _Tracer:
    def __init__(
        self,
        guard: SqlGuard,
        send: Send,
        observers: tuple[PgSession, PgSession],
        tables: Mapping[str, object],
    ) -> None:
        self._guard, self._session, self._send = guard, guard.session, send
        self._observers, self._tables = observers, tables
        # As the migration's own session saw them after its last statement.
        self._last = self._relations(self._session)

    def run(self, command: PsqlCommand) -> tuple[list[RelationLock], list[str]]:
        """Run a command, and return its locks and the tables that it rewrote."""
        if command.tree.kind in SESSION_COMMANDS:
            run_command(command, self._guard, self._send)
            return [], []
        # Nobody can wait for what the migration has not yet committed.
        visible = self._relations(self._observers[0])
        held = self._in_a_transaction(command)
        locks = self._watched(command) if held is None else held
        before, self._last = self._last, self._relations(self._session)
        rebuilt = [
            oid
            for oid, now in self._last.items()
            if oid in visible and not now.is_sequence and now.file != before.get(oid, now).file
        ]
        # A table or an index gets a new file under no weaker lock.
        locks |= {(oid, _EXCLUSIVE) for oid in rebuilt}
        if held is None:
            # An index that is dropped concurrently is out of use before it is locked.
            dropped = {oid for oid in visible.keys() - self._last if visible[oid].table}
            locks = {lock for lock in locks if lock[0] not in dropped}
        rewrites = [visible[oid].name for oid in rebuilt if not visible[oid].table]
        return _strongest(locks, visible), rewrites

    def _in_a_transaction(self, command: PsqlCommand) -> Locks | None:
        """Run it, and read its locks before they go. None if it needs transactions of its own."""
        session, alone = self._session, not self._session.in_transaction
        if alone:
            session.query("BEGIN")
        locks = Locks()
        try:
            if command.tree.kind in _RUN_ROUTINES:
                locks = self._watched(command)
            else:
                run_command(command, self._guard, self._send)
        except QueryError as error:
            if alone:
                session.query("ROLLBACK")
            if not (alone and error.sqlstate in sqlstates.NEEDS_OWN_TRANSACTION):
                raise
            command.sqlstate = ""
            return None
        locks |= set(self._observers[0].query(LOCKS_OF, pid=session.pid))
        if alone:
            session.query("COMMIT")
        return locks

    def _watched(self, command: PsqlCommand) -> Locks:
        """Run it, and return the locks that it asked for meanwhile."""
        watcher = LockWatcher(self._observers, self._session.pid, self._tables, command)
        with watcher, without_lock_timeout(self._session):
            run_command(command, self._guard, self._send)
        # Those for reading are seen only by chance.
        return {lock for lock in watcher.seen if lock[1] != LOCK_MODES[0]}

    def _relations(self, session: PgSession) -> dict[int, _Relation]:
        return {oid: _Relation(*rest) for oid, *rest in session.query(_RELATIONS, **self._tables)}


def _strongest(locks: Locks, relations: Mapping[int, _Relation]) -> list[RelationLock]:
    """Each relation's strongest lock, the strongest first."""
    known = [lock for lock in locks if lock[0] in relations and lock[1] in LOCK_MODES]
    modes = dict(sorted(known, key=lambda lock: LOCK_MODES.index(lock[1])))

    def is_worth_naming(relation: _Relation, mode: str) -> bool:
        if relation.table:
            # An index counts only where it stops the planner, and its table's lock does not.
            return mode == _EXCLUSIVE != modes.get(relation.table)
        if relation.is_sequence:
            return RelationLock(relation.name, mode).blocks_writes
        # A partition's lock goes without saying where its parent has the same.
        return mode != modes.get(relation.parent)

    found = [
        RelationLock(relations[oid].name, mode)
        for oid, mode in sorted(modes.items())
        if is_worth_naming(relations[oid], mode)
    ]
    return sorted(found, key=lambda lock: -lock.strength)
