"""Step 3: the size, and a field for each parameter."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QLineEdit, QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.controls import SCRIPT_FOLDER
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
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import Segmented
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import STRETCH, Item, boxed, column, divider, row, scrolled
from pgworkbench.gui.kit.surfaces import Card, Fold
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard import editors
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.draft_review import DraftReview
from pgworkbench.gui.wizard.estimate import EstimateCard
from pgworkbench.gui.wizard.field import LABEL_WIDTH, Field
from pgworkbench.gui.wizard.scripts.list_editor import ScriptListEditor
from pgworkbench.gui.wizard.settings_editor import SettingsEditor
from pgworkbench.gui.wizard.statement_picker import StatementPicker

_SIZES = {
    Size.QUICK: "A first look, which shows only large effects.",
    Size.STANDARD: "Enough to decide on.",
    Size.FULL: "The published size, or one large enough to publish.",
}


class ParametersStep(QWidget):
    def __init__(self, context: AppContext, draft: Draft, preflight: DraftReview) -> None:
        super().__init__()
        self._context, self._draft, self._preflight = context, draft, preflight
        self._refusal: WorkbenchError | None = None
        self.sizes = Segmented({s: s.capitalize() for s in Size}, draft.request.size, name="Size")
        self._size_note, self.banner = label(role="caption"), Banner()
        self.title = QLineEdit(draft.request.title, placeholderText=draft.experiment.question)
        self.title.setAccessibleName("Title in the library")
        self.fields = {p.name: Field(draft, p, self._editor(p)) for p in draft.params}
        usual, advanced = (
            [self.fields[p.name] for p in draft.params if p.advanced is wanted]
            for wanted in (False, True)
        )
        self.advanced = Fold("More options", boxed(column(*advanced, spacing=12)))
        size = _labelled("Size", self.sizes, (self._size_note, 1))
        self._form = Card(
            size,
            divider(),
            *usual,
            _labelled("Title", (self.title, 1), 40),
            self.advanced,
            spacing=12,
            margins=18,
        )
        page = scrolled(boxed(column(self._form, STRETCH)))
        self.setLayout(
            row((column(self.banner, (page, 1)), 1), EstimateCard(preflight), spacing=14)
        )
        self.sizes.changed.connect(draft.set_size)
        self.title.textEdited.connect(draft.set_title)
        draft.validated.connect(self._follow)
        for field in self.fields.values():
            field.refresh()
        self._follow()

    def show_error(self, error: WorkbenchError) -> None:
        """Say why a run did not start, once the fields show the values that it had."""
        self._refusal = error
        self._follow()

    def _follow(self) -> None:
        draft = self._draft
        # An edit of a preset would overwrite a given value that has not been shown yet.
        self._form.setEnabled(draft.has_values)
        self._size_note.setText(_SIZES[draft.request.size])
        if any(self.fields[p.name].problem for p in draft.params if p.advanced):
            self.advanced.set_open(True)
        self.banner.hide()
        if draft.has_values and (error := self._refusal):
            self._refusal = None
            self.banner.show_message(
                "bad", f"The run did not start. {error.explanation}", error.hint
            )
            for field in self.fields.values():
                field.editor.show_problem(error)
        # Such as a key of a file that this experiment does not have.
        if stray := next((each for each in draft.problems if each.name not in self.fields), None):
            leave_out = ("Leave it out", partial(draft.unset, stray.name))
            is_of_targets = stray.name == SERVER and stray.name not in draft.given
            self.banner.show_error(stray, None if is_of_targets else leave_out)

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
                if any(each.name == SCRIPT_FOLDER.name for each in self._draft.params):
                    editor.needs_folder.connect(partial(self._draft.set, SCRIPT_FOLDER.name))
                return editor
            case Scripts() | Variants():
                return ScriptListEditor(self._pick, of_variants=isinstance(kind, Variants))
            case Assignments():
                return SettingsEditor("parameter", dict)
            case Settings():
                return SettingsEditor("setting", lambda: self._preflight.suggested_values)
        return editors.LineEditor(param)

    def _server_editor(self, param: Param[Any]) -> editors.Editor:
        editor, bench = editors.ChoiceEditor(param, Choice(("",)), typed=True), self._context.bench
        Task(editor).run(
            lambda: Choice(tuple(profile.name for profile in bench.servers.all())),
            editor.offer,
            lambda _: None,
        )
        return editor

    def _pick(self, then: Callable[[Sequence[str]], None]) -> None:
        server = next((t.name for t in self._draft.targets if t.kind == "server"), "")
        StatementPicker(self, self._context, server, then).open()


def _labelled(text: str, *items: Item) -> Item:
    name = label(text, "strong")
    name.setFixedWidth(LABEL_WIDTH)
    return row(name, *items)
