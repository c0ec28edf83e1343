"""One server during a run."""

import re
import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pgworkbench.datacopy.dumps import FindProgram
from pgworkbench.domain.capabilities import Capabilities
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.needs import ServerFacts
from pgworkbench.domain.records.servers import Profile, ServerInfo
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.target.guest import create_guest, helped
from pgworkbench.engine.target.poolers import probe_target
from pgworkbench.engine.target.undo_log import UndoLog
from pgworkbench.engine.target.work_process import WorkLogin, WorkProcess
from pgworkbench.library.journal import Journal
from pgworkbench.loadgen.driver.generator import Driver
from pgworkbench.loadgen.generator import LoadGenerator, Route, default_threads
from pgworkbench.loadgen.hosts import Host, reach
from pgworkbench.loadgen.pgbench.local import LocalPgbench
from pgworkbench.measure.catalog.settings import changed_settings, client_settings, has_jit, traits
from pgworkbench.measure.catalog.surroundings import read_surroundings
from pgworkbench.measure.guard.sql_guard import Bounds
from pgworkbench.measure.host.machine_finder import find_machine
from pgworkbench.measure.session import ConnectionLost, PgSession, Prefix, SessionOptions
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.servers.protections import oldest_libpq
from pgworkbench.system.platforms import PLATFORM

_TRACK, _WATCH = "pg_stat_statements.track", "client_connection_check_interval"
_FOR_THE_USERS_SQL = ("", "side", "probe", "event")
_BUFFERS_AND_TABLESPACES = """
    SELECT pg_size_bytes(current_setting('shared_buffers')), ARRAY(
        SELECT spcname::text FROM pg_tablespace
        WHERE spcname <> 'pg_global' AND has_tablespace_privilege(oid, 'CREATE') ORDER BY 1)
"""


def application_name(run_uid: str) -> str:
    """The application_name of a run's measured sessions. Those of its others begin with it."""
    return f"pgworkbench {run_uid[:12]}"


@dataclass(frozen=True, kw_only=True)
class TargetOptions:
    """How one run uses a server."""

    run_uid: str
    detects_pooler: bool
    # Whether a sandbox does the measured work as a plain role, since nobody confirmed the SQL.
    uses_guest: bool
    # The settings that the run's cases give values of their own.
    case_settings: frozenset[str]
    # Those of the server that a sandbox is filled from, which the sandbox cannot have.
    refused_settings: Mapping[str, str]
    # Where timed load comes from; empty for this machine.
    load_from: str
    client_memory_limit: int


