"""The process in which a fixed amount of work is timed.

In the app's own process, each short statement could wait for the interpreter while the window draws
or the sampler reads, and that wait would count as the server's time.
"""

import pickle
import queue
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Concatenate, ParamSpec, Self, TypeVar

from pgworkbench.domain.errors import Cancelled, WorkbenchError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.engine.target.guest import helped
from pgworkbench.measure.guard.sql_guard import Bounds, SqlGuard
from pgworkbench.measure.host.memory_limit import MemoryLimit
from pgworkbench.measure.psql.timed import ScriptTiming, TimedScripts
from pgworkbench.measure.session import ConnectionLost, PgSession
from pgworkbench.servers.login import LoginFailed, log_in
from pgworkbench.sql.settings import assignment
from pgworkbench.system.own_modules import own_module
from pgworkbench.system.processes import DEVNULL, PIPE, Child

_T = TypeVar("_T")
_P = ParamSpec("_P")

_READING = Sql("""
    SELECT FROM pg_catalog.pg_stat_activity
    WHERE datname = current_database() AND backend_xmin IS NOT NULL
      AND application_name IN ({ours} || ' sampler', {ours} || ' probe')
""")
_MOST_LOOKS = 200
# It needs this long to cancel a statement.
_GRACE = 1.5


@dataclass(frozen=True, kw_only=True)
class WorkLogin:
    """All that the process needs to open a working session. It travels through a pipe."""

    options: Mapping[str, str] = field(repr=False)
    # Those of the superuser who helps a guest.
    helper: Mapping[str, str] | None = field(repr=False)
    bounds: Bounds
    script_folder: Path | None


class WorkSession:
    """A working session. It lives in the process, and `WorkProcess.call` reaches its methods."""

    def __init__(self, stop: Stop) -> None:
        self._stop = stop

    def open(self, login: WorkLogin) -> int:
        """Connect, and return the backend's pid."""
        self._login, session = login, self._connect(login.options)
        send = helped(session, session.query, self._helper) if login.helper else session.query
        self._session, guard = session, SqlGuard(session, login.bounds)
        self._scripts = TimedScripts(guard, send, login.script_folder, self._let_readings_end)
        return session.pid

    def run(self, script: Script) -> ScriptTiming:
        return self._scripts.run(script)

    def commit_if_open(self) -> ScriptTiming | None:
        return self.run(Script("work", "COMMIT")) if self._session.in_transaction else None

    def flush_statistics(self) -> None:
        self._session.flush_statistics()

    def close(self) -> None:
        self._session.close()

    def _connect(self, options: Mapping[str, str]) -> PgSession:
        try:
            return PgSession(log_in({"gssencmode": "prefer", **options}), self._stop)
        except LoginFailed as error:
            raise ConnectionLost("The work could not log in.", detail=str(error)) from None

    def _helper(self, search_path: str) -> PgSession:
        session = self._connect(self._login.helper or {})
        session.query(assignment("search_path", search_path))
        return session

    def _let_readings_end(self) -> None:
        """Wait for our own readings, whose snapshots could keep a VACUUM from its dead rows."""
        ours = self._login.options["application_name"]
        for _ in range(0 if self._session.in_transaction else _MOST_LOOKS):
            if not self._session.query(_READING, ours=ours):
                return
            self._stop.sleep(0.002)


class WorkProcess:
    """The process as the engine sees it. It serves one session after another."""

    def __init__(self, stop: Stop, memory_limit: int) -> None:
        self._stop, self._memory_limit = stop, memory_limit
        argv, env = own_module(__name__)
        self._child = Child(argv, env=env, stdin=PIPE, stderr=DEVNULL)
        self._requests, self._answers = map(
            _bytes_of, (self._child.process.stdin, self._child.process.stdout)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._hang_up()
        self._child.__exit__()

    @contextmanager
    def session(self, login: WorkLogin) -> Iterator[int]:
        """Hold a session open for the block, and give its backend's pid."""
        pid = self.call(WorkSession.open, login)
        try:
            yield pid
        finally:
            if not self._stop.requested and self._child.process.poll() is None:
                self.call(WorkSession.close)

    def call(
        self, method: Callable[Concatenate[WorkSession, _P], _T], *given: _P.args, **_: _P.kwargs
    ) -> _T:
        """Call a method of the session, and return or raise what it does."""
        answer: Any = None
        with (
            self._stop.interrupting(self._hang_up),
            MemoryLimit(self._child, self._memory_limit) as memory,
            suppress(OSError, ValueError, EOFError, pickle.UnpicklingError),
        ):
            pickle.dump((method, given), self._requests)
            self._requests.flush()
            answer = pickle.load(self._answers)
        self._stop.check()
        if memory.exceeded:
            raise WorkbenchError(
                "Stopped: a result of the work grew past the limit of "
                f"{format_value(self._memory_limit, Unit.BYTES)}. As in psql, it is held whole.",
                "Return fewer rows, or raise max_memory.",
            )
        if answer is None:
            raise WorkbenchError("The process that runs the work has ended.", "Resume the run.")
        result: _T = answer[0]
        if error := answer[1]:
            raise error
        return result

    def _hang_up(self) -> None:
        """End its input, at which it cancels its statement and exits."""
        with suppress(OSError, ValueError):
            self._requests.close()
        self._child.end_unless_done(_GRACE)


def _bytes_of(pipe: Any) -> IO[bytes]:
    found: IO[bytes] = pipe.buffer
    return found


def main() -> None:
    stop = Stop()
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def read() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        stop.request()
        requests.put(None)

    threading.Thread(target=read, daemon=True).start()
    session = WorkSession(stop)
    answer: tuple[object, Exception | None]
    for method, arguments in iter(requests.get, None):
        try:
            answer = method(session, *arguments), None
        except Cancelled:
            return
        except Exception as error:
            answer = None, error
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.flush()
