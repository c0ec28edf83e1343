"""One statement in full: its SQL, its weight, and where its values come from."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.records.workloads import SavedWorkload, StatementKind, WorkloadStatement
from pgworkbench.domain.units import plural
from pgworkbench.domain.workload.saved import IN_A_MIX, unbound
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.layout import column, row
from pgworkbench.gui.kit.table import DataTable
from pgworkbench.gui.kit.text import ElidedLabel, label
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.scripts.model import BindingDraft
from pgworkbench.gui.workloads.values_dialog import ValuesDialog
from pgworkbench.sql.formatting import formatted
from pgworkbench.sql.splitter import placeholders
from pgworkbench.workbench.bench import Workbench
from pgworkbench.workbench.workload_edits import with_weight

_EXAMPLES, _LONGEST_EXAMPLE, _MOST_ROWS, _SQL_WIDTH = 5, 40, 200, 64
_COLUMNS = ("Values",)


class StatementPane(QWidget):
    """`edited` carries a statement's id, and the `StatementEdit` that the user asks for."""

    edited = Signal(str, object)

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench, self._reading = bench, Task(self, in_turn=True)
        self.statement: WorkloadStatement | None = None
        self.sql, self.values = CodeView(max_lines=None, name="Statement"), DataTable(max_rows=None)
        self.values.horizontalHeader().hide()
        self.note, self.weight = ElidedLabel(role="muted"), QLineEdit()
        self.weight.setAccessibleName("Weight")
        self.weight.setToolTip(
            "How often a mix picks it, against the others. Empty follows its calls."
        )
        self.weight.setFixedWidth(96)
        self.weight.editingFinished.connect(self._weigh)
        self.edit_values = button("Edit values", icon="edit", on_click=self._edit_values)
        self._source = ElidedLabel(role="muted")
        title = row(
            label("SQL", "strong", wrap=False),
            (self.note, 1),
            label("Weight", "strong", wrap=False),
            self.weight,
        )
        heading = row(label("Values", "strong", wrap=False), (self._source, 1), self.edit_values)
        left, right = column(title, self.sql, spacing=4), column(heading, self.values, spacing=4)
        self.setLayout(row((left, 6), (right, 5), spacing=12))

    def show_statement(self, workload: SavedWorkload, statement: WorkloadStatement | None) -> None:
        self.statement = statement
        is_runnable = statement is not None and statement.kind in IN_A_MIX
        self.weight.setEnabled(is_runnable)
        self.edit_values.setEnabled(is_runnable and "$" in (statement.sql if statement else ""))
        self.weight.setText(str(statement.weight or "") if statement else "")
        self.weight.setPlaceholderText(
            f"{statement.calls - statement.failed:,}" if statement and is_runnable else ""
        )
        self.note.setText(_note(statement) if statement else "")
        has_values = bool(statement and statement.has_values and "$" in statement.sql)
        self._source.setText("Captured ones are in no run or export." if has_values else "")
        self._reading.run(partial(_read, self._bench, workload, statement), self._show)

    def _show(self, found: tuple[str, Table]) -> None:
        self.sql.set_text(found[0])
        self.values.set_table(found[1])

    def _weigh(self) -> None:
        text = self.weight.text().strip()
        if self.statement and text != str(self.statement.weight or ""):
            self.edited.emit(self.statement.id, partial(with_weight, text=text))

    def _edit_values(self) -> None:
        if statement := self.statement:
            ValuesDialog(self, statement, partial(self.edited.emit, statement.id)).open()


def _note(statement: WorkloadStatement) -> str:
    if statement.kind is StatementKind.OTHER:
        return f"It never runs: {statement.reason}."
    if statement.kind is StatementKind.SESSION:
        return "It needs its session, so only a replay runs it."
    return f"{plural(statement.failed, 'call')} failed in the log." if statement.failed else ""


def _read(
    bench: Workbench, workload: SavedWorkload, statement: WorkloadStatement | None
) -> tuple[str, Table]:
    if not statement:
        return "", Table("Values", _COLUMNS, ())
    try:
        captured, nothing = bench.workloads.captured_values(workload, statement, 50), "none"
    except InputError:
        captured, nothing = [], "its captured values are not on this machine"
    rows = []
    for number in placeholders(statement.sql)[:_MOST_ROWS]:
        seen = dict.fromkeys(each[number] for each in captured if number in each)
        examples = ["NULL" if value is None else value[:_LONGEST_EXAMPLE] for value in seen]
        words = ", ".join(examples[:_EXAMPLES]) + (", …" if examples[_EXAMPLES:] else "")
        if binding := statement.bindings.get(number):
            guess = "a guess: " if number in statement.guessed else ""
            words = guess + BindingDraft.of(binding).text
        elif number in unbound(statement):
            words = "needs values"
        kind = f" ({statement.types[number]})" if number in statement.types else ""
        rows.append((f"${number}{kind}:  {' '.join(words.split()) or nothing}",))
    return formatted(statement.sql, _SQL_WIDTH), Table("Values", _COLUMNS, tuple(rows))
