"""The tab with a result for each statement: a table to filter, and a page for each of its rows."""

from collections import defaultdict

from msgspec import structs
from PySide6.QtWidgets import QStackedWidget

from pgworkbench.analysis.report.statement_tables import candidate_names
from pgworkbench.analysis.report.statement_wording import described
from pgworkbench.analysis.statements.findings import StatementFinding, findings_of
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Table
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import SearchField, Segmented, button
from pgworkbench.gui.kit.layout import STRETCH, boxed, column, row
from pgworkbench.gui.kit.table import DataTable
from pgworkbench.gui.kit.text import ElidedLabel
from pgworkbench.gui.runs.statement_page import StatementPage
from pgworkbench.gui.wizard.editors import Picker

_ALL = "all"


class StatementResultsTab(QStackedWidget):
    """The rows of `whole` are those of the run's results, in their order."""

    def __init__(self, context: AppContext, run: Run, whole: Table) -> None:
        super().__init__()
        # The last column, of the calls, is on each statement's page: the window has no room for it.
        rows = tuple(cells[:-1] for cells in whole.rows)
        self._run, self._whole = run, structs.replace(whole, columns=whole.columns[:-1], rows=rows)
        self._results = run.by_statement.results
        self._having: defaultdict[str, list[int]] = defaultdict(list)
        for index, result in enumerate(self._results):
            for finding in (_ALL, *findings_of(result)):
                self._having[finding].append(index)
        found = [each for each in (_ALL, *StatementFinding) if each in self._having]
        choices = {each: f"{each.capitalize()}  {len(self._having[each]):,}" for each in found}
        self.findings, self.search = Segmented(choices, name="Finding"), SearchField("Name or SQL")
        self.search.setFixedWidth(180)
        self.candidate = Picker("Candidate")
        self.candidate.addItem("All candidates", None)
        for case, name in candidate_names(run).items():
            self.candidate.addItem(name, case)
        self._has_several = self.candidate.count() > 2
        self.table = DataTable(self._whole, max_rows=None, wraps=True)
        self.table.setSelectionMode(DataTable.SelectionMode.SingleSelection)
        self.sql, self.words = ElidedLabel(role="mono"), ElidedLabel(role="muted")
        self.open = button("SQL and plans", icon="chevron-right", on_click=self._open_selected)
        self.page = StatementPage(context, run)
        filters = row(self.search, self.findings, self.candidate, STRETCH)
        selected = row((column(self.sql, self.words, spacing=2), 1), self.open, spacing=16)
        self._list = boxed(column(filters, (self.table, 1), selected, spacing=8))
        self.addWidget(self._list)
        self.addWidget(self.page)
        self.setContentsMargins(0, 12, 0, 0)
        self.candidate.setVisible(self._has_several)
        for source in (self.search.searched, self.findings.changed, self.candidate.activated):
            source.connect(self._filter)
        self.table.selectionModel().selectionChanged.connect(self._show_selection)
        self.table.activated.connect(self._open_selected)
        self.page.left.connect(self._show_list)
        self.page.stepped.connect(self._step)
        self.table.selectRow(0)

    def open_result(self, index: int) -> None:
        """Show the page of one of the run's results."""
        if str(index) not in self.table.table.keys:
            self.search.clear()
            self.findings.set_value(_ALL)
            self.candidate.setCurrentIndex(0)
            self._filter()
        self.table.select_key(str(index))
        self._open_selected()

    def _filter(self) -> None:
        found, case = self._run.by_statement, self.candidate.currentData()
        words = self.search.text().lower().split()

        def is_wanted(index: int) -> bool:
            statement = found.statement_of(self._results[index])
            text = f"{statement.name} {statement.sql}".lower() if words else ""
            return case in (None, self._results[index].candidate) and all(w in text for w in words)

        kept = list(filter(is_wanted, self._having[self.findings.value]))
        rows = tuple(self._whole.rows[index] for index in kept)
        self.table.set_table(structs.replace(self._whole, rows=rows, keys=tuple(map(str, kept))))
        if not self.table.selected_keys():
            self.table.selectRow(0)
        self._show_selection()

    def _show_selection(self) -> None:
        selected = [self._results[int(key)] for key in self.table.selected_keys()]
        self.open.setEnabled(bool(selected))
        self.sql.setText("")
        self.words.setText("No statement matches.")
        for result in selected:
            self.sql.setText(
                " ".join(self._run.by_statement.statement_of(result).sql[:400].split())
            )
            self.words.setText(" ".join(described(self._run, result)))

    def _open_selected(self) -> None:
        for key in self.table.selected_keys():
            self.page.show_result(self._results[int(key)], names_candidate=self._has_several)
            at = self.table.currentIndex().row()
            self.page.previous.setEnabled(at > 0)
            self.page.next.setEnabled(at < self.table.model().rowCount() - 1)
            if self.currentWidget() is not self.page:
                self.setCurrentWidget(self.page)
                self.page.back.setFocus()

    def _step(self, by: int) -> None:
        self.table.selectRow(self.table.currentIndex().row() + by)
        self._open_selected()

    def _show_list(self) -> None:
        self.setCurrentWidget(self._list)
        self.table.setFocus()
