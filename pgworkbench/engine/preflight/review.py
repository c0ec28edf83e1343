"""What a run will do, for the user to read before it does."""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from pgworkbench.datacopy.sources import Sources
from pgworkbench.domain.errors import InputError, PasswordNeeded
from pgworkbench.domain.experiment.data_steps import Reset
from pgworkbench.domain.experiment.declaration import DataLocation
from pgworkbench.domain.experiment.needs import Finding, Severity
from pgworkbench.domain.progress import quiet
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.units import format_wait
from pgworkbench.domain.workload.work import Work
from pgworkbench.engine.planning.estimate import CostEstimate, estimate_run
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.planning.review_script import review_script
from pgworkbench.engine.preflight.checks import Preflight
from pgworkbench.engine.preflight.readiness import Readiness, blocking
from pgworkbench.engine.resources import Resources
from pgworkbench.engine.target.opener import ServerOpener
from pgworkbench.engine.target.program_finder import ProgramFinder
from pgworkbench.engine.target.server import TargetServer, application_name
from pgworkbench.engine.target.settings_applier import Scope
from pgworkbench.measure.catalog.settings import read_settings
from pgworkbench.measure.catalog.suggested_values import SuggestedValues, suggest_values
from pgworkbench.sql.passwords import without_passwords

_LOCATIONS = {
    DataLocation.SCHEMA: "Creates scratch schemas named pgwb_…, and drops them at the end.",
    DataLocation.DATABASE: "Creates scratch databases named pgwb_…, and drops them at the end.",
    DataLocation.EXISTING: "Reads your own tables, in read-only transactions. Creates nothing.",
    DataLocation.EXISTING_WRITABLE: "Writes to your own tables. These writes stay.",
}
_AS_GUEST = (
    "The SQL is not confirmed, so it runs as a role that cannot start programs or open files."
)


@dataclass(frozen=True)
class Review:
    """A plan with its pre-flight results, and in words what it will run and change."""

    plan: Plan
    estimate: CostEstimate
    servers: tuple[Readiness, ...]
    script: str
    # The production servers that data is copied from.
    sources: tuple[str, ...]
    # What holds on every server.
    notes: Sequence[str]
    # By server: what will be changed and undone there, and apart from that what others may notice.
    changes: Mapping[str, Sequence[str]]
    server_wide: Mapping[str, Sequence[str]]

    @property
    def blocker(self) -> InputError | None:
        return next(filter(None, (server.blocker for server in self.servers)), None)

    @property
    def production(self) -> tuple[str, ...]:
        """The names of the production servers, which the user has to type to confirm."""
        return tuple(
            dict.fromkeys([*(s.production for s in self.servers if s.production), *self.sources])
        )


def review(plan: Plan, resources: Resources, stop: Stop, *, start_sandboxes: bool = True) -> Review:
    """Check every server as the run itself will. A missing password is raised, to be asked for.

    While the plan asks for something that the user has not allowed, nothing is reached.
    """
    uid = uuid.uuid4().hex
    programs = ProgramFinder(resources.builds, plan, quiet, stop)
    opener = ServerOpener(plan, resources, uid, programs.newest, quiet, stop)
    sources = Sources(
        resources.endpoint, programs.newest, application_name(uid), resources.sandbox_folder, stop
    )
    preflight = Preflight(plan, resources.library.journal, programs, sources)
    servers = []
    with closing(sources):
        for name, target in plan.targets.items():
            is_sandbox = target.kind == "sandbox"
            if plan.asks or (is_sandbox and not start_sandboxes):
                servers.append(Readiness(server=name, findings=(), sandbox=is_sandbox))
            else:
                servers.append(_readiness(opener, preflight, name, target))
    return Review(
        plan=plan,
        estimate=estimate_run(plan, {each.server: each.known_sizes for each in servers}),
        servers=tuple(servers),
        script=review_script(plan),
        sources=() if plan.asks else tuple(opener.production_sources()),
        notes=_notes(plan),
        changes={each.server: _changes(plan, each) for each in servers},
        server_wide={each.server: _server_wide(plan, each) for each in servers},
    )


