"""A page of the wizard with a field for each of some parameters."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QLineEdit, QPushButton, QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.controls import SCRIPT_FOLDER
from pgworkbench.domain.experiment.custom_kinds import (
    CustomVariants,
    Probes,
    SessionEvents,
    Variables,
)
from pgworkbench.domain.experiment.kinds import Choice, Flag, ListOf, ServerName
from pgworkbench.domain.experiment.params import Param
from pgworkbench.domain.experiment.request import Size
from pgworkbench.domain.experiment.sql_kinds import (
    Assignments,
    Scripts,
    Settings,
    SqlText,
    Variants,
)
from pgworkbench.domain.records.runs import SERVER
from pgworkbench.domain.records.tables import Table
from pgworkbench.experiments.questions.custom.params import DECIDE
from pgworkbench.experiments.questions.replay.params import CapturedTraffic
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.completer import SqlCompleter
from pgworkbench.gui.kit.controls import Segmented
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import STRETCH, Item, boxed, column, row, scrolled
from pgworkbench.gui.kit.surfaces import Card, Fold
from pgworkbench.gui.kit.tab_order import tab_stops
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard import editors
from pgworkbench.gui.wizard.custom.decide_editor import DecideEditor
from pgworkbench.gui.wizard.custom.events_editor import EventsEditor
from pgworkbench.gui.wizard.custom.probes_editor import ProbesEditor
from pgworkbench.gui.wizard.custom.try_panel import TryPanel
from pgworkbench.gui.wizard.custom.variables_editor import VariablesEditor
from pgworkbench.gui.wizard.custom.variants_editor import CustomVariantsEditor
from pgworkbench.gui.wizard.data_summary import DataSummary
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.draft_review import DraftReview
from pgworkbench.gui.wizard.estimate import EstimateCard
from pgworkbench.gui.wizard.field import LABEL_WIDTH, Field
from pgworkbench.gui.wizard.forms import Form
from pgworkbench.gui.wizard.knowledge import ServerKnowledge
from pgworkbench.gui.wizard.scripts.list_editor import ScriptListEditor
from pgworkbench.gui.wizard.scripts.saved_editor import SavedWorkloadEditor
from pgworkbench.gui.wizard.settings_editor import SettingsEditor

_SIZES = {
    Size.QUICK: "A short run, which shows only large effects.",
    Size.STANDARD: "A run that is long enough to decide on.",
    Size.FULL: "A long run, for figures that you will publish.",
}


class ParametersStep(QWidget):
    def __init__(
        self,
        context: AppContext,
        draft: Draft,
        preflight: DraftReview,
        knowledge: ServerKnowledge,
        form: Form,
    ) -> None:
        super().__init__()
        self._layout = form
        self._context, self._draft, self._knowledge = context, draft, knowledge
        self._refusal: WorkbenchError | None = None
        self.sizes = Segmented({s: s.capitalize() for s in Size}, draft.request.size, name="Size")
        self._size_note, self.banner = label(role="caption"), Banner()
        self.title = QLineEdit(draft.request.title, placeholderText=draft.experiment.question)
        self.title.setAccessibleName("Title in the library")
        self.fields = {
            p.name: Field(draft, p, self._editor(p), is_main=form.has_main and p is form.usual[0])
            for p in form.params
        }
        usual, advanced = (
            [self.fields[p.name] for p in each] for each in (form.usual, form.advanced)
        )
        self.advanced = Fold(form.more, boxed(column(*advanced, spacing=12)))
        size = boxed(column(_labelled("Size", self.sizes, (self._size_note, 1))))
        title = boxed(column(_labelled("Title", (self.title, 1), 40)))
        main: list[Item] = [(usual.pop(0), 1)] if form.has_main else []
        rows: tuple[Item, ...] = (
            (title, *usual, size) if form.piece else (*main, *usual, size, title)
        )
        self._form = Card(*rows, self.advanced, spacing=12, margins=(18, 8 if main else 18, 18, 14))
        for each in (size, title):
            each.setVisible(form.is_last)
        self.summary = DataSummary(draft, knowledge) if form.describes_data else None
        cards: list[Item] = [(self._form, 1)] if main else [self._form, STRETCH]
        cards = [self.summary, *cards] if self.summary else cards
        page = column(self.banner, (scrolled(boxed(column(*cards))), 1))
        self.trying = TryPanel(context, draft, form.piece) if form.piece else None
        if self.trying:
            page.addWidget(self.trying)
            self.trying.failed.connect(self._point_at)
            self.trying.tried.connect(self._show_tried)
        # SQL needs the room, and nothing tells the cost of the builder's before it has run.
        estimate = [EstimateCard(preflight)] if form.is_last and not form.piece else []
        self.setLayout(row((page, 1), *estimate, spacing=14))
        draft.edited.connect(self._show_title)
        self.sizes.changed.connect(draft.set_size)
        self.title.textEdited.connect(draft.set_title)
        draft.validated.connect(self._follow)
        preflight.changed.connect(lambda: self._show_usual_title(preflight))
        for field in self.fields.values():
            field.refresh()
        self._follow()

    def show_error(self, error: WorkbenchError) -> None:
        """Say why it cannot run, once the fields show the values that it had."""
        self._refusal = error
        self._follow()

    def focus_first(self) -> bool:
        """Give the first field the focus, and return whether there is one that can take it."""
        stops = [
            stop
            for field in self.fields.values()
            for stop in tab_stops(field.editor)
            if stop.isVisible()
        ]
        # Enter would press a button, and not go on.
        if first := next((each for each in stops if not isinstance(each, QPushButton)), None):
            first.setFocus()
        return first is not None

    def _show_usual_title(self, preflight: DraftReview) -> None:
        if plan := preflight.plan:
            from pgworkbench.engine.planning.subject import subject_of

            self.title.setPlaceholderText(subject_of(plan) or plan.experiment.question)
        elif preflight.error:
            self.title.setPlaceholderText(self._draft.experiment.question)

    def _follow(self) -> None:
        draft = self._draft
        # An edit of a preset would overwrite a given value that has not been shown yet.
        self._form.setEnabled(draft.has_values)
        self._size_note.setText(_SIZES[draft.request.size])
        if any(self.fields[p.name].problem for p in self._layout.advanced):
            self.advanced.set_open(True)
        self.advanced.setHidden(all(self.fields[p.name].isHidden() for p in self._layout.advanced))
        self.banner.hide()
        if draft.has_values and (error := self._refusal):
            self._refusal = None
            self.banner.show_message("bad", error.explanation, error.hint)
            self._point_at(error)
        # Such as a key of a file that this experiment does not have.
        known = {param.name for param in draft.params}
        if stray := next((each for each in draft.problems if each.name not in known), None):
            leave_out = ("Leave it out", partial(draft.unset, stray.name))
            is_of_targets = stray.name == SERVER and stray.name not in draft.given
            self.banner.show_error(stray, None if is_of_targets else leave_out)

    def _point_at(self, error: WorkbenchError) -> None:
        for field in self.fields.values():
            field.editor.show_problem(error)

    def _show_tried(self, table: Table) -> None:
        for editor in (field.editor for field in self.fields.values()):
            if isinstance(editor, ProbesEditor):
                editor.show_tried(table)

    def _show_title(self) -> None:
        if self.title.text().strip() != self._draft.request.title:
            self.title.setText(self._draft.request.title)

    def _custom_editor(self, param: Param[Any]) -> editors.Editor | None:
        match param.kind:
            case Variables():
                return VariablesEditor(is_named=self._layout.names_variables)
            case Probes():
                return ProbesEditor(self._draft)
            case SessionEvents():
                return EventsEditor()
            case CustomVariants():
                return CustomVariantsEditor(self._draft, lambda: self._knowledge.settings)
        return DecideEditor(self._draft) if param is DECIDE else None

    def _editor(self, param: Param[Any]) -> editors.Editor:
        match kind := param.kind:
            case Flag():
                return editors.FlagEditor(param)
            case Choice():
                return editors.ChoiceEditor(param, kind)
            case ListOf(item=Choice() as choice):
                return editors.LevelsEditor(param, choice)
            case ServerName():
                return self._server_editor(param)
            case SqlText():
                editor = editors.SqlTextEditor(param.label, kind.title)
                SqlCompleter(editor.editor, lambda: self._knowledge.columns)
                if any(each.name == SCRIPT_FOLDER.name for each in self._draft.params):
                    editor.needs_folder.connect(partial(self._draft.set, SCRIPT_FOLDER.name))
                return editor
            case CapturedTraffic():
                return SavedWorkloadEditor(self._context, is_replayed=True)
            case Scripts() | Variants():
                of_variants = isinstance(kind, Variants)
                scripts = ScriptListEditor(
                    self._context, self._draft, self._knowledge, of_variants=of_variants
                )
                if isinstance(kind, Variants) and kind.is_only_ddl:
                    scripts.offer_only_ddl()
                return scripts
            case Assignments():
                return SettingsEditor("parameter", dict)
            case Settings():
                return self._settings_editor(param)
        return self._custom_editor(param) or editors.LineEditor(param)

    def _server_editor(self, param: Param[Any]) -> editors.Editor:
        editor, bench = editors.ChoiceEditor(param, Choice(("",)), typed=True), self._context.bench
        Task(editor).run(
            lambda: Choice(tuple(profile.name for profile in bench.servers.all())),
            editor.offer,
            lambda _: None,
        )
        return editor

    def _settings_editor(self, param: Param[Any]) -> editors.Editor:
        knowledge, is_the_subject = self._knowledge, param.takes_other_names
        editor = SettingsEditor("setting", lambda: knowledge.settings, offers_usual=is_the_subject)

        def follow() -> None:
            editor.workload_writes = self._draft.writes
            editor.learn()

        editor.shown.connect(knowledge.want_settings)
        knowledge.settings_read.connect(follow)
        self._draft.validated.connect(follow)
        return editor


def _labelled(text: str, *items: Item) -> Item:
    name = label(text, "strong")
    name.setFixedWidth(LABEL_WIDTH)
    return row(name, *items)
