"""The plan and the servers' checks for a draft, made in the background."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import PasswordNeeded, WorkbenchError
from pgworkbench.domain.stop import Stop
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.servers.password import ask_password
from pgworkbench.gui.tasks import Latest
from pgworkbench.gui.wizard.draft import Draft

if TYPE_CHECKING:
    from pgworkbench.engine.planning.plan import Plan
    from pgworkbench.engine.preflight.review import Review
    from pgworkbench.measure.catalog.suggested_values import SuggestedValues

_TYPING_PAUSE_MS = 200


class DraftReview(QObject):
    """While `plan` or `review` is None, it is being made or `error` says why there is none."""

    changed = Signal()

    def __init__(self, context: AppContext, draft: Draft, owner: QWidget) -> None:
        super().__init__(owner)
        self._context, self.draft, self._owner = context, draft, owner
        self.plan: Plan | None = None
        self.review: Review | None = None
        self.error: WorkbenchError | None = None
        # From the last server that answered; they outlast the review that brought them.
        self.offers: dict[str, SuggestedValues] = {}
        self._with_servers = False
        self._reviewing = False
        self._plans, self._reviews, self._stop = Latest(self), Latest(self), Stop()
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._make_plan)
        draft.changed.connect(self.restart)
        self._make_plan()

    def want_review(self, wanted: bool) -> None:
        """A review reaches every server, which is too much for each keystroke."""
        self._with_servers = wanted
        self._check()

    def restart(self) -> None:
        self.abandon()
        self.plan = self.review = self.error = None
        self._pause.start()
        self.changed.emit()

    def abandon(self) -> None:
        self._pause.stop()
        self._stop.request()
        self._plans.forget()
        self._reviews.forget()
        self._stop, self._reviewing = Stop(), False

    def _make_plan(self) -> None:
        bench, request = self._context.bench, self.draft.request
        self._plans.run(lambda: bench.experiments.plan(request), self._planned, self._failed)

    def _planned(self, plan: "Plan") -> None:
        self.plan = plan
        self.changed.emit()
        self._check()

    def _check(self) -> None:
        bench, plan, stop = self._context.bench, self.plan, self._stop
        if plan and self._with_servers and not self._reviewing:
            self._reviewing = True
            # Starting a sandbox now would disturb the run that is being measured.
            calm = not self._context.running
            self._reviews.run(
                lambda: bench.experiments.review(plan, stop, start_sandboxes=calm),
                self._reviewed,
                self._failed,
            )

    def _reviewed(self, review: "Review") -> None:
        self.review = review
        self.offers = next(
            (server.suggested_values for server in review.servers if server.suggested_values),
            self.offers,
        )
        self.changed.emit()

    def _failed(self, error: WorkbenchError) -> None:
        self.error = error
        self.changed.emit()
        if isinstance(error, PasswordNeeded):
            ask_password(self._owner, self._context, error, self.restart)
