"""What a script does, seen over several draws of its values: plans, buffers and rows."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from msgspec import structs

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.experiment.readings import AnalyzedPlans, ScriptWork
from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.domain.records.statement_traces import RelationLock
from pgworkbench.domain.sql import Sql, Verbatim
from pgworkbench.loadgen.commands import ScriptCommand
from pgworkbench.loadgen.rehearsal import Concrete, Rehearsal
from pgworkbench.loadgen.row_digests import row_digest
from pgworkbench.measure.plans import EXPLAIN, EXPLAIN_TIMED, read_plan
from pgworkbench.sql.effects import settings_made
from pgworkbench.sql.statements import CHANGES_ROWS, QUERIES, is_query, sql_in

_LOCKS = """
    SELECT unnest(array_remove(ARRAY[relation, inhparent], NULL))::regclass::text, mode
    FROM pg_catalog.pg_locks LEFT JOIN pg_catalog.pg_inherits ON inhrelid = relation
    WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation >= 16384
"""
_EXPLAIN_TIMED = Sql(EXPLAIN_TIMED + "{explained}")
_DRAWS, _MOST_DRAWS = 8, 200
# After this long, no further draw begins.
_SECONDS = 1.0
_ROWS_CHANGED = """
    SELECT coalesce(sum(n_tup_ins + n_tup_upd), 0)::bigint, coalesce(sum(n_tup_del), 0)::bigint
    FROM pg_stat_xact_user_tables
"""
# A query, by the number of its command and its place in that.
_Key = tuple[int | None, int]


@dataclass
class _Changed:
    """Rows that were inserted or updated, and rows that were deleted."""

    stored: float = 0
    deleted: float = 0


def plans(script: Rehearsal, name: str, analyzed: AnalyzedPlans) -> dict[str, list[QueryPlan]]:
    """The different plans that each query gets for different values, the most frequent first.

    One that is among the `analyzed` gets its figures from there.
    """
    queries = _queries(script)
    found: dict[_Key, dict[tuple[str, ...], list[QueryPlan]]] = defaultdict(dict)
    for draw in _draws(script, _DRAWS):
        with script.drawn(draw) as statements:
            for statement in statements:
                if plan := _plan(script, statement, EXPLAIN):
                    found[_key(statement)].setdefault(plan.shape, []).append(plan)
                if _is_needed_later(script, statement, queries):
                    script.run(statement)
    named = {}
    for number, key in enumerate(queries, 1):
        title = f"{name}, statement {number}" if len(queries) > 1 else name
        if usual_first := sorted(found[key].values(), key=len, reverse=True):
            named[title] = [
                _with_figures(same[0], analyzed.get((key, same[0].shape))) for same in usual_first
            ]
    return named


def _with_figures(plan: QueryPlan, analyzed: QueryPlan | None) -> QueryPlan:
    return (
        structs.replace(
            plan, nodes=analyzed.nodes, seconds=analyzed.seconds, planning_ms=analyzed.planning_ms
        )
        if analyzed
        else plan
    )


def work(script: Rehearsal, *, writes: bool) -> ScriptWork:
    """Measure a script's buffers and written rows, and find the queries that meet no row.

    It goes on drawing values while a query has not met one.
    """
    buffers, written, runs = 0, 0.0, 0
    has_rows: dict[_Key, bool] = {}
    analyzed: AnalyzedPlans = {}
    for draw in _draws(script, _MOST_DRAWS):
        changed = _Changed()
        with script.drawn(draw) as statements:
            for statement in statements:
                plan = _measured(script, statement, changed if writes else None)
                if plan and statement.command.number is not None:
                    buffers += plan.buffers or 0
                    key = _key(statement)
                    # The last of the first few draws, whose caches are warm.
                    analyzed |= {(key, plan.shape): plan} if draw < _DRAWS else {}
                    has_rows[key] = has_rows.get(key, False) or _meets_rows(plan, statement)
        # To delete a row and insert it again is the same work as to update it.
        written += max(changed.stored, changed.deleted)
        runs += 1
        if runs >= _DRAWS and all(has_rows.values()):
            break
    lines = {key: command.line for key, command in _queries(script).items()}
    return ScriptWork(
        buffers=buffers / runs if has_rows else None,
        rows_written=written / runs,
        lines_without_rows=tuple(lines[key] for key, met in has_rows.items() if not met),
        runs=runs,
        plans=analyzed,
    )


def locks(script: Rehearsal) -> set[RelationLock]:
    """The locks that a script takes on the user's relations. A partition's count for its parent."""
    found: set[RelationLock] = set()
    for draw in _draws(script, _DRAWS):
        with script.drawn(draw) as statements:
            for statement in statements:
                script.run(statement)
            found |= {RelationLock(*row) for row in script.session.query(_LOCKS)}
    return found


def digests(script: Rehearsal, *, count_only: bool) -> list[str]:
    """For each draw, the digests of what its queries give the client, parted by semicolons.

    The last is that of its last query. A draw for which there was no time has none.
    """
    queries, found = _queries(script), [""] * _DRAWS
    last = list(queries)[-1:]
    for draw in _draws(script, _DRAWS):
        each = []
        with script.drawn(draw) as statements:
            for statement in statements:
                if _key(statement) in last:
                    each.append(_digest(script, statement, count_only))
                elif _is_needed_later(script, statement, queries):
                    script.run(statement)
                elif statement.tree.kind == "SelectStmt":
                    each.append(_digest(script, statement, count_only))
        found[draw] = "; ".join(each) if any(each) else ""
    return found


def _digest(script: Rehearsal, statement: Concrete, count_only: bool) -> str:
    """The digest of a statement's rows; empty if it cannot be a subquery, as a write cannot."""
    with suppress(QueryError), script.savepoint(keep=False):
        return row_digest(script.session, statement.text, count_only=count_only)
    return ""


