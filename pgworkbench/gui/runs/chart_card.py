"""A result's charts as they are exported, each with the way into the studio."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QListWidget, QWidget

from pgworkbench.domain.records.charts import PlanChart
from pgworkbench.domain.records.runs import Run
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import icon_button
from pgworkbench.gui.kit.layout import STRETCH, column, row, scrolled
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.plots.chart_view import ChartView
from pgworkbench.gui.studio.studio import ChartStudio
from pgworkbench.gui.wizard.editors import Picker
from pgworkbench.workbench.chart_sets import ChartSet

_SQUEEZE = 0.8


class RunCharts(QObject):
    """A run's charts with their edits. `edited` comes after each change in a followed studio."""

    edited = Signal()

    def __init__(self, context: AppContext, run: Run, chart_set: ChartSet, owner: QWidget) -> None:
        super().__init__(owner)
        self._context, self._run, self._owner, self.chart_set = context, run, owner, chart_set

    def title_of(self, name: str) -> str:
        edited = self.chart_set.edits_of(name).title
        return self.chart_set.chart(name).title if edited is None else edited

    def open_studio(self, name: str) -> None:
        self.follow(studio := ChartStudio(self._context, self._run, name, self._owner))
        studio.open()

    def follow(self, studio: ChartStudio) -> None:
        studio.edited.connect(self._take)

    def _take(self, chart_set: ChartSet) -> None:
        self.chart_set = chart_set
        self.edited.emit()


class ChartCard(Card):
    """One chart. It scrolls if it has more rows than the card has room for."""

    def __init__(self, charts: RunCharts, name: str) -> None:
        self.view = ChartView()
        self.edit = icon_button("edit", "Edit and export this chart", self._open_studio)
        super().__init__(
            row((scrolled(self.view), 1), column(self.edit, STRETCH), spacing=0),
            margins=(6, 6, 4, 4),
        )
        self._charts, self._name = charts, name
        charts.edited.connect(self._show)
        self._show()

    def show_chart(self, name: str) -> None:
        self._name = name
        self._show()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _show(self) -> None:
        found = self._charts.chart_set
        self.view.set_chart(found.chart(self._name), found.edits_of(self._name), found.footer)
        self._fit()

    def _fit(self) -> None:
        # Slightly smaller type is better than a scroll bar.
        self.view.setMinimumHeight(round(_SQUEEZE * self.view.best_height(self.width())))

    def _open_studio(self) -> None:
        self._charts.open_studio(self._name)


class ChartBrowser(QWidget):
    """Some of a run's charts: their titles in `titles`, and the chosen one in `card`."""

    def __init__(self, charts: RunCharts, names: Sequence[str]) -> None:
        super().__init__()
        self._charts, self._names = charts, names
        self.titles, self.card = QListWidget(), ChartCard(charts, names[0])
        self.titles.setAccessibleName("Charts")
        self.titles.setFixedWidth(230)
        self.titles.setWordWrap(True)
        self.titles.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.titles.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.titles.ensurePolished()  # Or else its rows are laid out without their padding.
        self.titles.addItems([charts.title_of(name) or name for name in names])
        self.titles.setCurrentRow(0)
        self.setLayout(row(self.titles, (self.card, 1), spacing=12, margins=(0, 12, 0, 0)))
        self.titles.setVisible(len(names) > 1)
        self.titles.currentRowChanged.connect(lambda at: self.card.show_chart(names[at]))
        charts.edited.connect(self._retitle)

    def _retitle(self) -> None:
        for at, name in enumerate(self._names):
            self.titles.item(at).setText(self._charts.title_of(name) or name)


class PlanBrowser(QWidget):
    """A run's plans at the full width: the charts' titles in `titles`, the chosen one in `card`."""

    def __init__(self, charts: RunCharts, names: Sequence[str]) -> None:
        super().__init__()
        self.titles, self.card = Picker("Plans"), ChartCard(charts, names[0])
        self.titles.addItems([_plans_title(charts, name) for name in names])
        self.setLayout(column(self.titles, (self.card, 1), margins=(0, 12, 0, 0)))
        self.titles.setVisible(len(names) > 1)
        self.titles.currentIndexChanged.connect(lambda at: self.card.show_chart(names[at]))


def _plans_title(charts: RunCharts, name: str) -> str:
    """The title with the last plan's case, since several charts may be of one statement."""
    chart = charts.chart_set.chart(name)
    cases = chart.columns[-1].cases[:1] if isinstance(chart, PlanChart) and chart.columns else ()
    return " · ".join([charts.title_of(name) or name, *cases])
