"""Reaching a plan's servers, and starting its sandboxes."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property

from pgworkbench.datacopy.dumps import FindProgram
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.data_steps import Fill, TableSample
from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.records.servers import Target
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.planning.estimate import estimate_run
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.resources import Resources
from pgworkbench.engine.target.carry_over import carry_over, has_checksums
from pgworkbench.engine.target.server import TargetOptions, TargetServer
from pgworkbench.measure.session import ConnectionLost
from pgworkbench.sandboxes.builds import BuildSource
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.servers.probe import probe

THIS_MACHINE = "this machine"


class ServerOpener:
    """Opens one run's `TargetServer`s. It changes nothing on a server."""

    def __init__(
        self,
        plan: Plan,
        resources: Resources,
        run_uid: str,
        find_program: FindProgram,
        progress: ReportProgress,
        stop: Stop,
    ) -> None:
        self._plan, self._run_uid, self._find_program = plan, run_uid, find_program
        self._progress, self._stop = progress, stop
        self._builds, self._sandbox_folder = resources.builds, resources.sandbox_folder
        self._endpoint_of, self._production_name = resources.endpoint, resources.production_name
        self._journal = resources.library.journal

    @contextmanager
    def open(self, name: str, target: Target) -> Iterator[TargetServer]:
        """Start a sandbox or reach a server, until the block ends."""
        with ExitStack() as stack:
            sandbox = None
            if target.kind == "sandbox":
                sandbox = stack.enter_context(self._sandbox(target.name, self._checksums(name)))
                endpoint = Endpoint(sandbox.profile(name), sandbox.password)
            else:
                endpoint = self._endpoint_of(target.name)
            stack.enter_context(closing(endpoint)).open(self._stop)
            try:
                refused: dict[str, str] = {}
                if sandbox and (source := self._source_server(name)):
                    share = len(self._plan.targets)
                    original = self._endpoint_of(source)
                    refused = carry_over(original, endpoint, sandbox, share, self._stop)
                server = TargetServer(
                    name,
                    endpoint,
                    sandbox,
                    options=self._options(name, refused),
                    journal=self._journal,
                    production_name=self._production_name,
                    find_program=self._find_program,
                    stack=stack,
                    stop=self._stop,
                )
            except ConnectionLost as error:
                raise InputError(error.message, error.hint) from None
            yield server

    def needs_download(self, target: Target) -> bool:
        """Whether it is a sandbox whose build is not on this machine yet."""
        packages = self._plan.experiment.sandboxes.packages
        return target.kind == "sandbox" and not self._builds.find(
            target.name, source=self._build_source, extras=packages
        )

    def machine_of(self, target: Target) -> str:
        """A name that is equal for servers which share a machine, as far as we can tell."""
        if target.kind == "sandbox":
            return THIS_MACHINE
        with self._endpoint_of(target.name).open(self._stop) as endpoint:
            if probe(endpoint, self._stop).local:
                return THIS_MACHINE
            with endpoint.connect(stop=self._stop) as connection:
                tunnel, info = endpoint.profile.ssh_tunnel, connection.info
                address = info.host if tunnel else info.hostaddr
        here = not tunnel and (not address or address.startswith("127.") or address == "::1")
        return THIS_MACHINE if here else f"{tunnel}/{address}"

    def production_sources(self) -> list[str]:
        """The production servers that data is copied from. Copying loads them too."""
        copies = (step for step in self._plan.all_steps() if isinstance(step, Fill | TableSample))
        found = []
        for source in {step.server for step in copies if step.server}:
            with self._endpoint_of(source).open(self._stop) as endpoint:
                found.append(self._production_name(endpoint.profile, probe(endpoint, self._stop)))
        return sorted(filter(None, found))

    def _options(self, name: str, refused: dict[str, str]) -> TargetOptions:
        plan = self._plan
        return TargetOptions(
            run_uid=self._run_uid,
            detects_pooler=plan.detects_pooler,
            uses_guest=plan.unconfirmed,
            case_settings=frozenset(
                key for case in plan.cases(name) for key in plan.settings(case)
            ),
            refused_settings=refused,
            load_from=plan.values.get(controls.LOAD_FROM, ""),
            client_memory_limit=plan.values[controls.MAX_MEMORY],
        )

    @cached_property
    def _build_source(self) -> BuildSource:
        """Where all sandbox builds come from: one source, so that no compiler flag decides."""
        if self._plan.space.picks_releases:
            return "conda-forge"
        return self._builds.one_source(self._sandbox_versions)

    @property
    def _sandbox_versions(self) -> list[str]:
        return [each.name for each in self._plan.targets.values() if each.kind == "sandbox"]

    def _source_server(self, name: str) -> str:
        """The server that a sandbox is filled from, if there is one."""
        steps = self._plan.steps(self._plan.cases(name)[0])
        return next((step.server for step in steps if isinstance(step, Fill | TableSample)), "")

    def _checksums(self, name: str) -> bool | None:
        """Whether a sandbox gets data checksums; None leaves that to its version."""
        if source := self._source_server(name):
            return has_checksums(self._endpoint_of(source), self._stop)
        # Those that are compared must be alike, and the default changed in 18.
        are_compared = len(self._sandbox_versions) > 1 or self._plan.space.picks_releases
        return False if are_compared else None

    def _sandbox(self, version: str, checksums: bool | None) -> Sandbox:
        setup = self._plan.experiment.sandboxes
        build = self._builds.get(
            version,
            source=self._build_source,
            extras=setup.packages,
            progress=self._progress,
            stop=self._stop,
        )
        self._progress(f"Starting a sandbox of PostgreSQL {build.version}", None)
        # pgbench's backends from the warm-up may still be leaving when the trial's arrive.
        clients = estimate_run(self._plan).connections
        settings = {"max_connections": str(clients + max(clients // 4, 20))} if clients > 80 else {}
        return Sandbox(
            build,
            settings={**settings, **setup.settings},
            parent=self._sandbox_folder,
            checksums=checksums,
            stop=self._stop,
        )
