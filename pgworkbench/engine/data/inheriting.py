"""Giving a scratch database the locale and the settings of the database that it stands for."""

import re
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import TYPE_CHECKING

from pgworkbench.datacopy.dumps import dump_path, dump_steps
from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.data_steps import DataStep, Fill, TableSample
from pgworkbench.domain.locales import Locale, locale_named
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.units import some_of
from pgworkbench.engine.sources import source_session
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.catalog.database_traits import DatabaseTraits, read_traits
from pgworkbench.measure.catalog.settings import read_settings
from pgworkbench.measure.psql.script_database import Outline, StandIn, outline_of
from pgworkbench.measure.psql.user_script import script_outline
from pgworkbench.measure.session import ConnectionLost
from pgworkbench.sql.superuser import is_harmless_setting

if TYPE_CHECKING:
    from pgworkbench.engine.data.sessions import CaseContext

# A run sets these itself, or lifts them, or they would lead it out of its scratch space.
_OURS = re.compile(
    r"role|session_authorization|application_name|client_encoding|\w+_timeout"
    r"|(default_)?transaction_read_only|pg_stat_statements\.track"
)


def dump_outline(site: TargetServer, fill: Fill) -> Outline:
    def read() -> Outline:
        with dump_steps(site, dump_path(fill.dump)) as steps:
            return outline_of(steps, fill.database)

    return site.venue.once(fill, read)


def wanted_locale(site: TargetServer, steps: Iterable[DataStep]) -> Locale:
    """That of the server's own database, unless another is declared."""
    return declared_locale(site, steps) or _traits(site, "").locale


def declared_locale(site: TargetServer, steps: Iterable[DataStep]) -> Locale | None:
    """The user's choice, or else the source's."""
    plan = site.venue.plan
    if chosen := plan.values.get(controls.LOCALE, ""):
        return locale_named(chosen)
    for step in steps:
        if isinstance(step, Fill) and step.dump:
            declared = dump_outline(site, step).locale
        elif isinstance(step, Fill | TableSample):
            declared = _traits(site, step.server).locale
        elif isinstance(step, Script):
            declared = script_outline(step, plan.script_folder).locale
        else:
            continue
        if declared:
            return declared
    return None


def inherit_from_server(case: "CaseContext", server: str, *, with_path: bool = True) -> None:
    """`server` is empty for the case's own. Without its schemas, its search path is no use."""
    traits = _traits(case.site, server)
    inherit(case, {k: v for k, v in traits.settings.items() if with_path or k != "search_path"})
    if with_path and traits.other_roles:
        roles = some_of(traits.other_roles)
        case.workspace.differs(f"it runs without the settings of other roles ({roles})")


def inherit_from_dump(case: "CaseContext", stand_in: StandIn) -> None:
    """A dump does not say which role the application uses, unless only one has settings."""
    roles = {role: own for role, own in stand_in.role_settings.items() if own}
    ours = next(iter(roles)) if len(roles) == 1 else case.site.can.role
    if own := roles.pop(ours, {}):
        message = f"The workload gets the settings of the dump's role {ours}: {', '.join(own)}."
        case.recorder.log("info", message, repeats=ours)
    if roles:
        case.workspace.differs(f"it runs without the settings of roles ({some_of(list(roles))})")
    inherit_from_script(case, stand_in.settings | own)


def inherit_from_script(case: "CaseContext", settings: Mapping[str, str]) -> None:
    """On a server, what a file asks of every new session must name no program or library."""
    if not settings:
        return
    with case.site.admin() as session:
        known = {} if case.sandbox else read_settings(session, *settings)
    unsafe = [
        key
        for key, found in known.items()
        if not is_harmless_setting(found.name, found.kind, found.context, [settings[key]])
    ]
    if unsafe:
        case.workspace.differs(f"it lacks its source's {some_of(unsafe)}")
    inherit(case, {key: value for key, value in settings.items() if key not in unsafe})


def inherit(case: "CaseContext", settings: Mapping[str, str]) -> None:
    """Give them to the workspace's sessions. Those that the server refuses are named."""
    workspace, varied = case.workspace, case.station.readiness.knobs
    wanted = {k: v for k, v in settings.items() if k not in varied and not _OURS.fullmatch(k)}
    workspace.overridden |= {k: v for k, v in settings.items() if k in varied}
    if wanted and not _accepts(case, wanted):
        refused = [key for key, value in wanted.items() if not _accepts(case, {key: value})]
        workspace.differs(f"it lacks its source's {some_of(refused)}")
        wanted = {key: value for key, value in wanted.items() if key not in refused}
    workspace.inherited |= wanted


def _accepts(case: "CaseContext", settings: Mapping[str, str]) -> bool:
    try:
        with closing(case.site.connect("aside", case.workspace.dbname, settings)) as session:
            session.query("SELECT")
    except (ConnectionLost, QueryError):
        return False
    return True


def _traits(site: TargetServer, server: str) -> DatabaseTraits:
    def read() -> DatabaseTraits:
        with source_session(site, server) as session:
            return read_traits(session, for_another_server=bool(server))

    return site.venue.once(("traits", server, "" if server else site.name), read)
