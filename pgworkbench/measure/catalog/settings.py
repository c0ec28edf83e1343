"""pg_settings: what a setting accepts, and whether a session really has a value."""

import math
import re
from dataclasses import dataclass

from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.experiment.kinds import SECOND_STEPS, boolean, quantity
from pgworkbench.domain.records.setting_origins import SettingOrigin
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import BYTE_STEPS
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
_OVERRIDES = {
    "user": "ALTER ROLE … SET",
    "database": "ALTER DATABASE … SET",
    "database user": "ALTER ROLE … IN DATABASE … SET",
    "global": "ALTER ROLE ALL SET",
    "command line": "the server's command line",
}


@dataclass(frozen=True)
class Setting:
    """One row of pg_settings."""

    name: str
    # In `unit`, and as SHOW prints it.
    value: str
    shown: str
    unit: str
    kind: str
    context: str
    source: str
    minimum: float | None
    maximum: float | None
    choices: list[str]
    pending_restart: bool
    description: str
    built_in: str | None = None
    # None unless the value is from a file, and the role may know which.
    file: str | None = None

    @property
    def override(self) -> str:
        """What gives this session a value other than the server's, if anything does."""
        return _OVERRIDES.get(self.source, "")

    def number(self, text: str) -> float:
        """Parse a numeric value, and convert it to the setting's own unit."""
        base = re.fullmatch(r"(\d*)(\w+)", self.unit)
        steps: dict[str, float] = {}
        if base:
            table = BYTE_STEPS if base[2] in BYTE_STEPS else SECOND_STEPS
            one = int(base[1] or 1) * table[base[2]]
            steps = {suffix: factor / one for suffix, factor in table.items()}
        expected = f"a number, with or without {', '.join(steps)}" if steps else "a number"
        number = quantity(text, steps, expected)
        if (suffix := text.strip().lstrip("+-0123456789.e ")) and suffix not in steps:
            raise InputError(f'cannot be "{text}": units are spelt {", ".join(steps)}.')
        return round(number) if self.kind == "integer" else number

    def check(self, text: str) -> None:
        """Raise unless the server would accept this value. The message reads on from the name."""
        if self.kind in ("integer", "real"):
            low, high = self.minimum or 0, self.maximum or 0
            if not low <= self.number(text) <= high:
                unit = f" (in units of {self.unit})" if self.unit else ""
                raise InputError(f'must be from {low:.12g} to {high:.12g}{unit}, not "{text}".')
        elif self.kind == "bool" and boolean(text) is None:
            raise InputError(f'must be on or off, not "{text}".')
        elif self.kind == "enum" and self._choice(text) is None:
            raise InputError(f'cannot be "{text}".', suggest(text, self.choices))

    def is_at(self, text: str) -> bool:
        """Whether the session that this was read from runs with the value."""
        if self.kind in ("integer", "real"):
            # In a few, such as wal_buffers, the server replaces the default by its own choice.
            asks_for_it = self.built_in in ("-1", "0") and self.number(text) == int(self.built_in)
            automatic = (
                asks_for_it and self.context == "postmaster" and self.name.endswith("_buffers")
            )
            return automatic or math.isclose(self.number(text), float(self.value), rel_tol=1e-5)
        if self.kind == "bool":
            return boolean(text) == boolean(self.value)
        if self.kind == "enum":
            # One more synonym that the list hides: wal_compression "on" is shown as "pglz".
            return self.value in (self._choice(text), "pglz" if boolean(text) else None)
        # Strings are tidied up by the server, so a value that we gave is taken on trust.
        return text.lower() == self.value.lower() or self.source in ("client", "session")

    def _choice(self, text: str) -> str | None:
        word = (
            {True: "on", False: "off", None: text}[boolean(text)] if "on" in self.choices else text
        )
        return next((c for c in self.choices if c.lower() == word.strip().lower()), None)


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
