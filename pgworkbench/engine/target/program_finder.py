"""Finding the client programs that a run needs, and fetching them if need be."""

import os
from collections.abc import Sequence
from pathlib import Path

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.programs import SERVERS_OWN, Program
from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.stop import Stop
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.sandboxes.builds import Builds
from pgworkbench.sandboxes.server import Sandbox
from pgworkbench.system.programs import find_program


class ProgramFinder:
    """Finds the client programs of one run."""

    def __init__(self, builds: Builds, plan: Plan, progress: ReportProgress, stop: Stop) -> None:
        self._builds, self._progress, self._stop = builds, progress, stop
        self._declared = plan.programs()
        self._sandboxes = [each.name for each in plan.targets.values() if each.kind == "sandbox"]

    def newest(self, name: str, at_least_major: int) -> Path:
        """One pgbench, pg_dump or the like, from a sandbox's own folder if that will do."""
        return self._builds.tool(
            name,
            at_least_major=at_least_major,
            sandboxes=self._sandboxes,
            progress=self._progress,
            stop=self._stop,
        )

    def locate(self, program: Program, server_major: int, sandbox: Sandbox | None) -> Path:
        """Find a declared program, for use with one server. Raise InputError if there is none."""
        if program.version == SERVERS_OWN and sandbox:
            found = find_program(sandbox.build.tool(program.name))
        elif program.version:
            found = find_program(self._in_build(program, server_major))
        else:
            found = find_program(os.path.expanduser(program.name))  # noqa: PTH111 - Path's may raise.
        if not found:
            of = f" of PostgreSQL {_version(program, server_major)}" if program.version else ""
            raise InputError(f"The program {program.name}{of} was not found.", program.hint)
        return found

    def environment(self, name: str, packages: Sequence[str]) -> Path:
        """The prefix of an environment with these conda-forge packages."""
        return self._builds.environment(name, packages, self._progress, self._stop)

    def _in_build(self, program: Program, server_major: int) -> Path:
        # Programs that are compared come from one source, like sandboxes.
        programs = {program, *self._declared}
        versions = [_version(each, server_major) for each in programs if each.version]
        source = self._builds.one_source(versions) if len(set(versions)) > 1 else "any"
        version = _version(program, server_major)
        build = self._builds.get(version, source=source, progress=self._progress, stop=self._stop)
        return build.tool(program.name)


def _version(program: Program, server_major: int) -> str:
    return str(server_major) if program.version == SERVERS_OWN else program.version
