"""The frame of a large dialog whose charts can go to the studio."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from pgworkbench.domain.records.charts import Chart
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import button, icon_button
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import column
from pgworkbench.gui.kit.surfaces import PageHeader


class ChartDialog(QDialog):
    """A large dialog whose charts can be opened in the studio.

    `shown` is the index in `charts` of the one on the screen.
    """

    def __init__(self, context: AppContext, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.context = context
        self.charts: Sequence[Chart] = ()
        self.shown = 0
        self.export = button("Export chart", "primary", "export", self._export)
        self.export.setEnabled(False)
        self.header = PageHeader(
            title, "", [self.export, icon_button("close", "Close", self.reject)]
        )
        self.banner = Banner()
        self.body = column(self.header, self.banner, margins=22)
        self.setLayout(self.body)
        room = self.screen().availableSize().expandedTo(parent.window().size())
        self.resize(min(room.width() - 80, 1180), min(room.height() - 60, 800))

    def offer_export(self, charts: Sequence[Chart]) -> None:
        self.charts = charts
        self.export.setEnabled(bool(charts))

    def _export(self) -> None:
        from pgworkbench.gui.studio.studio import ChartStudio

        # The studio opens at its first chart.
        charts = [*self.charts[self.shown :], *self.charts[: self.shown]]
        ChartStudio.for_charts(self.context, charts, self).open()
