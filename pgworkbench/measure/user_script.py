"""Running a set-up or a reset of the user's, statement by statement."""

from collections.abc import Callable

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, Place, QueryError
from pgworkbench.domain.load import Script
from pgworkbench.measure.session import PgSession
from pgworkbench.measure.sql_guard import SqlGuard
from pgworkbench.sql.effects import is_vacuum_of_everything
from pgworkbench.sql.splitter import Statement, statements
from pgworkbench.sql.statements import QUERIES, tree_of

_PSQL_NOISE = ("echo", "timing", "pset", "x", "restrict", "unrestrict")
_SCRATCH_TABLES = """
    SELECT string_agg(format('%I.%I', nspname, relname), ', ')
    FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    WHERE nspname = current_schema AND relkind IN ('r', 'p', 'm')
"""


def run_script(script: Script, guard: SqlGuard, send: Callable[[str], object]) -> None:
    """`send` runs a statement in the guard's session. An error names its line."""
    session = guard.session
    for statement in sql_of(script):
        try:
            if guard.confined and is_vacuum_of_everything(tree_of(statement.text)):
                # As it stands, it would work on the user's own tables too.
                if tables := session.query(_SCRATCH_TABLES)[0][0]:
                    session.execute_alone(f"{statement.text} {tables}")
            else:
                guard.run(statement.text, script.place(statement.line), send)
        except QueryError as error:
            raise refusal(error, script.place(statement.line_at(error.position or 1))) from None
    # As psql would not: a forgotten COMMIT must not leave the trials an empty schema.
    if session.in_transaction:
        session.query("COMMIT")


def check_plannable(script: Script, session: PgSession) -> None:
    """Find a wrong name without running anything. What follows DDL cannot be checked."""
    for statement in sql_of(script):
        kind = tree_of(statement.text).kind
        if kind in QUERIES:
            if error := session.attempt(f"EXPLAIN {statement.text}").error:
                raise refusal(error, script.place(statement.line))
        elif kind not in ("TransactionStmt", "TruncateStmt"):
            return


def sql_of(script: Script) -> list[Statement]:
    """Its statements, less those commands of psql that only shape the output."""
    found = []
    for statement in statements(script.sql):
        if not statement.meta:
            found.append(statement)
        elif statement.meta not in _PSQL_NOISE and not statement.text.startswith("\\set ON_ERROR"):
            raise InputError(
                f"\\{statement.meta} is a command of psql.",
                "Use plain SQL here, or give the file as a dump.",
                place=script.place(statement.line),
            )
    return found


def refusal(error: QueryError, place: Place) -> QueryError | InputError:
    """The server's error as a fault of the user's SQL at that place, if it is one."""
    if sqlstates.is_out_of_resources(error.sqlstate):
        return error
    return InputError(sqlstates.refused(error.sqlstate), error.hint, place=place, cause=error)
