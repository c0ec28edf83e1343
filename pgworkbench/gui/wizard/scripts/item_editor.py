"""The one editor, which shows whichever script or variant is selected."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLineEdit, QTabWidget, QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.workload.load import BUILTINS
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.completer import SqlCompleter
from pgworkbench.gui.kit.controls import icon_button
from pgworkbench.gui.kit.layout import boxed, column, row
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.editors import Picker, SqlTextEditor
from pgworkbench.gui.wizard.knowledge import ServerKnowledge
from pgworkbench.gui.wizard.scripts.model import BindingDraft, ScriptDraft, ScriptListModel
from pgworkbench.gui.wizard.scripts.preview_pane import PreviewPane
from pgworkbench.sql.script_names import variant_name
from pgworkbench.sql.splitter import placeholders

# In characters. It is parsed at every key, on the window's thread.
_LONGEST_NAMED_DDL = 2000


class ScriptEditor(QFrame):
    """The fields of one row of the model: name, SQL, bindings, and a weight or a variant's DDL."""

    def __init__(
        self,
        context: AppContext,
        draft: Draft,
        knowledge: ServerKnowledge,
        model: ScriptListModel,
        *,
        of_variants: bool,
    ) -> None:
        super().__init__()
        noun, self._knowledge = "variant" if of_variants else "script", knowledge
        self._model, self._row, self._of_variants = model, 0, of_variants
        self._context = context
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
        self.sql, self.setup, self.undo = (
            SqlTextEditor(name, fills=True) for name in ("SQL", "DDL", "SQL that undoes it")
        )
        for each in (self.sql, self.setup, self.undo):
            SqlCompleter(each.editor, lambda: knowledge.columns)
        self.preview = PreviewPane(context, draft, knowledge, lambda: self._draft)
        self.bindings = self.preview.values.rows
        self._builtin = label(role="muted")
        self._builtin.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.tabs = QTabWidget(self)
        self._lay_out()
        self.name.textEdited.connect(lambda text: self._change(name=text, has_our_name=False))
        self.weight.textEdited.connect(lambda text: self._change(weight=text))
        self.kind.activated.connect(self._kind_chosen)
        self.sql.edited.connect(self._sql_edited)
        self.preview.values.edited.connect(self._binding_edited)
        model.edited.connect(self.preview.banner.hide)
        self.preview.failed.connect(self.show_problem)
        knowledge.placeholders_read.connect(self._show_bindings)
        self.setup.edited.connect(lambda: self._change(setup=self.setup.raw()))
        for each in (self.sql, self.setup):
            each.edited.connect(self._name_variant)
        self.undo.edited.connect(lambda: self._change(undo=self.undo.raw()))

    def offer_only_ddl(self) -> None:
        self.kind.hide()
        self.tabs.tabBar().hide()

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
            self.tabs.setCurrentIndex(1 if draft.sql or draft.builtin else 0)
        self.preview.clear()
        self._show_bindings()
        # Merely looking at a script takes none of its bindings away.
        self._find_placeholders(keep=draft.placeholders)

    def show_problem(self, problem: WorkbenchError | None) -> None:
        editors = (self.sql, self.setup, self.undo)
        # The row of a placeholder with no values says so itself, and its line is not at fault.
        if problem and self._draft.lacks_values and not problem.sqlstate:
            problem = None
        for editor, title in zip(editors, self._draft.titles, strict=True):
            editor.title = title
            editor.show_problem(problem)

    @property
    def _draft(self) -> ScriptDraft:
        return self._model.drafts[self._row]

    def _lay_out(self) -> None:
        weight = boxed(row(label("Weight", "muted", wrap=False), self.weight))
        statement = boxed(column((self.sql, 1), self._builtin, spacing=0))
        top = row((self.name, 1), self.kind, weight, self.remove)
        middle = self.tabs if self._of_variants else statement
        self.setLayout(column(top, (middle, 1), self.preview, spacing=6))
        weight.setHidden(self._of_variants)
        self.tabs.setVisible(self._of_variants)
        pages: dict[str, QWidget] = {"DDL": self.setup, "Undo": self.undo}
        if self._of_variants:
            pages = {"DDL": self.setup, "Its own statement": statement, "Undo": self.undo}
            self.sql.editor.setPlaceholderText("Leave this empty to run the workload as it is.")
        else:
            self.sql.editor.setPlaceholderText("Type or paste SQL. Ctrl+Space completes a name.")
        for title, page in pages.items():
            self.tabs.addTab(boxed(column(page, margins=(0, 6, 0, 0))), title)
        self.setup.editor.setPlaceholderText("Such as CREATE INDEX. It runs on a copy of the data.")
        self.undo.editor.setPlaceholderText(
            "Optional: SQL that takes the DDL back, so that all variants can share one copy."
        )

    def _change(self, **fields: object) -> None:
        self._model.change(self._row, **fields)

    def _name_variant(self) -> None:
        draft = self._draft
        if draft.has_our_name and len(draft.setup) <= _LONGEST_NAMED_DDL:
            wanted = variant_name(draft.setup, draft.sql)
            self._change(name=self._model.free_name(wanted, self._row))
            self.name.setText(self._draft.name)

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
        self._knowledge.want_placeholders(self._model, (each.sql for each in self._model.drafts))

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
        typed = self._context.typed_values.setdefault(self._draft.sql, {})
        typed[number] = (binding.source, binding.text)
        self._change(bindings={**self._draft.bindings, number: binding})
        self._show_bindings()

    def _show_bindings(self) -> None:
        if self._row >= len(self._model.drafts):
            return
        draft = self._draft
        self._builtin.setText(
            f"This is pgbench's built-in {draft.builtin}. For your own, choose SQL."
        )
        self._builtin.setVisible(bool(draft.builtin))
        for each in (self.sql, self.preview):
            each.setHidden(bool(draft.builtin))
        self.preview.show_placeholders(draft)


def _placeholders_in(sql: str) -> tuple[str, ...]:
    # The test spares most large scripts the lexer.
    return tuple(placeholders(sql)) if "$" in sql else ()
