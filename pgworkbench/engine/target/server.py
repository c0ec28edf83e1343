"""One server during a run."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from pgworkbench.domain.capabilities import Capabilities
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.data_steps import Fill, TableSample
from pgworkbench.domain.experiment.declaration import evaluate
from pgworkbench.domain.experiment.needs import Finding, ServerFacts
from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.records.servers import Profile, ServerInfo, Target
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.run.run_queue import THIS_MACHINE
from pgworkbench.engine.target.carry_over import carry_over, has_checksums
from pgworkbench.engine.target.guest import create_guest, helped
from pgworkbench.engine.target.poolers import capabilities
from pgworkbench.engine.target.undo_log import UndoLog
from pgworkbench.library.library import Library
from pgworkbench.measure.catalog.settings import changed_settings, client_settings, traits
from pgworkbench.measure.catalog.surroundings import read_surroundings
from pgworkbench.measure.host.procfs import Procfs, find_procfs, machine_size
from pgworkbench.measure.pgbench.local import Generator, LocalPgbench, Route
from pgworkbench.measure.session import ConnectionLost, PgSession, Prefix, SessionOptions
from pgworkbench.sandboxes.builds import Builds, BuildSource
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.servers.probe import probe
from pgworkbench.servers.protections import oldest_libpq
from pgworkbench.system.folders import disk_temp_folder, private_folder

T = TypeVar("T")
_TRACK, _WATCH = "pg_stat_statements.track", "client_connection_check_interval"
_GROUND = """
    SELECT pg_size_bytes(current_setting('shared_buffers')), ARRAY(
        SELECT spcname::text FROM pg_tablespace
        WHERE spcname <> 'pg_global' AND has_tablespace_privilege(oid, 'CREATE') ORDER BY 1)
"""


@dataclass(frozen=True)
class Resources:
    """What the engine borrows from the workbench."""

    library: Library
    builds: Builds
    endpoint: Callable[[str], Endpoint]
    production_name: Callable[[Profile, Capabilities], str | None]
    sandbox_folder: Path | None = None


@dataclass(frozen=True)
class Venue:
    """What every part of one run shares."""

    plan: Plan
    resources: Resources
    uid: str
    stop: Stop
    progress: ReportProgress
    # What is fetched once for all of the run's servers, such as a dump, and what removes it.
    fetched: dict[Hashable, Any] = field(default_factory=dict)
    stack: ExitStack = field(default_factory=ExitStack)

    def once(self, key: Hashable, fetch: Callable[[], T]) -> T:
        """What `fetch` gave when it was first asked for under this key."""
        if key not in self.fetched:
            self.fetched[key] = fetch()
        return cast(T, self.fetched[key])

    def spool_folder(self, stack: ExitStack | None = None) -> Path:
        """Private, and on a disk: the sandboxes' own, if the user chose one."""
        chosen = self.resources.sandbox_folder
        parent = chosen if chosen and chosen.is_dir() else disk_temp_folder()
        return (stack or self.stack).enter_context(private_folder(parent))

    @cached_property
    def build_source(self) -> BuildSource:
        """Sandboxes that are compared come from one source, so that no compiler flag decides."""
        if self.plan.experiment.search:
            return "conda-forge"
        versions = [t.name for t in self.plan.targets.values() if t.kind == "sandbox"]
        return self.resources.builds.one_source(versions)


