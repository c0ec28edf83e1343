"""The tabs of one recording, kept up to date while they can be seen."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QTabWidget

from pgworkbench.gui.kit.layout import boxed, row
from pgworkbench.gui.monitor import tabs
from pgworkbench.gui.monitor.statements_tab import WorstStatementsTab
from pgworkbench.gui.tasks.task import Task
from pgworkbench.monitor.report import MonitorReport
from pgworkbench.workbench.monitor import Recording

_WINDOWS = {
    "Last minute": 60,
    "Last 5 minutes": 300,
    "Last 15 minutes": 900,
    "Last hour": 3600,
    "All time": None,
}
_REFRESH_MS = 1000
# The server's own totals: a few seconds of recording would miss the rarer statements.
_AT_FIRST = "All time"


class Dashboard(QTabWidget):
    """The tabs that show one recording.

    `reported` carries each new report; `wanted` passes on the tabs' signal of that name.
    """

    reported = Signal(object)
    wanted = Signal(str, object)

    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self.recording = recording
        self.activity, self.statements = tabs.ActivityTab(), WorstStatementsTab(recording)
        self.waits, self.tables = tabs.WaitsTab(), tabs.TablesTab()
        self.catalog, self.pooler = tabs.CatalogTab(), tabs.PoolerTab()
        self._tabs = (
            self.activity,
            self.statements,
            self.waits,
            self.tables,
            self.catalog,
            self.pooler,
        )
        for tab in self._tabs:
            self.addTab(tab, tab.title)
            tab.wanted.connect(self.wanted)
        self.period = QComboBox()
        self.period.setAccessibleName("Window of time")
        self.period.addItems(list(_WINDOWS))
        self.period.setCurrentText(_AT_FIRST)
        policy = self.period.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.period.setSizePolicy(policy)
        self.period.setStyleSheet("QComboBox { padding: 2px 8px }")
        self.setCornerWidget(boxed(row(self.period, margins=(0, 0, 0, 4))))
        self._latest = Task(self)
        self._timer = QTimer(self, interval=_REFRESH_MS)
        self._timer.timeout.connect(self._tick)
        self._timer.start()
        self.period.currentIndexChanged.connect(self.refresh)
        self.period.activated.connect(self._period_chosen)
        self.currentChanged.connect(self.refresh)

    def refresh(self) -> None:
        recording, window = self.recording, _WINDOWS[self.period.currentText()]
        self.period.setVisible(self._tabs[self.currentIndex()].windowed)
        if not recording.running:
            self._timer.stop()
        self._latest.run(lambda: recording.report(window), self._show)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.refresh()

    def _tick(self) -> None:
        if self.isVisible() and not self._latest.busy:
            self.refresh()

    def _show(self, report: MonitorReport) -> None:
        self._tabs[self.currentIndex()].show_report(report)
        self.reported.emit(report)

    def _period_chosen(self) -> None:
        self.statements.rank_next_report()
        self.refresh()
