"""What an experiment file or a stored run asks for beyond a harmless run. Anybody can write one."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from pgworkbench.domain.errors import InputError, TrustNeeded
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.data_steps import Fill
from pgworkbench.domain.experiment.declaration import CatalogEntry
from pgworkbench.domain.experiment.kinds import PathName, ServerName
from pgworkbench.domain.experiment.params import Values
from pgworkbench.domain.experiment.request import Origin, Request
from pgworkbench.domain.records.servers import Target
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.sandboxes import versions
from pgworkbench.servers import conninfo
from pgworkbench.sql.superuser import powers_asked
from pgworkbench.system.folders import lies_in
from pgworkbench.workbench.values import all_params, plain_name

# Together, they choose a stored password by one name and send it to another.
_MISLEADING = ({"host", "hostaddr"}, {"service", "host"}, {"service", "hostaddr"})
_MOST_PLACES = 5


def is_inherited(request: Request, target: Target) -> bool:
    """Whether the target comes from the request's origin: a file or a stored run."""
    return request.origin is not None and target in request.origin.targets


def check_connection(text: str) -> None:
    """Refuse what no file may ask for, since no review would show what it does."""
    if not conninfo.looks_like_conninfo(text):
        return
    given = set(conninfo.parse(text)[0])
    for keys in (*_MISLEADING, {"sslkeylogfile"}):
        if keys <= given:
            raise InputError(
                f"A server from a file or a stored run may not have {' with '.join(sorted(keys))}: "
                "it could give your password away.",
                "If it is right, give the server yourself: with --server, or in the wizard.",
            )


def target_asks(targets: Collection[Target], known_folders: Collection[str]) -> Iterator[str]:
    """What inherited targets ask permission for.

    A saved server, and a build that the user has named, are the user's own and need none.
    """
    for target in targets:
        if target.kind == "server" and conninfo.looks_like_conninfo(target.name):
            place = conninfo.describe(conninfo.parse(target.name)[0])
            yield f"connect to {place}, with any password that you have stored for it"
        elif target.kind == "sandbox" and not (
            versions.is_number(target.name) or os.path.normpath(target.name) in known_folders
        ):
            yield f"start the programs in {target.name}"


def value_asks(experiment: CatalogEntry, values: Values, request: Request) -> Iterator[str]:
    """What inherited values ask permission for.

    These are the hosts and paths in the values that the origin gave, and that nobody has changed.
    """
    origin = request.origin or Origin({}, ())
    kept = (name for name, raw in origin.values.items() if request.values.get(name) == raw)
    inherited = set(map(plain_name, kept))
    for param in all_params(experiment):
        if param.name not in inherited or not (value := values[param]):
            continue
        if isinstance(param.kind, ServerName):
            check_connection(value)
            yield f"copy data from the server {value}"
        elif param.name == controls.LOAD_FROM.name:
            yield f"make the load on {value}, and send it the server's password and the workload"
        elif isinstance(param.kind, PathName) and (
            (param.kind.folder and not param.kind.is_only_read)
            or not lies_in(Path(value), origin.folder)
        ):
            yield f"use {value}"


def sql_asks(plan: Plan) -> list[str]:
    """What the plan's SQL asks permission for, as far as its text shows.

    In a sandbox the server itself refuses anything else.
    """
    found = (power for script in plan.user_scripts() for power in powers_asked(script))
    return [f"run {what} ({place})" for place, what in found][:_MOST_PLACES]


def has_foreign_sql(plan: Plan, has_origin: bool) -> bool:
    """Whether the plan runs SQL or settings that somebody else may have written.

    A dump counts even where the user names it: nobody reads one before it runs.
    """
    fills = [step for step in plan.all_steps() if isinstance(step, Fill)]
    settings = plan.values.by_name.get("settings") or plan.space.settings
    return any(fill.dump for fill in fills) or (
        has_origin and bool(plan.user_scripts() or fills or settings)
    )


def refusal(asks: Collection[str]) -> TrustNeeded:
    return TrustNeeded(
        f"This comes from a file or a stored run, and it asks to: {'; '.join(asks)}.",
        "If you trust it, say so: with --yes, or in the review step.",
    )