class TargetServer:
    """Reach it with `open_target`. What is put on `stack` goes when the run leaves this server."""

    def __init__(
        self, venue: Venue, name: str, endpoint: Endpoint, sandbox: Sandbox | None, stack: ExitStack
    ) -> None:
        self.venue, self.name, self.endpoint, self.sandbox = venue, name, endpoint, sandbox
        self.stack, self.stop = stack, venue.stop
        # The sessions that do the measured work bear exactly this name; our others begin with it.
        self.application_name = f"pgworkbench {venue.uid[:12]}"
        self.can = capabilities(endpoint, venue.plan.values, self.stop)
        self._own_settings: dict[str, str] = {}
        journal = None if sandbox else venue.resources.library.journal
        self.changes = UndoLog(endpoint, venue.uid, journal, self.can.system_id)
        self.production = not sandbox and venue.resources.production_name(
            endpoint.profile, self.can
        )
        with self.admin() as session:
            self.surroundings = read_surroundings(session)
            self.info = self._describe(session)
            # Who does the measured work.
            self.worker = endpoint
            if sandbox and venue.plan.unconfirmed:
                self.worker = stack.enter_context(closing(create_guest(session, endpoint)))
            self._own_settings = {} if sandbox else self._choose_own_settings(session)
        with self.admin() as session:
            found = find_procfs(session, self.can, endpoint.profile.ssh_machine, stack, self.stop)
            self.procfs: Procfs | None = None if isinstance(found, Finding) else found
            cores, memory = machine_size(self.procfs, session) if self.procfs else (None, None)
            ((buffers, spaces),) = session.query(_GROUND)
        no_memory = found if isinstance(found, Finding) else None
        self.ground = ServerFacts(
            self.can, sandbox is not None, no_memory, cores, memory, buffers, tuple(spaces)
        )

    def connect(
        self,
        role: str = "",
        dbname: str | None = None,
        settings: Mapping[str, str] | None = None,
        options: SessionOptions | None = None,
    ) -> PgSession:
        """`role` tells our own sessions from those that do the measured work, which have none."""
        startup, prefix = self.split(settings or {})
        endpoint = self.worker if role in ("", "aside") else self.endpoint
        try:
            connection = endpoint.connect(
                dbname=dbname,
                application_name=f"{self.application_name} {role}".strip(),
                settings=startup,
                stop=self.stop,
            )
        except InputError as error:
            raise ConnectionLost(error.message, error.hint, cause=error) from None
        options = replace(options or SessionOptions(), prefix=prefix)
        return PgSession(connection, self.stop, options)

    def admin(self, options: SessionOptions | None = None) -> closing[PgSession]:
        """A short session in the server's own database. None is kept, so no restart breaks one."""
        return closing(self.connect("admin", options=options))

    def split(
        self, settings: Mapping[str, str], *, tracked: bool = False
    ) -> tuple[Mapping[str, str], Prefix]:
        """Settings for the start of a session, and for each transaction.

        pg_stat_statements counts the session's statements if they are to be `tracked`.
        """
        merged = {**self._own_settings, **settings}
        if tracked and _TRACK not in settings:
            merged.pop(_TRACK, None)
        return (
            ({}, Prefix(self.application_name, merged)) if self.can.pooler else (merged, Prefix())
        )

    @property
    def has_guest(self) -> bool:
        return self.worker is not self.endpoint

    @property
    def statements_are_tracked(self) -> bool:
        """Whether what we run takes the place of the user's entries in pg_stat_statements."""
        hidden = self.sandbox or _TRACK in self._own_settings
        return self.surroundings.tracks_statements and not hidden

    def on_behalf(
        self, session: PgSession, send: Callable[[str], object]
    ) -> Callable[[str], object]:
        """How to run the user's statements in one of the worker's sessions."""
        if not self.has_guest:
            return send
        database = session.connection.info.dbname
        return helped(
            session, send, lambda path: self.connect("admin", database, {"search_path": path})
        )

    @cached_property
    def pgbench(self) -> LocalPgbench:
        builds = self.venue.resources.builds
        binary = builds.tool(
            "pgbench",
            at_least_major=max(14, oldest_libpq(self.endpoint.protections)),
            progress=self.venue.progress,
            stop=self.stop,
        )
        limit = self.venue.plan.values[controls.MAX_MEMORY]
        return LocalPgbench(binary, beside_server=self.can.local, memory_limit=limit)

    @cached_property
    def generator(self) -> Generator:
        """Where timed load comes from."""
        if not (address := self.venue.plan.values.get(controls.LOAD_FROM, "")):
            return self.pgbench
        from pgworkbench.measure.pgbench.remote.generator import RemotePgbench
        from pgworkbench.measure.pgbench.remote.hosts import reach

        route = Route(self.endpoint, None, f"{self.application_name} ping", {})
        return RemotePgbench(reach(address, self.stack), route, self.stop)

    def why_lost(self) -> str:
        """What else is known about a lost connection."""
        if self.sandbox:
            found = re.findall(
                r"(?:PANIC|FATAL): +(.+)|(terminated by signal.+)", self.sandbox.log_tail()
            )
            return f"Its log says: {''.join(found[0])}." if found else ""
        return self.endpoint.trouble()

    def _choose_own_settings(self, session: PgSession) -> dict[str, str]:
        """What all our sessions on a user's server get, unless the run itself sets it."""
        plan, around = self.venue.plan, self.surroundings
        # A role's time-outs are meant for its application, and would cut a restore short.
        found = dict.fromkeys(around.timeouts, "0")
        if not self.can.pooler:
            if around.may_hide_statements:
                found[_TRACK] = "none"
            # Otherwise a statement runs on after we have been killed. Windows refuses the setting.
            if self.can.major >= 14 and session.attempt(f"SET {_WATCH} = '1s'").ok:
                found[_WATCH] = "1s"
        swept = {name for cell in plan.cells(self.name) for name in plan.settings(cell)}
        return {name: value for name, value in found.items() if name not in swept}

    def _describe(self, session: PgSession) -> ServerInfo:
        profile, info = self.endpoint.profile, session.connection.info
        place = {} if self.sandbox else profile.options
        return ServerInfo(
            name=self.name,
            sandbox=self.sandbox is not None,
            version=self.can.version,
            host="" if self.sandbox else place.get("host", info.host),
            port="" if self.sandbox else place.get("port", str(info.port)),
            database="" if self.sandbox else self.can.database,
            role="" if self.sandbox else self.can.role,
            label=None if self.sandbox else profile.label,
            build=self.sandbox.build.source if self.sandbox else "",
            round_trip_ms=self.can.round_trip_ms,
            settings=changed_settings(session) | client_settings(session),
            traits=traits(session),
        )


