"""Planning, reviewing, starting and resuming runs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.declaration import CatalogEntry, evaluate
from pgworkbench.domain.experiment.params import Values
from pgworkbench.domain.experiment.request import Origin, Piece, Request
from pgworkbench.domain.experiment.search import Search
from pgworkbench.domain.progress import ReportProgress, quiet
from pgworkbench.domain.records.preferences import Preferences
from pgworkbench.domain.records.runs import Run, Status
from pgworkbench.domain.records.servers import Profile, Target
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.saved import PARAMETER
from pgworkbench.engine.planning.plan import Plan, make_plan
from pgworkbench.engine.preflight.review import Review, review
from pgworkbench.engine.resources import Resources
from pgworkbench.engine.run.job import Job
from pgworkbench.engine.run.try_out import try_out, with_dry_run, with_tables
from pgworkbench.experiments.catalog import EXPERIMENTS, find_experiment
from pgworkbench.formats.experiment_file import (
    FileAccess,
    experiment_file_bytes,
    read_experiment,
    write_experiment,
)
from pgworkbench.library.library import Library
from pgworkbench.library.redaction import Redactor
from pgworkbench.sandboxes.builds import Builds
from pgworkbench.servers.conninfo import format_conninfo, looks_like_conninfo
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.sql.embedded import in_command
from pgworkbench.sql.passwords import HIDDEN, has_lost_password
from pgworkbench.system.folders import lies_in, replacing
from pgworkbench.workbench import trust, try_outs
from pgworkbench.workbench.cleanup import Cleanup
from pgworkbench.workbench.run_command import run_command
from pgworkbench.workbench.runs import Runs
from pgworkbench.workbench.sandboxes import Sandboxes
from pgworkbench.workbench.servers import Servers
from pgworkbench.workbench.values import all_params, simplest, values_of
from pgworkbench.workbench.workloads import Workloads, check_has_its_values

# Windows takes no more, and Linux at most 128 kB in one argument.
_LONGEST_COMMAND = 32_000
_BY_EXPORTED_FILE = "pgworkbench run experiment.toml  # Export the run under that name first."


class Experiments:
    """The use cases that run an experiment.

    The builds, the kept sandboxes and the preferences are asked for at each use, since saving the
    preferences replaces them.
    """

    def __init__(
        self,
        runs: Runs,
        library: Library,
        servers: Servers,
        cleanup: Cleanup,
        workloads: Workloads,
        builds: Callable[[], Builds],
        sandboxes: Callable[[], Sandboxes],
        preferences: Callable[[], Preferences],
    ) -> None:
        self._runs, self._library, self._servers, self._cleanup = runs, library, servers, cleanup
        self._workloads = workloads
        self._builds, self._sandboxes, self._preferences = builds, sandboxes, preferences

    def request(
        self,
        subject: str,
        *,
        trusted: bool = False,
        to_look: bool = False,
        gets_workload: bool = False,
    ) -> Request:
        """The request for a built-in experiment's id, or for the path of an experiment file.

        A file that is only opened `to_look` at may read nothing outside its own folder, unless it
        is `trusted`. One that `gets_workload` from the caller needs none of its own.
        """
        if not (subject.lower().endswith(".toml") or Path(subject).is_file()):
            return Request(find_experiment(subject).id, trusted=trusted)
        careful = FileAccess.IN_ITS_FOLDER if to_look else FileAccess.ANY_SQL_FILE
        access = FileAccess.ANY_FILE if trusted else careful
        request = read_experiment(Path(subject), access, gets_workload=gets_workload)
        return replace(
            request if gets_workload else self._workloads.resolved(request), trusted=trusted
        )

    def plan(self, request: Request) -> Plan:
        """Check the values and lay out the cases. No server is reached."""
        declared = find_experiment(request.experiment)
        own = values_of(declared, request := self._workloads.resolved(request))
        lookup = _Lookup(self.request, self._workloads.resolved, self._builds(), request)
        experiment, values = (
            declared.compose(own, lookup) if isinstance(declared, Search) else (declared, own)
        )
        suggested = evaluate(experiment.sandboxes.versions, values)
        usual = tuple(Target("sandbox", version) for version in suggested)
        if isinstance(declared, Search) and request.targets not in ((), usual):
            raise InputError(
                f"{declared.id} starts the sandboxes that its search needs.",
                "Leave out --server and --sandbox, and set good and bad.",
            )
        asks = [
            *self._target_asks(request),
            *trust.value_asks(declared, own, request),
            *lookup.asks,
        ]
        asks = [] if request.trusted else asks
        targets, stored = self._named(
            request.targets or usual, look_at_builds=not asks, allows_twins=not experiment.measure
        )
        stored = () if isinstance(declared, Search) else stored
        parameters = {p.name: own.dumped(p) for p in all_params(declared)}
        repeatable = replace(request, targets=stored, values={k: parameters[k] for k in own.given})
        redact = Redactor(declared.id, parameters)
        plan = make_plan(
            experiment,
            values,
            targets,
            title=request.title,
            parameters=redact(parameters),
            stored_targets=stored,
            command=in_command(_command(declared, repeatable, own, request), redact),
            experiment_file=redact.experiment_file(write_experiment(repeatable)),
        )
        _check_passwords(plan)
        check_has_its_values(plan.snapshot)
        if request.trusted:
            return plan
        has_origin = request.origin is not None or lookup.read_a_file
        asks += trust.sql_asks(plan) if has_origin else []
        return replace(plan, asks=tuple(asks), unconfirmed=trust.has_foreign_sql(plan, has_origin))

    def save(self, plan: Plan, path: Path) -> None:
        """Write the plan as an experiment file. It holds no password."""
        data = experiment_file_bytes(plan.experiment_file)
        try:
            with replacing(path) as draft:
                draft.write_bytes(data)
        except OSError as error:
            message = f"Cannot write {path}: {error.strerror}."
            raise InputError(message, "Choose another folder.") from None

    def review(
        self, plan: Plan, stop: Stop | None = None, *, start_sandboxes: bool = True
    ) -> Review:
        """Run the pre-flight checks on every server. Nothing is changed."""
        return review(plan, self.resources(), stop or Stop(), start_sandboxes=start_sandboxes)

    def try_out(
        self, request: Request, piece: Piece, stop: Stop, progress: ReportProgress = quiet
    ) -> Table:
        """Try one piece of a custom experiment on its first server. Nothing stays, or is stored."""
        plan = self.plan(try_outs.reduced(request, piece))
        if plan.asks:
            raise trust.refusal(plan.asks)
        look = with_tables if piece is Piece.DATA else with_dry_run
        tried = try_out(
            plan, try_outs.cases_for(plan, piece), self.resources(), stop, progress, look
        )
        return try_outs.table_of(plan, piece, tried)

    def start(
        self, plan: Plan, confirmed: Collection[str] = (), *, keeps_refusal: bool = False
    ) -> Job:
        """Start the run.

        `confirmed` holds the names of the production servers that the run may use. A run that is
        refused before its first trial leaves nothing in the library, unless it `keeps_refusal`.
        """
        if plan.asks:
            raise trust.refusal(plan.asks)
        return Job(plan, self.resources(), confirmed, keeps_refusal=keeps_refusal)

    def repeat(self, run: Run) -> Request:
        """The request that repeats the run as it was, with every value spelt out."""
        try:
            known = {param.name for param in all_params(find_experiment(run.spec.experiment))}
        except InputError:
            message = f"Run {run.header.id} was imported or recorded, so it cannot be run again."
            raise InputError(message, "Start an experiment from the gallery.") from None
        values = {name: value for name, value in run.spec.parameters.items() if name in known}
        title = "" if run.header.title == run.spec.usual_title else run.header.title
        # It may have come in a bundle.
        origin = Origin(values, run.spec.targets)
        request = Request(run.spec.experiment, values, run.spec.targets, title=title, origin=origin)
        return self._workloads.resolved(request, run.spec.workload)

    def again(self, run: Run) -> Request:
        """The request from `repeat`, with only the values that differ from a size's presets."""
        request = self.repeat(run)
        simple = simplest(find_experiment(request.experiment), request)
        return replace(simple, origin=Origin(dict(simple.values), simple.targets))

    def plan_resume(
        self, run_id: int, targets: Sequence[Target] = (), *, trusted: bool = False
    ) -> tuple[Plan, Run]:
        """The plan for resuming an unfinished run, and that run.

        `targets` may name the same servers again, to supply a connection string's password.
        """
        run = self._runs.get(run_id)
        if run.header.status in (Status.COMPLETED, Status.RUNNING):
            raise InputError(
                f"Run {run_id} is {run.header.status}.",
                "Only an interrupted, failed or cancelled run can be resumed.",
            )
        plan = self.plan(replace(self.repeat(run).with_own({}, tuple(targets)), trusted=trusted))
        if not set(plan.targets) <= {server.name for server in run.spec.servers}:
            names = ", ".join(server.name for server in run.spec.servers)
            raise InputError(f"Run {run_id} began on {names}.", "Resume it on the same servers.")
        # The levels are as they were: none of them counts as newly asked for.
        values = replace(plan.values, given=frozenset())
        return replace(plan, values=values, resumes=run.header.uid), run

    def resume(self, plan: Plan, run: Run, confirmed: Collection[str] = ()) -> Job:
        """Go on from the last finished round, after undoing what the run left behind."""
        if plan.asks:
            raise trust.refusal(plan.asks)
        if left := self._cleanup.run(owner=run.header.uid).problems:
            raise InputError(left[0], "Resume the run once that is mended.")
        return Job(plan, self.resources(), confirmed, run)

    def resources(self) -> Resources:
        """What the engine needs in order to reach servers and to store runs."""
        folder = self._preferences().sandbox_folder
        return Resources(
            self._library,
            self._builds(),
            self._endpoint,
            self._servers.production_name,
            Path(folder) if folder else None,
        )

    def _endpoint(self, server: str) -> Endpoint:
        """The endpoint of a saved server, a connection string, or a running kept sandbox."""
        servers, sandboxes = self._servers, self._sandboxes()
        if server not in sandboxes.names():
            return servers.endpoint(server)
        if any(profile.name == server for profile in servers.all()):
            raise InputError(
                f'"{server}" names both a saved server and a kept sandbox.',
                f"Rename the server with `pgworkbench servers edit {server} --rename NAME`, "
                "or remove the sandbox.",
            )
        if not (kept := sandboxes.connection(server)):
            raise InputError(f"The sandbox {server} is stopped.", "Start it first.")
        return servers.endpoint(Profile(name=server, options=kept[0], sandbox=True), kept[1])

    def _target_asks(self, request: Request) -> list[str]:
        inherited = [target for target in request.targets if trust.is_inherited(request, target)]
        saved = {profile.name for profile in self._servers.all()} if inherited else set()
        foreign = [t for t in inherited if t.kind == "sandbox" or t.name not in saved]
        for target in foreign:
            trust.check_connection(target.name if target.kind == "server" else "")
        return list(trust.target_asks(foreign, self._builds().named_folders))

    def _named(
        self, wanted: Sequence[Target], *, look_at_builds: bool, allows_twins: bool
    ) -> tuple[dict[str, Target], tuple[Target, ...]]:
        """The targets by their level of `server`, and as they may be stored.

        If it `allows_twins`, a sandbox may be chosen twice, to see what chance alone gives.
        """
        named: dict[str, Target] = {}
        stored = []
        for target in wanted:
            name, kept = target.name, target
            if target.kind == "server":
                profile = self._endpoint(target.name).profile
                name = profile.name
                if name != target.name and looks_like_conninfo(target.name):
                    kept = Target("server", format_conninfo(profile.options))
            elif look_at_builds:
                self._builds().find(target.name)
            if name in named and allows_twins and target.kind == "sandbox":
                name = f"{name} again"
            if name in named:
                raise InputError(
                    f"{name} is chosen twice.", "To compare a server with itself, run noise-check."
                )
            named[name] = target
            stored.append(kept)
        return named, tuple(stored)


