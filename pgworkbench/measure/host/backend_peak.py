"""The most memory that a backend and its parallel workers held, by the kernel's own count."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pgworkbench.domain.errors import Cancelled, WorkbenchError
from pgworkbench.domain.sql import Sql
from pgworkbench.measure.host.server_machine import ServerMachine
from pgworkbench.measure.session import PgSession
from pgworkbench.system.background import Background

_WORKERS = Sql("""
    SELECT pid FROM pg_stat_get_activity(NULL)
    WHERE application_name = {ours} AND pid <> {pid} AND backend_type = 'parallel worker'
""")
# A worker's high-water mark goes with it, so it is read often while there is one.
_WITH_WORKERS, _WITHOUT = 0.02, 0.05


class BackendPeak(Background):
    """Follows the peak memory of a backend with its workers, until the block ends.

    The backend counts with its high-water mark, which no spike escapes. Each worker adds
    its own mark, less the shared memory and the program that are in the backend's already.
    """

    def __init__(
        self, machine: ServerMachine | None, session: PgSession, application: str, pid: int
    ) -> None:
        super().__init__("backend peak")
        self._machine, self._session = machine, session
        self._application, self._pid = application, pid
        self._most = 0
        # The mark that unmeasured SQL left, where it could not be reset.
        self._stale = 0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave out what the backend does in this block, which comes before the measured one."""
        before = self._own_mark()
        yield
        was_reset = self._machine is not None and self._machine.reset_mark(self._pid)
        if not was_reset and (mark := self._own_mark()) > before:
            self._stale = mark

    def read(self) -> int | None:
        """The peak in bytes, after the block; None if unreadable, or hidden by a stale mark."""
        self._look()
        return self._most if self._most > self._stale else None

    def _look(self) -> bool:
        """Read the marks, and return whether there are workers."""
        if not self._machine:
            return False
        found = self._session.query(_WORKERS, ours=self._application, pid=self._pid)
        marks = self._machine.marks(self._session, [self._pid, *(pid for (pid,) in found)])
        if own := marks.pop(self._pid, None):
            theirs = sum(worker.peak - worker.now.shared for worker in marks.values())
            self._most = max(self._most, own.peak + theirs)
        return bool(found)

    def _own_mark(self) -> int:
        marks = self._machine.marks(self._session, [self._pid]) if self._machine else {}
        return marks[self._pid].peak if marks else 0

    def _work(self) -> None:
        pause = _WITH_WORKERS
        # The work itself meets a Stop or a lost server too, and reports it.
        with suppress(Cancelled, WorkbenchError):
            while not self._over.wait(pause):
                pause = _WITH_WORKERS if self._look() else _WITHOUT
