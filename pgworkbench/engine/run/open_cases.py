"""Opening several of a run's cases at once, so that they can take turns."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from pgworkbench.domain.experiment.declaration import EXISTING_DATA
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.load import Load
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.run.open_servers import OpenServers
from pgworkbench.engine.run.server_run import ServerRun
from pgworkbench.engine.statements.sides import Side
from pgworkbench.loadgen.executions.executor import Executor

# Each open case takes two connections, which a large sweep would run out of.
MOST_OPEN = 8


class OpenCases:
    """Opens cases by their indexes. Implements `Sides`. With a `stop`, their sessions obey that."""

    def __init__(
        self,
        plan: Plan,
        servers: OpenServers,
        cases: Sequence[CaseSpec],
        load: Load,
        stop: Stop | None = None,
    ) -> None:
        self._plan, self._servers, self._cases, self._load = plan, servers, cases, load
        self._stop = stop

    def server(self, case: int) -> ServerRun:
        return self._servers.of(self._cases[case])

    def dataset(self, case: int) -> Dataset:
        return self.server(case).datasets.dataset(self._cases[case])

    def has_settings(self, case: int) -> bool:
        return bool(self._plan.settings(self._cases[case]))

    def restarts(self) -> bool:
        """Whether a server is restarted between the cases."""
        return any(
            self._servers.of(case).settings.needs_restart(self._plan.settings(case))
            for case in self._cases
        )

    def share_data(self, one: int, other: int) -> bool:
        return self.dataset(one) is self.dataset(other)

    def are_analyzed_apart(self, one: int, other: int) -> bool:
        if self.share_data(one, other) or self._plan.space.builds_indexes:
            return False
        return self.dataset(one).location not in EXISTING_DATA

    def groups(self, cases: Sequence[int]) -> list[list[int]]:
        found: list[list[int]] = []
        for case in cases:
            fitting = (
                g for g in found if len(g) < MOST_OPEN and all(self._fit(case, c) for c in g)
            )
            if group := next(fitting, None):
                group.append(case)
            else:
                found.append([case])
        return found

    @contextmanager
    def opened(self, cases: Sequence[int]) -> Iterator[list[Side]]:
        # First, since a restart would end the sessions.
        for server, case in {self.server(case): case for case in cases}.items():
            server.settings.apply(self._plan.settings(self._cases[case]))
        with ExitStack() as stack:
            yield [self._side(case, stack) for case in cases]

    def _fit(self, one: int, other: int) -> bool:
        """Whether no server would need two values of a setting for them."""
        server = self.server(one)
        wanted = [self._plan.settings(self._cases[case]) for case in (one, other)]
        in_session = {key for each in wanted for key in server.settings.in_session(each)}
        wide = [{k: v for k, v in each.items() if k not in in_session} for each in wanted]
        return server is not self.server(other) or wide[0] == wide[1]

    def _side(self, case: int, stack: ExitStack) -> Side:
        server, dataset = self.server(case), self.dataset(case)
        wanted = self._plan.settings(self._cases[case])
        access = stack.enter_context(
            server.datasets.access(
                self._cases[case], server.settings.in_session(wanted), self._stop
            )
        )
        assert self._load.alternation
        with access.sessions.limited_to(self._load.alternation.timeout):
            session = access.sessions.connect()
        server.settings.verify(wanted, session)
        executor = Executor(
            session,
            read_only=dataset.bounds.rules.read_only,
            is_pooled=server.server.capabilities.pooler,
        )
        return Side(
            case=case,
            executor=stack.enter_context(closing(executor)),
            steps=access.steps,
            protocol=self._load.protocol,
        )
