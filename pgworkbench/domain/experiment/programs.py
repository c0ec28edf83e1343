"""Client programs that a trial runs and watches, such as pg_dump."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

# As a program's version: the build that a sandbox runs, or one of a server's major version.
SERVERS_OWN = "server"


@dataclass(frozen=True)
class Program:
    """With `version`, it comes from that PostgreSQL build; without, `name` is on PATH or a path."""

    name: str
    version: str = ""
    # What goes before the connection string, which is the last argument.
    database_option: str = "--dbname="
    # How to get it, if it is missing.
    hint: str = "Install it, and put its folder on PATH."


@dataclass(frozen=True)
class ProgramCall:
    """List it among an experiment's `statements`: pre-flight then finds or fetches the program."""

    program: Program
    arguments: tuple[str, ...] = ()
    # Written to its working folder first, by name.
    files: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Execution:
    seconds: float
    # In bytes, of the process itself; None if it ended before it could be looked at.
    peak_rss: int | None
    status: int
    # Standard output and error together; of a long one, the end.
    output: str

    @property
    def complaint(self) -> str:
        """Its first error, or else its last words."""
        lines = [line.strip() for line in self.output.splitlines() if line.strip()]
        errors = [line for line in lines if "error" in line.lower()]
        return (errors[:1] or lines[-1:] or [f"it ended with status {self.status}"])[0]


@dataclass(frozen=True)
class DiskUsage:
    count: int
    bytes: int


class Programs(Protocol):
    """Its programs work in one private folder, which goes when the trial ends."""

    def run(self, command: ProgramCall, *, check: bool = True) -> Execution:
        """Run it against the case's database, with the live memory chart following it.

        With `check`, an exit status other than 0 fails the run.
        """

    def weigh(self, path: str = "") -> DiskUsage:
        """A file in the working folder, or all the files under a folder there."""
