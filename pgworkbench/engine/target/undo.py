"""Taking changes back: at the end of a run, or long after it from the journal."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.undo import (
    Remove,
    RestoreByHand,
    RestoreSetting,
    RunReset,
    UndoStep,
)
from pgworkbench.domain.sql import Sql, name
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.target.removal import remove
from pgworkbench.engine.target.restarts import restart_by_command
from pgworkbench.measure.catalog.settings import read_settings
from pgworkbench.measure.catalog.surroundings import timeouts
from pgworkbench.measure.guard.sql_guard import Bounds, SqlGuard
from pgworkbench.measure.psql.user_script import run_script
from pgworkbench.measure.session import PgSession, Prefix, SessionOptions
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.sql.rules import Rules

# Sessions first, as they hold locks; roles and tablespaces last, as objects depend on them.
_ORDER = ("backends", "reset", "setting", "schema", "database", "role", "tablespace")
STORED = Sql("""
    SELECT setting FROM pg_file_settings
    WHERE lower(name) = lower({it}) AND sourcefile LIKE '%postgresql.auto.conf'
    ORDER BY seqno DESC LIMIT 1
""")
# As a number, since how a timestamp reads depends on DateStyle, which the reload may change.
_LOADED = "SELECT extract(epoch FROM pg_conf_load_time())::float8"
_PATIENCE = 10


def rank(step: UndoStep) -> int:
    if isinstance(step, Remove):
        return _ORDER.index(step.kind)
    return _ORDER.index("reset" if isinstance(step, RunReset) else "setting")


def perform(step: UndoStep, endpoint: Endpoint) -> None:
    """Carry out one undo step. Stop does not interrupt it.

    Doing a step twice, or one whose change was never made, is harmless.
    """
    if isinstance(step, RestoreSetting):
        _restore(step, endpoint)
    elif isinstance(step, RestoreByHand):
        with _session(endpoint) as session:
            found = read_settings(session, step.name)[step.name.lower()]
        if found.shown != step.previous:
            raise WorkbenchError(
                f"{step.name} is still {found.shown}.", f"Set it back to {step.previous}."
            )
    elif isinstance(step, RunReset):
        with _session(endpoint) as session:
            guard = SqlGuard(session, Bounds(Rules(shared_server=True)))
            run_script(step.script, guard, session.execute)
    else:
        with _session(endpoint, step.database or None) as session:
            remove(step, session)


def _restore(step: RestoreSetting, endpoint: Endpoint) -> None:
    with _session(endpoint) as session:
        stored = next((value for (value,) in session.query(STORED, it=step.name)), None)
        if stored in step.ours and stored != step.previous:
            change = "RESET {setting}" if step.previous is None else "SET {setting} = {previous}"
            statement = Sql(f"ALTER SYSTEM {change}")
            session.execute_alone(statement, setting=name(step.name), previous=step.previous)
        reload(session)
        current = read_settings(session, step.name)[step.name.lower()]
    if step.restart and current.shown != step.shown:
        restart_by_command(endpoint, Stop())
        with _session(endpoint) as session:
            current = read_settings(session, step.name)[step.name.lower()]
        if stored in step.ours and current.shown != step.shown:
            raise WorkbenchError(
                f"{step.name} is still {current.shown} after the restart command.",
                f"Restart the server, to bring it back to {step.shown}.",
            )


def reload(session: PgSession) -> None:
    """Reload the server's configuration, and wait until it has read its files."""
    # pg_reload_conf() only sends the signal.
    before = session.query(_LOADED)
    session.query("SELECT pg_reload_conf()")
    deadline = time.monotonic() + _PATIENCE
    while session.query(_LOADED) == before and time.monotonic() < deadline:
        time.sleep(0.01)


@contextmanager
def _session(endpoint: Endpoint, dbname: str | None = None) -> Iterator[PgSession]:
    """Open a session that no time-out of the role, or of the run's own settings, cuts short."""
    endpoint.reopen()
    connection = endpoint.connect(dbname=dbname, application_name="pgworkbench clean-up")
    with closing(PgSession(connection, Stop())) as session:
        unlimited = dict.fromkeys(timeouts(session), "0")
        if session.is_pooled():
            yield PgSession(connection, Stop(), SessionOptions(prefix=Prefix(settings=unlimited)))
            return
        for setting in (*unlimited, "default_transaction_read_only"):
            session.query(f"SET {setting} = 0")
        yield session
