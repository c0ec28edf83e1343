"""Reading pg_settings, and whether a session really has a value."""

import re

from pgworkbench.domain.experiment.settings import Setting
from pgworkbench.domain.records.setting_origins import SettingOrigin
from pgworkbench.domain.sql import Sql
from pgworkbench.measure.session import PgSession

_ALL = Sql("""
    SELECT name, setting, current_setting(name), coalesce(unit, ''), vartype, context, source,
           min_val::float8, max_val::float8, coalesce(enumvals, '{}'), pending_restart, short_desc,
           boot_val, sourcefile
    FROM pg_settings WHERE {which}
""")
_CHANGED = """
    SELECT name, current_setting(name) FROM pg_settings
    WHERE source NOT IN ('default', 'override', 'client', 'session') OR name = 'data_checksums'
"""
# A pooler applies a client's with SET.
_OF_THE_CLIENT = """
    SELECT name, current_setting(name) FROM pg_settings
    WHERE source IN ('client', 'session')
      AND name !~ '^(client_encoding|transaction_(isolation|read_only|deferrable))$'
"""
_RESPELT = Sql("SELECT set_config({setting}, {value}, true)")
_TRAITS = """
    SELECT datcollate::text, pg_encoding_to_char(encoding)::text, current_setting('block_size'),
           current_setting('debug_assertions')
    FROM pg_database WHERE datname = current_database()
"""
_RIGHTS = """
    SELECT current_setting('is_superuser')::bool, pg_has_role(datdba, 'USAGE'),
           has_function_privilege('pg_reload_conf()', 'EXECUTE'),
           to_regclass('pg_catalog.pg_parameter_acl') IS NOT NULL
    FROM pg_database WHERE datname = current_database()
"""
_GRANTS = Sql("""
    SELECT has_parameter_privilege({setting}, 'SET'),
           has_parameter_privilege({setting}, 'ALTER SYSTEM')
""")
# Commands and connection strings can hold passwords; paths and addresses say nothing of speed.
_NOT_KEPT = re.compile(
    r"conninfo|command|passw|secret|token|key|_file$|director|^port$|listen_|^ssl|cluster_name"
    r"|^krb|^unix_socket|standby_names|slot_name|^application_name|^search_path",
    re.IGNORECASE,
)


def read_settings(session: PgSession, *names: str) -> dict[str, Setting]:
    """Read the named settings, or all if none is named. The keys are in lower case."""
    which = Sql("lower(name) = ANY ({names})" if names else "true")
    rows = session.query(_ALL, which=which, names=[name.lower() for name in names])
    return {row[0].lower(): Setting(*row) for row in rows}


def runs_with(session: PgSession, found: Setting, text: str) -> bool:
    """Whether the session has that value. The server may respell one, as "sql" to "SQL, DMY"."""
    if found.is_at(text):
        return True
    if found.kind != "string":
        return False
    return session.attempt(_RESPELT, setting=found.name, value=text).rows == [(found.shown,)]


def setting_origin(session: PgSession, found: Setting, allows_alter_system: bool) -> SettingOrigin:
    """Describe where a setting's value comes from, and how the run's role may change it.

    `session` is that role's, in the user's own database; `found` is from before the run.
    """
    ((superuser, owner, reloads, has_grants),) = session.query(_RIGHTS)
    may_set = may_alter = superuser
    if has_grants:
        ((may_set, may_alter),) = session.query(_GRANTS, setting=found.name)
    return SettingOrigin(
        shown=found.shown,
        source=found.source,
        context=found.context,
        may_alter_system=may_alter and allows_alter_system,
        from_alter_system=found.file.endswith("postgresql.auto.conf") if found.file else None,
        may_reload=reloads,
        granted=may_set,
        owns_database=owner,
        superuser=superuser,
    )


def changed_settings(session: PgSession) -> dict[str, str]:
    """The settings that differ from their defaults.

    Any that could name a secret or a place is left out.
    """
    return {name: value for name, value in session.query(_CHANGED) if not _NOT_KEPT.search(name)}


def client_settings(session: PgSession) -> dict[str, str]:
    """The settings that come from the connection's options and the environment.

    The session must have been given no others.
    """
    return {key: value for key, value in session.query(_OF_THE_CLIENT) if not _NOT_KEPT.search(key)}


def has_jit(session: PgSession) -> bool:
    """Whether the server's build can compile queries, whatever `jit` is set to."""
    found = session.attempt("SELECT set_config('jit', 'on', true), pg_jit_available()")
    return found.ok and bool(found.rows[0][1])


def traits(session: PgSession) -> dict[str, str]:
    ((*found,),) = session.query(_TRAITS)
    return dict(zip(("collation", "encoding", "block size", "assertions"), found, strict=True))
