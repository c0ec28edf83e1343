"""The most memory that a backend and its parallel workers held, by the kernel's own count."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pgworkbench.domain.errors import Cancelled, WorkbenchError
from pgworkbench.domain.sql import Sql
from pgworkbench.measure.host.procfs import LocalFiles, Procfs, kilobyte_fields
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

    The backend counts with its high-water mark (VmHWM), which no spike escapes. Each worker adds
    its own mark, less the shared memory and the program that are in the backend's already.
    """

    def __init__(
        self, procfs: Procfs | None, session: PgSession, application: str, pid: int
    ) -> None:
        super().__init__("backend peak")
        self._procfs, self._session, self._application, self._pid = (
            procfs,
            session,
            application,
            pid,
        )
        self._most = 0
        # The mark that unmeasured SQL left, where it could not be reset.
        self._stale = 0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave out what the backend does in this block, which comes before the measured one."""
        before = self._own_mark()
        yield
        if not self._reset_mark() and (mark := self._own_mark()) > before:
            self._stale = mark

    def _reset_mark(self) -> bool:
        """Set the mark back to the present size, as only the server's account and root may."""
        if isinstance(self._procfs, LocalFiles):
            with suppress(OSError):
                return bool(Path(f"/proc/{self._pid}/clear_refs").write_text("5"))
        return False

    def read(self) -> int | None:
        """The peak in bytes, after the block; None if unreadable, or hidden by a stale mark."""
        self._look()
        return self._most if self._most > self._stale else None

    def _look(self) -> bool:
        """Read the marks, and return whether there are workers."""
        if not self._procfs:
            return False
        found = self._session.query(_WORKERS, ours=self._application, pid=self._pid)
        own, *workers = self._statuses([self._pid, *(pid for (pid,) in found)])
        theirs = (w["VmHWM"] - w["VmRSS"] + w["RssAnon"] for w in workers if "RssAnon" in w)
        if "VmHWM" in own:
            self._most = max(self._most, own["VmHWM"] + sum(theirs))
        return bool(workers)

    def _own_mark(self) -> int:
        return self._statuses([self._pid])[0].get("VmHWM", 0)

    def _statuses(self, pids: list[int]) -> list[dict[str, int]]:
        paths = [f"/proc/{pid}/status" for pid in pids]
        texts = self._procfs.read(self._session, paths) if self._procfs else [""] * len(paths)
        return list(map(kilobyte_fields, texts))

    def _work(self) -> None:
        pause = _WITH_WORKERS
        # The work itself meets a Stop or a lost server too, and reports it.
        with suppress(Cancelled, WorkbenchError):
            while not self._over.wait(pause):
                pause = _WITH_WORKERS if self._look() else _WITHOUT
