"""`domain.cluster.Cluster`, made of real Patroni and etcd."""

import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.experiment.cluster import Layout, Member, Writes
from pgworkbench.domain.records.series import PRIVATE_SERIES, RSS_SERIES, SIZE_SERIES, TPS_SERIES
from pgworkbench.domain.records.servers import Profile
from pgworkbench.domain.stop import Stop
from pgworkbench.experiments.published.failover import writer
from pgworkbench.experiments.published.failover.patroni.databases import Databases
from pgworkbench.experiments.published.failover.patroni.etcd import Etcd
from pgworkbench.experiments.published.failover.patroni.process_group import ProcessGroup
from pgworkbench.experiments.published.failover.patroni.programs import cluster_programs
from pgworkbench.measure.host.procfs import LocalFiles, memory_of, together
from pgworkbench.measure.session import PgSession
from pgworkbench.sandboxes.cluster import LOOPBACK, SUPERUSER
from pgworkbench.servers.client_tools import hand_over
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.system.folders import private_folder

if TYPE_CHECKING:
    from pgworkbench.engine.trial.context import TrialContext

_T = TypeVar("_T")
_WRITERS = "FROM pg_stat_activity WHERE application_name = 'pgworkbench writer'"
_LOOK = f"SELECT pg_is_in_recovery(), pg_total_relation_size('beat'), ARRAY(SELECT pid {_WRITERS})"
# A progress line that is a little late is not a second without commits.
_LONGEST_SECOND = 1.3
_START_SECONDS = 12


def require_tls(sandbox: Endpoint, stop: Stop) -> None:
    """Refuse a build without TLS, by which a cluster's clients tell a member from a stranger."""
    with closing(PgSession(sandbox.connect(stop=stop), stop)) as session:
        # The one sign that every version gives.
        ((ciphers,),) = session.query("SELECT current_setting('ssl_ciphers')")
    if ciphers == "none":
        raise InputError(
            "This PostgreSQL was built without TLS, which closes a cluster to other users.",
            "Choose a version by its number, or build it with OpenSSL.",
        )


class LocalCluster:
    def __init__(self, trial: "TrialContext", layout: Layout) -> None:
        site, venue, sandbox = trial.site, trial.site.venue, trial.site.sandbox
        assert sandbox, "The experiment must declare the need `sandbox`."
        self._trial, self._stop = trial, site.stop
        require_tls(site.endpoint, site.stop)
        programs = cluster_programs(venue.resources.builds, venue.progress, site.stop)
        self._step("Starting etcd and Patroni", _START_SECONDS)
        folder = trial.stack.enter_context(private_folder(sandbox.data.parents[1], sandbox.account))
        self._yard = ProcessGroup(folder, programs, trial.stack, site.stop)
        self._etcd = Etcd(self._yard, layout)
        self._databases = Databases(self._yard, layout, sandbox.build, self._etcd)
        self._etcd.start()
        self._databases.start()
        with self._connect("db1") as session:
            session.query(writer.CREATE)

    def start_writing(self, rate: float) -> None:
        trial, ports = self._trial, self._databases.ports.values()
        whole = trial.site.venue.plan.trial_seconds(trial.cell)
        self._step("Writing to the cluster", whole - _START_SECONDS)
        folder: Path = trial.stack.enter_context(private_folder())
        everywhere = {"host": ",".join([LOOPBACK] * len(ports)), "port": ",".join(map(str, ports))}
        options = self._options | everywhere | {"application_name": "pgworkbench writer"}
        database, env = hand_over(options | {"password": self._yard.password}, folder)
        database += " target_session_attrs=read-write"
        self._writer = writer.Writer(trial.site.pgbench.binary, database, env, folder, rate)
        trial.stack.callback(self._writer.close)
        trial.recorder.log("command", shlex.join([*self._writer.argv, database]))
        trial.recorder.log("sql", writer.SCRIPT)
        self._last_second = time.monotonic()

    def watch(self) -> tuple[float, list[Member]]:
        deadline = self._last_second + _LONGEST_SECOND
        while not (commits := self._writer.take_commits()) and time.monotonic() < deadline:
            self._stop.sleep(0.05)
        self._last_second = time.monotonic()
        self._trial.live(TPS_SERIES.name, commits)
        sites = self._databases.sites | self._etcd.sites
        states = dict(self._on_each(self._look)) | {
            n: self._etcd.state(n) for n in self._etcd.sites
        }
        return commits, [
            Member(name, site, states.get(name, "down")) for name, site in sites.items()
        ]

    def kill(self, members: Sequence[str]) -> None:
        self._yard.kill(members)

    def cut_link(self) -> None:
        self._yard.cut.set()

    def switch_over(self) -> None:
        self._databases.switch_over()

    def finish_writing(self) -> Writes:
        # A signal would cost pgbench the end of its log; losing its sessions does not.
        for _ in range(25):
            if self._writer.wind_down():
                break
            list(self._on_each(lambda s: s.query(f"SELECT pg_terminate_backend(pid) {_WRITERS}")))
        self._writer.close()
        times, counts = self._writer.acknowledged()
        found = self._on_each(
            lambda s: (s.query("SELECT pg_is_in_recovery()"), writer.lost_on(s, counts))
        )
        # The primary's word counts; with none, that of the standby which has the most.
        return Writes(times, min((each for _, each in found), default=(None, None))[1])

    def _step(self, text: str, seconds: float) -> None:
        """In place of the trial's own step, whose time has been counted off already."""
        self._trial.recorder.pace.expect(seconds)
        self._trial.recorder.step(text, seconds)

    @property
    def _options(self) -> dict[str, str]:
        options = {"host": LOOPBACK, "user": SUPERUSER, "dbname": "postgres"}
        return options | {"connect_timeout": "2"} | self._databases.tls

    def _connect(self, name: str) -> closing[PgSession]:
        options = self._options | {"port": str(self._databases.ports[name])}
        endpoint = Endpoint(Profile(name=name, options=options, sandbox=True), self._yard.password)
        return closing(PgSession(endpoint.connect(stop=self._stop), self._stop))

    def _on_each(self, ask: Callable[[PgSession], _T]) -> Iterator[tuple[str, _T]]:
        """Of the databases that answer."""
        for name in filter(self._yard.is_running, self._databases.sites):
            with suppress(WorkbenchError), self._connect(name) as session:
                yield name, ask(session)
            self._stop.check()

    def _look(self, session: PgSession) -> str:
        ((standby, size, pids),) = session.query(_LOOK)
        if not standby:
            self._trial.live(SIZE_SERIES.name, size)
        if found := memory_of(LocalFiles(), session, pids):
            rss, private = together(found)
            self._trial.live(RSS_SERIES.name, rss)
            self._trial.live(PRIVATE_SERIES.name, private)
        return "standby" if standby else "primary"
