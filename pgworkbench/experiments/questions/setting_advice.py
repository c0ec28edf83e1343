"""The SQL that applies a setting's winning value, and the SQL that takes it back.

Both act where the value is set today, since a wider level would have no effect. Where the role may
not do that, they act at the widest narrower level that it may change.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from pgworkbench.domain.records.outcome import Advice
from pgworkbench.domain.records.runs import Level
from pgworkbench.domain.records.servers import ServerInfo
from pgworkbench.domain.records.setting_origins import OF_THE_SOURCE, SettingOrigin
from pgworkbench.domain.setting_traits import RISKS
from pgworkbench.domain.sql import name
from pgworkbench.sql.settings import value_sql

_SYSTEM = "ALTER SYSTEM"
_IN_A_SANDBOX = (
    "-- This was measured in a sandbox. If your server had a value of its own from ALTER SYSTEM,\n"
    "-- set that again."
)
_NARROWER = (
    "-- This is for the whole server. To narrow it, or if you may not run ALTER SYSTEM, write\n"
    "-- ALTER DATABASE name or ALTER ROLE name instead."
)


@dataclass(frozen=True)
class _Place:
    """A level at which a setting is stored. It has no `command` if the role cannot reach it."""

    command: str
    # Whom it holds for; or with no command, what to do instead.
    reach: str
    # Whether today's value is stored there.
    in_use: bool


def apply_and_revert(
    winner: Mapping[str, Level],
    origins: Mapping[str, SettingOrigin],
    server: ServerInfo,
    fixed: Mapping[str, str] | None = None,
) -> tuple[Advice, Advice]:
    """The advice that applies the winning settings, and the advice that reverts them.

    `fixed` are the settings that all cases were given.
    """
    risks = [f"-- {setting}: {RISKS[setting]}" for setting in winner if setting in RISKS]
    risks += (_comment(f"Measured with {key} = {value}.") for key, value in (fixed or {}).items())
    changes, reverts, endings = [], [], []
    for setting, value in winner.items():
        origin = origins[setting]
        place = _place(origin, server)
        if place.command == _SYSTEM and "." in setting and origin.context in ("user", "superuser"):
            made_known = f"RESET {setting}; -- Up to 16, {_SYSTEM} needs a name that it knows."
            changes.append(made_known)
            reverts.append(made_known)
        changes.append(_assignment(place, setting, str(value)))
        reverts.append(_assignment(place, setting, origin.shown if place.in_use else None))
        endings.append(_ending(place, origin))
    last = [ending for ending in dict.fromkeys(endings) if ending]
    if server.sandbox and any(origins[setting].source != OF_THE_SOURCE for setting in winner):
        reverts.insert(0, _IN_A_SANDBOX)
        if all(origins[setting].context == "user" for setting in winner):
            changes.insert(0, _NARROWER)
    return (
        Advice("Apply the winner", "\n".join([*risks, *changes, *last])),
        Advice("Revert it", "\n".join([*reverts, *last])),
    )


def _place(origin: SettingOrigin, server: ServerInfo) -> _Place:
    if origin.stored_by:
        whom = "the source. Run it there, as the role that the copy was made with"
        return _Place(origin.stored_by, whom, in_use=True)
    if origin.source == OF_THE_SOURCE:
        where = "Where your database or role sets it today, with ALTER DATABASE or ALTER ROLE:"
        return _Place("", where, in_use=True)
    if server.sandbox:
        return _Place(_SYSTEM, "", in_use=False)
    role, database = name(server.role).text, name(server.database).text
    # By pg_settings' name for each, from the one that overrides all others to the weakest.
    levels = {
        "database user": (
            f"ALTER ROLE {role} IN DATABASE {database}",
            "this role in this database",
        ),
        "user": (f"ALTER ROLE {role}", "this role"),
        "database": (f"ALTER DATABASE {database}", "this database"),
        "global": ("ALTER ROLE ALL", "all roles"),
    }
    places = {key: _Place(*level, in_use=key == origin.source) for key, level in levels.items()}
    may_set = origin.context == "user" or (origin.context == "superuser" and origin.granted)
    rights = {"database": origin.owns_database, "global": origin.superuser}
    if may_set and origin.source in places and rights.get(origin.source, True):
        return places[origin.source]
    overridden = origin.source in places or origin.source == "command line"
    # ALTER SYSTEM with no reload does nothing yet, so a level that works at once goes first.
    if origin.may_alter_system and not overridden and (origin.may_reload or not may_set):
        from_file = origin.source == "configuration file"
        return _Place(_SYSTEM, "", in_use=from_file and origin.from_alter_system is not False)
    if may_set:
        return places["database" if origin.owns_database else "database user"]
    if origin.source in places:
        return _Place("", f"Ask a superuser for {places[origin.source].command} SET", in_use=True)
    return _Place("", "In the server's configuration, or in your provider's console:", in_use=True)


def _assignment(place: _Place, setting: str, value: str | None) -> str:
    """The SQL that stores the value at this level, or with no value resets it there."""
    command = place.command
    if not command:
        return _comment(f"{place.reach} {setting} = {value!r}")
    if value is None:
        return f"{command} RESET {setting};"
    if spelt := value_sql(setting, value):
        return f"{command} SET {setting} = {spelt};"
    return (
        f"-- SQL cannot set an empty list. If postgresql.conf has {setting}, empty it there.\n"
        f"{command} RESET {setting};"
    )


def _ending(place: _Place, origin: SettingOrigin) -> str:
    if origin.context == "postmaster":
        return "-- Then restart the server."
    if place.command != _SYSTEM:
        return f"-- It holds for new sessions of {place.reach}." if place.command else ""
    if origin.may_reload:
        return "SELECT pg_reload_conf();"
    return "-- Then have the server reloaded: this role may not call pg_reload_conf()."


def _comment(text: str) -> str:
    """The text as a one-line SQL comment: a line break in a name or a value would end it."""
    return f"-- {' '.join(text.split())}"
