"""Query plans on the screen, at the full width that they are given."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QApplication, QWidget

from pgworkbench.analysis.report.plan_rows import plans_as_text
from pgworkbench.domain.records.charts import PlanChart
from pgworkbench.gui.kit.layout import column, scrolled
from pgworkbench.gui.plots.chart_view import ChartView


class PlanView(QWidget):
    """A chart of plans in `view`, which scrolls. Its menu copies them as `text`."""

    def __init__(self) -> None:
        super().__init__()
        self.view = ChartView()
        self.setLayout(column(scrolled(self.view)))
        copy = QAction("Copy as text", self)
        copy.triggered.connect(lambda: QApplication.clipboard().setText(self.text))
        self.view.addAction(copy)
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    @property
    def text(self) -> str:
        return plans_as_text(self.view.chart) if isinstance(self.view.chart, PlanChart) else ""

    def show_plans(self, chart: PlanChart) -> None:
        self.view.set_chart(chart)
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        self.view.setMinimumHeight(self.view.best_height(self.width()))
