"""Going on with a run that did not finish, after the same review as a new one."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import PasswordNeeded, TrustNeeded, WorkbenchError
from pgworkbench.domain.records.runs import Run
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.dialogs import Dialog, confirm, show_error
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.servers.password import ask_password
from pgworkbench.gui.servers.typed_names import TypedNames
from pgworkbench.gui.tasks import background
from pgworkbench.gui.wizard.trust_card import TrustCard

if TYPE_CHECKING:
    from pgworkbench.engine.preflight.review import Review


def resume(parent: QWidget, context: AppContext, run_id: int, *, trusted: bool = False) -> None:
    bench, again = context.bench, partial(resume, parent, context, run_id, trusted=trusted)

    def look() -> tuple["Review", Run]:
        plan, run = bench.experiments.plan_resume(run_id, trusted=trusted)
        review = bench.experiments.review(plan, start_sandboxes=False)
        if review.blocker:
            raise review.blocker
        return review, run

    def failed(error: WorkbenchError) -> None:
        if isinstance(error, PasswordNeeded):
            ask_password(parent, context, error, again)
        elif isinstance(error, TrustNeeded):
            confirm(
                parent, "Trust this run?", error.message, "I trust it", partial(again, trusted=True)
            )
        else:
            show_error(parent, error, "The run cannot be resumed")

    Toast(parent, "Checking the servers…", seconds=1)
    background(
        parent,
        look,
        lambda found: ResumeDialog(parent, context, *found, trusted=trusted).open(),
        failed,
    )


class ResumeDialog(Dialog):
    """It shows the SQL, since the run may have come in somebody else's bundle."""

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
            lambda: background(
                context,
                lambda: bench.experiments.resume(review.plan, run, review.production),
                lambda job: context.follow(job),
            )
        )

    def _typed(self) -> None:
        self.ok.setEnabled(self._allowed and self.names.confirmed)
