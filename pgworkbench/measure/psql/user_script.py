"""Running a set-up or a reset of the user's, as psql would with ON_ERROR_STOP."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, Place, QueryError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.measure.psql.reader import Connect, Psql, PsqlCommand, PsqlStep, Refused
from pgworkbench.measure.psql.script_database import Outline, StandIn, outline_of
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.effects import is_vacuum_of_everything
from pgworkbench.sql.rules import Rules
from pgworkbench.sql.statements import QUERIES
from pgworkbench.system.folders import lies_in

Send = Callable[[str], object]
_SCRATCH_TABLES = """
    SELECT string_agg(format('%I.%I', nspname, relname), ', ')
    FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    WHERE nspname = current_schema AND relkind IN ('r', 'p', 'm')
"""


@dataclass
class Ran:
    """The result of running a script: its settings, its failures, and any forgotten COMMIT."""

    # Those that it gave its database.
    settings: dict[str, str]
    # The errors that it asked to go on after, with ON_ERROR_STOP off.
    failures: list[InputError] = field(default_factory=list)
    # Whether it wrote in a transaction that it did not end.
    forgot_to_commit: bool = False


def run_script(script: Script, guard: SqlGuard, send: Send, folder: Path | None = None) -> Ran:
    """Run a script as psql would. An error names its line.

    `send` runs a statement in the guard's session.
    """
    session = guard.session
    psql = Psql(folder, session)
    scratch = "" if guard.confined else session.connection.info.dbname
    stand_in = StandIn(script_outline(script, folder), scratch)
    ran = Ran(stand_in.settings)
    for command in _commands(stand_in.steps(_steps(psql, script, folder), is_dump=False)):
        try:
            if guard.confined and is_vacuum_of_everything(command.tree):
                # As it stands, it would work on the user's own tables too.
                if tables := session.query(_SCRATCH_TABLES)[0][0]:
                    session.execute_alone(f"{command.text} {tables}")
            else:
                run_command(command, guard, send)
        except QueryError as error:
            lines = command.text.count("\n", 0, max((error.position or 1) - 1, 0))
            problem = refusal(error, replace(command.place, line=command.place.line + lines))
            if not isinstance(problem, InputError):
                raise
            if psql.stops_at_errors is False:
                ran.failures.append(problem)
            elif psql.stops_at_errors or not _drops_nothing(command, error, session):
                raise problem from None
    # As psql would not: a forgotten COMMIT must not leave the trials an empty schema.
    if session.in_transaction:
        ran.forgot_to_commit = has_uncommitted_writes(session)
        session.query("COMMIT")
    return ran


def has_uncommitted_writes(session: PgSession) -> bool:
    return any(xid for (xid,) in session.attempt("SELECT txid_current_if_assigned()").rows)


def run_command(command: PsqlCommand, guard: SqlGuard, send: Send, *, guarded: bool = True) -> None:
    """Run one command, and fill in its result, row count and SQLSTATE."""

    def run(text: str) -> None:
        if command.rows:
            guard.session.copy_in(text, command.rows)
        elif command.wants_result:
            command.result = guard.session.texts(text)
        else:
            send(text)
        command.row_count = guard.session.row_count

    if command.tree.kind == "CopyStmt" and not (command.rows or command.tree["filename"]):
        return  # It would only print rows.
    try:
        if guarded:
            guard.run(command.text, command.place, run)
        else:
            run(command.text)
    except (InputError, QueryError) as error:
        command.sqlstate = error.sqlstate or sqlstates.INSUFFICIENT_PRIVILEGE
        raise


def check_script(script: Script, guard: SqlGuard, folder: Path | None = None) -> None:
    """Check a script without running it. Raise InputError at what we or the guard would refuse."""
    if guard.rules == Rules() and "\\" not in script.sql:
        return
    stand_in = StandIn(script_outline(script, folder))
    for command in _commands(stand_in.steps(_steps(Psql(folder), script, folder), is_dump=False)):
        # Its VACUUM of everything will be given the scratch tables.
        if not (guard.confined and is_vacuum_of_everything(command.tree)):
            guard.check(command.text, command.place)


def check_plannable(script: Script, session: PgSession) -> None:
    """Find a wrong name without running anything. What follows DDL cannot be checked."""
    steps = list(_steps(Psql(None), script, None))
    for step in steps:
        if isinstance(step, Connect):
            message = "\\connect cannot be followed: this runs in the server's own database."
            raise InputError(message, "Leave it out.", place=step.place)
    for command in list(_commands(steps)):
        if command.tree.kind in QUERIES and not command.wants_result:
            if error := session.attempt(f"EXPLAIN {command.text}").error:
                raise refusal(error, command.place)
        elif command.tree.kind not in ("TransactionStmt", "TruncateStmt"):
            return


def script_outline(script: Script, folder: Path | None) -> Outline:
    # Only a backslash command can connect.
    return outline_of(_steps(Psql(folder), script, folder)) if "\\" in script.sql else Outline()


@lru_cache(maxsize=16)
def reads_files(sql: str) -> bool:
    """Whether a script has a \\copy from a file, an \\i or an \\ir."""
    if "\\" not in sql:
        return False
    psql = Psql(None)
    try:
        for _ in psql.steps(io.StringIO(sql), Place("", 1), None):
            pass
    except InputError:
        pass  # It is told when the script is checked.
    return psql.wanted_a_file


def refusal(error: QueryError, place: Place) -> QueryError | InputError:
    """The server's error as a fault of the user's SQL at that place, if it is one."""
    if sqlstates.is_out_of_resources(error.sqlstate):
        return error
    return InputError(sqlstates.refused(error.sqlstate), error.hint, place=place, cause=error)


def _steps(psql: Psql, script: Script, folder: Path | None) -> Iterator[PsqlStep]:
    own = Path(script.file).absolute().parent if script.file else None
    lies = own if own and lies_in(own, folder) else folder
    return psql.steps(io.StringIO(script.sql), script.place(1), lies)


def _commands(steps: Iterable[PsqlStep]) -> Iterator[PsqlCommand]:
    for step in steps:
        if isinstance(step, Refused):
            raise step.error
        if isinstance(step, PsqlCommand):
            yield step


def _drops_nothing(command: PsqlCommand, error: QueryError, session: PgSession) -> bool:
    """Whether the error is only that of a DROP of something that does not exist.

    Many scripts begin by dropping what they will make, and count on psql to go on.
    """
    is_missing = error.sqlstate in sqlstates.UNDEFINED
    return command.tree.kind == "DropStmt" and is_missing and not session.in_transaction
