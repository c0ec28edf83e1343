"""Going on with a run that did not finish, after the same review as a new one."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import PasswordNeeded, TrustNeeded, WorkbenchError
from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.stop import Stop
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.dialogs import Dialog, confirm, show_error
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.servers.typed_names import TypedNames
from pgworkbench.gui.tasks.progress import show_progress
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.trust_card import TrustCard

if TYPE_CHECKING:
    from pgworkbench.engine.preflight.review import Review


def resume(parent: QWidget, context: AppContext, run_id: int, *, trusted: bool = False) -> None:
    """Check the run's servers again, and then ask whether to go on with it."""
    bench, again = context.bench, partial(resume, parent, context, run_id, trusted=trusted)

    def check(stop: Stop, _: ReportProgress) -> tuple["Review", Run]:
        plan, run = bench.experiments.plan_resume(run_id, trusted=trusted)
        review = bench.experiments.review(plan, stop, start_sandboxes=False)
        stop.check()
        if review.blocker:
            raise review.blocker
        return review, run

    def failed(error: WorkbenchError) -> None:
        if isinstance(error, TrustNeeded):
            confirm(
                parent, "Trust this run?", error.message, "I trust it", partial(again, trusted=True)
            )
        elif not isinstance(error, PasswordNeeded):
            show_error(parent, error, "The run cannot be resumed")

    task = Task(parent, context, retry=again)
    task.run_job(
        check, lambda found: ResumeDialog(parent, context, *found, trusted=trusted).open(), failed
    )
    show_progress(parent, task, "Checking the servers")


class ResumeDialog(Dialog):
    """The review before a run is resumed.

    It shows the SQL, since the run may have come in somebody else's bundle.
    """

    def __init__(
        self,
        parent: QWidget,
        context: AppContext,
        review: "Review",
        run: Run,
        *,
        trusted: bool = False,
    ) -> None:
        from pgworkbench.workbench.review_text import review_text

        lead = label(
            "It goes on from its last finished round, on data that is made afresh.", "muted"
        )
        text = CodeView(review_text(review, with_script=True), sql=False, max_lines=16)
        super().__init__(parent, f"Resume run {run.header.id}?", lead, text, action="Resume")
        self.setMinimumWidth(720)
        self._allowed = not review.plan.asks
        self.trust = TrustCard()
        self.body.insertWidget(1, self.trust)
        self.trust.show_plan(review.plan, None, trusted=trusted)
        self.trust.changed.connect(self.reject)
        self.trust.changed.connect(lambda now: resume(parent, context, run.header.id, trusted=now))
        self.names = TypedNames()
        self.body.addWidget(self.names)
        self.names.ask_for(review.production)
        self.names.changed.connect(self._typed)
        self._typed()
        bench = context.bench
        self.accepted.connect(
            lambda: Task(context).run(
                lambda: bench.experiments.resume(review.plan, run, review.production),
                lambda job: context.follow(job),
            )
        )

    def _typed(self) -> None:
        self.ok.setEnabled(self._allowed and self.names.confirmed)
