"""A set of PostgreSQL binaries, and how to recognise one on this machine."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path

from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.sandboxes import versions
from pgworkbench.system.accounts import can_reach
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.processes import run


@dataclass(frozen=True)
class Build:
    """One version's PostgreSQL binaries.

    `source` is "conda-forge" for a downloaded build, and its folder for any other.
    """

    version: str
    bin: Path
    source: str

    @property
    def major(self) -> int:
        return versions.order(self.version)[0]

    def tool(self, name: str) -> Path:
        return PLATFORM.program(self.bin, name)


def probe(folder: Path, name: str = "postgres") -> Build | None:
    """The build to which the program `name` in `folder` belongs, if it is there and runs."""
    try:
        path = PLATFORM.program(folder, name).resolve(strict=True)
        changed = path.stat().st_mtime_ns
    except (OSError, RuntimeError):
        return None
    # Debian links its clients to a wrapper script, which picks a version of its own.
    version = _version_of(path, changed) if path.stem == name else None
    return Build(version, path.parent, str(path.parent)) if version else None


def named(folder: Path) -> Build:
    """The build in a folder that the user named: its `bin`, or the prefix above."""
    build = probe(folder) or probe(PLATFORM.conda_bin(folder)) or probe(folder / "bin")
    if build is None or not os.access(build.tool("initdb"), os.X_OK):
        raise InputError(
            f"{folder} holds no PostgreSQL server that runs on this machine.",
            'Name the folder that contains "postgres" and "initdb".',
        )
    if build.major < versions.OLDEST_MAJOR:
        raise versions.too_old(build.version)
    if not can_reach(build.tool("postgres")):
        raise InputError(
            f"PostgreSQL cannot run as root, and other accounts may not enter {build.bin}.",
            "Move the binaries to a place such as /opt, or run as an ordinary user.",
        )
    return build


@functools.cache
def _version_of(path: Path, changed: int) -> str | None:
    try:
        printed = run([path, "--version"], timeout=30).stdout
    except WorkbenchError:
        return None
    match = re.search(r"\(PostgreSQL\) (\d+(?:\.\d+)*(?:(?:beta|rc)\d+|devel)?)", printed)
    return match[1] if match else None
