"""Reading the memory of a trial's backends."""

from collections.abc import Sequence
from contextlib import closing

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.readings import Footprint, Memory
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.sampling.sampler import Sampler
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.host import procfs


class TrialBackends:
    """Reads the memory of a trial's backends, never through a measured session.

    Implements `Backends`.
    """

    def __init__(self, server: TargetServer, sessions: CaseSessions, sampler: Sampler) -> None:
        self._name, self._files = server.name, server.procfs
        self._sessions, self._sampler = sessions, sampler

    def memory(self, pid: int) -> Memory:
        with self._sampler.borrowed() as session:
            found = procfs.memory_of(self._files, session, [pid]) if self._files else []
        if not found:
            raise WorkbenchError(f"The memory of a backend on {self._name} could not be read.")
        return found[0]

    def footprints(self, pids: Sequence[int]) -> list[Footprint]:
        with closing(self._sessions.side_session()) as session:
            return procfs.footprints(self._files, session, pids) if self._files else []