def _draws(script: Rehearsal, most: int) -> Iterator[int]:
    deadline = time.monotonic() + _SECONDS
    yield 0
    for draw in range(1, most if script.varies else 1):
        if time.monotonic() < deadline:
            yield draw


def _queries(script: Rehearsal) -> dict[_Key, ScriptCommand]:
    return {
        (command.number, number): command
        for command in script.commands
        if not command.meta and command.number is not None
        for number, piece in enumerate(sql_in(command.text))
        if is_query(piece.text)
    }


def _key(statement: Concrete) -> _Key:
    return statement.command.number, statement.piece


def _is_needed_later(
    script: Rehearsal, statement: Concrete, queries: dict[_Key, ScriptCommand]
) -> bool:
    """Whether a later query could depend on the statement. To run any other would waste time."""
    number, tree = statement.command.number, statement.tree
    if number is None:  # Our own look-up of values.
        return True
    if not any((later or 0, piece) > (number, statement.piece) for later, piece in queries):
        return False
    if tree.kind == "SelectStmt":
        return statement.is_stored or any(True for _ in settings_made(tree))
    return tree.kind not in CHANGES_ROWS or any(command.stores for command in script.commands)


def _plan(script: Rehearsal, statement: Concrete, explain: Sql) -> QueryPlan | None:
    """EXPLAIN a statement; None if it is no query, or fails.

    What EXPLAIN ANALYZE does stays, unless the statement has yet to run for its result.
    """
    if statement.tree.kind not in QUERIES:
        return None
    with suppress(QueryError), script.savepoint(keep=not statement.is_stored):
        return read_plan(script.session.query(explain, explained=Verbatim(statement.text))[0][0])
    return None


def _measured(script: Rehearsal, statement: Concrete, changed: _Changed | None) -> QueryPlan | None:
    """Run a statement, add its rows to `changed`, and return its plan."""
    kind, session = statement.tree.kind, script.session
    # The rows of a trigger are no part of what an INSERT is asked to do.
    is_counted = changed and kind not in CHANGES_ROWS and kind != "TransactionStmt"
    plan = _plan(script, statement, _EXPLAIN_TIMED) if statement.is_stored else None
    stored, deleted = session.query(_ROWS_CHANGED)[0] if is_counted else (0, 0)
    if statement.is_stored or kind not in QUERIES:
        script.run(statement)
    else:
        plan = _plan(script, statement, _EXPLAIN_TIMED)
    if changed and is_counted:
        ((now_stored, now_deleted),) = session.query(_ROWS_CHANGED)
        changed.stored += now_stored - stored
        changed.deleted += now_deleted - deleted
    elif changed and plan and kind == "DeleteStmt":
        changed.deleted += _rows_taken_in(plan)
    elif changed and plan:
        changed.stored += _rows_taken_in(plan)
    return plan


def _meets_rows(plan: QueryPlan, statement: Concrete) -> bool:
    """Whether a statement found or changed any row."""
    # A count of nothing is one row too, so an aggregate goes by what it took in.
    if statement.tree.kind in CHANGES_ROWS or plan.top.label == "Aggregate":
        return _rows_taken_in(plan) > 0
    return bool(plan.top.actual_rows)


def _rows_taken_in(plan: QueryPlan) -> float:
    return max((node.actual_rows or 0 for node in plan.nodes if node.depth == 1), default=0)
