"""The plan of a statement for any values of its placeholders. The statement is never run."""

from contextlib import suppress
from dataclasses import replace

import psycopg

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.shown_plans import ShownPlan
from pgworkbench.measure.plans import read_shown_plan
from pgworkbench.measure.statements.origins import SCRATCH_PREFIX
from pgworkbench.measure.statements.read_only_session import (
    SIGNATURE,
    first_line,
    reading,
)
from pgworkbench.servers.login import Connection
from pgworkbench.sql.parser import parse
from pgworkbench.sql.splitter import placeholders
from pgworkbench.sql.statements import QUERIES

_PREPARED = f"{SCRATCH_PREFIX}generic_plan"
_PRUNED = "Before PostgreSQL 16, this plan leaves out the partitions that depend on a value."
_NO_TYPES = "The server cannot tell the types of its placeholders without their values."
_REASONS = {
    sqlstates.INSUFFICIENT_PRIVILEGE: "This role may not run the statement, so it may not plan it.",
    sqlstates.UNDEFINED_TABLE: "One of its tables is gone, or is not on this role's search path.",
    sqlstates.LOCK_NOT_AVAILABLE: "Another session has locked one of its tables.",
    sqlstates.QUERY_CANCELED: "Planning it took too long, and was cancelled.",
    # An indeterminate type, and an ambiguous function or operator.
    "42P18": _NO_TYPES,
    "42725": _NO_TYPES,
}


def generic_plan(connection: Connection, text: str) -> ShownPlan:
    """The plan of one query, from a read-only transaction with time limits.

    Where there is none, an InputError or a QueryError says why.
    """
    if (tree := parse(text)) is None:
        raise InputError("The server's text of this statement is not complete SQL.")
    if tree.kind not in QUERIES:
        raise InputError("Only a query or a change of rows has a plan.")
    count, version = max(map(int, placeholders(text)), default=0), connection.info.server_version
    if count and version < 120_000:
        raise InputError("PostgreSQL 11 cannot plan a statement without its values.")
    try:
        with reading(connection):
            connection.execute("SET LOCAL search_path TO DEFAULT")
            if count and version < 160_000:
                return _of_prepared(connection, text, count)
            return _explained(connection, text, "GENERIC_PLAN" if count else "COSTS")
    except psycopg.Error as error:
        sqlstate = error.sqlstate or ""
        reason = _REASONS.get(sqlstate, "The server could not plan it.")
        raise QueryError(reason, sqlstate=sqlstate, detail=first_line(error)) from None


def _of_prepared(connection: Connection, text: str, count: int) -> ShownPlan:
    connection.execute("SET LOCAL plan_cache_mode = force_generic_plan")
    connection.execute(f"PREPARE {SIGNATURE} {_PREPARED} AS {text}".encode())
    try:
        with connection.transaction():
            return _explained(connection, f"EXECUTE {_PREPARED}({', '.join(['NULL'] * count)})")
    finally:
        # It would outlast the transaction, and reach a pooler's next client.
        with suppress(psycopg.OperationalError):
            connection.execute(f"DEALLOCATE {_PREPARED}".encode())


def _explained(connection: Connection, text: str, option: str = "COSTS") -> ShownPlan:
    explain = f"EXPLAIN {SIGNATURE} ({option}, FORMAT JSON) {text}"
    result = connection.execute(explain.encode()).pgresult
    assert result
    found = read_shown_plan(bytes(result.get_value(0, 0) or b"").decode(errors="replace"))
    return replace(found, remark=_PRUNED) if found.is_pruned else found
