"""The frame of the wizard: its list of steps, and Back, Next and Run."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.request import Request
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import Segmented, button, icon_button
from pgworkbench.gui.kit.dialogs import choose_save_file, show_error
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.layout import PAGE_MARGINS, STRETCH, column, divider, row
from pgworkbench.gui.kit.surfaces import PageHeader
from pgworkbench.gui.kit.text import ElidedLabel, label
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.draft_review import DraftReview
from pgworkbench.gui.wizard.parameters_step import ParametersStep
from pgworkbench.gui.wizard.question_step import question_step
from pgworkbench.gui.wizard.review_step import ReviewStep
from pgworkbench.gui.wizard.servers_step import ServersStep
from pgworkbench.gui.wizard.steps import WizardStep

_STEPS = list(WizardStep)
_PATIENCE_MS = 600


class Wizard(QWidget):
    """The pages that lead from a request to a run. `left` asks for the gallery."""

    left = Signal()

    def __init__(
        self, context: AppContext, request: Request, step: WizardStep = WizardStep.QUESTION
    ) -> None:
        super().__init__()
        self._context, self.starting = context, False
        self.draft = Draft(request, self)
        self.preflight = DraftReview(context, self.draft, self)
        self.servers = ServersStep(context, self.draft, self.preflight)
        self.parameters = ParametersStep(context, self.draft, self.preflight)
        self.review = ReviewStep(self.preflight)
        experiment, self._pages = self.draft.experiment, QStackedWidget()
        for page in (question_step(experiment), self.servers, self.parameters, self.review):
            self._pages.addWidget(page)
        self.steps = Segmented(
            {each: f"{n}  {each.value}" for n, each in enumerate(_STEPS, 1)}, step, name="Steps"
        )
        self.back = button("Back", icon="chevron-left", on_click=partial(self._move, -1))
        self.next = button("Next", "primary", on_click=self._go_on)
        self.next.setMinimumWidth(110)
        self.save = button("Save as a file", "ghost", "file", self._choose_file)
        self._why, self._checking = (
            ElidedLabel(role="error"),
            label("Checking…", "muted", wrap=False),
        )
        # A check that ends sooner shows nothing, so that the foot does not flicker with each key.
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._patience.timeout.connect(self._update)
        self.draft.edited.connect(self._patience.start)
        leave = icon_button("close", "Back to the gallery", self.left.emit)
        header = PageHeader(
            experiment.question, f"{experiment.about.topic} · {experiment.id}", [leave]
        )
        foot = row(self.save, STRETCH, self._checking, self._why, 8, self.back, self.next)
        parts = (header, row(self.steps, STRETCH), (self._pages, 1), divider(), foot)
        self.setLayout(column(*parts, margins=(*PAGE_MARGINS[:3], 14)))
        self.steps.changed.connect(self._show_step)
        for source in (
            self.draft.validated,
            self.preflight.changed,
            self.review.names.changed,
        ):
            source.connect(self._update)
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self.next.click)
        QShortcut(QKeySequence.StandardKey.Save, self).activated.connect(self.save.click)
        self._patience.start()
        self._show_step(step)

    @property
    def step(self) -> WizardStep:
        return _STEPS[self._pages.currentIndex()]

    def show_error(self, error: WorkbenchError) -> None:
        """Why a run of this draft could not begin."""
        self.parameters.show_error(error)

    def showEvent(self, event: QShowEvent) -> None:
        self.next.setFocus()

    def _show_step(self, step: WizardStep) -> None:
        self._pages.setCurrentIndex(_STEPS.index(step))
        self.preflight.want_review(step in (WizardStep.SERVERS, WizardStep.REVIEW))
        self._update()

    def _move(self, by: int) -> None:
        position = _STEPS.index(self.step) + by
        if position < 0:
            self.left.emit()
        else:
            self.steps.set_value(_STEPS[position])

    def _update(self) -> None:
        problems, last = self.draft.problems, self.step is WizardStep.REVIEW
        is_waiting = not (self._patience.isActive() or self.preflight.plan or self.preflight.error)
        self._checking.setVisible(is_waiting)
        is_outdated = is_waiting and self.draft.is_validating
        wrong = self.step is WizardStep.PARAMETERS and bool(problems) and not is_outdated
        self._why.setText(problems[0].message if wrong else "")
        self.next.setText(("Queue it" if self._context.running else "Run") if last else "Next")
        focused = self.next.hasFocus() or (
            last
            and not self.next.isEnabled()
            and self.steps.isAncestorOf(self.focusWidget() or self)
        )
        self.next.setEnabled(self.review.may_run and not self.starting if last else not wrong)
        if focused:
            # A button that is switched off while the servers are checked loses the focus.
            (self.next if self.next.isEnabled() else self.steps.buttons[self.step]).setFocus()
        self.save.setEnabled(self.preflight.plan is not None)

    def _go_on(self) -> None:
        bench, review, request = self._context.bench, self.preflight.review, self.draft.request
        if self.step is not WizardStep.REVIEW:
            self._move(1)
        elif review:
            self.starting = True
            self._update()
            context = self._context
            # Owned by the context: a run must be followed, whatever closes meanwhile.
            Task(context).run(
                lambda: bench.experiments.start(review.plan, review.production),
                lambda job: context.follow(job, request),
                self._not_started,
            )

    def _not_started(self, error: WorkbenchError) -> None:
        self.starting = False
        self._update()
        show_error(self, error)

    def _choose_file(self) -> None:
        name, kinds = f"{self.draft.experiment.id}.toml", "Experiment files (*.toml)"
        choose_save_file(self, "Save the experiment", name, kinds, self._save)

    def _save(self, path: Path) -> None:
        bench, request = self._context.bench, self.draft.request
        Task(self).run(
            lambda: bench.experiments.save(bench.experiments.plan(request), path),
            lambda _: Toast(self, f"Saved {path.name}."),
        )
