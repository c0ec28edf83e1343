"""Stopping and starting the sandbox of a trial."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.sampling.sampler import Sampler
from pgworkbench.engine.trial.results import TrialResults
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.system.platforms import PLATFORM


class TrialSandbox:
    """Lets an experiment stop and start its sandbox. Implements `SandboxControl`."""

    def __init__(
        self, sandbox: Sandbox, sessions: CaseSessions, sampler: Sampler, results: TrialResults
    ) -> None:
        self.data_folder, self.bin_folder = sandbox.data, sandbox.build.bin
        self._sandbox, self._sessions = sandbox, sessions
        self._sampler, self._results = sampler, results

    @contextmanager
    def stopped(self, *, evict: Sequence[Path] = ()) -> Iterator[None]:
        with self._sampler.paused():
            self._sessions.close()
            self._sandbox.shut_down()
            for file in evict:
                PLATFORM.drop_from_cache(file)
            yield
            self._sandbox.start()
        self._sampler.begin()
        if evict:
            self._results.evidence["cold"] = True