class _Lookup:
    """Implements `Lookup`, and keeps what the subject asks for."""

    def __init__(
        self,
        read_request: Callable[..., Request],
        resolved: Callable[[Request], Request],
        builds: Builds,
        outer: Request,
    ) -> None:
        self._resolved = resolved
        self._read_request, self._builds, self._outer = read_request, builds, outer
        self.asks: list[str] = []
        self.read_a_file = False

    def subject(self, name: str, given: Mapping[str, object]) -> tuple[CatalogEntry, Values]:
        outer = self._outer
        is_file = name not in {experiment.id for experiment in EXPERIMENTS}
        inherited = outer.origin and name in outer.origin.values.values()
        folder = outer.origin.folder if outer.origin else None
        if is_file and inherited and not (outer.trusted or lies_in(Path(name), folder)):
            raise trust.refusal([f"read {name}"])
        request = self._read_request(
            name, trusted=outer.trusted, to_look=bool(inherited), gets_workload=PARAMETER in given
        )
        values = {**request.values, **given}
        self.read_a_file = request.origin is not None
        # What the outer request hands down is its origin's too, if it has one.
        origin = request.origin or Origin({}, ())
        origin = replace(origin, values=values) if outer.origin else origin
        request = replace(request, values=values, size=outer.size, targets=(), origin=origin)
        experiment = find_experiment(request.experiment)
        found = values_of(experiment, self._resolved(request))
        self.asks += trust.value_asks(experiment, found, request)
        return experiment, found

    def releases(self) -> list[str]:
        return self._builds.available()


def _check_passwords(plan: Plan) -> None:
    for script in plan.user_scripts():
        if has_lost_password(script.sql):
            raise InputError(
                f'The SQL of "{script.name}" held a password, which is never stored.',
                f"Put it back in place of {HIDDEN}.",
            )


def _command(experiment: CatalogEntry, request: Request, values: Values, asked: Request) -> str:
    """The command line that repeats the run.

    It spells out every value or, if that is too long for a shell, names an experiment file.
    """
    given = [p for p in all_params(experiment) if p.name in values.given]
    own = [param for param in given if values[param] != param.preset(values)]
    if len(whole := run_command(experiment.id, request, values, own)) <= _LONGEST_COMMAND:
        return whole
    if asked.source and asked.origin:
        changed = [p for p in given if asked.values.get(p.name) != asked.origin.values.get(p.name)]
        by_file = run_command(str(asked.source.path.absolute()), request, values, changed)
        if len(by_file) <= _LONGEST_COMMAND:
            return by_file
    return _BY_EXPORTED_FILE