def suggested_values(plan: Plan, resources: Resources, stop: Stop) -> dict[str, SuggestedValues]:
    """The values worth trying of each setting on the plan's first server. Nothing is downloaded."""
    programs = ProgramFinder(resources.builds, plan, quiet, stop)
    opener = ServerOpener(plan, resources, uuid.uuid4().hex, programs.newest, quiet, stop)
    name, target = next(iter(plan.targets.items()))
    if opener.needs_download(target):
        return {}
    with opener.open(name, target) as server:
        return _suggested_values(server)


def _readiness(opener: ServerOpener, preflight: Preflight, name: str, target: Target) -> Readiness:
    try:
        if opener.needs_download(target):
            note = (
                "This version is downloaded from conda-forge once, and checked when the run starts."
            )
            return Readiness(server=name, findings=(Finding(Severity.NOTE, note),), sandbox=True)
        with opener.open(name, target) as server:
            readiness = preflight.check(server, reviewed=False)
            return replace(readiness, suggested_values=_suggested_values(server))
    except PasswordNeeded:
        raise
    except InputError as error:
        return Readiness(server=name, findings=(blocking(error),), sandbox=target.kind == "sandbox")


def _suggested_values(server: TargetServer) -> dict[str, SuggestedValues]:
    with server.admin() as session:
        settings = read_settings(session)
    # Text may be a command or a connection string, and is no use to sweep.
    usable = {k: s for k, s in settings.items() if s.context != "internal" and s.kind != "string"}
    if not server.capabilities.jit:
        usable = {key: each for key, each in usable.items() if key.partition("_")[0] != "jit"}
    return {
        key: suggest_values(s, server.facts.cores, server.facts.memory) for key, s in usable.items()
    }


def _notes(plan: Plan) -> list[str]:
    notes = []
    if any(without_passwords(script.sql) != script.sql for script in plan.user_scripts()):
        notes += ["The SQL holds a password. It is used, but not shown, stored or saved in a file."]
    if any(isinstance(step, Work) for step in plan.all_steps()):
        notes += ["Until the work has run, its time and its disk space can only be guessed."]
    if plan.space.budget:
        budget = format_wait(plan.space.budget)
        notes += [f"Once the data is made, it takes at most {budget}, and often much less."]
    return notes


def _changes(plan: Plan, server: Readiness) -> list[str]:
    """What will be changed and undone on a server, apart from the server-wide changes."""
    if server.sandbox:
        guest = [_AS_GUEST] if plan.unconfirmed else []
        return ["A throwaway server on this machine, removed at the end.", *guest]
    narrow = [
        name for name, varied in server.varied_settings.items() if varied.scope is Scope.SESSION
    ]
    found = [_LOCATIONS[server.location]] if server.location else []
    if any(isinstance(step, Reset) for step in plan.all_steps()):
        found = ["Writes to your own tables, and runs your reset after each trial or a Stop."]
    searched = [k for k, each in server.searched_settings.items() if each.scope is Scope.SESSION]
    if searched:
        found.append(f"May try values of these, {Scope.SESSION} only: {', '.join(searched)}.")
    return found + [f"Sets {name} {Scope.SESSION} only." for name in narrow]


def _server_wide(plan: Plan, server: Readiness) -> list[str]:
    """What others on that server may notice."""
    if server.sandbox:
        return []
    found = [
        f"Changes {name} for the whole server, {varied.scope}, and then sets it back to "
        f"{varied.setting.shown}."
        for name, varied in (server.searched_settings | server.varied_settings).items()
        if varied.scope is not Scope.SESSION
    ]
    if server.location is DataLocation.DATABASE:
        cases = plan.cases(server.server)
        often = any(plan.writes(case) for case in cases)
        repeatedly = "a few times" if plan.method.alternates else "after each trial"
        when = repeatedly if often else "at the end"
        found.append(f"Dropping a scratch database forces a checkpoint, {when}.")
    return found
