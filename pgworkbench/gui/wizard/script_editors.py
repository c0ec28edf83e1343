"""Editors of a workload's scripts, and of variants."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from PySide6.QtWidgets import QFrame, QLineEdit, QTabWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.scripts import Binding, Script, Variant
from pgworkbench.domain.workload.load import BUILTINS
from pgworkbench.gui.kit.controls import button, icon_button
from pgworkbench.gui.kit.layout import STRETCH, boxed, column, row
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.wizard.editors import Editor, Picker, SqlTextEditor
from pgworkbench.sql.splitter import placeholders

_SOURCES = {
    "range": ("A range", "1 to 100000"),
    "values": ("A list", "new, paid, shipped"),
    "query": ("A query", "SELECT id FROM orders TABLESAMPLE SYSTEM (1)"),
}
PickStatements = Callable[[Callable[[Sequence[str]], None]], object]


class BindingRow(Editor):
    def __init__(self, number: str) -> None:
        super().__init__()
        self.source, self.field = Picker(f"Values of ${number} come from"), QLineEdit()
        self.field.setAccessibleName(f"Values of ${number}")
        for key, (title, _) in _SOURCES.items():
            self.source.addItem(title, key)
        self.source.currentIndexChanged.connect(self._hint)
        self.source.activated.connect(self.changed)
        self.field.textEdited.connect(self.changed)
        self.setLayout(row(label(f"${number}", "mono", wrap=False), self.source, (self.field, 1)))
        self._hint()

    def raw(self) -> dict[str, object]:
        source, text = self.source.currentData(), self.field.text().strip()
        if source == "range":
            ends = re.fullmatch(r"(-?\d+)\s*(?:to|\.\.|,|-|–)\s*(-?\d+)", text)
            return {"range": [int(ends[1]), int(ends[2])]} if ends else {}
        listed = next(csv.reader([text], skipinitialspace=True), [])
        return {source: text if source == "query" else listed} if text else {}

    def show_value(self, value: Binding) -> None:
        listed = io.StringIO()
        csv.writer(listed, lineterminator="").writerow(value.values)
        ends = " to ".join(map(str, value.range or ()))
        source = "range" if ends else "values" if value.values else "query"
        self.source.setCurrentIndex(self.source.findData(source))
        self.field.setText(ends or listed.getvalue() or value.query)

    def _hint(self) -> None:
        self.field.setPlaceholderText(_SOURCES[self.source.currentData()][1])


class StatementEditor(Editor):
    """SQL with a row for each placeholder, or one of pgbench's built-in scripts."""

    def __init__(self) -> None:
        super().__init__()
        self.kind, self.sql = Picker("Kind of script"), SqlTextEditor("SQL")
        self.bindings: dict[str, BindingRow] = {}
        self.kind.addItem("SQL", "")
        for name in BUILTINS:
            self.kind.addItem(f"pgbench's {name}", name)
        self.kind.setMinimumContentsLength(18)
        self._rows = column(self.sql, spacing=6)
        self.setLayout(self._rows)
        for source in (self.kind.activated, self.sql.edited):
            source.connect(self._edited)

    def raw(self) -> dict[str, object]:
        if builtin := self.kind.currentData():
            return {"builtin": builtin}
        used = {number: self.bindings[number].raw() for number in placeholders(self.sql.raw())}
        return {"sql": self.sql.raw(), "bindings": {n: raw for n, raw in used.items() if raw}}

    def show_value(self, value: Script | None) -> None:
        self.kind.setCurrentIndex(self.kind.findData(value.builtin if value else ""))
        self.sql.show_value(value)
        self._arrange()
        for number, binding in value.bindings.items() if value else ():
            if number in self.bindings:
                self.bindings[number].show_value(binding)

    def _edited(self) -> None:
        self._arrange()
        self.changed()

    def _arrange(self) -> None:
        typed = not self.kind.currentData()
        numbers = placeholders(self.sql.raw()) if typed else []
        self.sql.setHidden(not typed)
        for number in numbers:
            if number not in self.bindings:
                self.bindings[number] = BindingRow(number)
                self.bindings[number].edited.connect(self.changed)
                self._rows.addWidget(self.bindings[number])
        for number, each in self.bindings.items():
            each.setHidden(number not in numbers)


class _Entry(Editor):
    """One item of a list, with its name."""

    def __init__(self, noun: str) -> None:
        super().__init__()
        self.name, self.statement = QLineEdit(), StatementEditor()
        self.name.setAccessibleName(f"Name of the {noun}")
        self.remove = icon_button("trash", f"Remove this {noun}")
        self.name.textEdited.connect(self.changed)
        self.statement.edited.connect(self.changed)

    def frame(self, *items: Any) -> None:
        frame = QFrame()
        frame.setProperty("role", "entry")
        frame.setLayout(column(*items, spacing=6, margins=8))
        self.setLayout(column(frame))

    def show_problem(self, problem: WorkbenchError | None) -> None:
        self.statement.sql.title = self.name.text()
        self.statement.sql.show_problem(problem)


