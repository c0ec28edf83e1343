"""An editor for each kind of value. It hands back raw text or data, which the kind then judges."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QSizePolicy, QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.kinds import Choice, Kind, ListOf, PathName, Text
from pgworkbench.domain.experiment.params import Param, ValueProblem
from pgworkbench.domain.records.scripts import Script
from pgworkbench.gui.kit.code import SqlEditor
from pgworkbench.gui.kit.controls import icon_button
from pgworkbench.gui.kit.dialogs import choose_file
from pgworkbench.gui.kit.layout import STRETCH, FlowLayout, column, row
from pgworkbench.gui.kit.path_field import PathField
from pgworkbench.gui.kit.plain_text import LONGEST_LINE
from pgworkbench.gui.kit.text import label, plain_caption, set_tooltip
from pgworkbench.gui.kit.theme import restyle
from pgworkbench.gui.tasks.progress import show_progress
from pgworkbench.gui.tasks.task import Task

_TOO_LONG = (
    f"A line has over {LONGEST_LINE:,} characters, so it is shown cut and cannot be edited here. "
    "All of it is used. To change it, select all and delete it or paste over it."
)


class Editor(QWidget):
    """The editor of one value. `edited` is for the user's changes, never for `show_value`."""

    edited = Signal()
    # Whether the user has changed anything in it.
    is_touched = False

    def raw(self) -> object:
        raise NotImplementedError

    def show_value(self, value: Any) -> None:
        raise NotImplementedError

    def show_problem(self, problem: WorkbenchError | None) -> None:
        """Point at what is wrong, where the editor can; None when nothing is."""

    def changed(self, *_: object) -> None:
        self.is_touched = True
        self.edited.emit()


