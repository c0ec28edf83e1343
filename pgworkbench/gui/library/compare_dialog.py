"""Several runs side by side: the answer, overlaid charts, ratios, and what else differed."""

from collections.abc import Sequence

from PySide6.QtWidgets import QComboBox, QStackedWidget, QTabWidget, QWidget

from pgworkbench.analysis.cross_run.comparison import MOST_RUNS, RunComparison
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.tables import Table
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import SearchField, button
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import STRETCH, boxed, column, row, scrolled
from pgworkbench.gui.kit.surfaces import Card, EmptyState
from pgworkbench.gui.kit.table import DataTable, FilteredTable
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.library.chart_dialog import ChartDialog
from pgworkbench.gui.library.run_table import RunTable
from pgworkbench.gui.plots.chart_view import ChartView
from pgworkbench.gui.tasks.task import Task
from pgworkbench.library.search import RunFilter


class CompareDialog(ChartDialog):
    """The dialog that compares runs. Call `open()` on it.

    The first run is the baseline. Given only one, it asks for the others.
    """

    def __init__(self, context: AppContext, run_ids: Sequence[int], parent: QWidget) -> None:
        super().__init__(context, parent, "Compare runs")
        self.run_ids = list(run_ids)
        self.comparison: RunComparison | None = None
        self._latest = Task(self)
        self.baseline, self.chart_choice = QComboBox(), QComboBox()
        self.baseline.setAccessibleName("Baseline")
        self.baseline.setFixedWidth(260)
        self.chart_choice.setAccessibleName("Chart")
        self.change = button("Choose runs", on_click=self._pick)
        self._choosers = boxed(
            row(label("Baseline", "muted", wrap=False), self.baseline, self.change)
        )
        self.header.buttons.insertWidget(0, self._choosers)
        self.answer, self.view, self.tabs = (
            label("", "answer", selectable=True),
            ChartView(),
            QTabWidget(),
        )
        charts = column(
            row(self.chart_choice, STRETCH), (Card(self.view), 1), margins=(0, 10, 0, 0)
        )
        self.tabs.addTab(boxed(charts), "Charts")
        self._result = boxed(column(self.answer, (self.tabs, 1)))
        self.picker = _RunPicker(context)
        self._pages = QStackedWidget()
        self._waiting = QWidget()
        for page in (self._waiting, self.picker, self._result):
            self._pages.addWidget(page)
        self.body.addWidget(self._pages, 1)
        self.baseline.activated.connect(self._rebase)
        self.chart_choice.currentIndexChanged.connect(self._show_chart)
        self.picker.go.clicked.connect(self._picked)
        self.picker.table.opened.connect(lambda: self.picker.go.click())
        if len(self.run_ids) > 1:
            self._compare()
        else:
            self._pick()

    def _pick(self) -> None:
        self._latest.abandon()
        self._enter(self.picker, f"Choose up to {MOST_RUNS - 1} other runs.")
        self.picker.begin(self.run_ids)

    def _picked(self) -> None:
        self.run_ids = self.picker.chosen()
        self._compare()

    def _rebase(self, index: int) -> None:
        self.run_ids.insert(0, self.run_ids.pop(index))
        self._compare()

    def _compare(self) -> None:
        bench, run_ids = self.context.bench, tuple(self.run_ids)
        self._enter(self._waiting, "Comparing…")
        self._latest.run(lambda: bench.comparisons.compare(run_ids), self._show, self._refuse)

    def _enter(self, page: QWidget, subtitle: str) -> None:
        self.banner.hide()
        self.header.set_subtitle(subtitle)
        self._pages.setCurrentWidget(page)
        self._choosers.setVisible(page is self._result)
        self.export.setVisible(page is self._result)

    def _refuse(self, error: WorkbenchError) -> None:
        self._pick()
        self.banner.show_error(error)

    def _show(self, comparison: RunComparison) -> None:
        self.comparison, outcome = comparison, comparison.outcome
        self.run_ids = [run.header.id for run in comparison.runs]
        self.offer_export(outcome.charts)
        self._enter(self._result, "Not interleaved, so compared as unpaired, which is weaker.")
        self.answer.setText(outcome.conclusion)
        self.chart_choice.setFocus()
        self.baseline.clear()
        self.baseline.addItems([f"Run {r.header.id}: {r.header.title}" for r in comparison.runs])
        self.chart_choice.clear()
        self.chart_choice.addItems([chart.title for chart in outcome.charts])
        self.chart_choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        while self.tabs.count() > 1 and (old := self.tabs.widget(1)):
            self.tabs.removeTab(1)
            old.deleteLater()
        for table in outcome.tables:
            if table is not comparison.differences:
                self.tabs.addTab(_table_page(table), table.title)
        differences = comparison.differences
        same = EmptyState("check", "Nothing else that was recorded differs")
        page = _table_page(differences) if differences.rows else same
        self.tabs.addTab(page, f"{differences.title} ({len(differences.rows)})")
        banners = [Banner("warn", warning.message) for warning in outcome.warnings[:50]]
        page = scrolled(boxed(column(*banners, STRETCH, margins=(0, 10, 0, 0))))
        self.tabs.addTab(page, f"Warnings ({len(outcome.warnings)})")

    def _show_chart(self, index: int) -> None:
        if index >= 0:
            self.shown = index
            self.view.set_chart(self.charts[index])


class _RunPicker(QWidget):
    """A searchable list for choosing runs. They stay chosen while the search changes."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self.search, self.table = SearchField("Search the library"), RunTable(context.bench)
        self.go = button("Compare", "primary", "compare")
        self._summary = label(role="muted")
        self._baseline: list[int] = []
        self._others: list[int] = []
        self.table.setSelectionMode(RunTable.SelectionMode.MultiSelection)
        self.setLayout(column(self.search, (self.table, 1), row((self._summary, 1), self.go)))
        self.search.searched.connect(self._search)
        self.table.selection_changed.connect(self._selected)

    def begin(self, run_ids: Sequence[int]) -> None:
        self._baseline, self._others = list(run_ids[:1]), list(run_ids[1:])
        self._search()
        self._describe()
        self.table.setFocus()

    def chosen(self) -> list[int]:
        return [*self._baseline, *self._others]

    def _search(self) -> None:
        self.table.search(RunFilter(text=self.search.text()), select=self._others)

    def _selected(self) -> None:
        listed = {header.id for header in self.table.headers}
        selected = {header.id for header in self.table.selected()}
        self._others = sorted(({*self._others} - listed | selected) - {*self._baseline})
        self._describe()

    def _describe(self) -> None:
        names = [f"run {run_id}" for run_id in self.chosen()]
        against = (
            f"{', '.join(names[1:13]) or 'Choose runs to set'} against {names[0]}" if names else ""
        )
        self._summary.setText(f"{against[:1].upper()}{against[1:]}")
        self.go.setEnabled(2 <= len(names) <= MOST_RUNS)


def _table_page(table: Table) -> QWidget:
    return boxed(column(FilteredTable(DataTable(table, max_rows=None)), margins=(0, 10, 0, 0)))
