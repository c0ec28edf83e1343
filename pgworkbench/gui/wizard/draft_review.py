"""The plan and the servers' checks for a draft, made in the background."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.request import Request
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.workbench.bench import Workbench

if TYPE_CHECKING:
    from pgworkbench.engine.planning.estimate import CostEstimate
    from pgworkbench.engine.planning.plan import Plan
    from pgworkbench.engine.preflight.review import Review
    from pgworkbench.workbench.previews import SqlCheck

_TYPING_PAUSE_MS = 200


class DraftReview(QObject):
    """A draft's plan, estimate, review and check of its SQL, which are made anew after each edit.

    While one is None, it is being made or `error` says why there is none.
    """

    changed = Signal()

    def __init__(self, context: AppContext, draft: Draft, owner: QWidget) -> None:
        super().__init__(owner)
        self._context, self.draft = context, draft
        self.plan: Plan | None = None
        self.estimate: CostEstimate | None = None
        self.review: Review | None = None
        self.error: WorkbenchError | None = None
        self.sql_check: SqlCheck | None = None
        self._wants_review = self._wants_sql_check = False
        self._planning = Task(owner, context, retry=self.restart, in_turn=True)
        self._reviewing = Task(owner, context, retry=self.restart)
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._make_plan)
        draft.edited.connect(self.restart)
        # Not at once: the fields show the new values first, and planning would slow that down.
        draft.validated.connect(self._pause.start)
        self._make_plan()

    def want_review(self, wanted: bool, *, with_sql: bool = False) -> None:
        """Turn reviews on or off. One reaches every server, which is too much for each key."""
        self._wants_review, self._wants_sql_check = wanted, with_sql
        self._make_review()
        self._check_sql()

    def take_sql_check(self, check: "SqlCheck") -> None:
        self.sql_check = check
        self.changed.emit()

    def restart(self) -> None:
        self.abandon()
        self.plan = self.estimate = self.review = self.sql_check = self.error = None
        self._pause.start()
        self.changed.emit()

    def abandon(self) -> None:
        self._pause.stop()
        self._planning.abandon()
        self._reviewing.abandon()

    def _make_plan(self) -> None:
        if self.draft.is_validating:
            return
        if self.draft.problems:
            self._failed(self.draft.problems[0])
        else:
            work = partial(_plan_and_estimate, self._context.bench, self.draft.request)
            self._planning.run(work, self._planned, self._failed)

    def _planned(self, found: "tuple[Plan, CostEstimate]") -> None:
        self.plan, self.estimate = found
        self.changed.emit()
        self._make_review()

    def _make_review(self) -> None:
        bench, plan = self._context.bench, self.plan
        if plan and self._wants_review and not (self.review or self.error or self._reviewing.busy):
            # Starting a sandbox now would disturb the run that is being measured.
            calm = not self._context.running
            self._reviewing.run_job(
                lambda stop, _: bench.experiments.review(plan, stop, start_sandboxes=calm),
                self._reviewed,
                self._failed,
            )

    def _reviewed(self, review: "Review") -> None:
        self.review, self.estimate = review, review.estimate
        self.changed.emit()
        self._check_sql()

    def _check_sql(self) -> None:
        bench, review, calm = self._context.bench, self.review, not self._context.running
        if review and self._wants_sql_check and not (self.sql_check or self._reviewing.busy):
            self._reviewing.run_job(
                lambda stop, _: bench.previews.check(review, stop, reaches_servers=calm),
                self.take_sql_check,
                self._failed,
            )

    def _failed(self, error: WorkbenchError) -> None:
        self.error = error
        self.changed.emit()


def _plan_and_estimate(bench: Workbench, request: Request) -> "tuple[Plan, CostEstimate]":
    from pgworkbench.engine.planning.estimate import estimate_run

    plan = bench.experiments.plan(request)
    return plan, estimate_run(plan)
