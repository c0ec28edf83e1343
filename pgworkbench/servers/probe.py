"""What one role finds on one server. It only reads, and leaves nothing in a pooled session."""

import statistics
import time
from typing import Any

import psutil
import psycopg
from psycopg import sql
from psycopg.rows import dict_row

from pgworkbench.domain.capabilities import Capabilities
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.stop import Stop
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.servers.login import Connection

_OLDEST = 110_000
# The kernel's clock for processes counts from a boot time that is known to a second or so.
_CLOCK_SLACK = 3.0

_FACTS = """
WITH member AS (SELECT rolname FROM pg_roles WHERE pg_has_role(oid, 'USAGE')),
     other AS (SELECT datid, usesysid FROM pg_stat_activity
               WHERE datid IS NOT NULL AND usesysid IS NOT NULL AND pid <> pg_backend_pid())
SELECT current_setting('server_version_num')::int AS version_num,
       current_user::text AS role,
       current_database()::text AS database,
       me.rolsuper AS superuser,
       pg_is_in_recovery() AS standby,
       has_database_privilege(db.oid, 'CREATE') AS create_schema,
       me.rolsuper OR me.rolcreatedb AS create_database,
       me.rolsuper OR me.rolcreaterole AS create_role,
       has_database_privilege(db.oid, 'TEMPORARY') AS temporary_tables,
       'pg_read_all_stats' IN (TABLE member) AS read_all_stats,
       'pg_read_server_files' IN (TABLE member)
           AND has_function_privilege('pg_read_file(text, bigint, bigint, boolean)', 'EXECUTE')
           AS read_files,
       me.rolsuper OR 'pg_checkpoint' IN (TABLE member) AS checkpoint,
       current_setting('max_connections')::int AS max_connections,
       greatest(0, least(
           current_setting('max_connections')::int
               - current_setting('superuser_reserved_connections')::int
               - coalesce(current_setting('reserved_connections', true)::int, 0)
               - (SELECT count(*) FROM other),
           CASE WHEN NOT login.rolsuper THEN nullif(login.rolconnlimit, -1)
               - (SELECT count(*) FROM other WHERE usesysid = login.oid) END,
           CASE WHEN NOT login.rolsuper THEN nullif(db.datconnlimit, -1)
               - (SELECT count(*) FROM other WHERE datid = db.oid) END
       ))::int AS free_connections,
       EXISTS (SELECT FROM pg_settings
               WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)) AS lz4,
       pg_backend_pid() AS pid
FROM pg_roles me, pg_roles login, pg_database db
WHERE me.rolname = current_user AND login.rolname = session_user
  AND db.datname = current_database()
"""
_STARTED = "SELECT extract(epoch FROM backend_start)::float8 FROM pg_stat_get_activity(%s)"
_INSTALLED = """
SELECT extname::text, nspname::text FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
"""
_WRITES = ("create_schema", "create_database", "create_role", "temporary_tables")


def probe(endpoint: Endpoint, stop: Stop | None = None) -> Capabilities:
    name = endpoint.profile.name
    with endpoint.connect(stop=stop) as connection:
        if 0 < connection.info.server_version < _OLDEST and connection.info.dbname != "pgbouncer":
            version = connection.info.parameter_status("server_version")
            raise InputError(f'"{name}" runs PostgreSQL {version}.', "Use version 11 or later.")
        try:
            return _probe(connection)
        except psycopg.Error as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise InputError(
                f'"{name}" accepted the connection, but could not be examined: {reason}.',
                endpoint.trouble() or "Check that it is a PostgreSQL database, and try again.",
            ) from None


def missing_rights(capabilities: Capabilities) -> list[tuple[str, str]]:
    """Pairs of what a right would allow and the SQL with which an administrator gives it."""
    can = capabilities
    role, database = (sql.Identifier(name).as_string() for name in (can.role, can.database))
    rights = [
        (
            can.create_schema or can.standby,
            "Create a scratch schema",
            f"GRANT CREATE ON DATABASE {database} TO {role};",
        ),
        (
            can.create_database or can.standby,
            "Create a scratch database",
            f"ALTER ROLE {role} CREATEDB;",
        ),
        (
            can.temporary_tables or can.standby,
            "Create temporary tables",
            f"GRANT TEMPORARY ON DATABASE {database} TO {role};",
        ),
        (
            can.read_all_stats,
            "See other sessions' activity and statements",
            f"GRANT pg_read_all_stats TO {role};",
        ),
        (
            can.checkpoint or can.major < 15,
            "Run CHECKPOINT between trials",
            f"GRANT pg_checkpoint TO {role};",
        ),
        (
            can.read_files or can.local,
            "Read backend memory without SSH (and any other file of the server)",
            f"GRANT pg_read_server_files TO {role}; "
            f"GRANT EXECUTE ON FUNCTION pg_read_file(text, bigint, bigint, boolean) TO {role};",
        ),
    ]
    return [(allows, grant) for held, allows, grant in rights if not held]


def _probe(connection: Connection) -> Capabilities:
    round_trip = _round_trip_ms(connection)
    # One transaction keeps one backend behind a pooler, and takes its SET LOCALs with it.
    with connection.transaction(force_rollback=True):
        connection.execute(
            "SET TRANSACTION READ ONLY; SET LOCAL search_path = pg_catalog;"
            "SET LOCAL statement_timeout = '30s'; SET LOCAL jit = off"
        )
        facts = connection.cursor(row_factory=dict_row).execute(_FACTS).fetchall()[0]
        if facts["standby"]:
            facts |= dict.fromkeys(_WRITES, False)
        pid = facts.pop("pid")
        available = _rows(connection, "SELECT name::text FROM pg_available_extensions")
        system_id = _rows(connection, "SELECT system_identifier::text FROM pg_control_system()")
        started = _rows(connection, _STARTED, pid)
        return Capabilities(
            **facts,
            version=_version(connection),
            system_id=system_id[0][0] if system_id else "",
            round_trip_ms=round_trip,
            # A pooler makes up the pid that it announces, since the backend is not yet chosen.
            pooler=pid != connection.info.backend_pid,
            available_extensions=frozenset(name for (name,) in available),
            installed_extensions=dict(_rows(connection, _INSTALLED)),
            local=bool(started and started[0][0]) and _runs_here(pid, started[0][0]),
            jit=_has_jit(connection),
        )


def _rows(connection: Connection, query: str, *values: object) -> list[Any]:
    """A query's rows; none if the server refuses it, as a managed server may."""
    try:
        with connection.transaction():
            return connection.execute(query.encode(), values or None).fetchall()
    except psycopg.Error:
        if connection.broken:
            raise
        return []


def _version(connection: Connection) -> str:
    return str(connection.execute("SHOW server_version").fetchall()[0][0]).split()[0]


def _has_jit(connection: Connection) -> bool:
    # The function answers no whenever the setting is off, whatever is installed.
    connection.execute("SET LOCAL jit = on")
    return _rows(connection, "SELECT pg_jit_available()") == [(True,)]


def _round_trip_ms(connection: Connection) -> float:
    times = []
    for _ in range(7):
        start = time.perf_counter()
        connection.execute("SELECT 1")
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def _runs_here(pid: int, started: float) -> bool:
    try:
        process = psutil.Process(pid)
        named = process.name().startswith(("postgres", "postmaster"))
        return named and abs(process.create_time() - started) < _CLOCK_SLACK
    except psutil.Error:
        return False
