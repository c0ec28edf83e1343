"""Running a set-up or a reset of the user's, as psql would with ON_ERROR_STOP."""

import io
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, Place, QueryError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.measure.psql.reader import Connect, Psql, PsqlCommand, PsqlStep, Refused
from pgworkbench.measure.psql.script_database import Outline, StandIn, outline_of
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.effects import is_vacuum_of_everything
from pgworkbench.sql.psql_variables import (
    BUILT_IN,
    not_in_quotes,
    unknown_variable,
    uses_in,
    variable_at,
)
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
    psql = Psql(folder, session, script.variables)
    scratch = "" if guard.confined else session.connection.info.dbname
    stand_in = StandIn(script_outline(script, folder), scratch)
    ran = Ran(stand_in.settings)
    for command in _commands(stand_in.steps(_steps(psql, script, folder), is_dump=False)):
        try:
            if guard.confined and is_vacuum_of_everything(command.tree):
                if text := on_scratch_tables(command, session):
                    session.execute_alone(text)
            else:
                run_command(command, guard, send)
        except QueryError as error:
            ran.failures += passed_over(error, command, psql, session)
    # As psql would not: a forgotten COMMIT must not leave the trials an empty schema.
    if session.in_transaction:
        ran.forgot_to_commit = has_uncommitted_writes(session)
        session.query("COMMIT")
    return ran


def commands_of(psql: Psql, script: Script, folder: Path | None) -> Iterator[PsqlCommand]:
    """The commands of a script that has to stay in its session. Run each before the next."""
    for step in _steps(psql, script, folder):
        if isinstance(step, Connect):
            message = "\\connect cannot be followed: this stays in its session."
            raise InputError(message, "Leave it out.", place=step.place)
        yield from _commands([step])


def on_scratch_tables(command: PsqlCommand, session: PgSession) -> str:
    """A VACUUM of everything, kept from the user's own tables. Empty if no other is left."""
    tables = session.query(_SCRATCH_TABLES)[0][0]
    return f"{command.text} {tables}" if tables else ""


def passed_over(
    error: QueryError, command: PsqlCommand, psql: Psql, session: PgSession
) -> list[InputError]:
    """Raise a command's error with its line, unless the script goes on after it.

    Return it if the script asked to go on, and nothing if it is no failure at all.
    """
    problem = placed(error, command.text, command.place, psql.variables)
    if not isinstance(problem, InputError):
        raise error
    if psql.stops_at_errors is False:
        return [problem]
    if psql.stops_at_errors or not _drops_nothing(command, error, session):
        raise problem from None
    return []


def placed(
    error: QueryError, text: str, start: Place, variables: Collection[str]
) -> QueryError | InputError:
    """The error of a statement that begins at `start`, at the line that the server points to."""
    position = max((error.position or 1) - 1, 0)
    place = replace(start, line=start.line + text.count("\n", 0, position))
    if error.sqlstate == sqlstates.SYNTAX_ERROR:
        for use in uses_in(text):
            if use.start == position:
                return unknown_variable(use.name, set(variables) - BUILT_IN, place)
        if (name := variable_at(text, position)).lower() in variables:
            message = f":{name} was not filled in."
            return InputError(message, not_in_quotes(name), place=place, cause=error)
        if text.strip().lower().endswith(".sql"):
            hint = 'It looks like the name of a file. Give its text, as with "$(cat FILE)".'
            return InputError(sqlstates.refused(error.sqlstate), hint, place=place, cause=error)
    return refusal(error, place)


def has_uncommitted_writes(session: PgSession) -> bool:
    return any(xid for (xid,) in session.attempt("SELECT txid_current_if_assigned()").rows)


def run_command(command: PsqlCommand, guard: SqlGuard, send: Send, *, guarded: bool = True) -> None:
    """Run one command, and fill in its result, row count and SQLSTATE."""
    if prints_rows(command):
        return
    run = partial(carry_out, command, guard.session, send)
    with noting_failure(command):
        if guarded:
            guard.run(command.text, command.place, run)
        else:
            run(command.text)


def prints_rows(command: PsqlCommand) -> bool:
    """Whether it is a COPY … TO STDOUT."""
    return command.tree.kind == "CopyStmt" and not (command.rows or command.tree["filename"])


def carry_out(command: PsqlCommand, session: PgSession, send: Send, text: str) -> None:
    """Send `text` for a command, with its rows, and fill in its result and row count."""
    if command.rows:
        session.copy_in(text, command.rows)
    elif command.wants_result:
        command.result = session.texts(text)
    else:
        send(text)
    command.row_count = session.row_count


@contextmanager
def noting_failure(command: PsqlCommand) -> Iterator[None]:
    """Fill in the command's SQLSTATE if the block fails."""
    try:
        yield
    except (InputError, QueryError) as error:
        command.sqlstate = error.sqlstate or sqlstates.INSUFFICIENT_PRIVILEGE
        raise


def check_script(script: Script, guard: SqlGuard, folder: Path | None = None) -> None:
    """Check a script without running it. Raise InputError at what we or the guard would refuse."""
    if guard.rules == Rules() and "\\" not in script.sql:
        return
    stand_in = StandIn(script_outline(script, folder))
    steps = _steps(Psql(folder, variables=script.variables), script, folder)
    for command in _commands(stand_in.steps(steps, is_dump=False)):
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
    if "\\" not in script.sql:
        return Outline()
    return outline_of(_steps(Psql(folder, variables=script.variables), script, folder))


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
