"""The ways to read procfs on a server's machine."""

import queue
import secrets
import shlex
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from typing import Protocol

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.stop import Stop
from pgworkbench.measure.session import PgSession
from pgworkbench.servers.ssh import ssh_command
from pgworkbench.system.processes import DEVNULL, PIPE, Child

_READ = Sql("SELECT pg_read_file(path, 0, 262144, true) FROM unnest({paths}::text[]) AS path")
_SSH_PATIENCE = 15


class Procfs(Protocol):
    """A way to read files under /proc on the server's machine."""

    def read(self, session: PgSession, paths: Sequence[str]) -> list[str]:
        """Each file's text; empty for one that is gone or closed to us."""


class LocalFiles:
    """Reads the files directly, for a server on this machine."""

    def read(self, session: PgSession, paths: Sequence[str]) -> list[str]:
        return [_local_text(path) for path in paths]


class ServerFiles:
    """Reads the files through pg_read_file, so that a remote server needs no SSH."""

    def read(self, session: PgSession, paths: Sequence[str]) -> list[str]:
        # A process can end between the opening of its file and the reading.
        with suppress(QueryError):
            return [text or "" for (text,) in session.query(_READ, paths=list(paths))]
        return [""] * len(paths)


class SshFiles:
    """Reads the files over SSH.

    One shell stays open, since a new ssh each second would load the server.
    """

    def __init__(self, destination: str, stack: ExitStack, stop: Stop) -> None:
        argv = ssh_command(destination, ["sh"])
        self._child = stack.enter_context(Child(argv, stdin=PIPE, stderr=DEVNULL))
        self._stop = stop
        self._end = f"end-{secrets.token_hex(8)}"
        self._texts: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        reader = threading.Thread(target=self._collect, name="procfs", daemon=True)
        reader.start()
        stack.callback(reader.join)
        stack.callback(self._child.end)

    def read(self, session: PgSession, paths: Sequence[str]) -> list[str]:
        script = f'for f in {shlex.join(paths)}; do cat "$f"; echo; echo {self._end}; done\n'
        stdin = self._child.process.stdin
        with self._lock, self._stop.interrupting(self._child.end):
            with suppress(OSError, ValueError, queue.Empty):
                if stdin and self._child.process.poll() is None:
                    print(script, file=stdin, flush=True)
                    answers = iter(lambda: self._texts.get(timeout=_SSH_PATIENCE), None)
                    if len(texts := list(islice(answers, len(paths)))) == len(paths):
                        return texts
            # An answer that came late would be taken for the next question's.
            self._child.end()
        return [""] * len(paths)

    def _collect(self) -> None:
        lines: list[str] = []
        for line in self._child.process.stdout or ():
            if line.rstrip() == self._end:
                self._texts.put("".join(lines).strip())
                lines = []
            else:
                lines.append(line)
        self._texts.put(None)


def _local_text(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""