@contextmanager
def open_target(venue: Venue, name: str, target: Target) -> Iterator[TargetServer]:
    """Start a sandbox, or reach a server. Nothing on a server is changed."""
    with ExitStack() as stack:
        sandbox = None
        if target.kind == "sandbox":
            sandbox = stack.enter_context(_sandbox(venue, target.name, _checksums(venue, name)))
            endpoint = Endpoint(sandbox.profile(name), sandbox.password)
        else:
            endpoint = venue.resources.endpoint(target.name)
        stack.enter_context(closing(endpoint)).open(venue.stop)
        try:
            if sandbox and (source := _settings_source(venue, name)):
                share = len(venue.plan.targets)
                carry_over(venue.resources.endpoint(source), endpoint, sandbox, share, venue.stop)
            site = TargetServer(venue, name, endpoint, sandbox, stack)
        except ConnectionLost as error:
            raise InputError(error.message, error.hint) from None
        yield site


def machine_of(venue: Venue, target: Target) -> str:
    """Equal for servers that share a machine, as far as we can tell."""
    if target.kind == "sandbox":
        return THIS_MACHINE
    with venue.resources.endpoint(target.name).open(venue.stop) as endpoint:
        if probe(endpoint, venue.stop).local:
            return THIS_MACHINE
        with endpoint.connect(stop=venue.stop) as connection:
            tunnel, info = endpoint.profile.ssh_tunnel, connection.info
            address = info.host if tunnel else info.hostaddr
    here = not tunnel and (not address or address.startswith("127.") or address == "::1")
    return THIS_MACHINE if here else f"{tunnel}/{address}"


def _settings_source(venue: Venue, name: str) -> str:
    """The server that a sandbox is filled from, if there is one."""
    steps = venue.plan.steps(venue.plan.cells(name)[0])
    return next((step.server for step in steps if isinstance(step, Fill | TableSample)), "")


def _checksums(venue: Venue, name: str) -> bool | None:
    """As its source has them. Sandboxes that are compared have none, though 18's default is on."""
    if source := _settings_source(venue, name):
        return has_checksums(venue.resources.endpoint(source), venue.stop)
    sandboxes = sum(target.kind == "sandbox" for target in venue.plan.targets.values())
    return False if sandboxes > 1 or venue.plan.experiment.search else None


def _sandbox(venue: Venue, version: str, checksums: bool | None) -> Sandbox:
    plan, resources = venue.plan, venue.resources
    build = resources.builds.get(
        version,
        source=venue.build_source,
        extras=plan.experiment.sandbox_packages,
        progress=venue.progress,
        stop=venue.stop,
    )
    venue.progress(f"Starting a sandbox of PostgreSQL {build.version}", None)
    # pgbench's backends from the warm-up may still be leaving when the trial's arrive.
    clients = plan.estimate().connections
    settings = {"max_connections": str(clients + max(clients // 4, 20))} if clients > 80 else {}
    settings |= evaluate(plan.experiment.sandbox_settings, plan.values)
    parent = resources.sandbox_folder
    return Sandbox(build, settings=settings, parent=parent, checksums=checksums, stop=venue.stop)
