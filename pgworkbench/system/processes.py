"""The one way to start a child process. None of them outlives the app, even after kill -9."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.stop import Stop
from pgworkbench.system import reaper
from pgworkbench.system.host import KILL, Account, child_environment, detached, end_tree

PIPE = subprocess.PIPE
STDOUT = subprocess.STDOUT
DEVNULL = subprocess.DEVNULL
Stream = int | IO[Any]
Argv = Sequence[str | Path]


class Child:
    """A running process, with text pipes. Leaving the `with` block ends it and its children.

    `env` is added to ours, less libpq's `PG*` variables, which would redirect a tool behind our
    back. `last_signal` is how it likes to be ended. One that is `kept` may outlive the app.
    """

    def __init__(
        self,
        argv: Argv,
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        account: Account | None = None,
        stdin: Stream = DEVNULL,
        stdout: Stream = PIPE,
        stderr: Stream = STDOUT,
        last_signal: int = signal.SIGTERM,
        kept: bool = False,
    ) -> None:
        self._last_signal = last_signal
        if not kept:
            reaper.start()
        try:
            self.process: subprocess.Popen[str] = subprocess.Popen(
                [os.fspath(word) for word in argv],
                env={**child_environment(), **(env or {})},
                cwd=cwd,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                encoding="utf-8",
                errors="replace",
                **detached(account),
            )
        except OSError as error:
            raise WorkbenchError(
                f"Could not start {argv[0]}: {error.strerror}.",
                "Check that it is installed and may be run.",
            ) from error
        self.pid = self.process.pid
        if not kept:
            reaper.watch_process(self.pid, last_signal)

    def end(self, grace: float = 1.0) -> None:
        """Ask the process to end, and after `grace` seconds kill it and its children."""
        if self.process.poll() is None:
            end_tree(self.pid, self._last_signal, grace)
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
            end_tree(self.pid, KILL, 0)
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
    argv: Argv,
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
        Child(argv, env=env, cwd=cwd, account=account, stdin=PIPE, stderr=PIPE) as child,
        stop.interrupting(child.end),
    ):
        try:
            stdout, stderr = child.process.communicate(feed, timeout)
        except subprocess.TimeoutExpired:
            raise WorkbenchError(f"{argv[0]} did not end within {timeout:g} s.") from None
    stop.check()
    return Completed(child.process.returncode, stdout, stderr)
