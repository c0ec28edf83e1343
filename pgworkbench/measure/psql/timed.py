"""Timing a script of the user's. Only what psql would wait for counts: no reading, no guarding."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path

from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.measure.psql.reader import Psql, PsqlCommand
from pgworkbench.measure.psql.user_script import (
    Send,
    carry_out,
    commands_of,
    noting_failure,
    on_scratch_tables,
    passed_over,
    placed,
    prints_rows,
)
from pgworkbench.sql.effects import Reach, is_vacuum_of_everything
from pgworkbench.sql.parser import Node
from pgworkbench.sql.routines import UNREADABLE
from pgworkbench.sql.rules import Rules
from pgworkbench.sql.splitter import tokens
from pgworkbench.sql.statements import CHANGES_ROWS, QUERIES, functions_called

# Statements are read this far ahead, and then sent with no pause between them.
_MOST_WAITING = 5000
_COUNTED_AS_WRITTEN = CHANGES_ROWS | {"CreateTableAsStmt"}
# They run other statements, and their command tags do not say how many rows those wrote.
_HIDE_WRITES = ("DoStmt", "CallStmt", "ExecuteStmt", "ExplainStmt", "RefreshMatViewStmt")
# What they can remove depends on the oldest snapshot.
_CLEAN_UP = ("VacuumStmt", "ClusterStmt")


@dataclass
class ScriptTiming:
    """What one run of a script took and did."""

    seconds: float = 0
    statements: int = 0
    # Written, as the command tags tell.
    rows: int = 0
    # Whether it may have written more rows than that; so may the `functions` that it called.
    hides_writes: bool = False
    functions: set[str] = field(default_factory=set)
    # The errors that it asked to go on after.
    failures: list[InputError] = field(default_factory=list)
    # The seconds of each statement that was begun, if they were asked for.
    each: list[float] | None = None


@dataclass(frozen=True)
class _Traits:
    """What all statements have in common that differ only in their constants."""

    is_plain: bool
    counts_rows: bool
    hides_writes: bool
    functions: frozenset[str]


class TimedScripts:
    """Runs and times scripts in the guard's session. psql's variables last from one to the next.

    On a shared server, the server judges the first of the queries that differ only in their
    constants, and every other kind of statement each time.
    """

    def __init__(
        self,
        guard: SqlGuard,
        send: Send,
        folder: Path | None,
        before_clean_up: Callable[[], object] = lambda: None,
    ) -> None:
        self._guard, self._session, self._send = guard, guard.session, send
        self._folder, self._before_clean_up = folder, before_clean_up
        self._psql = Psql(folder, self._session)
        self._psql.catch_up = self._catch_up
        self._waiting: list[tuple[PsqlCommand, _Traits]] = []
        self._traits: dict[tuple[str, ...], _Traits] = {}
        self._judged: set[tuple[str, ...]] = set()
        # Of the script that is running or ran last, also if it failed.
        self.timing = ScriptTiming()

    def run(
        self, script: Script, before_each: Callable[[int], object] | None = None
    ) -> ScriptTiming:
        """Run a script. An error names its line.

        With `before_each`, which is told each statement's number from 1, they are timed one by one.
        """
        one_by_one = before_each is not None
        self.timing = ScriptTiming(each=[] if one_by_one else None)
        self._psql.variables |= script.variables
        for number, command in enumerate(commands_of(self._psql, script, self._folder), 1):
            if before_each:
                before_each(number)
            traits, key = self._classify(command)
            is_known = key in self._judged or self._guard.rules == Rules()
            needs_outcome = one_by_one or command.wants_result or self._psql.needs_each_outcome
            if traits.is_plain and is_known and not needs_outcome:
                self._waiting.append((command, traits))
                if len(self._waiting) >= _MOST_WAITING:
                    self._catch_up()
                continue
            self._catch_up()
            try:
                self._run_alone(command, traits, key)
            except QueryError as error:
                self.timing.failures += passed_over(error, command, self._psql, self._session)
        self._catch_up()
        return self.timing

    def _classify(self, command: PsqlCommand) -> tuple[_Traits, tuple[str, ...]]:
        """A command's traits, and a key that is equal for commands which the guard judges alike."""
        found = [token for token in tokens(command.text) if not token.text.isdigit()]
        shape = tuple("'" if token.kind == "text" else token.text for token in found)
        if not (traits := self._traits.get(shape)):
            traits = self._traits[shape] = _traits_of(command.tree)
        # A function's argument may name an object or a setting.
        return traits, tuple(token.text for token in found) if traits.functions else shape

    def _catch_up(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        counts: list[int | None] = []
        try:
            texts = [command.text for command, _ in waiting]
            self.timing.seconds += self._session.send_in_a_row(texts, counts)
        except QueryError as error:
            failed = waiting[len(counts)][0]
            raise placed(error, failed.text, failed.place, self._psql.variables) from None
        for (command, traits), count in zip(waiting, counts, strict=True):
            command.row_count = count or 0
            self._count(command, traits)

    def _run_alone(self, command: PsqlCommand, traits: _Traits, key: tuple[str, ...]) -> None:
        session, guard = self._session, self._guard
        send = session.copy_out if prints_rows(command) else self._send
        if command.rows:
            # The first block waits for the file's encoding to be found.
            command.rows = chain(list(islice(command.rows, 1)), command.rows)
        if command.tree.kind in _CLEAN_UP:
            self._before_clean_up()
        run = self._timed(partial(carry_out, command, session, send))
        with self._as_one_statement(), noting_failure(command):
            if key in self._judged:
                run(command.text)
            elif not (guard.confined and is_vacuum_of_everything(command.tree)):
                reaches = guard.run(command.text, command.place, run, self._timed(session.query))
                if traits.is_plain and Reach.UNKNOWN not in reaches:
                    self._judged.add(key)
            elif text := on_scratch_tables(command, session):
                run(text)
        if not traits.is_plain:
            self._judged.clear()  # It may have changed what a query sets off.
        self._count(command, traits)

    @contextmanager
    def _as_one_statement(self) -> Iterator[None]:
        timing, before = self.timing, self.timing.seconds
        try:
            yield
        finally:
            if timing.each is not None:
                timing.each.append(timing.seconds - before)

    def _timed(self, send: Send) -> Send:
        def timed(text: str) -> None:
            start = time.perf_counter()
            try:
                send(text)
            finally:
                self.timing.seconds += time.perf_counter() - start

        return timed

    def _count(self, command: PsqlCommand, traits: _Traits) -> None:
        timing = self.timing
        timing.statements += 1
        timing.rows += command.row_count if traits.counts_rows else 0
        timing.hides_writes |= traits.hides_writes
        timing.functions |= traits.functions


def _traits_of(tree: Node) -> _Traits:
    creates = bool(tree["intoClause"])
    inner_writes = any(node.kind in CHANGES_ROWS for node in islice(tree.walk(), 1, None))
    return _Traits(
        is_plain=tree.kind in (*QUERIES, "TransactionStmt", "ExecuteStmt") and not creates,
        counts_rows=tree.kind in _COUNTED_AS_WRITTEN or creates or bool(tree["is_from"]),
        hides_writes=tree.kind in _HIDE_WRITES or inner_writes or tree is UNREADABLE,
        functions=frozenset(functions_called(tree)),
    )
