"""The Stop button, as blocking code sees it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pgworkbench.domain.errors import Cancelled, WorkbenchError


class Stop:
    """A cancellation flag, set once from any thread: by the user, or by a guard with an error."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._lock = threading.Lock()
        self._error: WorkbenchError | None = None
        self._interrupts: list[Callable[[], object]] = []

    @property
    def requested(self) -> bool:
        return self._event.is_set()

    def request(self, error: WorkbenchError | None = None) -> None:
        """Ask the work to stop, and return at once."""
        with self._lock:
            if self._event.is_set():
                return
            self._error = error
            self._event.set()
            interrupts = list(self._interrupts)
        # Each on a thread of its own, since an interrupt may block.
        for interrupt in interrupts:
            threading.Thread(target=interrupt, name="interrupt", daemon=True).start()

    def check(self) -> None:
        """Raise the guard's error, or Cancelled, if a stop was requested."""
        if self._event.is_set():
            raise self._error or Cancelled()

    def sleep(self, seconds: float) -> None:
        self._event.wait(seconds)
        self.check()

    @contextmanager
    def interrupting(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Call `interrupt` if Stop comes while the block runs, to make the block return."""
        with self._lock:
            self.check()
            self._interrupts.append(interrupt)
        try:
            yield
        finally:
            with self._lock:
                self._interrupts.remove(interrupt)
