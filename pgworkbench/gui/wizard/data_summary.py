"""What the Data step understood: the tables that the workload names, and what happens to them."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent

from pgworkbench.analysis.report.wording import quoted
from pgworkbench.domain.experiment.declaration import CatalogEntry
from pgworkbench.domain.experiment.params import Values
from pgworkbench.domain.records.tables import Column, Table
from pgworkbench.domain.units import Unit, format_value, some_of
from pgworkbench.experiments.shared import advisors, by_statement, workload
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.table import DataTable
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.knowledge import ServerKnowledge
from pgworkbench.sql.statements import may_write, tables_named

if TYPE_CHECKING:
    from pgworkbench.measure.preview.tables import KnownTable

_COLUMNS = ("Table", Column("Rows, by its last ANALYZE", Unit.COUNT), Column("Size", Unit.BYTES))


class DataSummary(Card):
    """A few sentences in `text`, and in `table` those of the server's tables that are named."""

    def __init__(self, draft: Draft, knowledge: ServerKnowledge) -> None:
        self.text, self.table = label(role="prose"), DataTable(max_rows=4)
        super().__init__(self.text, self.table, margins=18)
        self._draft, self._knowledge, self._task = draft, knowledge, Task(self, in_turn=True)
        self.table.hide()
        draft.validated.connect(self._follow)
        knowledge.tables_read.connect(self._follow)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def _follow(self) -> None:
        if self.isVisible():
            draft, tables = self._draft, self._knowledge.tables or ()
            self._task.run(partial(_summary, draft.experiment, draft.values, tables), self._show)

    def _show(self, summary: tuple[str, Table]) -> None:
        self.text.setText(summary[0])
        self.table.set_table(summary[1])
        self.table.setVisible(bool(summary[1].rows))


def _summary(
    experiment: CatalogEntry, values: Values, tables: "Sequence[KnownTable]"
) -> tuple[str, Table]:
    has_turns = by_statement.TIMEOUT in experiment.params
    scripts = workload.all_scripts(values)
    named = {table for script in scripts for table in tables_named(script.sql)}
    used = [table for table in tables if table.bare_name in named]
    writers = [script.name for script in scripts if may_write(script)]
    sentences = []
    if writers:
        sentences.append(f"The workload writes, in {some_of(list(map(quoted, writers)), 3)}.")
    elif scripts:
        sentences.append("None of the workload's statements is a write.")
    size = sum(table.bytes for table in tables)
    sentences.append(_fate(values, size, writes=bool(writers) and not has_turns))
    if writers and has_turns:
        on_a_copy = "made on the copy" if advisors.BUDGET in experiment.params else "rolled back"
        fate = "left out" if workload.on_existing(values) else on_a_copy
        sentences.append(f"The writes are {fate}.")
    is_made = workload.has_own_data(values) or values[workload.SETUP].sql or values[workload.SCALE]
    if named and not is_made:
        sentences.append(f"Nothing makes {some_of(sorted(named), 3)} yet: choose the data below.")
    rows = ((table.name, (table.name, table.rows, table.bytes)) for table in used)
    return " ".join(sentences), Table.keyed("Tables of the workload", _COLUMNS, rows)


def _fate(values: Values, size: int, *, writes: bool) -> str:
    if workload.on_existing(values):
        if values[workload.ALLOW_WRITES]:
            return "It runs on your own tables, and what it writes there stays."
        return "It runs on your own tables in read-only transactions, so nothing is copied."
    again = " The copy is made afresh for each trial." if writes else ""
    if not workload.on_scratch(values) or values[workload.FROM_SERVER]:
        about = f" (about {format_value(size, Unit.BYTES)} without indexes)" if size else ""
        return f"It runs on a copy of the whole database{about}. Yours is only read.{again}"
    return "It runs on tables that are made for the run, and dropped after it."
