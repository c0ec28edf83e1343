"""Changing where a saved statement's placeholders get their values, and their types."""

from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit, QWidget

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.workloads import WorkloadStatement
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import STRETCH, boxed, column, row, scrolled
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.wizard.scripts.bindings import BindingRow
from pgworkbench.gui.wizard.scripts.model import BindingDraft
from pgworkbench.sql.formatting import formatted
from pgworkbench.sql.splitter import placeholders
from pgworkbench.workbench.workload_edits import StatementEdit, with_type, with_values

# A row each for more would take seconds to build.
_MOST_ROWS = 100
_HOW = (
    "What you type is kept in the library, and is part of a run and its exports. "
    "Give a type only where the server would choose a wrong one."
)


class ValuesDialog(Dialog):
    """`rows` and `types` have the fields, by the placeholders' numbers."""

    def __init__(
        self, parent: QWidget, statement: WorkloadStatement, then: Callable[[StatementEdit], object]
    ) -> None:
        super().__init__(parent, f"Values of {statement.name}", action="Save")
        self._statement, self._then, self.banner = statement, then, Banner()
        self.rows: dict[str, BindingRow] = {}
        self.types: dict[str, QLineEdit] = {}
        lines = column(spacing=4)
        for number in placeholders(statement.sql)[:_MOST_ROWS]:
            lines.addLayout(row((self._binding_row(number), 1), self._type_field(number)))
        self.body.addWidget(CodeView(formatted(statement.sql), max_lines=8, name="Statement"))
        self.body.addWidget(scrolled(boxed(column(lines, STRETCH))), 1)
        self.body.addWidget(label(_HOW, "caption"))
        self.body.addWidget(self.banner)
        self.resize(860, min(360 + 40 * len(self.rows), 620))

    def accept(self) -> None:
        drafts = {
            n: BindingDraft(r.source.currentData(), r.field.text()) for n, r in self.rows.items()
        }
        types = {number: field.text() for number, field in self.types.items()}

        def edit(statement: WorkloadStatement) -> WorkloadStatement:
            for number, draft in drafts.items():
                if draft.text.strip() and not draft.raw:
                    raise InputError(f"${number} has no range.", "Write one as 1 to 100000.")
                statement = with_values(statement, number, draft.raw or None)
                statement = with_type(statement, number, types[number])
            return statement

        try:
            edit(self._statement)
        except InputError as error:
            self.banner.show_error(error)
        else:
            self._then(edit)
            super().accept()

    def _binding_row(self, number: str) -> BindingRow:
        binding, made = self._statement.bindings.get(number), BindingRow(number)
        made.empty_means = "" if number in self._statement.lacks else "As captured"
        made.show_draft(BindingDraft.of(binding) if binding else BindingDraft("values"), None)
        made.badge.set("a guess", "warn")
        made.badge.setVisible(number in self._statement.guessed)
        self.rows[number] = made
        return made

    def _type_field(self, number: str) -> QLineEdit:
        field = QLineEdit(self._statement.types.get(number, ""), placeholderText="Type: inferred")
        field.setAccessibleName(f"Type of ${number}")
        field.setFixedWidth(130)
        self.types[number] = field
        return field
