"""What a database gives its sessions beyond its objects: a locale, and settings."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from pgworkbench.domain.locales import Locale
from pgworkbench.domain.sql import name
from pgworkbench.measure.session import PgSession

# The provider's columns came in 15 and 16, and one was renamed in 17.
_LOCALE = """
    SELECT pg_encoding_to_char(encoding)::text, datcollate::text, datctype::text,
           CASE j ->> 'datlocprovider' WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
           coalesce(j ->> 'datlocale', j ->> 'daticulocale', ''), coalesce(j ->> 'daticurules', '')
    FROM pg_catalog.pg_database d, to_jsonb(d) AS j WHERE datname = current_database()
"""
# In the order in which they override each other.
_SETTINGS = """
    SELECT lower(option_name), option_value, setdatabase <> 0, CASE
        WHEN setrole = 0 AND setdatabase = 0 THEN 'ALTER ROLE ALL'
        WHEN setrole = 0 THEN 'ALTER DATABASE ' || quote_ident(current_database())
        WHEN setdatabase = 0 THEN 'ALTER ROLE SESSION_USER'
        ELSE 'ALTER ROLE SESSION_USER IN DATABASE ' || quote_ident(current_database()) END
    FROM pg_catalog.pg_db_role_setting, pg_options_to_table(setconfig)
    WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
      AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
    ORDER BY setrole <> 0, setdatabase <> 0
"""
_OTHER_ROLES = """
    SELECT rolname::text FROM pg_catalog.pg_db_role_setting JOIN pg_roles r ON r.oid = setrole
    JOIN pg_database d ON d.oid = setdatabase
    WHERE datname = current_database() AND rolname <> session_user ORDER BY 1
"""
# They decide what a statement means, wherever on the server they were set.
_MEANING = """
    SELECT lower(name), setting FROM pg_settings WHERE name IN (
        'search_path', 'TimeZone', 'DateStyle', 'IntervalStyle', 'default_text_search_config',
        'default_transaction_isolation', 'standard_conforming_strings')
"""


@dataclass(frozen=True)
class DatabaseTraits:
    """A database's locale, and the settings that it gives its sessions."""

    locale: Locale
    # As the session's role has them. Their values are the user's: never store or log one.
    settings: dict[str, str]
    # Those that have settings of their own in this database.
    other_roles: tuple[str, ...] = ()
    # By a setting's name: the start of the command that stores it where it is today.
    stored_by: Mapping[str, str] = field(default_factory=dict)


def read_locale(session: PgSession) -> Locale:
    return Locale(*session.query(_LOCALE)[0])


def read_traits(session: PgSession, *, for_another_server: bool) -> DatabaseTraits:
    """Read the locale and the settings that a copy of the session's database needs.

    A copy on the same server needs only the settings that name this database: it has the others.
    """
    rows = session.query(_SETTINGS)
    winners = {key: (value, is_own) for key, value, is_own, _ in rows}
    settings = {k: v for k, (v, is_own) in winners.items() if is_own or for_another_server}
    if for_another_server:
        settings |= dict(session.query(_MEANING))
        role = name(session.connection.info.user).text
        settings["search_path"] = re.sub(r'"?\$user"?', lambda _: role, settings["search_path"])
    others = tuple(role for (role,) in session.query(_OTHER_ROLES))
    return DatabaseTraits(
        read_locale(session), settings, others, {key: command for key, *_, command in rows}
    )
