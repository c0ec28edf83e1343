"""Client programs that a trial runs and watches, such as pg_dump."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

# As a program's version: the build that a sandbox runs, or one of a server's major version.
SERVERS_OWN = "server"


@dataclass(frozen=True)
class Program:
    """A client program: from the PostgreSQL build of `version`, or else on PATH or at a path."""

    name: str
    version: str = ""
    # What goes before the connection string, which is the last argument.
    database_option: str = "--dbname="
    # How to get it, if it is missing.
    hint: str = "Install it, and put its folder on PATH."


@dataclass(frozen=True)
class ProgramCall:
    """A program with its arguments. Among `statements`, it makes pre-flight find the program."""

    program: Program
    arguments: tuple[str, ...] = ()
    # Written to its working folder first, by name.
    files: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Execution:
    """The result of running a client program."""

    seconds: float
    # In bytes, of the process itself; None if it ended before it could be looked at.
    peak_rss: int | None
    status: int
    # Standard output and error together; of a long one, the end.
    output: str

    @property
    def first_error(self) -> str:
        """The first line of output that mentions an error, or else the last, or else the status."""
        lines = [line.strip() for line in self.output.splitlines() if line.strip()]
        errors = [line for line in lines if "error" in line.lower()]
        return (errors[:1] or lines[-1:] or [f"it ended with status {self.status}"])[0]


@dataclass(frozen=True)
class DiskUsage:
    """A number of files, and their total size."""

    count: int
    bytes: int


class Programs(Protocol):
    """A trial's client programs. They work in one private folder, which goes with the trial."""

    def run(self, command: ProgramCall, *, check: bool = True) -> Execution:
        """Run a program against the case's database, with the live memory chart following it.

        With `check`, an exit status other than 0 fails the run.
        """

    def disk_usage(self, path: str = "") -> DiskUsage:
        """The size of a file in the working folder, or of all the files under a folder there."""

    @property
    def pgbench(self) -> Path:
        """The pgbench that makes the run's loads, for an experiment that drives it by itself."""

    def environment(self, name: str, packages: Sequence[str]) -> Path:
        """The prefix of an environment with these conda-forge packages, fetched on first use."""
