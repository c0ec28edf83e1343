"""Removing a run's sessions and scratch objects, whoever else has found them meanwhile."""

import time

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.undo import Remove
from pgworkbench.domain.sql import Sql, Verbatim, name
from pgworkbench.domain.sqlstates import LOCK_NOT_AVAILABLE
from pgworkbench.measure.session import PgSession, Prefix

_MARKS = {
    "schema": "SELECT obj_description(oid, 'pg_namespace') FROM pg_namespace WHERE nspname = {it}",
    "database": (
        "SELECT shobj_description(oid, 'pg_database') FROM pg_database WHERE datname = {it}"
    ),
    "role": "SELECT shobj_description(oid, 'pg_authid') FROM pg_roles WHERE rolname = {it}",
    "tablespace": (
        "SELECT shobj_description(oid, 'pg_tablespace') FROM pg_tablespace WHERE spcname = {it}"
    ),
}
_END = Sql("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE pid <> pg_backend_pid() AND backend_type = 'client backend' AND {which}
""")
_NAMED = Sql("starts_with(application_name, {it})")
# Behind a pooler a backend bears our name while it serves others, so only a statement tells.
_RUNS_OURS = Sql("state <> 'idle' AND starts_with(query, {it})")
_VISITORS = Sql("SELECT pid FROM pg_stat_activity WHERE datname = {it} AND usesysid IS NOT NULL")
# -2 marks one whose DROP was interrupted, and which can no longer be altered.
_IS_OPEN = Sql(
    "SELECT FROM pg_database WHERE datname = {it} AND datallowconn AND datconnlimit <> -2"
)
_FORGET_STATEMENTS = Sql("""
    SELECT format('SELECT %I.pg_stat_statements_reset(0, %s, 0)', nspname, d.oid)
    FROM pg_database d, pg_extension JOIN pg_namespace n ON n.oid = extnamespace
    JOIN pg_proc p ON pronamespace = n.oid AND proname = 'pg_stat_statements_reset'
    WHERE datname = {it} AND extname = 'pg_stat_statements' AND pronargs >= 3
      AND has_function_privilege(p.oid, 'EXECUTE')
""")
# Newest first, which takes a partition before its table and a view before what it reads.
_CONTENTS = Sql("""
    SELECT format('DROP %s IF EXISTS %s CASCADE', o.type, o.identity)
    FROM pg_depend, pg_identify_object(classid, objid, 0) AS o
    WHERE refclassid = 'pg_namespace'::regclass
      AND refobjid = (SELECT oid FROM pg_namespace WHERE nspname = {it})
      AND o.type IN ('table', 'view', 'materialized view', 'sequence', 'function', 'procedure',
                     'type')
    ORDER BY objid DESC
""")
# Each dropped object takes a lock, from a table that all of the server's sessions share.
_DROPPED_AT_ONCE = 50
_PATIENCE = 10


def remove(step: Remove, session: PgSession) -> None:
    """End a run's sessions, or drop one of its scratch objects unless it is someone else's."""
    if step.kind == "backends":
        comment = Prefix(step.name).text().removesuffix(" */ ")
        ours = _RUNS_OURS.given(it=comment) if session.is_pooled() else _NAMED.given(it=step.name)
        _end_sessions(session, ours)
        return
    found = session.query(Sql(_MARKS[step.kind]), it=step.name)
    # These two cannot be created and marked in one transaction; their random names must do.
    unmarked = found == [(None,)] and step.kind in ("database", "tablespace")
    if found != [(step.mark,)] and not unmarked:
        return
    if step.kind == "schema":
        _drop_schema(session, step.name)
    elif step.kind == "database":
        _drop_database(session, step.name)
    else:
        if step.kind == "role":
            session.attempt(f"DROP OWNED BY {name(step.name).text}")
        session.execute_alone(f"DROP {step.kind.upper()} {name(step.name).text}")


def close_database(session: PgSession, database: str) -> None:
    """Let nobody into a scratch database, and end the sessions in it that this role may end."""
    if session.query(_IS_OPEN, it=database):
        session.query(f"ALTER DATABASE {name(database).text} ALLOW_CONNECTIONS false")
    # One by one, since a superuser's may be among them. DROP DATABASE waits for them to go.
    for (pid,) in session.query(_VISITORS, it=database):
        session.attempt(Sql("SELECT pg_terminate_backend({pid})"), pid=pid)


def _drop_database(session: PgSession, database: str) -> None:
    close_database(session, database)
    for (reset,) in session.query(_FORGET_STATEMENTS, it=database):
        session.attempt(reset)
    session.execute_alone(f"DROP DATABASE {name(database).text}")


def _drop_schema(session: PgSession, schema: str) -> None:
    patient = Sql(f"SET LOCAL lock_timeout = '{_PATIENCE}s'; {{drop}}")
    contents = session.query(_CONTENTS, it=schema)
    if len(contents) > _DROPPED_AT_ONCE:
        for (drop,) in contents:
            # What cannot go alone, such as an extension's function, goes with the schema.
            if session.attempt(patient, drop=Verbatim(drop)).sqlstate == LOCK_NOT_AVAILABLE:
                break
    session.query(patient, drop=Verbatim(f"DROP SCHEMA {name(schema).text} CASCADE"))


def _end_sessions(session: PgSession, which: Sql) -> None:
    deadline = time.monotonic() + _PATIENCE
    while session.query(_END, which=which):
        if time.monotonic() > deadline:
            raise WorkbenchError("A session of the run does not end.")
        time.sleep(0.02)
