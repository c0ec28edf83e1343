"""Which runs are alive: each holds a file lock, which the kernel frees when its process ends."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pgworkbench.domain.errors import InputError


class Owners:
    """The lock files of the runs that are alive, by uid."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def holding(self, uid: str) -> Iterator[None]:
        """Hold a run's lock for a `with` block. Raise InputError if it is held already."""
        self._folder.mkdir(exist_ok=True)
        lock = self._lock(uid)
        try:
            # Long enough to outlast somebody's look in `is_alive`.
            lock.acquire(timeout=1)
        except Timeout:
            raise InputError("That run is in progress.", "Wait for it, or stop it.") from None
        try:
            yield
        finally:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()

    def is_alive(self, uid: str) -> bool:
        return _is_held(self._lock(uid))

    def any_alive(self) -> bool:
        """Whether any run is queued, running or being cleaned up. It needs no library."""
        return any(_is_held(FileLock(path)) for path in self._folder.glob("*.lock"))

    def _lock(self, uid: str) -> FileLock:
        # A uid can come from a bundle, so it is not trusted as a file name.
        return FileLock(self._folder / f"{uid.encode().hex()[:200]}.lock", thread_local=False)


def _is_held(lock: FileLock) -> bool:
    if not Path(lock.lock_file).exists():
        return False
    try:
        with lock.acquire(blocking=False):
            return False
    except Timeout:
        return True
