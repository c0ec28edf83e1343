"""Tracing a migration: the locks that each statement takes, and the tables that it rewrites."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import Cancelled, InputError, QueryError, WorkbenchError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.statement_traces import RelationLock, StatementTrace
from pgworkbench.domain.sql import Sql
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.measure.psql.reader import Psql, PsqlCommand
from pgworkbench.measure.psql.user_script import Send, commands_of, passed_over, run_command
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.literals import LEFT_OUT, without_values
from pgworkbench.sql.statements import SESSION_COMMANDS
from pgworkbench.system.background import Background

# Weakest first.
LOCK_MODES = (
    *("AccessShareLock", "RowShareLock", "RowExclusiveLock", "ShareUpdateExclusiveLock"),
    *("ShareLock", "ShareRowExclusiveLock", "ExclusiveLock", "AccessExclusiveLock"),
)
MAX_STATEMENTS = 1000
_RELATIONS = """
    SELECT c.oid::bigint, c.oid::regclass::text, relfilenode::bigint,
           coalesce(indrelid, 0)::bigint
    FROM pg_catalog.pg_class c LEFT JOIN pg_catalog.pg_index ON indexrelid = c.oid
    WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'm', 'v', 'i') AND relpersistence <> 't'
      AND relnamespace <> 'pg_toast'::regnamespace
"""
_LOCKS = Sql("""
    SELECT relation::bigint, mode FROM pg_catalog.pg_locks
    WHERE pid = {pid} AND locktype = 'relation'
""")
_LOOK_EVERY = 0.002
_LOOKS_WITH_A_SNAPSHOT = 50

_Locks = set[tuple[int, str]]


class _Relation(NamedTuple):
    name: str
    file: int
    # Of an index.
    table: int


def trace_migration(
    script: Script, guard: SqlGuard, send: Send, observer: PgSession, folder: Path | None
) -> tuple[StatementTrace, ...]:
    """Run a script in the guard's session, and trace it. `observer` is in the same database."""
    session = guard.session
    psql, first = Psql(folder, session, script.variables), _relations(session)
    tracer = _Tracer(guard, send, observer, first)
    traces: list[StatementTrace] = []
    for command in commands_of(psql, script, folder):
        if len(traces) >= MAX_STATEMENTS:
            message = f"a migration may have {MAX_STATEMENTS:,} statements."
            raise InputError(message, "Check it in parts.", place=command.place)
        start, locks, rewrites = time.perf_counter(), _Locks(), list[str]()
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
                locks=_strongest(locks, first),
                rewrites=tuple(rewrites),
            )
        )
    if session.in_transaction:
        message = "the migration leaves its transaction open, so none of it would stay."
        raise InputError(message, "End it with COMMIT.", place=script.place(traces[-1].line))
    return tuple(traces)


class _Tracer:
    def __init__(
        self, guard: SqlGuard, send: Send, observer: PgSession, first: Mapping[int, _Relation]
    ) -> None:
        self._guard, self._session, self._send = guard, guard.session, send
        self._observer, self._first, self._last = observer, first, first

    def run(self, command: PsqlCommand) -> tuple[_Locks, list[str]]:
        """Run a command, and return its locks and the tables that it rewrote."""
        if command.tree.kind in SESSION_COMMANDS:
            run_command(command, self._guard, self._send)
            return set(), []
        locks = self._in_a_transaction(command)
        if locks is None:
            with _LockWatcher(self._observer, self._session.pid) as watcher:
                run_command(command, self._guard, self._send)
            locks = watcher.seen
        before, self._last = self._last, _relations(self._session)
        return locks, [
            self._first[oid].name
            for oid, now in self._last.items()
            if oid in self._first and not now.table and now.file != before.get(oid, now).file
        ]

    def _in_a_transaction(self, command: PsqlCommand) -> _Locks | None:
        """Run it, and read its locks before they go. None if it needs transactions of its own."""
        session, alone = self._session, not self._session.in_transaction
        if alone:
            session.query("BEGIN")
        try:
            run_command(command, self._guard, self._send)
        except QueryError as error:
            if alone:
                session.query("ROLLBACK")
            if not (alone and error.sqlstate in sqlstates.NEEDS_OWN_TRANSACTION):
                raise
            command.sqlstate = ""
            return None
        locks = set(self._observer.query(_LOCKS, pid=session.pid))
        if alone:
            session.query("COMMIT")
        return locks


class _LockWatcher(Background):
    """Collects the locks of a backend, whose statement commits by itself."""

    def __init__(self, observer: PgSession, pid: int) -> None:
        super().__init__("locks")
        self._observer, self._pid = observer, pid
        self.seen = _Locks()
        # A concurrent build waits for this snapshot, and so is seen however small its table is.
        observer.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")

    def _work(self) -> None:
        # The statement itself meets a Stop or a lost server too, and reports it.
        with suppress(Cancelled, WorkbenchError):
            for looks in count():
                self.seen |= set(self._observer.query(_LOCKS, pid=self._pid))
                is_over = self._over.wait(_LOOK_EVERY)
                if self._observer.in_transaction and (is_over or looks > _LOOKS_WITH_A_SNAPSHOT):
                    self._observer.query("ROLLBACK")
                if is_over:
                    return


def _relations(session: PgSession) -> dict[int, _Relation]:
    return {oid: _Relation(*rest) for oid, *rest in session.query(_RELATIONS)}


def _strongest(
    locks: Iterable[tuple[int, str]], relations: Mapping[int, _Relation]
) -> tuple[RelationLock, ...]:
    """Each relation's strongest lock, the strongest first."""
    known = [lock for lock in locks if lock[0] in relations and lock[1] in LOCK_MODES]
    modes = dict(sorted(known, key=lambda lock: LOCK_MODES.index(lock[1])))
    found = [
        RelationLock(relations[oid].name, mode)
        for oid, mode in sorted(modes.items())
        # An index counts only where it stops the planner, and its table's lock does not.
        if not relations[oid].table or mode == LOCK_MODES[-1] != modes.get(relations[oid].table)
    ]
    return tuple(sorted(found, key=lambda lock: -LOCK_MODES.index(lock.mode)))