class ScriptEntry(_Entry):
    def __init__(self) -> None:
        super().__init__("script")
        self.weight = QLineEdit("1")
        self.weight.setAccessibleName("Weight")
        self.weight.setFixedWidth(56)
        self.weight.textEdited.connect(self.changed)
        self.statement.kind.activated.connect(self._follow_kind)
        weight = (label("Weight", "muted", wrap=False), self.weight)
        self.frame(row((self.name, 1), self.statement.kind, *weight, self.remove), self.statement)

    def raw(self) -> object:
        weight = self.weight.text().strip()
        number = int(weight) if weight.isdecimal() else weight
        return {"name": self.name.text().strip(), "weight": number, **self.statement.raw()}

    def show_value(self, value: Script) -> None:
        self.name.setText(value.name)
        self.weight.setText(str(value.weight))
        self.statement.show_value(value)

    def _follow_kind(self) -> None:
        if self.name.text() in BUILTINS:
            self.name.setText(self.statement.kind.currentData() or "workload")
            self.changed()


class VariantEntry(_Entry):
    def __init__(self) -> None:
        super().__init__("variant")
        self.steps = {"setup": SqlTextEditor("DDL"), "undo": SqlTextEditor("SQL that undoes it")}
        self.statement.sql.editor.setPlaceholderText("Empty for the workload below")
        self.steps["setup"].editor.setPlaceholderText("CREATE INDEX …, run on a copy of the data")
        self.steps["undo"].editor.setPlaceholderText("Optional: it lets variants share one copy")
        self.tabs = QTabWidget()
        for title, page in zip(
            ("Statement", "DDL", "Undo"), (self.statement, *self.steps.values()), strict=True
        ):
            self.tabs.addTab(boxed(column(page, STRETCH, margins=(0, 6, 0, 0), spacing=0)), title)
        for step in self.steps.values():
            step.edited.connect(self.changed)
        self.frame(row((self.name, 1), self.statement.kind, self.remove), self.tabs)

    def raw(self) -> object:
        steps = {key: step.raw() for key, step in self.steps.items()}
        return {"name": self.name.text().strip(), **self.statement.raw(), **steps}

    def show_value(self, value: Variant) -> None:
        self.name.setText(value.name)
        self.statement.show_value(value.workload)
        self.steps["setup"].show_value(value.setup)
        self.steps["undo"].show_value(value.undo)
        self.tabs.setCurrentIndex(int(value.setup is not None and value.workload is None))

    def show_problem(self, problem: WorkbenchError | None) -> None:
        super().show_problem(problem)
        for key, step in self.steps.items():
            step.title = f"{self.name.text()}, {key}"
            step.show_problem(problem)


_T = TypeVar("_T", Script, Variant)


class ListEditor(Editor, Generic[_T]):
    """`make` gives a new item from its name and SQL."""

    def __init__(
        self,
        noun: str,
        entry: Callable[[], _Entry],
        make: Callable[[str, str], _T],
        pick: PickStatements,
    ) -> None:
        super().__init__()
        self._noun, self._entry = noun, entry
        self._make: Callable[[str, str], _T] = make
        self.entries: list[_Entry] = []
        self._list = column(spacing=8)
        self.add = button(f"Add a {noun}", icon="plus", on_click=lambda: self._add([""]))
        self.pick = button(
            "From pg_stat_statements", icon="import", on_click=lambda: pick(self._take)
        )
        self.setLayout(column(self._list, row(self.add, self.pick, STRETCH), spacing=8))

    def raw(self) -> object:
        return [entry.raw() for entry in self.entries]

    def show_value(self, value: Sequence[_T]) -> None:
        for entry in list(self.entries):
            self._drop(entry)
        for item in value:
            self._append(item)

    def show_problem(self, problem: WorkbenchError | None) -> None:
        for entry in self.entries:
            entry.show_problem(problem)

    def _take(self, texts: Sequence[str]) -> None:
        """The user's statements take the place of a built-in script."""
        for entry in [each for each in self.entries if each.statement.kind.currentData()]:
            self._drop(entry)
        self._add(texts)

    def _add(self, texts: Sequence[str]) -> None:
        for sql in texts:
            names = {entry.name.text() for entry in self.entries}
            numbered = (f"{self._noun} {n}" for n in range(len(names) + 1, 2 * len(names) + 3))
            self._append(self._make(next(name for name in numbered if name not in names), sql))
        self.changed()

    def _append(self, item: _T) -> None:
        entry = self._entry()
        entry.show_value(item)
        entry.edited.connect(self.changed)
        entry.remove.clicked.connect(lambda: self._drop(entry))
        entry.remove.clicked.connect(self.changed)
        self.entries.append(entry)
        self._list.addWidget(entry)

    def _drop(self, entry: _Entry) -> None:
        self.entries.remove(entry)
        entry.hide()
        entry.deleteLater()


def scripts_editor(pick: PickStatements) -> Editor:
    return ListEditor("script", ScriptEntry, Script, pick)


def variants_editor(pick: PickStatements) -> Editor:
    return ListEditor(
        "variant", VariantEntry, lambda name, sql: Variant(name, Script(name, sql)), pick
    )
