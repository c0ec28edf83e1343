"""The one editor, which shows whichever script or variant is selected."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QLineEdit, QTabWidget, QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.workload.load import BUILTINS
from pgworkbench.gui.kit.controls import icon_button
from pgworkbench.gui.kit.layout import STRETCH, Item, boxed, column, row
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.editors import Picker, SqlTextEditor
from pgworkbench.gui.wizard.scripts.model import BindingDraft, ScriptDraft, ScriptListModel
from pgworkbench.sql.splitter import placeholders

# QLineEdit's default would cut a long list without a word.
_LONGEST_BINDING = 10_000_000
_SOURCES = {
    "range": ("A range", "1 to 100000"),
    "values": ("A list", "new, paid, shipped"),
    "query": ("A query", "SELECT id FROM orders TABLESAMPLE SYSTEM (1)"),
}


class BindingRow(QWidget):
    """The fields of one placeholder. `edited` carries its number and its new BindingDraft."""

    edited = Signal(str, object)

    def __init__(self, number: str) -> None:
        super().__init__()
        self._number = number
        self.source, self.field = Picker(f"Values of ${number} come from"), QLineEdit()
        self.field.setAccessibleName(f"Values of ${number}")
        self.field.setMaxLength(_LONGEST_BINDING)
        for key, (title, _) in _SOURCES.items():
            self.source.addItem(title, key)
        self.source.currentIndexChanged.connect(self._show_example)
        self.source.activated.connect(self._changed)
        self.field.textEdited.connect(self._changed)
        self.setLayout(row(label(f"${number}", "mono", wrap=False), self.source, (self.field, 1)))
        self._show_example()

    def show_draft(self, draft: BindingDraft) -> None:
        self.source.setCurrentIndex(self.source.findData(draft.source))
        if self.field.text() != draft.text:
            self.field.setText(draft.text)

    def _show_example(self) -> None:
        self.field.setPlaceholderText(_SOURCES[self.source.currentData()][1])

    def _changed(self) -> None:
        self.edited.emit(self._number, BindingDraft(self.source.currentData(), self.field.text()))


class ScriptEditor(QFrame):
    """The fields of one row of the model: name, SQL, bindings, and a weight or a variant's DDL."""

    def __init__(self, model: ScriptListModel, noun: str, *, of_variants: bool) -> None:
        super().__init__()
        self._model, self._row, self._of_variants = model, 0, of_variants
        self._scanning = Task(self, in_turn=True)
        self.name, self.weight = QLineEdit(), QLineEdit()
        self.name.setAccessibleName(f"Name of the {noun}")
        self.weight.setAccessibleName("Weight")
        self.weight.setFixedWidth(56)
        self.kind = Picker("Kind of script")
        self.kind.addItem("SQL", "")
        for builtin in BUILTINS:
            self.kind.addItem(f"pgbench's {builtin}", builtin)
        self.kind.setMinimumContentsLength(18)
        self.remove = icon_button("trash", f"Remove this {noun}")
        self.sql = SqlTextEditor("SQL")
        self.setup, self.undo = SqlTextEditor("DDL"), SqlTextEditor("SQL that undoes it")
        self.bindings: dict[str, BindingRow] = {}
        self._statement = column(self.sql, spacing=6)
        self.tabs = QTabWidget(self)
        self.setProperty("role", "entry")
        self._lay_out()
        self.name.textEdited.connect(lambda text: self._change(name=text))
        self.weight.textEdited.connect(lambda text: self._change(weight=text))
        self.kind.activated.connect(self._kind_chosen)
        self.sql.edited.connect(self._sql_edited)
        self.setup.edited.connect(lambda: self._change(setup=self.setup.raw()))
        self.undo.edited.connect(lambda: self._change(undo=self.undo.raw()))

    def show_row(self, row: int) -> None:
        self._row = row
        draft = self._draft
        self.name.setText(draft.name)
        self.weight.setText(draft.weight)
        self.kind.setCurrentIndex(self.kind.findData(draft.builtin))
        self.sql.show_text(draft.sql)
        if self._of_variants:
            self.setup.show_text(draft.setup)
            self.undo.show_text(draft.undo)
            has_ddl_alone = draft.setup and not (draft.sql or draft.builtin)
            self.tabs.setCurrentIndex(1 if has_ddl_alone else 0)
        self._show_bindings()
        # Merely looking at a script takes none of its bindings away.
        self._find_placeholders(keep=draft.placeholders)

    def show_problem(self, problem: WorkbenchError | None) -> None:
        editors = (self.sql, self.setup, self.undo)
        for editor, title in zip(editors, self._draft.titles, strict=True):
            editor.title = title
            editor.show_problem(problem)

    @property
    def _draft(self) -> ScriptDraft:
        return self._model.drafts[self._row]

    def _lay_out(self) -> None:
        weight = boxed(row(label("Weight", "muted", wrap=False), self.weight))
        top = row((self.name, 1), self.kind, weight, self.remove)
        self.setLayout(body := column(top, self.tabs, spacing=6, margins=8))
        weight.setHidden(self._of_variants)
        self.tabs.setVisible(self._of_variants)
        pages: dict[str, Item] = {"DDL": self.setup, "Undo": self.undo}
        if self._of_variants:
            pages = {"Statement": self._statement, **pages}
            self.sql.editor.setPlaceholderText("Empty for the workload below")
        else:
            body.addLayout(self._statement)
        for title, page in pages.items():
            self.tabs.addTab(boxed(column(page, STRETCH, margins=(0, 6, 0, 0), spacing=0)), title)
        self.setup.editor.setPlaceholderText("CREATE INDEX …, run on a copy of the data")
        self.undo.editor.setPlaceholderText("Optional: it lets variants share one copy")

    def _change(self, **fields: object) -> None:
        self._model.change(self._row, **fields)

    def _kind_chosen(self) -> None:
        builtin, name = self.kind.currentData(), self._draft.name
        if name in BUILTINS and not self._of_variants:
            name = builtin or "workload"
            self.name.setText(name)
        self._change(builtin=builtin, name=name)
        self._show_bindings()

    def _sql_edited(self) -> None:
        self._change(sql=self.sql.raw())
        self._find_placeholders()

    def _find_placeholders(self, keep: Sequence[str] = ()) -> None:
        sql = self._draft.sql
        self._scanning.run(
            lambda: tuple(sorted({*_placeholders_in(sql), *keep}, key=int)),
            partial(self._take_placeholders, sql),
        )

    def _take_placeholders(self, sql: str, found: tuple[str, ...]) -> None:
        if (
            self._row < len(self._model.drafts)
            and self._draft.sql is sql
            and found != self._draft.placeholders
        ):
            self._change(placeholders=found)
            self._show_bindings()

    def _binding_edited(self, number: str, binding: BindingDraft) -> None:
        self._change(bindings={**self._draft.bindings, number: binding})

    def _show_bindings(self) -> None:
        draft = self._draft
        numbers = () if draft.builtin else draft.placeholders
        self.sql.setHidden(bool(draft.builtin))
        for number in numbers:
            if number not in self.bindings:
                self.bindings[number] = BindingRow(number)
                self.bindings[number].edited.connect(self._binding_edited)
                # After the SQL, and among the other rows by its number.
                place = 1 + sorted(self.bindings, key=int).index(number)
                self._statement.insertWidget(place, self.bindings[number])
            self.bindings[number].show_draft(draft.bindings.get(number, BindingDraft()))
        for number, each in self.bindings.items():
            each.setHidden(number not in numbers)


def _placeholders_in(sql: str) -> tuple[str, ...]:
    # The test spares most large scripts the lexer.
    return tuple(placeholders(sql)) if "$" in sql else ()
