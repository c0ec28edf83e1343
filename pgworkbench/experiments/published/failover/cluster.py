"""A cluster of real Patroni and etcd that a trial starts, loads and breaks."""

import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.experiment.trial import Session, Trial
from pgworkbench.domain.records.series import PRIVATE_SERIES, RSS_SERIES, SIZE_SERIES, TPS_SERIES
from pgworkbench.domain.records.servers import Profile
from pgworkbench.experiments.published.failover import writer
from pgworkbench.experiments.published.failover.layout import Layout, Member
from pgworkbench.experiments.published.failover.patroni.databases import Databases
from pgworkbench.experiments.published.failover.patroni.etcd import Etcd
from pgworkbench.experiments.published.failover.patroni.process_group import ProcessGroup
from pgworkbench.experiments.published.failover.patroni.programs import cluster_programs
from pgworkbench.measure.host.portable_machine import PortableMachine
from pgworkbench.measure.host.server_machine import together
from pgworkbench.measure.session import PgSession
from pgworkbench.sandboxes.cluster import LOOPBACK, SUPERUSER
from pgworkbench.servers.client_tools import hand_over
from pgworkbench.servers.endpoint import Endpoint
from pgworkbench.system.accounts import server_account
from pgworkbench.system.folders import private_folder

_T = TypeVar("_T")
_WRITERS = "FROM pg_stat_activity WHERE application_name = 'pgworkbench writer'"
_STATE = f"SELECT pg_is_in_recovery(), pg_total_relation_size('beat'), ARRAY(SELECT pid {_WRITERS})"
# A progress line that is a little late is not a second without commits.
_LONGEST_SECOND = 1.3
_START_SECONDS = 12


@dataclass(frozen=True)
class Writes:
    """The commits that the cluster acknowledged, and how many of them it lost.

    `times` are the commits' times, by `time.time()`, in order.
    """

    times: Sequence[float]
    # Of those, how many the cluster no longer has; None if no database is left to ask.
    lost: int | None


def require_tls(session: Session) -> None:
    """Refuse a build without TLS, by which a cluster's clients tell a member from a stranger."""
    # The one sign that every version gives.
    if session.value("SELECT current_setting('ssl_ciphers')") == "none":
        raise InputError(
            "This PostgreSQL was built without TLS, which is needed to keep other users out of "
            "the cluster.",
            "Choose a version by its number, or build it with OpenSSL.",
        )


class LocalCluster:
    """A running cluster, which stops when `stack` closes. Faults reach only its own processes."""

    def __init__(self, trial: Trial, layout: Layout, stack: ExitStack) -> None:
        self._live, self._stop, self._stack = trial.live, trial.stop, stack
        self._pgbench = trial.programs.pgbench
        require_tls(trial.db)
        programs = cluster_programs(trial.programs.environment, trial.live.begin_step, trial.stop)
        self._live.begin_step("Starting etcd and Patroni", _START_SECONDS)
        parent = trial.sandbox.data_folder.parents[1]
        folder = stack.enter_context(private_folder(parent, server_account()))
        self._group = ProcessGroup(folder, programs, stack, trial.stop)
        self._etcd = Etcd(self._group, layout)
        self._databases = Databases(self._group, layout, trial.sandbox.bin_folder, self._etcd)
        self._etcd.start()
        self._databases.start()
        with self._connect("db1") as session:
            session.query(writer.CREATE)

    def start_writing(self, rate: float, trial_seconds: float) -> None:
        ports = self._databases.ports.values()
        self._live.begin_step("Writing to the cluster", trial_seconds - _START_SECONDS)
        folder: Path = self._stack.enter_context(private_folder())
        everywhere = {"host": ",".join([LOOPBACK] * len(ports)), "port": ",".join(map(str, ports))}
        options = self._options | everywhere | {"application_name": "pgworkbench writer"}
        database, env = hand_over(options | {"password": self._group.password}, folder)
        database += " target_session_attrs=read-write"
        self._writer = writer.Writer(self._pgbench, database, env, folder, rate)
        self._stack.callback(self._writer.close)
        self._live.log("command", shlex.join([*self._writer.argv, database]))
        self._live.log("sql", writer.SCRIPT)
        self._last_second = time.monotonic()

    def watch(self) -> tuple[float, list[Member]]:
        """Wait a second. Return the commits of that second, and the members."""
        deadline = self._last_second + _LONGEST_SECOND
        while not (commits := self._writer.take_commits()) and time.monotonic() < deadline:
            self._stop.sleep(0.05)
        self._last_second = time.monotonic()
        self._live.add_point(TPS_SERIES, commits)
        sites = self._databases.sites | self._etcd.sites
        states = dict(self._on_each(self._state)) | {
            n: self._etcd.state(n) for n in self._etcd.sites
        }
        return commits, [
            Member(name, site, states.get(name, "down")) for name, site in sites.items()
        ]

    def kill(self, members: Sequence[str]) -> None:
        self._group.kill(members)

    def cut_link(self) -> None:
        self._group.cut.set()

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

    @property
    def _options(self) -> dict[str, str]:
        options = {"host": LOOPBACK, "user": SUPERUSER, "dbname": "postgres"}
        return options | {"connect_timeout": "2"} | self._databases.tls

    def _connect(self, name: str) -> closing[PgSession]:
        options = self._options | {"port": str(self._databases.ports[name])}
        endpoint = Endpoint(Profile(name=name, options=options, sandbox=True), self._group.password)
        return closing(PgSession(endpoint.connect(stop=self._stop), self._stop))

    def _on_each(self, ask: Callable[[PgSession], _T]) -> Iterator[tuple[str, _T]]:
        """Call `ask` on each database that answers, and yield its name and the result."""
        for name in filter(self._group.is_running, self._databases.sites):
            with suppress(WorkbenchError), self._connect(name) as session:
                yield name, ask(session)
            self._stop.check()

    def _state(self, session: PgSession) -> str:
        ((standby, size, pids),) = session.query(_STATE)
        if not standby:
            self._live.add_point(SIZE_SERIES, size)
        if found := PortableMachine().memory(session, pids):
            rss, private = together(found)
            self._live.add_point(RSS_SERIES, rss)
            self._live.add_point(PRIVATE_SERIES, private)
        return "standby" if standby else "primary"
