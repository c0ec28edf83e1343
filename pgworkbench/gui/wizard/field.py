"""One parameter in the form: its label, its editor, and its help or its error."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from pgworkbench.domain.experiment.params import Param, ValueProblem
from pgworkbench.gui.kit.controls import icon_button
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.layout import STRETCH, column, row
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.kit.theme import restyle
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.editors import Editor

LABEL_WIDTH = 150
_NOTHING = object()


class Field(QWidget):
    """A parameter's row of the form. It shows the preset until the user changes it.

    The field that `is_main` has its page's whole width and its spare height, and needs no label.
    """

    def __init__(
        self, draft: Draft, param: Param[Any], editor: Editor, *, is_main: bool = False
    ) -> None:
        super().__init__()
        self._draft, self._param, self.editor = draft, param, editor
        self._shown: object = _NOTHING
        self._typed: object = _NOTHING
        self.note = label(role="caption", selectable=True)
        self.reset = icon_button("undo", f"Use the preset for {param.label}", self._reset)
        policy = self.reset.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.reset.setSizePolicy(policy)
        if is_main:
            self.setLayout(column(row((self.note, 1), self.reset), (editor, 1), spacing=2))
        else:
            name = label(param.label, "strong")
            name.setFixedWidth(LABEL_WIDTH)
            middle = column(editor, self.note, STRETCH, spacing=3)
            left, right = column(7, name, STRETCH, spacing=0), column(self.reset, STRETCH)
            self.setLayout(row(left, (middle, 1), right))
        editor.edited.connect(self._edited)
        draft.validated.connect(self.refresh)

    @property
    def problem(self) -> ValueProblem | None:
        return next((p for p in self._draft.problems if p.name == self._param.name), None)

    def refresh(self) -> None:
        draft, param = self._draft, self._param
        self.setHidden(bool(param.applies and not param.applies(draft.values)))
        given, value = param.name in draft.given, draft.values[param]
        # What the user is typing is never written over, even where it does not parse yet.
        typed = given and draft.given[param.name] is self._typed
        if self._shown is _NOTHING or (not typed and value != self._shown):
            self.editor.show_value(value)
        self._shown = value
        self.reset.setVisible(given)
        # What the user has not touched yet is still to be done, and no mistake of theirs.
        urgency = "error" if self.editor.is_touched or draft.request.origin else "todo"
        text, role = (str(self.problem), urgency) if self.problem else (param.help, "caption")
        self.editor.show_problem(self.problem)
        self.note.setText(text)
        self.note.setHidden(not text)
        if self.note.property("role") != role:
            restyle(self.note, role=role)

    def _edited(self) -> None:
        self._typed = self.editor.raw()
        self._draft.set(self._param.name, self._typed)

    def _reset(self) -> None:
        name = self._param.name
        undo = partial(self._draft.set, name, self._draft.given.get(name))
        self._shown = self._typed = _NOTHING
        self._draft.unset(name)
        Toast(self, f"{self._param.label} is back at its preset.", ("Undo", undo))
