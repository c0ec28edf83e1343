"""The narrowest way to apply each setting on a server, or why there is none."""

import re
from collections.abc import Sequence
from contextlib import closing

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.experiment.settings import Setting
from pgworkbench.domain.sql import Sql, name
from pgworkbench.domain.sqlstates import INSUFFICIENT_PRIVILEGE
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.preflight.setting_lookup import check_can_act, find, look_up
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.engine.target.settings_applier import Scope, VariedSetting
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.settings import is_list_of_names
from pgworkbench.sql.superuser import is_harmless_setting

_RISK_CORRUPTION = re.compile(
    r"fsync|full_page_writes|zero_damaged_pages|ignore_\w+|data_sync_retry|allow_system_table_mods"
)
# They would cut us off, run commands, or lead the workload out of its scratch space.
_NEVER = re.compile(
    r"port|listen_addresses|unix_socket_\w+|\w+_file|data_directory|\w+_command|ssl\w*|search_path"
    r"|application_name|role|session_authorization|(default_)?transaction_read_only|\w+_conninfo"
)
# They act before a SET LOCAL can, which is all that we have behind a pooler.
_BEFORE_A_TRANSACTION = re.compile(r"default_transaction_\w+|idle_session_timeout|temp_buffers")
_TRUST = "If you trust the file, say so: with --yes, or in the review step."
_TRY = Sql("SELECT set_config({setting}, {value}, true)")


def choose_scopes(
    server: TargetServer, plan: Plan, cases: Sequence[CaseSpec]
) -> dict[str, VariedSetting]:
    """Each setting that the cases give a value, with the narrowest scope that works."""
    wanted: dict[str, dict[str, None]] = {}
    for case in cases:
        for setting, value in plan.settings(case).items():
            wanted.setdefault(setting, {})[value] = None
    if not wanted:
        return {}
    listed = {setting.lower(): tuple(values) for setting, values in wanted.items()}
    known = look_up(server, listed)
    with closing(server.connect("side")) as session:
        varied_settings = {
            key: _with_scope(
                server, session, find(server, plan, key.lower(), known), tuple(values), plan
            )
            for key, values in wanted.items()
        }
    for factor in (setting for setting, values in listed.items() if len(values) > 1):
        check_can_act(server, plan, factor, listed, known)
    return varied_settings


def search_scopes(server: TargetServer, plan: Plan) -> dict[str, VariedSetting]:
    """Each setting that a search may give a value here, with its scope.

    Raise InputError unless all that the user named are among them.
    """
    space, found = plan.space, {}
    if not (space.settings or space.optional_settings):
        return {}
    known = look_up(server, space.settings)
    with closing(server.connect("side")) as session:
        for setting in (known[key] for key in space.optional_settings if key in known):
            if _cannot_prefetch(session, setting):
                continue
            if _in_session(session, setting, [setting.shown], server.capabilities.pooler):
                found[setting.name] = VariedSetting(setting, Scope.SESSION)
            elif server.sandbox:
                found[setting.name] = VariedSetting(setting, _server_wide(server, setting, ""))
        for key, values in space.settings.items():
            setting = find(server, plan, key, known, "search")
            found[key] = _with_scope(
                server, session, setting, values or (setting.shown,), plan, "search"
            )
            if found[key].scope is Scope.RESTART and not server.sandbox:
                raise plan.values.problem(
                    f"search.{key}",
                    f"{key} needs a restart, and a search would make dozens.",
                    "Search it in a sandbox, or compare a few values with setting-sweep.",
                )
    return found


def _cannot_prefetch(session: PgSession, setting: Setting) -> bool:
    """Whether it is a setting that must stay 0, as before 18 on Windows and macOS."""
    is_about_it = setting.name == "effective_io_concurrency"
    return is_about_it and not session.attempt(_TRY, setting=setting.name, value="1").ok


def _with_scope(
    server: TargetServer,
    session: PgSession,
    setting: Setting,
    wanted: tuple[str, ...],
    plan: Plan,
    parameter: str = "settings",
) -> VariedSetting:
    try:
        if setting.context == "internal" or _NEVER.fullmatch(setting.name):
            raise InputError("cannot be varied by a run.")
        if _RISK_CORRUPTION.fullmatch(setting.name) and not server.sandbox:
            raise InputError(
                "risks corrupting data, so it can be varied only in a sandbox.", "Use a sandbox."
            )
        harmless = is_harmless_setting(setting.name, setting.kind, setting.context, wanted)
        if plan.unconfirmed and not harmless:
            raise InputError("could name a program or a file, and nobody has confirmed it.", _TRUST)
        for value in wanted:
            setting.check(value)
        narrow = _in_session(session, setting, wanted, server.capabilities.pooler)
        asked = plan.values.get(controls.SCOPE, "narrowest")
        scope = (
            Scope.SESSION if narrow and asked != "server" else _server_wide(server, setting, asked)
        )
    except InputError as error:
        key, message = f"{parameter}.{setting.name.lower()}", f"{setting.name} {error.message}"
        raise plan.values.problem(key, message, error.hint) from None
    return VariedSetting(setting, scope)


def _in_session(session: PgSession, setting: Setting, wanted: Sequence[str], pooler: bool) -> bool:
    """Whether a session can change the setting. Trying also lets the server check the values."""
    if pooler and _BEFORE_A_TRANSACTION.fullmatch(setting.name):
        return False
    if setting.context not in ("user", "superuser"):
        allowed = setting.context == "backend" or (
            setting.context == "superuser-backend" and session.value("SHOW is_superuser") == "on"
        )
        return allowed and not pooler
    for value in wanted:
        tried = session.attempt(_TRY, setting=setting.name, value=value)
        if tried.sqlstate == INSUFFICIENT_PRIVILEGE:
            return False
        if tried.error:
            raise InputError(f'cannot be "{value}". {tried.error.detail}')
    return True


def _server_wide(server: TargetServer, setting: Setting, asked: str) -> Scope:
    restart = setting.context == "postmaster"
    if server.sandbox:
        # ALTER SYSTEM knows an extension's setting only while its library is loaded.
        in_file = is_list_of_names(setting.name) or "." in setting.name
        return Scope.RESTART if restart or in_file else Scope.RELOAD
    if server.production:
        raise InputError(
            f"would change the whole of {server.production}, which is a production server.",
            "Vary it on a test server or a sandbox.",
        )
    if asked == "by-hand":
        return Scope.BY_HAND
    by_hand = 'change it yourself while the run waits, under "Apply settings" (scope=by-hand)'
    if not server.surroundings.allows_alter_system:
        raise InputError(
            "needs ALTER SYSTEM, and this server has allow_alter_system off.",
            f"Use a sandbox, or {by_hand}.",
        )
    # ALTER SYSTEM cannot write every earlier value of a list back.
    if not server.capabilities.superuser or is_list_of_names(setting.name):
        grant = f"GRANT SET ON PARAMETER {setting.name} TO {name(server.capabilities.role).text};"
        grantable = setting.context == "superuser" and server.capabilities.major >= 15
        raise InputError(
            "cannot be changed by this role.",
            f"Use a sandbox, or {by_hand}{f', or: {grant}' if grantable else '.'}",
        )
    if restart and not server.endpoint.profile.restart_command:
        raise InputError(
            "needs a restart.", f"Give the server a restart command under Servers, or {by_hand}."
        )
    return Scope.RESTART if restart else Scope.RELOAD
