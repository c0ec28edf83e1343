"""Running a client program in a trial, and watching it: `domain.tools.Tools`."""

import os
import shlex
import time
from collections import deque
from functools import cached_property
from pathlib import Path

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.programs import DiskUsage, Execution, ProgramCall
from pgworkbench.engine.data.sessions import CaseContext
from pgworkbench.engine.programs import locate
from pgworkbench.engine.sampling.sampler import Sampler
from pgworkbench.measure.host.peak_memory import PeakMemory
from pgworkbench.servers.protections import refuse_too_old
from pgworkbench.system.processes import Child

_KEPT_LINES = 2000
# The sampler's first look comes after half a second, which a short program would not live to see.
_FIRST_LOOK = 0.02


class TrialTools:
    def __init__(self, case: CaseContext, watcher: Sampler) -> None:
        self._case, self._site, self._watcher = case, case.site, watcher

    def run(self, command: ProgramCall, *, check: bool = True) -> Execution:
        program, stop = command.program, self._site.stop
        words = [str(locate(self._site, program)), *command.arguments]
        self._case.recorder.log("command", shlex.join(words), repeats=tuple(words))
        for name, text in command.files.items():
            (self._folder / name).write_text(text, encoding="utf-8")
        database, env = self._case.loader.route().client(stop)
        argv = [*words, program.database_option + database]
        start = time.perf_counter()
        with (
            Child(argv, env=env | {"LC_ALL": "C"}, cwd=self._folder) as child,
            stop.interrupting(child.end),
            PeakMemory(child.pid) as peak,
            self._watcher.following(child.pid, _FIRST_LOOK),
        ):
            lines = deque(child.process.stdout or (), _KEPT_LINES)
            status = child.process.wait()
            seconds = time.perf_counter() - start
        stop.check()
        execution = Execution(seconds, peak.bytes, status, "".join(lines))
        if check and status != 0:
            refuse_too_old(program.name, "".join(lines), self._site.endpoint.protections)
            raise WorkbenchError(f"{Path(program.name).name} failed: {execution.complaint}")
        return execution

    def weigh(self, path: str = "") -> DiskUsage:
        if (top := self._folder / path).is_file():
            return DiskUsage(1, top.stat().st_size)
        count = size = 0
        for parent, _, names in os.walk(top):
            for name in names:
                self._site.stop.check()
                count, size = count + 1, size + os.lstat(f"{parent}/{name}").st_size
        return DiskUsage(count, size)

    @cached_property
    def _folder(self) -> Path:
        return self._site.venue.spool_folder(self._case.stack)
