"""A list of entries, such as probes or events, each with its own fields."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from PySide6.QtWidgets import QComboBox, QFrame, QLineEdit
from shiboken6 import isValid

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.gui.kit.controls import button, icon_button
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.layout import STRETCH, Item, clear, column, row
from pgworkbench.gui.wizard.editors import Editor, Picker, SqlTextEditor


class Entry(Editor):
    """The fields of one entry. `raw` is None while it holds nothing yet."""

    def __init__(self, noun: str) -> None:
        super().__init__()
        self.remove = icon_button("trash", f"Remove this {noun}")

    def frame(self, *items: Item) -> None:
        """Lay the items out inside a border."""
        frame = QFrame()
        frame.setProperty("role", "entry")
        frame.setLayout(column(*items, spacing=6, margins=8))
        self.setLayout(column(frame))

    def line(self, name: str, example: str = "", width: int = 0) -> QLineEdit:
        """A one-line field whose edits are the entry's."""
        field = QLineEdit(placeholderText=example)
        field.setAccessibleName(name)
        field.textEdited.connect(self.changed)
        if width:
            field.setFixedWidth(width)
        return field

    def picker(self, name: str, choices: Mapping[str, str]) -> Picker:
        """A choice among texts, by their values, whose edits are the entry's."""
        picker = Picker(name)
        for value, text in choices.items():
            picker.addItem(text, value)
        picker.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        picker.setMinimumContentsLength(0)
        picker.activated.connect(self.changed)
        return picker

    def sql_editor(self, name: str, example: str = "") -> SqlTextEditor:
        editor = SqlTextEditor(name)
        editor.editor.setPlaceholderText(example)
        editor.edited.connect(self.changed)
        return editor

    def begin(self, number: int) -> None:
        """Get ready for typing, as the new entry with this number."""


_E = TypeVar("_E", bound=Entry)


class EntryList(Editor, Generic[_E]):
    """The editor of a list. `buttons` is the row below it, which begins with `add`."""

    def __init__(self, add_text: str, make: Callable[[], _E]) -> None:
        super().__init__()
        self._make, self._list = make, column(spacing=6)
        self.entries: list[_E] = []
        self.add = button(add_text, icon="plus", on_click=self._add_empty)
        self.buttons = row(self.add, STRETCH)
        self.setLayout(column(self._list, self.buttons, spacing=6))

    def raw(self) -> object:
        return [raw for entry in self.entries if (raw := entry.raw()) is not None]

    def show_value(self, value: Sequence[Any]) -> None:
        clear(self._list)
        self.entries = []
        for each in value:
            self.append().show_value(each)

    def show_problem(self, problem: WorkbenchError | None) -> None:
        for entry in self.entries:
            entry.show_problem(problem)

    def append(self) -> _E:
        entry = self._make()
        entry.edited.connect(self.changed)
        entry.remove.clicked.connect(lambda: self._remove(entry))
        self.entries.append(entry)
        self._list.addWidget(entry)
        return entry

    def _add_empty(self) -> None:
        self.append().begin(len(self.entries))
        self.changed()

    def _remove(self, entry: _E) -> None:
        at = self.entries.index(entry)

        def undo() -> None:
            # Unless the list has been filled anew since, which deletes its widgets.
            if isValid(entry) and self._list.indexOf(entry) >= 0:
                self.entries.insert(at, entry)
                entry.show()
                self.changed()

        self.entries.remove(entry)
        entry.hide()
        self.changed()
        Toast(self, "Removed.", ("Undo", undo))
