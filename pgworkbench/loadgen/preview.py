"""One try of a script in a read-only transaction: each statement's rows and plan, or its error.

A statement that writes is planned, and not run.
"""

import time
from dataclasses import dataclass, replace

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, QueryError, WorkbenchError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.shown_plans import ShownPlan
from pgworkbench.domain.texts import storable
from pgworkbench.loadgen.choice import rehearsal_alone
from pgworkbench.loadgen.rehearsal import Concrete, Rehearsal
from pgworkbench.measure.guard.sql_guard import Bounds, SqlGuard
from pgworkbench.measure.plans import read_shown_plan
from pgworkbench.measure.psql.user_script import refusal
from pgworkbench.measure.session import PgSession, TextRows
from pgworkbench.measure.statements.read_only_session import SIGNATURE
from pgworkbench.sql.routines import UNREADABLE
from pgworkbench.sql.rules import Rules, check_workload
from pgworkbench.sql.statements import QUERIES, SESSION_COMMANDS

MOST_ROWS = 50
# Signed, so that the Monitor does not list it among the user's own statements.
_EXPLAIN = f"EXPLAIN {SIGNATURE} (FORMAT JSON) "
# A cursor, so that a query of a million rows sends only the first few.
_DECLARE = "DECLARE pgwb_preview NO SCROLL CURSOR FOR "


@dataclass(frozen=True)
class StatementPreview:
    """What came of one query. It holds the user's data: show it, and never store it."""

    line: int
    plan: ShownPlan | None
    # None if it was not run. Its `count` is that of all rows, and not only of those that it holds.
    rows: TextRows | None = None
    seconds: float = 0
    was_cut_short: bool = False


@dataclass(frozen=True)
class ScriptPreview:
    """What came of a script. `has_run` is false if any statement was only planned, or left out."""

    statements: tuple[StatementPreview, ...]
    has_run: bool


def preview_script(
    session: PgSession, script: Script, *, pooled: bool = False, may_run: bool = True
) -> ScriptPreview:
    """Try a script with one draw of its values. Raise InputError at its first fault."""
    check_workload(script)
    guard = SqlGuard(session, Bounds(Rules(shared_server=True, read_only=True, pooled=pooled)))
    guard.check_workload(Script(script.name, bindings=script.bindings))
    rehearsal = rehearsal_alone(script, session)
    found: list[StatementPreview] = []
    has_run, fault = True, None
    with rehearsal.drawn(0, read_only=True) as statements:
        for statement in statements:
            runs = may_run and _only_reads(guard, script, statement)
            try:
                preview = _preview(rehearsal, script, statement, runs=runs)
            except WorkbenchError as error:
                fault = error
                break
            found += [preview] if preview else []
            is_run = runs and (not preview or bool(preview.rows) or preview.was_cut_short)
            has_run &= is_run
            # What follows may need the table that it would make, or the value that it would store.
            if not is_run and (statement.is_stored or statement.tree.kind not in QUERIES):
                break
    if fault:
        raise fault
    return ScriptPreview(tuple(found), has_run)


def _only_reads(guard: SqlGuard, script: Script, statement: Concrete) -> bool:
    kind = statement.tree.kind
    try:
        guard.check(statement.text, script.place(statement.command.line))
    except InputError:
        return False
    return kind in ("SelectStmt", *SESSION_COMMANDS)


def _preview(
    rehearsal: Rehearsal, script: Script, statement: Concrete, *, runs: bool
) -> StatementPreview | None:
    session, lead = rehearsal.session, ""
    try:
        if statement.tree is UNREADABLE:
            # Only described, so that the server names its fault.
            session.columns_of(statement.text)
            return StatementPreview(statement.command.line, None)
        if statement.tree.kind not in QUERIES:
            if runs and (error := rehearsal.run(statement)):
                raise error
            return None
        lead = _EXPLAIN
        with rehearsal.savepoint(keep=False):
            plan = read_shown_plan(storable(session.texts(lead + statement.text).rows[0][0] or ""))
        planned, lead = StatementPreview(statement.command.line, plan), _DECLARE
        return _with_rows(rehearsal, statement, planned) if runs else planned
    except QueryError as error:
        before = statement.text[: max((error.position or 0) - len(lead) - 1, 0)]
        lines = max(before.count("\n") - statement.command.lines_before, 0)
        raise refusal(error, script.place(statement.command.line + lines)) from None


def _with_rows(
    rehearsal: Rehearsal, statement: Concrete, planned: StatementPreview
) -> StatementPreview:
    session, start = rehearsal.session, time.perf_counter()
    try:
        with rehearsal.savepoint(keep=True):
            session.query(_DECLARE + statement.text)
            rows = session.texts(f"FETCH {MOST_ROWS} FROM pgwb_preview")
            others = session.texts("MOVE ALL IN pgwb_preview").count
            session.query("CLOSE pgwb_preview")
    except QueryError as error:
        # A function that writes, which no parser could see.
        if error.sqlstate == sqlstates.READ_ONLY_SQL_TRANSACTION:
            return planned
        if error.sqlstate != sqlstates.QUERY_CANCELED:
            raise
        return replace(planned, seconds=time.perf_counter() - start, was_cut_short=True)
    seconds = time.perf_counter() - start
    if statement.is_stored and (refused := rehearsal.run(statement)):
        raise refused
    return replace(planned, rows=replace(rows, count=rows.count + others), seconds=seconds)
