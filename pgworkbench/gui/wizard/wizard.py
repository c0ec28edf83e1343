"""The frame of the wizard: its list of steps, and Back, Next and Run."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QApplication, QStackedWidget, QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.params import ValueProblem
from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.runs import SERVER
from pgworkbench.experiments.catalog import find_experiment
from pgworkbench.experiments.questions.custom import params as custom
from pgworkbench.experiments.shared.workload import VARIANTS
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import Segmented, button, icon_button
from pgworkbench.gui.kit.dialogs import choose_save_file, confirm, show_error
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.layout import PAGE_MARGINS, STRETCH, column, divider, row
from pgworkbench.gui.kit.surfaces import PageHeader
from pgworkbench.gui.kit.tab_order import chain_tab_order
from pgworkbench.gui.kit.text import ElidedLabel, label
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.custom.saving import EXPERIMENT_FILES, SaveDialog, hand_over
from pgworkbench.gui.wizard.custom.start_step import StartStep, saved_step
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.draft_review import DraftReview
from pgworkbench.gui.wizard.forms import Form, builder_forms, guided_forms, plain_forms, saved_forms
from pgworkbench.gui.wizard.knowledge import ServerKnowledge
from pgworkbench.gui.wizard.parameters_step import ParametersStep
from pgworkbench.gui.wizard.question_step import question_step
from pgworkbench.gui.wizard.review_step import ReviewStep
from pgworkbench.gui.wizard.servers_step import ServersStep
from pgworkbench.gui.wizard.steps import WizardStep
from pgworkbench.gui.wizard.try_bar import TryBar
from pgworkbench.workbench.hand_offs import is_guided
from pgworkbench.workbench.values import unchecked_values

_PATIENCE_MS = 600


class Wizard(QWidget):
    """The pages that lead from a request to a run.

    A custom experiment gets the builder's pages. One that was `saved` in a file gets a page of its
    variables instead, unless it is `to_edit`.
    """

    # They ask for the gallery, for a wizard of another request, and for the builder of this one.
    left = Signal()
    replaced = Signal(object)
    edit_wanted = Signal(object)

    def __init__(
        self,
        context: AppContext,
        request: Request,
        step: WizardStep = WizardStep.QUESTION,
        *,
        saved: Path | None = None,
        to_edit: bool = False,
    ) -> None:
        super().__init__()
        self._context, self.starting, self._saved = context, False, saved
        is_custom = find_experiment(request.experiment).id == custom.ID
        self._is_builder = is_custom and (to_edit or not saved)
        self.draft = Draft(with_example_spelt_out(request) if is_custom else request, self)
        self._first_values = self.draft.given
        self.preflight = DraftReview(context, self.draft, self)
        self.knowledge = ServerKnowledge(context, self.draft, self.preflight, self)
        self.forms = {
            each: ParametersStep(context, self.draft, self.preflight, self.knowledge, form)
            for each, form in self._forms(is_custom).items()
        }
        self.fields = {n: field for form in self.forms.values() for n, field in form.fields.items()}
        self.servers = ServersStep(context, self.draft, self.preflight, self.fields)
        self.review = ReviewStep(context, self.preflight)
        for part in (self.review.sql_check, self.review.findings, self.servers.findings):
            part.fix_wanted.connect(self.show_error)
        self.first = self._first_page(is_custom)
        pages = {WizardStep.QUESTION: self.first, WizardStep.SERVERS: self.servers, **self.forms}
        pages[WizardStep.REVIEW] = self.review
        experiment, self._pages, self.order = self.draft.experiment, QStackedWidget(), list(pages)
        for page in pages.values():
            self._pages.addWidget(page)
        step = step if step in pages else next(iter(self.forms))
        self.steps = Segmented(
            {each: f"{n}  {each.value}" for n, each in enumerate(pages, 1)}, step, name="Steps"
        )
        self.back = button("Back", icon="chevron-left", on_click=partial(self._move, -1))
        self.next = button("Next", "primary", on_click=self._go_on)
        self.next.setMinimumWidth(110)
        self.save = button("Save as a file", "ghost", "file", self._choose_file)
        self.keep = button("Save to My experiments", "ghost", "star", self._keep)
        self._why, self._checking = (
            ElidedLabel(role="caption"),
            label("Checking…", "muted", wrap=False),
        )
        # A check that ends sooner shows nothing, so that the foot does not flicker with each key.
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._patience.timeout.connect(self._update)
        self.draft.edited.connect(self._patience.start)
        leave = icon_button("close", "Back to the gallery", self.left.emit)
        title = (is_custom and request.title) or experiment.question
        header = PageHeader(title, f"{experiment.about.topic} · {experiment.id}", [leave])
        foot = row(
            self.keep, self.save, STRETCH, self._checking, self._why, 8, self.back, self.next
        )
        parts = (header, row(self.steps, STRETCH), (self._pages, 1), divider(), foot)
        self.setLayout(column(*parts, margins=(*PAGE_MARGINS[:3], 14)))
        self.keep.setVisible(is_custom)
        self.steps.changed.connect(self._show_step)
        for source in (
            self.draft.validated,
            self.preflight.changed,
            self.review.names.changed,
        ):
            source.connect(self._update)
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self.next.click)
        QShortcut(QKeySequence.StandardKey.Save, self).activated.connect(self.save.click)
        if not self.draft.has_values:
            self.draft.validated.connect(self._take_focus, Qt.ConnectionType.SingleShotConnection)
        self._patience.start()
        self._show_step(step)

    @property
    def step(self) -> WizardStep:
        return self.order[self._pages.currentIndex()]

    def show_error(self, error: WorkbenchError) -> None:
        """Show why this draft cannot run, at the field that is to blame."""
        is_of_servers = isinstance(error, ValueProblem) and error.name == SERVER
        step = WizardStep.SERVERS if is_of_servers else self._step_of(error)
        self.steps.set_value(step)
        # A field shows its own problem.
        if step in self.forms and error not in self.draft.problems:
            self.forms[step].show_error(error)

    def abandon(self) -> None:
        """Stop its work in the background, since it is about to be closed."""
        self.preflight.abandon()
        self.knowledge.abandon()
        for bar in self.findChildren(TryBar):
            bar.rest()

    def showEvent(self, event: QShowEvent) -> None:
        self._take_focus()

    def focusNextPrevChild(self, forwards: bool) -> bool:
        chain_tab_order(self)
        return super().focusNextPrevChild(forwards)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter in a field goes on, as in any form."""
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and self.step in self.forms and not QApplication.activePopupWidget():
            self.next.click()
        else:
            super().keyPressEvent(event)

    def _take_focus(self) -> None:
        """Begin in the page's first field, so that Tab leads through the form and then to Next."""
        if not (self.step in self.forms and self.forms[self.step].focus_first()):
            self.next.setFocus()

    def _forms(self, is_custom: bool) -> dict[WizardStep, Form]:
        params = self.draft.params
        if self._is_builder:
            return builder_forms(params)
        if is_custom:
            return saved_forms(params, self.draft.given)
        return guided_forms(params) if is_guided(self.draft.experiment) else plain_forms(params)

    def _first_page(self, is_custom: bool) -> QWidget:
        if self._is_builder:
            start = StartStep(self._context, self.draft)
            start.chosen.connect(self._start_from)
            return start
        if is_custom:
            return saved_step(self.draft.request, lambda: self.edit_wanted.emit(self.draft.request))
        return question_step(self.draft.experiment)

    def _start_from(self, request: Request) -> None:
        start = partial(self.replaced.emit, request)
        if self.draft.given == self._first_values:
            start()
        else:
            text = "What you have changed in this experiment is lost, unless you have saved it."
            confirm(self, "Start again from there?", text, "Start again", start, danger=True)

    def _step_of(self, error: WorkbenchError) -> WizardStep:
        """The page with the field that an error is about, or else the first page of fields."""
        name = error.name if isinstance(error, ValueProblem) else ""
        if error.place and not name:
            is_probe = error.place.script.startswith("probe ")
            name = custom.PROBES.name if is_probe else error.place.script
            # A variant's SQL is called by the variant's name, and its DDL by that and `, setup`.
            variants = [each.name for each in self.draft.values.get(VARIANTS, ())]
            is_variant = name in variants or name.rpartition(", ")[0] in variants
            name = VARIANTS.name if is_variant else name
        found = (step for step, form in self.forms.items() if name in form.fields)
        return next(found, next(iter(self.forms)))

    def _show_step(self, step: WizardStep) -> None:
        self._pages.setCurrentIndex(self.order.index(step))
        is_last = step is WizardStep.REVIEW
        self.preflight.want_review(is_last or step is WizardStep.SERVERS, with_sql=is_last)
        self._take_focus()
        self._update()

    def _move(self, by: int) -> None:
        position = self.order.index(self.step) + by
        if position < 0:
            self.left.emit()
        else:
            self.steps.set_value(self.order[position])

    def _update(self) -> None:
        problems, last = self.draft.problems, self.step is WizardStep.REVIEW
        is_waiting = not (self._patience.isActive() or self.preflight.plan or self.preflight.error)
        self._checking.setVisible(is_waiting)
        is_outdated = is_waiting and self.draft.is_validating
        # What a later page has yet to give is no error here.
        reached = self.order[: self.order.index(self.step) + 1]
        problems = [each for each in problems if self._step_of(each) in reached]
        shown = self.step in self.forms and bool(problems) and not is_outdated
        self._why.setText(self._pointer_to(problems[0]) if shown else "")
        # In the builder, what mends it may lie on a later page.
        wrong = shown and not self._is_builder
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
        for each in (self.save, self.keep):
            each.setEnabled(self.preflight.plan is not None)

    def _pointer_to(self, problem: ValueProblem) -> str:
        """Why Next is off. The problem itself stands at its field, and is not said twice."""
        if problem.name not in self.fields:
            return problem.message
        step = self._step_of(problem)
        return (
            "Complete this step to go on." if step is self.step else f"Complete {step.value} first."
        )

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
                lambda: bench.experiments.start(review.plan, review.production, keeps_refusal=True),
                lambda job: context.follow(job, request),
                self._not_started,
            )

    def _not_started(self, error: WorkbenchError) -> None:
        self.starting = False
        self._update()
        show_error(self, error)

    def _choose_file(self) -> None:
        if self.draft.experiment.id == custom.ID:
            hand_over(self, self._context, self.draft.request)
        else:
            name = f"{self.draft.experiment.id}.toml"
            choose_save_file(self, "Save the experiment", name, EXPERIMENT_FILES, self._save)

    def _keep(self) -> None:
        SaveDialog(self, self._context, self.draft.request, self._saved, self._kept).open()

    def _kept(self, request: Request, path: Path) -> None:
        self._saved = path
        self.draft.set_title(request.title)
        self.draft.set(custom.DESCRIPTION.name, request.values[custom.DESCRIPTION.name])
        self._first_values = self.draft.given
        Toast(self, "Saved. It now stands in the gallery, under My experiments.")

    def _save(self, path: Path) -> None:
        bench, request = self._context.bench, self.draft.request
        Task(self).run(
            lambda: bench.experiments.save(bench.experiments.plan(request), path),
            lambda _: Toast(self, f"Saved {path.name}."),
        )


def with_example_spelt_out(request: Request) -> Request:
    """A custom request that gives the built-in example's values, if it has none of its own.

    As presets they would all vanish at the first edit.
    """
    if not custom.DEFINING.isdisjoint(request.values):
        return request
    values = unchecked_values(find_experiment(custom.ID), replace(request, values={}))
    shown = (custom.VARIABLES, custom.SETUP, custom.WORK, custom.PROBES, custom.DECIDE)
    example = {param.name: values.dumped(param) for param in shown}
    return replace(request, values={**example, **request.values})
