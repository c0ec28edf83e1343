"""One experiment's metric from run to run."""

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QComboBox, QWidget

from pgworkbench.analysis.cross_run.trend import Trend
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.table import DataTable
from pgworkbench.gui.library.chart_dialog import ChartDialog
from pgworkbench.gui.plots.chart_view import ChartView
from pgworkbench.gui.tasks.task import Task
from pgworkbench.library.search import RunFilter


class TrendDialog(ChartDialog):
    """The dialog that shows the trend of the runs matching `query`, which names an experiment."""

    def __init__(self, context: AppContext, query: RunFilter, parent: QWidget) -> None:
        super().__init__(context, parent, f"Trend of {query.experiment}")
        self._query, self._latest = query, Task(self)
        self.metric_choice, self.view, self.table = QComboBox(), ChartView(), DataTable(max_rows=4)
        self.metric_choice.setAccessibleName("Metric")
        self.metric_choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.header.buttons.insertWidget(0, self.metric_choice)
        narrowed = query != RunFilter(experiment=query.experiment)
        subtitle = "Only the runs that match the library's filters." if narrowed else ""
        self.header.set_subtitle(subtitle)
        self.body.addWidget(Card(self.view), 1)
        self.body.addWidget(self.table)
        self.metric_choice.activated.connect(self._follow)
        self.table.activated.connect(self._open_run)
        self.metric_choice.setFocus()
        self._follow()

    def _follow(self) -> None:
        bench, query, name = self.context.bench, self._query, self.metric_choice.currentData() or ""
        self._latest.run(
            lambda: bench.comparisons.trend(query, name), self._show, self.banner.show_error
        )

    def _show(self, trend: Trend) -> None:
        self.metric_choice.clear()
        for metric in trend.metrics:
            self.metric_choice.addItem(metric.label, metric.name)
        self.metric_choice.setCurrentIndex(trend.metrics.index(trend.metric))
        self.view.set_chart(trend.chart)
        self.table.set_table(trend.table)
        self.offer_export([trend.chart])
        if len({point.run for point in trend.points}) == 1:
            self.banner.show_message(
                "info", "One run is no trend yet.", "Run it again another day."
            )

    def _open_run(self, index: QModelIndex) -> None:
        run_id, _, _ = self.table.key_at(index).partition("/")
        self.context.open_run(int(run_id))
        self.accept()