class Picker(QComboBox):
    """The wheel scrolls the page, and does not change a value on the way."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(12)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class LineEditor(Editor):
    def __init__(self, param: Param[Any]) -> None:
        super().__init__()
        self._name = param.name
        self._kind: Kind[Any] = param.kind
        if isinstance(param.kind, PathName):
            path = PathField(param.label, folder=param.kind.folder)
            path.edited.connect(self.changed)
            self.field = path.field
            self.setLayout(row(path))
        else:
            self.field = QLineEdit()
            self.field.setAccessibleName(param.label)
            self.field.textEdited.connect(self.changed)
            is_short = not isinstance(param.kind, Text | ListOf)
            self.setLayout(row(self.field, STRETCH) if is_short else row(self.field))
        set_tooltip(self.field, f"{param.name}: {param.kind.describe()}")
        self.field.setPlaceholderText(param.kind.example if isinstance(param.kind, Text) else "")

    def raw(self) -> object:
        return self.field.text()

    def show_value(self, value: Any) -> None:
        self.field.setText(self._kind.text(value))
        self.field.setCursorPosition(0)

    def show_problem(self, problem: WorkbenchError | None) -> None:
        is_invalid = isinstance(problem, ValueProblem) and problem.name == self._name
        if bool(self.field.property("invalid")) != is_invalid:
            restyle(self.field, invalid=is_invalid)


class FlagEditor(Editor):
    def __init__(self, param: Param[Any]) -> None:
        super().__init__()
        self.box = QCheckBox("Yes")
        self.box.setAccessibleName(param.label)
        self.box.clicked.connect(self.changed)
        self.setLayout(row(self.box, STRETCH, margins=(0, 5, 0, 0)))

    def raw(self) -> object:
        return self.box.isChecked()

    def show_value(self, value: bool) -> None:
        self.box.setChecked(value)


class ChoiceEditor(Editor):
    """With `typed`, any text may be given as well."""

    def __init__(self, param: Param[Any], choice: Choice, *, typed: bool = False) -> None:
        super().__init__()
        self.picker = Picker(param.label)
        self.picker.setEditable(typed)
        self.offer(choice)
        self.picker.activated.connect(self.changed)
        if field := self.picker.lineEdit():
            field.textEdited.connect(self.changed)
        self.setLayout(row(self.picker))

    def offer(self, choice: Choice) -> None:
        text = self.picker.currentText()
        for option in choice.options:
            note = choice.notes.get(option)
            self.picker.addItem(f"{option}: {note}" if note else option, option)
        self.picker.setEditText(text)

    def raw(self) -> object:
        return self.picker.currentText() if self.picker.isEditable() else self.picker.currentData()

    def show_value(self, value: str) -> None:
        self.picker.setCurrentIndex(self.picker.findData(value))
        self.picker.setEditText(value)


class LevelsEditor(Editor):
    """Some of a few options. One that is ticked goes last, so the baseline stays what it was."""

    def __init__(self, param: Param[Any], choice: Choice) -> None:
        super().__init__()
        self._order: list[str] = []
        self.boxes = {option: QCheckBox(plain_caption(option)) for option in choice.options}
        flow = FlowLayout(self, spacing=14)
        flow.setContentsMargins(0, 5, 0, 0)
        for option, box in self.boxes.items():
            box.setAccessibleName(f"{param.label}: {option}")
            set_tooltip(box, choice.notes.get(option, ""))
            box.clicked.connect(self.changed)
            flow.addWidget(box)

    def raw(self) -> object:
        options = dict.fromkeys([*self._order, *self.boxes])
        self._order = [option for option in options if self.boxes[option].isChecked()]
        return list(self._order)

    def show_value(self, value: tuple[str, ...]) -> None:
        self._order = list(value)
        for option, box in self.boxes.items():
            box.setChecked(option in value)


class SqlTextEditor(Editor):
    """SQL with a button that loads it from a file. `title` is what errors call this SQL.

    It grows with its text, unless it `fills` the room that it is given.
    """

    # With the folder of a file that was loaded, and that reads others beside it.
    needs_folder = Signal(str)

    def __init__(self, name: str, title: str = "", *, fills: bool = False) -> None:
        super().__init__()
        self.title, self._loading, self._fills = title, Task(self), fills
        self.editor = SqlEditor(name=name)
        if fills:
            self.editor.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self._too_long = label(_TOO_LONG, "caption")
        load = icon_button("folder", "Load SQL from a file", self._choose_file)
        self.setLayout(
            row(
                (column(self.editor, self._too_long, spacing=3), 1),
                column(load, STRETCH),
                spacing=4,
            )
        )
        self.editor.edited.connect(self._fit)
        self.editor.edited.connect(self.changed)
        self._fit()

    def raw(self) -> str:
        return self.editor.text

    def show_value(self, value: Script | None) -> None:
        self.show_text(value.sql if value else "")

    def show_text(self, text: str) -> None:
        # A file that is still being read was meant for the text before this one.
        self._loading.abandon()
        self.editor.clear_error()
        self.editor.set_text(text)
        self._fit()

    def show_problem(self, problem: WorkbenchError | None) -> None:
        if problem and (place := problem.place) and place.script == self.title:
            self.editor.mark_error(place.line, problem.explanation.removeprefix(f"{place}: "))
        else:
            self.editor.clear_error()

    def load(self, path: Path) -> None:
        def read() -> tuple[str, bool]:
            from pgworkbench.measure.psql.user_script import reads_files
            from pgworkbench.system.text_files import read_text

            text = read_text(path)
            return text, reads_files(text)

        def show(found: tuple[str, bool]) -> None:
            text, reads_other_files = found
            self.show_text(text)
            self.changed()
            if reads_other_files:
                self.needs_folder.emit(str(path.parent))

        self._loading.run(read, show)
        show_progress(self, self._loading, f"Reading {path.name}", cancellable=False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        if not self._fills:
            lines = max(self.editor.shown_lines(17) + 1, 4)
            self.editor.setFixedHeight(lines * self.editor.fontMetrics().height() + 22)
        self._too_long.setVisible(self.editor.has_cut_lines)

    def _choose_file(self) -> None:
        choose_file(self, "Load SQL", "SQL (*.sql);;All files (*)", self.load)
