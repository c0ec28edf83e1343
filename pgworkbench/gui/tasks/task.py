"""The one handle of background work: its progress, its Cancel and its password prompt.

    Task(self).run(lambda: bench.runs.get(7), self._show, self._banner.show_error)
    self._test = Task(self, context, retry=self.run_test)  # asks for a missing password
    self._test.run_job(lambda stop, progress: bench.servers.test(name, stop), self._tested)

Work runs on a plain thread and must touch no widget. Its callbacks run on the GUI thread, unless
the owner has been deleted. Any error but a WorkbenchError is a bug, and is raised there, where the
application's exception hook reports it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import Cancelled, PasswordNeeded, WorkbenchError
from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.stop import Stop
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.dialogs import show_error
from pgworkbench.gui.tasks.dispatcher import Raised, submit

_T = TypeVar("_T")
OnError = Callable[[WorkbenchError], object]


@dataclass(eq=False)
class _Call(Generic[_T]):
    """One request to a task, with the state that its thread shares with the window."""

    work: Callable[[Stop, ReportProgress], _T]
    done: Callable[[_T], object] | None
    failed: OnError | None
    ended: Callable[[], object] | None
    cancelled: Callable[[], object] | None
    stop: Stop = field(default_factory=Stop)
    progress: tuple[str, float | None] = ("", None)

    def report(self, step: str, fraction: float | None) -> None:
        self.progress = (step, fraction)


class Task:
    """A handle that runs one piece of work after another. Only the newest one matters.

    With a `context` and `retry`, work that lacks a password makes it ask for one, and then call
    `retry`. With `in_turn`, new work waits until the last has returned, so that work which cannot
    be stopped does not pile up while the user types.
    """

    def __init__(
        self,
        owner: QObject,
        context: AppContext | None = None,
        *,
        retry: Callable[[], object] | None = None,
        in_turn: bool = False,
    ) -> None:
        self._owner, self._context, self._retry, self._in_turn = owner, context, retry, in_turn
        self._newest: _Call[Any] | None = None
        self._threads = 0

    @property
    def busy(self) -> bool:
        return self._newest is not None

    @property
    def progress(self) -> tuple[str, float | None]:
        """The step that the work reported last, and its fraction if that is known."""
        return self._newest.progress if self._newest else ("", None)

    def run(
        self,
        work: Callable[[], _T],
        done: Callable[[_T], object] | None = None,
        failed: OnError | None = None,
    ) -> None:
        """Start work that is too quick to stop. Without `failed`, a dialog shows its error."""
        self.run_job(lambda *_: work(), done, failed)

    def run_job(
        self,
        work: Callable[[Stop, ReportProgress], _T],
        done: Callable[[_T], object] | None = None,
        failed: OnError | None = None,
        *,
        ended: Callable[[], object] | None = None,
        cancelled: Callable[[], object] | None = None,
    ) -> None:
        """Start work that obeys Stop or reports progress.

        `ended` is called first however it ends, and then `done`, `failed` or `cancelled`.
        """
        self.abandon()
        call = self._newest = _Call(work, done, failed, ended, cancelled)
        if not (self._in_turn and self._threads):
            self._start(call)

    def cancel(self) -> None:
        """Ask the work to stop. If it is too late for that, its outcome is still delivered."""
        if self._newest:
            self._newest.stop.request()

    def abandon(self) -> None:
        """Ask the work to stop, and call none of its callbacks."""
        self.cancel()
        self._newest = None

    def ask_password(self, error: PasswordNeeded, then: Callable[[], object]) -> None:
        """Prompt for a server's password. `then` runs once the workbench has it."""
        from pgworkbench.gui.tasks.password import PasswordDialog

        assert self._context, "Only a task with a context can hand a password to the workbench."
        assert isinstance(self._owner, QWidget)
        PasswordDialog(self._owner, self._context, error, then).open()

    def _start(self, call: _Call[_T]) -> None:
        self._threads += 1
        submit(self._owner, lambda: call.work(call.stop, call.report), partial(self._finish, call))

    def _finish(self, call: _Call[_T], outcome: _T | Raised) -> None:
        self._threads -= 1
        if call is self._newest:
            self._newest = None
            self._deliver(call, outcome)
        elif self._in_turn and self._newest:
            self._start(self._newest)
        if isinstance(outcome, Raised) and not isinstance(
            outcome.error, WorkbenchError | Cancelled
        ):
            raise outcome.error

    def _deliver(self, call: _Call[_T], outcome: _T | Raised) -> None:
        if call.ended:
            call.ended()
        if not isinstance(outcome, Raised):
            if call.done:
                call.done(outcome)
        elif isinstance(outcome.error, WorkbenchError):
            self._fail(call, outcome.error)
        elif call.cancelled:
            call.cancelled()

    def _fail(self, call: _Call[Any], error: WorkbenchError) -> None:
        if call.failed:
            call.failed(error)
        if self._context and self._retry and isinstance(error, PasswordNeeded):
            self.ask_password(error, self._retry)
        elif not call.failed:
            show_error(self._owner if isinstance(self._owner, QWidget) else None, error)
