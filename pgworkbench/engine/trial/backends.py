"""Reading the memory of a trial's backends."""

from collections.abc import Sequence
from contextlib import closing

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.readings import Footprint, Memory
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.sampling.sampler import Sampler
from pgworkbench.engine.target.server import TargetServer


class TrialBackends:
    """Reads the memory of a trial's backends, never through a measured session.

    Implements `Backends`.
    """

    def __init__(self, server: TargetServer, sessions: CaseSessions, sampler: Sampler) -> None:
        self._name, self._machine = server.name, server.machine
        self._sessions, self._sampler = sessions, sampler

    def memory(self, pid: int) -> Memory:
        with self._sampler.borrowed() as session:
            found = self._machine.memory(session, [pid]) if self._machine else []
        if not found:
            raise WorkbenchError(f"The memory of a backend on {self._name} could not be read.")
        return found[0]

    def footprints(self, pids: Sequence[int]) -> list[Footprint]:
        with closing(self._sessions.side_session()) as session:
            return self._machine.footprints(session, pids) if self._machine else []
