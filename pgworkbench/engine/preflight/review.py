"""What a run will do, for the user to read before it does."""

from dataclasses import dataclass, replace

from pgworkbench.domain.errors import InputError, PasswordNeeded
from pgworkbench.domain.experiment.data_steps import Reset
from pgworkbench.domain.experiment.declaration import DataLocation, evaluate
from pgworkbench.domain.experiment.needs import Finding, Severity
from pgworkbench.domain.records.servers import Target
from pgworkbench.engine.planning.estimate import CostEstimate, estimate_run
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.planning.review_script import script
from pgworkbench.engine.preflight.checks import Readiness, blocking, check_site
from pgworkbench.engine.sources import production_sources
from pgworkbench.engine.target.server import TargetServer, Venue, open_target
from pgworkbench.engine.target.varied_settings import Scope
from pgworkbench.measure.catalog.settings import read_settings
from pgworkbench.measure.catalog.suggested_values import SuggestedValues, suggest_values
from pgworkbench.sql.passwords import without_passwords

_SPACES = {
    DataLocation.SCHEMA: "Creates scratch schemas named pgwb_…, and drops them at the end.",
    DataLocation.DATABASE: "Creates scratch databases named pgwb_…, and drops them at the end.",
    DataLocation.EXISTING: "Reads your own tables, in read-only transactions. Creates nothing.",
    DataLocation.EXISTING_WRITABLE: "Writes to your own tables. These writes stay.",
}
_AS_GUEST = (
    "The SQL is not confirmed, so it runs as a role that can start no program and open no file."
)


@dataclass(frozen=True)
class Review:
    plan: Plan
    estimate: CostEstimate
    servers: tuple[Readiness, ...]
    script: str
    # The production servers that data is copied from.
    sources: tuple[str, ...] = ()

    @property
    def blocker(self) -> InputError | None:
        return next(filter(None, (server.blocker for server in self.servers)), None)

    @property
    def notes(self) -> list[str]:
        """What holds on every server."""
        scripts = self.plan.user_scripts()
        if all(without_passwords(script.sql) == script.sql for script in scripts):
            return []
        return ["The SQL holds a password. It is used, but not shown, stored or saved in a file."]

    @property
    def production(self) -> tuple[str, ...]:
        """The names that have to be typed."""
        return tuple(
            dict.fromkeys([*(s.production for s in self.servers if s.production), *self.sources])
        )

    def changes(self, server: Readiness) -> list[str]:
        """What will be changed and undone there, less what is server-wide."""
        if server.sandbox:
            guest = [_AS_GUEST] if self.plan.unconfirmed else []
            return ["A throwaway server on this machine, removed at the end.", *guest]
        narrow = [name for name, knob in server.knobs.items() if knob.scope is Scope.SESSION]
        found = [_SPACES[server.space]] if server.space else []
        if any(isinstance(step, Reset) for step in self.plan.all_steps()):
            found = ["Writes to your own tables, and runs your reset after each trial or a Stop."]
        return found + [f"Sets {name} {Scope.SESSION} only." for name in narrow]

    def server_wide(self, server: Readiness) -> list[str]:
        """What others on that server may notice."""
        if server.sandbox:
            return []
        found = [
            f"Changes {name} for the whole server, {knob.scope}, and back to {knob.setting.shown}."
            for name, knob in server.knobs.items()
            if knob.scope is not Scope.SESSION
        ]
        if server.space is DataLocation.DATABASE:
            cells = self.plan.cells(server.server)
            often = any(evaluate(self.plan.experiment.writes, cell) for cell in cells)
            when = "after each trial" if often else "at the end"
            found.append(f"Dropping a scratch database forces a checkpoint, {when}.")
        return found


def review(venue: Venue, *, start_sandboxes: bool = True) -> Review:
    """Check every server as the run itself will. A missing password is raised, to be asked for.

    While the plan asks for something that the user has not allowed, nothing is reached.
    """
    plan = venue.plan
    if plan.asks:
        sandboxes = {name: target.kind == "sandbox" for name, target in plan.targets.items()}
        unchecked = (Readiness(server=k, findings=(), sandbox=v) for k, v in sandboxes.items())
        return Review(plan, plan.estimate(), tuple(unchecked), script(plan))
    servers = tuple(
        _readiness(venue, name, target)
        if start_sandboxes or target.kind == "server"
        else Readiness(server=name, findings=(), sandbox=True)
        for name, target in plan.targets.items()
    )
    estimate = estimate_run(plan, {server.server: server.measured for server in servers})
    return Review(plan, estimate, servers, script(plan), tuple(production_sources(venue)))


def _readiness(venue: Venue, name: str, target: Target) -> Readiness:
    sandbox, extras = target.kind == "sandbox", venue.plan.experiment.sandbox_packages
    try:
        builds = venue.resources.builds
        if sandbox and not builds.find(target.name, source=venue.build_source, extras=extras):
            note = "Its build will be downloaded from conda-forge first, once, and checked then."
            return Readiness(server=name, findings=(Finding(Severity.NOTE, note),), sandbox=True)
        with open_target(venue, name, target) as site:
            return replace(check_site(site, reviewed=False), offers=_offers(site))
    except PasswordNeeded:
        raise
    except InputError as error:
        return Readiness(server=name, findings=(blocking(error),), sandbox=sandbox)


def _offers(site: TargetServer) -> dict[str, SuggestedValues]:
    with site.admin() as session:
        settings = read_settings(session)
    # Text may be a command or a connection string, and is no use to sweep.
    usable = {k: s for k, s in settings.items() if s.context != "internal" and s.kind != "string"}
    return {
        key: suggest_values(s, site.ground.cores, site.ground.memory) for key, s in usable.items()
    }