class TargetServer:
    """A server or a sandbox that a run has reached: its facts, its sessions and its undo log.

    `ServerOpener` makes one. What it puts on `stack` goes when the run leaves the server.
    """

    def __init__(
        self,
        name: str,
        endpoint: Endpoint,
        sandbox: Sandbox | None,
        *,
        options: TargetOptions,
        journal: Journal,
        production_name: Callable[[Profile, Capabilities], str | None],
        find_program: FindProgram,
        stack: ExitStack,
        stop: Stop,
    ) -> None:
        self.name, self.endpoint, self.sandbox, self.stop = name, endpoint, sandbox, stop
        self._options, self._find_program, self._stack = options, find_program, stack
        self.refused_settings = options.refused_settings
        self.application_name = application_name(options.run_uid)
        self.capabilities = probe_target(endpoint, stop, detects_pooler=options.detects_pooler)
        self._own_settings: dict[str, str] = {}
        self.undo_log = UndoLog(
            endpoint, options.run_uid, None if sandbox else journal, self.capabilities.system_id
        )
        # The name that has to be typed, if it is a production server.
        self.production = None if sandbox else production_name(endpoint.profile, self.capabilities)
        with self.admin() as session:
            self.surroundings = read_surroundings(session)
            self.info = self._describe(session)
            # Who does the measured work.
            self.worker = endpoint
            if sandbox and options.uses_guest:
                self.worker = stack.enter_context(closing(create_guest(session, endpoint)))
            self._own_settings = {} if sandbox else self._choose_own_settings(session)
        with self.admin() as session:
            ssh_machine = endpoint.profile.ssh_machine
            access = find_machine(session, self.capabilities, ssh_machine, stack, stop)
            self.machine = access.machine
            cores, memory = self.machine.size(session) if self.machine else (None, None)
            ((shared_buffers, tablespaces),) = session.query(_BUFFERS_AND_TABLESPACES)
        self.facts = ServerFacts(
            capabilities=self.capabilities,
            sandbox=sandbox is not None,
            production=bool(self.production),
            platform=PLATFORM.traits,
            no_memory=access.no_memory,
            cores=cores,
            memory=memory,
            shared_buffers=shared_buffers,
            tablespaces=tuple(tablespaces),
        )

    def application_for(self, purpose: str) -> str:
        """The application_name of the run's sessions that have this purpose."""
        return f"{self.application_name} {purpose}".strip()

    def connect(
        self,
        purpose: str = "",
        dbname: str | None = None,
        settings: Mapping[str, str] | None = None,
        options: SessionOptions | None = None,
        stop: Stop | None = None,
    ) -> PgSession:
        """Open a session. `purpose` ends its application name, and is empty for measured work.

        With a `stop` of its own, it obeys that and not the run's.
        """
        startup, prefix = self.split(settings or {})
        endpoint = self.worker if purpose in _FOR_THE_USERS_SQL else self.endpoint
        try:
            connection = endpoint.connect(
                dbname=dbname,
                application_name=self.application_for(purpose),
                settings=startup,
                stop=self.stop,
            )
        except InputError as error:
            raise ConnectionLost(error.message, error.hint, cause=error) from None
        options = replace(options or SessionOptions(), prefix=prefix)
        return PgSession(connection, stop or self.stop, options)

    def admin(self, options: SessionOptions | None = None) -> closing[PgSession]:
        """Open a short session in the server's own database.

        None is kept open, so no restart breaks one.
        """
        return closing(self.connect("admin", options=options))

    def split(
        self, settings: Mapping[str, str], *, tracked: bool = False
    ) -> tuple[Mapping[str, str], Prefix]:
        """Split settings into those for the start of a session and those for each transaction.

        pg_stat_statements counts the session's statements if they are to be `tracked`.
        """
        merged = {**self._own_settings, **settings}
        if tracked and _TRACK not in settings:
            merged.pop(_TRACK, None)
        return (
            ({}, Prefix(self.application_name, merged))
            if self.capabilities.pooler
            else (merged, Prefix())
        )

    @property
    def has_guest(self) -> bool:
        return self.worker is not self.endpoint

    @property
    def statements_are_tracked(self) -> bool:
        """Whether pg_stat_statements records what we run, which can evict the user's entries."""
        hidden = self.sandbox or _TRACK in self._own_settings
        return self.surroundings.tracks_statements and not hidden

    def on_behalf(
        self, session: PgSession, send: Callable[[str], object]
    ) -> Callable[[str], object]:
        """Return the function that runs the user's statements in one of the worker's sessions."""
        if not self.has_guest:
            return send
        database = session.connection.info.dbname
        return helped(
            session, send, lambda path: self.connect("admin", database, {"search_path": path})
        )

    @cached_property
    def pgbench(self) -> LocalPgbench:
        binary = self._find_program("pgbench", max(14, oldest_libpq(self.endpoint.protections)))
        limit = self._options.client_memory_limit
        return LocalPgbench(binary, beside_server=self.capabilities.local, memory_limit=limit)

    @cached_property
    def work_process(self) -> WorkProcess:
        return self._stack.enter_context(WorkProcess(self.stop, self._options.client_memory_limit))

    def work_login(
        self, dbname: str | None, settings: Mapping[str, str], bounds: Bounds, folder: Path | None
    ) -> WorkLogin:
        """How the work's process opens a session like those of `connect`."""
        name, startup = self.application_name, self.split(settings)[0]
        helper = self.endpoint.login_options(dbname, f"{name} admin", {}, self.stop)
        return WorkLogin(
            options=self.worker.login_options(dbname, name, startup, self.stop),
            helper=helper if self.has_guest else None,
            bounds=bounds,
            script_folder=folder,
        )

    def data_folder(self) -> Path | None:
        """A folder on the server's data disk, if that is a disk of this machine."""
        if self.sandbox:
            return self.sandbox.data
        if self.capabilities.local:
            with self.admin() as session:
                shown = session.attempt("SHOW data_directory")
            with suppress(OSError):
                if shown.ok and shutil.disk_usage(shown.rows[0][0]):
                    return Path(shown.rows[0][0])
        return None

    @cached_property
    def timed_pgbench(self) -> LoadGenerator:
        """The pgbench that makes timed load: on the load hosts, or else on this machine."""
        if not self._load_hosts:
            return self.pgbench
        from pgworkbench.loadgen.pgbench.remote import RemotePgbench

        return RemotePgbench(self._load_hosts, self._ping_route(), self.stop)

    @cached_property
    def driver(self) -> Driver:
        """Our own driver. Making it tries the load hosts, if there are any."""
        workers = default_threads(beside_server=self.capabilities.local)
        driver = Driver(self._load_hosts, workers, self._options.client_memory_limit)
        self._stack.callback(driver.close)
        driver.try_hosts(self._ping_route(), self.stop)
        return driver

    @cached_property
    def _load_hosts(self) -> list[Host]:
        address = self._options.load_from
        return reach(address, self._stack) if address else []

    def _ping_route(self) -> Route:
        return Route(self.endpoint, None, self.application_for("ping"), {})

    def why_lost(self) -> str:
        """What else is known about a lost connection."""
        if self.sandbox:
            found = re.findall(
                r"(?:PANIC|FATAL): +(.+)|(terminated by signal.+)", self.sandbox.log_tail()
            )
            return f"Its log says: {''.join(found[0])}." if found else ""
        return self.endpoint.trouble()

    def _choose_own_settings(self, session: PgSession) -> dict[str, str]:
        """The settings of all our sessions on a user's server, except those that the cases set."""
        surroundings = self.surroundings
        # A role's time-outs are meant for its application, and would cut a restore short.
        found = dict.fromkeys(surroundings.timeouts, "0")
        if not self.capabilities.pooler:
            if surroundings.may_hide_statements:
                found[_TRACK] = "none"
            # Otherwise a statement runs on after we have been killed. Windows refuses the setting.
            if self.capabilities.major >= 14 and session.attempt(f"SET {_WATCH} = '1s'").ok:
                found[_WATCH] = "1s"
        return {
            name: value for name, value in found.items() if name not in self._options.case_settings
        }

    def _describe(self, session: PgSession) -> ServerInfo:
        profile, info = self.endpoint.profile, session.connection.info
        place = {} if self.sandbox else profile.options
        return ServerInfo(
            name=self.name,
            sandbox=self.sandbox is not None,
            version=self.capabilities.version,
            host="" if self.sandbox else place.get("host", info.host),
            port="" if self.sandbox else place.get("port", str(info.port)),
            database="" if self.sandbox else self.capabilities.database,
            role="" if self.sandbox else self.capabilities.role,
            label=None if self.sandbox else profile.label,
            build=self.sandbox.build.source if self.sandbox else "",
            round_trip_ms=self.capabilities.round_trip_ms,
            settings=changed_settings(session) | client_settings(session),
            traits=traits(session),
            has_jit=has_jit(session),
        )
