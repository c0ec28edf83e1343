"""Running a client program in a trial, and watching it."""

import os
import shlex
import time
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.programs import DiskUsage, Execution, ProgramCall
from pgworkbench.engine.data.loader import Loader
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.sampling.sampler import Sampler
from pgworkbench.engine.target.program_finder import ProgramFinder
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.host.peak_memory import PeakMemory
from pgworkbench.servers.protections import refuse_too_old
from pgworkbench.system.folders import spool_folder
from pgworkbench.system.processes import Child

_KEPT_LINES = 2000
# The sampler's first sample comes after half a second, when a short program is gone.
_FIRST_SAMPLE = 0.02


class TrialPrograms:
    """Runs client programs for a trial.

    Implements `Programs`. `close` removes the working folder.
    """

    def __init__(
        self,
        server: TargetServer,
        finder: ProgramFinder,
        loader: Loader,
        sampler: Sampler,
        recorder: Recorder,
        spool_parent: Path | None,
    ) -> None:
        self._server, self._finder, self._loader = server, finder, loader
        self._sampler, self._recorder, self._spool_parent = sampler, recorder, spool_parent
        self._stack = ExitStack()

    @property
    def pgbench(self) -> Path:
        return self._server.pgbench.binary

    def environment(self, name: str, packages: Sequence[str]) -> Path:
        return self._finder.environment(name, packages)

    def close(self) -> None:
        self._stack.close()

    def run(self, command: ProgramCall, *, check: bool = True) -> Execution:
        program, stop = command.program, self._server.stop
        path = self._finder.locate(program, self._server.capabilities.major, self._server.sandbox)
        words = [str(path), *command.arguments]
        self._recorder.log("command", shlex.join(words), repeats=tuple(words))
        for name, text in command.files.items():
            (self._folder / name).write_text(text, encoding="utf-8")
        database, env = self._loader.route().client(stop)
        argv = [*words, program.database_option + database]
        start = time.perf_counter()
        with (
            Child(argv, env=env | {"LC_ALL": "C"}, cwd=self._folder) as child,
            stop.interrupting(child.end),
            PeakMemory(child.pid) as peak,
            self._sampler.following(child.pid, _FIRST_SAMPLE),
        ):
            lines = deque(child.process.stdout or (), _KEPT_LINES)
            status = child.process.wait()
            seconds = time.perf_counter() - start
        stop.check()
        execution = Execution(seconds, peak.bytes, status, "".join(lines))
        if check and status != 0:
            refuse_too_old(program.name, "".join(lines), self._server.endpoint.protections)
            raise WorkbenchError(f"{Path(program.name).name} failed: {execution.first_error}")
        return execution

    def disk_usage(self, path: str = "") -> DiskUsage:
        if (top := self._folder / path).is_file():
            return DiskUsage(1, top.stat().st_size)
        count = size = 0
        for parent, _, names in os.walk(top):
            for name in names:
                self._server.stop.check()
                count, size = count + 1, size + os.lstat(f"{parent}/{name}").st_size
        return DiskUsage(count, size)

    @cached_property
    def _folder(self) -> Path:
        return self._stack.enter_context(spool_folder(self._spool_parent))
