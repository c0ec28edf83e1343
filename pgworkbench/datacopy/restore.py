"""Running the SQL of a dump in one database, and nowhere else."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, QueryError, WorkbenchError
from pgworkbench.domain.sql import Sql, name
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.measure.psql.reader import PsqlCommand, PsqlStep, Refused
from pgworkbench.measure.psql.user_script import Send, has_uncommitted_writes, run_command
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.dumps import Fate, judged
from pgworkbench.sql.parser import Node
from pgworkbench.sql.statements import SESSION_COMMANDS, functions_called, tree_of

_MAKE_NO_DATA = ("SelectStmt", "TransactionStmt", "CreateExtensionStmt")
_ROLE = Sql("SELECT FROM pg_catalog.pg_roles WHERE rolname = {role}")


@dataclass
class RestoreResult:
    """How a restore went: how many statements made data, which failed, and which were left out."""

    done: int = 0
    # Each names a statement that failed, and why it did.
    failures: list[WorkbenchError] = field(default_factory=list)
    # What was left out because it would reach other servers, programs or files.
    cut_off: list[str] = field(default_factory=list)
    # Whether the role may not create pg_stat_statements, which only watches, and so is no loss.
    lacks_statistics: bool = False


def restore(steps: Iterable[PsqlStep], guard: SqlGuard, send: Send) -> RestoreResult:
    """Run a dump's steps, and go on after an error as psql does.

    `send` runs a statement in the guard's session.
    """
    found = RestoreResult()
    for step in steps:
        if isinstance(step, Refused):
            found.failures.append(step.error)
        elif isinstance(step, PsqlCommand):
            _run(step, guard, send, found)
    if guard.session.in_transaction:
        if has_uncommitted_writes(guard.session):
            message = "its last transaction, which has no COMMIT and was rolled back."
            found.failures.append(WorkbenchError(message, "Check that the file is whole."))
        guard.session.query("ROLLBACK")
    return found


def _create_roles_of(policy: Node, guard: SqlGuard, send: Send) -> None:
    """Create the roles that a policy names, if they are missing.

    A sandbox has none of the source's roles, and would be left without the policy.
    """
    for role in filter(None, (each["rolename"] for each in policy.children("roles"))):
        with suppress(QueryError):  # The policy's own failure then says it.
            if not guard.session.query(_ROLE, role=role):
                send(f"CREATE ROLE {name(role).text}")


def _run(command: PsqlCommand, guard: SqlGuard, send: Send, found: RestoreResult) -> None:
    tree = command.tree
    fate, title = judged(command.text, tree)
    if fate is Fate.CUT_OFF:
        found.cut_off.append(title)
    if fate in (Fate.CUT_OFF, Fate.LEFT_OUT):
        return
    if tree.kind == "CreatePolicyStmt" and not guard.rules.shared_server:
        _create_roles_of(tree, guard, send)
    # A dump may have millions of these, and the guard takes four round trips.
    is_plain_insert = tree.kind == "InsertStmt" and not functions_called(tree)
    try:
        run_command(command, guard, send, guarded=not is_plain_insert)
        if fate is Fate.RUN and tree.kind not in _MAKE_NO_DATA:
            found.done += 1
    except (InputError, QueryError) as error:
        if sqlstates.is_out_of_resources(error.sqlstate):  # The rest would fail too.
            raise
        is_watcher = tree.kind == "CreateExtensionStmt" and tree["extname"] == "pg_stat_statements"
        if is_watcher and error.sqlstate == sqlstates.INSUFFICIENT_PRIVILEGE:
            found.lacks_statistics = True
        elif fate is Fate.RUN:
            refused = f"{command.place}, {title}: {sqlstates.refused(error.sqlstate)}"
            message = refused if isinstance(error, QueryError) else error.message
            found.failures.append(WorkbenchError(message, error.hint, cause=error))


def send_untracked(session: PgSession, statement: str) -> None:
    """Run a statement so that all of a dump takes just two entries of pg_stat_statements."""
    if tree_of(statement).kind in SESSION_COMMANDS:
        session.query(statement)
        return
    quote = f"$pgwb_{secrets.token_hex(8)}$"
    session.query(
        f"SELECT FROM set_config('pgworkbench.statement', {quote}{statement}{quote}, true); "
        "DO $$ BEGIN EXECUTE current_setting('pgworkbench.statement'); END $$"
    )
