"""Running SQL that a user wrote: errors at their line, and nothing outside the scratch space."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.experiment import Space
from pgworkbench.domain.load import Load, Script
from pgworkbench.domain.readings import QueryPlan
from pgworkbench.domain.sql import Sql, Verbatim, render
from pgworkbench.engine.loads import Loader
from pgworkbench.engine.workspace import Workspace
from pgworkbench.measure.pgbench import Raw
from pgworkbench.measure.plans import EXPLAIN, EXPLAIN_ANALYZE, read_plan
from pgworkbench.measure.scripts import Command, concrete, pgbench_numbering, rolled_back
from pgworkbench.measure.session import PgSession
from pgworkbench.sql import review as sql_review
from pgworkbench.sql.splitter import Statement, statements, tokens

_OTHERS = Sql("""
    SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname NOT IN ({schema}, 'information_schema') AND nspname !~ '^pg_'
""")
_LOCKED = "SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND relation IS NOT NULL"
_DIGEST = Sql("SELECT count(*), sum(hashtextextended(found::text, 0)) FROM ({query}\n) AS found")
_PLANNABLE = ("select", "with", "insert", "update", "delete", "merge", "table", "values")
_NOT_IN_A_TRANSACTION = re.compile("inside a transaction block|invalid transaction termination")
_PSQL_NOISE = ("echo", "timing", "pset", "x", "restrict", "unrestrict")


def run_script(script: Script, session: PgSession, workspace: Workspace) -> None:
    confined = workspace.schema is not None
    others = set(session.query(_OTHERS, schema=workspace.schema)) if confined else set()
    for statement in statements(script.sql):
        if statement.meta in _PSQL_NOISE or statement.text.startswith("\\set ON_ERROR"):
            continue
        if statement.meta:
            raise InputError(
                f"{script.place(statement.line)}: \\{statement.meta} is a command of psql.",
                "Use plain SQL here, or give the file as a dump.",
            )
        try:
            if confined:
                _run_confined(script, statement, session, others)
            else:
                session.execute(statement.text)
        except QueryError as error:
            if error.sqlstate.startswith("53"):  # Out of disk or memory: no fault of the text.
                raise
            place = script.place(statement.line_at(error.position or 1))
            raise InputError(f"{place}: {error.message}", error.hint) from None
    # As psql would not: a forgotten COMMIT must not leave the trials an empty schema.
    session.query("COMMIT")


def try_out(scripts: Sequence[Script], loader: Loader, workspace: Workspace) -> None:
    """Through real pgbench, so that its variables and its errors are the real ones."""
    for script in scripts:
        commands = loader.commands(script)
        workspace.mentioned |= {t.name for c in commands if not c.meta for t in tokens(c.text)}
        failure = _once(script, rolled_back(commands, read_only=True), loader, workspace)
        if failure and re.search("read-only transaction", failure[1]):
            if workspace.space is Space.EXISTING:
                raise sql_review.writes_error(script, failure[0])
            workspace.writes = True
            failure = _once(script, rolled_back(commands, read_only=False), loader, workspace)
        if failure and _NOT_IN_A_TRANSACTION.search(failure[1]):
            # It cannot be tried without committing, so it is taken to be right, and to write.
            workspace.writes = True
        elif failure:
            raise InputError(f"{script.place(failure[0])}: {failure[1]}", "Correct the workload.")


def plans(
    scripts: Sequence[Script], loader: Loader, session: PgSession, scale: int, analyze: bool
) -> dict[str, QueryPlan]:
    found = {}
    for script in scripts:
        queries = _plannable(script, loader, session, scale)
        for number, query in enumerate(queries, 1):
            explain = EXPLAIN_ANALYZE if analyze else EXPLAIN
            with _rolled_back(session):
                document = session.query(explain, explained=Verbatim(query))[0][0]
                key = f"{script.name}, statement {number}" if len(queries) > 1 else script.name
                found[key] = read_plan(document)
    return found


def digest(script: Script, loader: Loader, session: PgSession, scale: int) -> str | None:
    for query in _plannable(script, loader, session, scale)[-1:]:
        with _rolled_back(session):
            ((count, checksum),) = session.query(render(_DIGEST, {"query": Verbatim(query)}))
            return f"{count} rows, checksum {int(checksum or 0) % 16**8:08x}"
    return None


def _run_confined(
    script: Script, statement: Statement, session: PgSession, others: set[tuple[int, ...]]
) -> None:
    """A second net under the reading of the text: what it locked shows what it touched."""
    words = statement.words
    if sql_review.controls_transaction(words):
        return
    if words[:1] in (["vacuum"], ["analyze"], ["analyse"]) and not _names_a_table(statement):
        # Alone, these would work on every table of the database. The run analyzes its own.
        return
    if words[:1] == ["vacuum"] or "concurrently" in words[:4]:
        session.execute(statement.text)
        return
    session.query("BEGIN")
    try:
        session.execute(statement.text)
        if others.intersection(session.query(_LOCKED)):
            raise sql_review.outside_error(script, statement.line, "it touches another table")
        session.query("COMMIT")
    except (InputError, QueryError):
        session.query("ROLLBACK")
        raise


def _names_a_table(statement: Statement) -> bool:
    outside_parentheses = re.sub(r"\A\w+\s*\([^)]*\)", "", statement.text).lower().split()
    return bool(
        set(outside_parentheses) - {"vacuum", "analyze", "analyse", "full", "freeze", "verbose"}
    )


def _once(
    script: Script, commands: list[Command], loader: Loader, workspace: Workspace
) -> tuple[int, str] | None:
    """The line and the message of the first error, if there is one."""
    site = workspace.site
    invocation, route = loader.invocation(Load((script,), transactions=1), None, 1, [commands])
    raw = site.pgbench.run(invocation, route, lambda _: None, site.stop)
    if raw.status == 0:
        return None
    message = re.sub(r"^.*?(ERROR: |script0\.sql:\d+: )", "", loader.complaint(raw))
    return _line(raw, commands, invocation.texts[0]), message


def _line(raw: Raw, commands: list[Command], text: str) -> int:
    output = "\n".join(raw.lines)
    if number := re.search(r"aborted in command (\d+)", output):
        numbered = pgbench_numbering(commands)
        within = re.search(r"^LINE (\d+):", output, re.MULTILINE)
        command = numbered[min(int(number[1]), len(numbered) - 1)]
        return command.line + (int(within[1]) - 1 if within else 0)
    if line := re.search(r"script0\.sql:(\d+):", output):
        bad = text.splitlines()[int(line[1]) - 1 :][:1]
        return next((c.line for c in commands if c.text.splitlines()[:1] == bad), 1)
    return 1


def _plannable(script: Script, loader: Loader, session: PgSession, scale: int) -> list[str]:
    texts = concrete(loader.commands(script), session, scale)
    return [text for text in texts if text.lstrip("( \n").lower().startswith(_PLANNABLE)]


@contextmanager
def _rolled_back(session: PgSession) -> Iterator[None]:
    """A statement that fails here, as one with an unknown variable does, simply gives nothing."""
    session.query("BEGIN")
    with suppress(QueryError):
        yield
    session.query("ROLLBACK")
