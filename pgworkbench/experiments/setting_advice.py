"""The SQL that applies a setting's winning value, and the SQL that takes it back.

Both act at the level where the value is set today, since a lower one would have no effect.
"""

from collections.abc import Mapping

from pgworkbench.domain.outcome import Advice
from pgworkbench.domain.readings import SettingOrigin
from pgworkbench.domain.runs import Level
from pgworkbench.domain.servers import ServerInfo
from pgworkbench.domain.sql import name
from pgworkbench.sql.settings import value_sql

_SYSTEM = "ALTER SYSTEM"
_RISKS = {
    "synchronous_commit": "With off, a crash can lose the last commits that were acknowledged.",
    "fsync": "With off, a power cut can corrupt the whole cluster.",
    "full_page_writes": "With off, a power cut can corrupt data.",
    "work_mem": "Each sort and hash of each session may take this much.",
}
_IN_A_SANDBOX = (
    "-- This was measured in a sandbox. If your server had a value of its own from ALTER SYSTEM,\n"
    "-- set that again."
)


def apply_and_revert(
    winner: Mapping[str, Level], origins: Mapping[str, SettingOrigin], server: ServerInfo
) -> tuple[Advice, Advice]:
    risks = [f"-- {setting}: {_RISKS[setting]}" for setting in winner if setting in _RISKS]
    changes, reverts, endings = [], [], []
    for setting, value in winner.items():
        origin = origins[setting]
        command, set_there = _level(origin, server)
        changes.append(_assignment(command, setting, str(value)))
        reverts.append(_assignment(command, setting, origin.shown if set_there else None))
        endings.append(_ending(command, origin))
    last = [ending for ending in dict.fromkeys(endings) if ending]
    return (
        Advice("Apply the winner", "\n".join([*risks, *changes, *last])),
        Advice(
            "Revert it", "\n".join([*([_IN_A_SANDBOX] if server.sandbox else []), *reverts, *last])
        ),
    )


def _level(origin: SettingOrigin, server: ServerInfo) -> tuple[str, bool]:
    """The command that decides the value, and whether today's comes from there. No SQL may."""
    if server.sandbox:
        return _SYSTEM, False
    role, database = name(server.role).text, name(server.database).text
    narrower = {
        "database user": f"ALTER ROLE {role} IN DATABASE {database}",
        "user": f"ALTER ROLE {role}",
        "database": f"ALTER DATABASE {database}",
        "global": "ALTER ROLE ALL",
    }
    if origin.source in narrower:
        return narrower[origin.source], True
    if origin.may_alter_system and origin.source != "command line":
        return _SYSTEM, origin.source == "configuration file"
    if origin.context in ("user", "superuser"):
        return narrower["database"], False
    return "", True


def _assignment(command: str, setting: str, value: str | None) -> str:
    """With no value, the setting is taken out of that level."""
    if not command:
        where = "In the server's configuration, or in your provider's console"
        return f"-- {where}: {setting} = {' '.join(repr(value).split())}"
    if value is None:
        return f"{command} RESET {setting};"
    if spelt := value_sql(setting, value):
        return f"{command} SET {setting} = {spelt};"
    return (
        f"-- SQL cannot set an empty list. If postgresql.conf has {setting}, empty it there.\n"
        f"{command} RESET {setting};"
    )


def _ending(command: str, origin: SettingOrigin) -> str:
    if origin.context == "postmaster":
        return "-- Then restart the server."
    if command == _SYSTEM:
        return "SELECT pg_reload_conf();"
    return "-- It holds for new sessions." if command else ""
