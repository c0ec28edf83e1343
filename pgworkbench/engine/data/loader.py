"""Running a load on a dataset, and judging what its generator says of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InvalidTrial, Place, WorkbenchError
from pgworkbench.domain.records.outcome import ABORTED
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.workload.load import Load, QueryProtocol
from pgworkbench.domain.workload.saved import SavedScript, snapshot_of
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.target.guest import CONFIRM_HINT
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.loadgen.commands import ScriptCommand
from pgworkbench.loadgen.draws import Sampled
from pgworkbench.loadgen.generator import Invocation, LoadGenerator, LoadOutput, Route
from pgworkbench.loadgen.rehearsal import Rehearsal
from pgworkbench.loadgen.summary import Summary
from pgworkbench.measure.session import PgSession, Prefix
from pgworkbench.sql.statements import sql_in


@dataclass
class CommonWorkload:
    """What all of a run's servers and cases share, so that they run the same workload."""

    # The values of each sampling query.
    sampled: Sampled = field(default_factory=dict, repr=False)
    # The statements that cannot run somewhere: the reason, by each one's name.
    left_out: dict[str, str] = field(default_factory=dict)
    # Once a trial has run, no more can be left out.
    is_settled: bool = False


class Loader(ABC):
    """Prepares one case's loads for a generator, and checks what that reports."""

    # What errors call the generator.
    title: str

    def __init__(
        self, server: TargetServer, dataset: Dataset, sessions: CaseSessions, common: CommonWorkload
    ) -> None:
        self._server, self._dataset, self._sessions = server, dataset, sessions
        self.common, self.connect = common, sessions.side_session
        self._shared: PgSession | None = None

    @property
    @abstractmethod
    def generator(self) -> LoadGenerator: ...

    @abstractmethod
    def commands(self, script: Script, protocol: QueryProtocol) -> list[ScriptCommand]: ...

    @abstractmethod
    def rehearsal_in(
        self, session: PgSession, script: Script, protocol: QueryProtocol
    ) -> Rehearsal:
        """Return the script's rehearsal in a session on the dataset."""

    @abstractmethod
    def invocation(self, load: Load, seconds: float | None, seed: int) -> tuple[Invocation, Route]:
        """Return how to call the generator, and where it connects."""

    @abstractmethod
    def run_once(self, load: Load, commands: list[ScriptCommand]) -> LoadOutput:
        """Run these commands once, in place of the load's one script, from this machine."""

    @abstractmethod
    def failure(
        self, load: Load, commands: list[ScriptCommand] | None, output: LoadOutput
    ) -> tuple[WorkbenchError, ScriptCommand | None]:
        """Why a load failed, and at which command. `commands` are those of `run_once`, if any."""

    @contextmanager
    def rehearsal(self, script: Script, protocol: QueryProtocol) -> Iterator[Rehearsal]:
        with self._session_for(script) as session:
            yield self.rehearsal_in(session, script, protocol)

    def spelt_out(self, script: Script) -> Script:
        """Return the script with its SQL, also if it is a built-in one."""
        return script

    def kept(self, scripts: Sequence[Script]) -> list[Script]:
        return [each for each in scripts if each.name not in self.common.left_out]

    def route(self) -> Route:
        """Return how a client program other than the load's generator connects to the dataset."""
        server = self._server
        startup, _ = server.split(self._sessions.settings)
        return Route(server.worker, self._dataset.dbname, server.application_name, startup)

    def judged(self, load: Load, output: LoadOutput) -> Summary:
        """Return the summary of a load that ran to its end.

        An aborted load raises InvalidTrial, so that it never counts as a low TPS.
        """
        summary = output.summary
        if summary and not summary.aborted and output.status == 0:
            if not summary.tps or summary.latency_ms is None:
                raise InvalidTrial(ABORTED, "No transaction succeeded in the time of the trial.")
            return summary
        # If it is the server that went away, this raises, and the run fails.
        with self._server.admin() as session:
            session.query("SELECT")
        self._server.stop.check()
        error, _ = self.failure(load, None, output)
        if summary is None:
            raise WorkbenchError(f"{self.title} could not run: {error.message}", cause=error)
        message = f"{self.title} aborted: {error.message}"
        if snapshot_of(load.scripts):
            message += " A mix repeats its calls: leave that statement out, or run a replay."
        raise InvalidTrial(ABORTED, message, cause=error)

    @contextmanager
    def sharing_a_session(self) -> Iterator[None]:
        """Within the block, a saved workload's single statements need no session each."""
        if self._shared:
            yield
            return
        with closing(self.connect()) as self._shared:
            try:
                yield
            finally:
                self._shared = None

    @contextmanager
    def _session_for(self, script: Script) -> Iterator[PgSession]:
        is_single = isinstance(script, SavedScript) and len(list(sql_in(script.sql))) == 1
        if self._shared and is_single:
            yield self._shared
        else:
            with closing(self.connect()) as session:
                yield session

    def _route_of(self, load: Load) -> Route:
        server, dataset = self._server, self._dataset
        startup = dict(self._split(load)[0])
        if dataset.locale.encoding == "SQL_ASCII":
            # Its rows may be in any encoding, and the server would refuse them as UTF-8.
            startup["client_encoding"] = "SQL_ASCII"
        return Route(server.worker, dataset.dbname, server.application_name, startup)

    def _split(self, load: Load) -> tuple[Mapping[str, str], Prefix]:
        settings = {**self._sessions.settings, **({"role": load.role} if load.role else {})}
        if load.replay:
            settings["lock_timeout"] = f"{round(1000 * load.replay.lock_timeout)}ms"
        return self._server.split(settings, tracked=load.statements)

    def _refusal(self, sqlstate: str, place: Place, said: str) -> WorkbenchError:
        no_right = sqlstate == sqlstates.INSUFFICIENT_PRIVILEGE
        return WorkbenchError(
            sqlstates.refused(sqlstate),
            CONFIRM_HINT if no_right and self._server.has_guest else "",
            sqlstate=sqlstate,
            place=place,
            detail=said,
        )
