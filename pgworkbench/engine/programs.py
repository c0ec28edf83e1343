"""Finding the client programs that a run names."""

import os
import shutil
from pathlib import Path

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.programs import SERVERS_OWN, Program, ProgramCall
from pgworkbench.engine.target.server import TargetServer


def locate(site: TargetServer, program: Program) -> Path:
    """Fetch its build if need be. Raise InputError if it cannot be had."""
    if program.version == SERVERS_OWN and site.sandbox:
        found = shutil.which(site.sandbox.build.tool(program.name))
    elif program.version:
        found = shutil.which(_in_build(site, program))
    else:
        found = shutil.which(os.path.expanduser(program.name))  # noqa: PTH111 - Path's may raise.
    if not found:
        of = f" of PostgreSQL {_version(site, program)}" if program.version else ""
        raise InputError(f"The program {program.name}{of} was not found.", program.hint)
    return Path(found).absolute()


def _in_build(site: TargetServer, program: Program) -> Path:
    venue = site.venue
    steps = venue.plan.all_steps()
    programs = {program, *(step.program for step in steps if isinstance(step, ProgramCall))}
    # Programs that are compared come from one source, like sandboxes.
    versions = [_version(site, each) for each in programs if each.version]
    builds = venue.resources.builds
    source = builds.one_source(versions) if len(set(versions)) > 1 else "any"
    version = _version(site, program)
    return builds.get(version, source=source, progress=venue.progress, stop=venue.stop).tool(
        program.name
    )


def _version(site: TargetServer, program: Program) -> str:
    return str(site.can.major) if program.version == SERVERS_OWN else program.version
