"""The one way to start a child process. None of them outlives the app, even after kill -9."""

import io
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.stop import Stop
from pgworkbench.system import reaper
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.platforms.interface import Account, EndRequest
from pgworkbench.system.process_trees import end_tree

PIPE = subprocess.PIPE
STDOUT = subprocess.STDOUT
DEVNULL = subprocess.DEVNULL
Stream = int | IO[Any]


@dataclass(frozen=True)
class ShellLine:
    """A line that the user wrote for their shell: sh, or on Windows cmd."""

    text: str


CommandLine = Sequence[str | Path] | ShellLine


class Child:
    """A running process, with text pipes. Leaving the `with` block ends it and its children.

    `env` is added to ours, less libpq's `PG*` variables, which would redirect a tool behind our
    back. `end_request` is how it likes to be ended. One that is `kept` may outlive the app.
    """

    def __init__(
        self,
        command: CommandLine,
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        account: Account | None = None,
        stdin: Stream = DEVNULL,
        stdout: Stream = PIPE,
        stderr: Stream = STDOUT,
        end_request: EndRequest = EndRequest.TERMINATE,
        kept: bool = False,
    ) -> None:
        self._end_request = end_request
        words: str | list[str]
        if isinstance(command, ShellLine):
            words, self.program = PLATFORM.shell_line(command.text), "the shell"
        else:
            words, self.program = list(map(str, command)), str(command[0])
        if not kept:
            reaper.start()
        try:
            self.process: subprocess.Popen[str] = subprocess.Popen(
                words,
                shell=isinstance(command, ShellLine),
                env={**PLATFORM.child_environment(), **(env or {})},
                cwd=cwd,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                encoding="utf-8",
                errors="replace",
                **PLATFORM.detached(account),
            )
        except OSError as error:
            raise WorkbenchError(
                f"Could not start {self.program}: {error.strerror}.",
                "Check that it is installed and may be run.",
            ) from error
        if isinstance(self.process.stdin, io.TextIOWrapper):
            # Windows would end each line with CRLF, also for a shell on another machine.
            self.process.stdin.reconfigure(newline="\n")
        self.pid = self.process.pid
        if not kept:
            reaper.watch_process(self.pid, end_request)

    def end(self, grace: float = 1.0) -> None:
        """Ask the process to end, and after `grace` seconds kill it and its children."""
        if self.process.poll() is None:
            end_tree(self.pid, self._end_request, grace)
            self.process.wait()
        reaper.forget_process(self.pid)

    def end_unless_done(self, seconds: float) -> None:
        """Give the process time to exit by itself, and then end it."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        self.end()

    def kill(self) -> None:
        """Kill the process and its children, with no chance to tidy up."""
        if self.process.poll() is None:
            end_tree(self.pid, EndRequest.KILL, 0)
        self.end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()
        self.process.__exit__(None, None, None)


@dataclass(frozen=True)
class Completed:
    """The exit status and output of a command that has ended."""

    status: int
    stdout: str
    stderr: str


def run(
    command: CommandLine,
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    account: Account | None = None,
    feed: str = "",
    timeout: float | None = None,
    stop: Stop | None = None,
) -> Completed:
    """Run a command to its end. Its exit status is the caller's to judge."""
    stop = stop or Stop()
    with (
        Child(command, env=env, cwd=cwd, account=account, stdin=PIPE, stderr=PIPE) as child,
        stop.interrupting(child.end),
    ):
        try:
            stdout, stderr = child.process.communicate(feed, timeout)
        except subprocess.TimeoutExpired:
            raise WorkbenchError(f"{child.program} did not end within {timeout:g} s.") from None
    stop.check()
    return Completed(child.process.returncode, stdout, stderr)
