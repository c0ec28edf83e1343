"""Any chart description, on the screen.

view = ChartView(chart)       # transparent: put it in a Card
view.set_chart(other)
"""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from pgworkbench.domain.records.charts import (
    BarChart,
    Chart,
    IntervalChart,
    LineChart,
    MatrixChart,
    PlanChart,
)
from pgworkbench.gui.kit.layout import clear, column
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.plots.bars import BarPlot
from pgworkbench.gui.plots.intervals import IntervalPlot
from pgworkbench.gui.plots.legend import Legend
from pgworkbench.gui.plots.lines import LinePlot
from pgworkbench.gui.plots.matrix import MatrixPlot
from pgworkbench.gui.plots.plans import Plans

_Drawing = BarPlot | LinePlot | IntervalPlot | MatrixPlot | Plans


class ChartView(QWidget):
    """A chart of any kind, with its title, legend and axis labels."""

    def __init__(self, chart: Chart | None = None) -> None:
        super().__init__()
        self.chart: Chart | None = None
        self.drawing: _Drawing | None = None
        self.legend = Legend()
        self._title, self._subtitle = label(role="heading"), label(role="muted")
        self._up, self._across, self._credit = (label(role="caption") for _ in range(3))
        self._across.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._slot = column()
        above = (self._title, self._subtitle, 4, self.legend, self._up)
        self.setLayout(column(*above, (self._slot, 1), self._across, self._credit, spacing=4))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        if chart is not None:
            self.set_chart(chart)

    def set_chart(self, chart: Chart) -> None:
        clear(self._slot)
        self.chart = chart
        self.drawing, across, up = _drawn(chart)
        self._slot.addWidget(self.drawing)
        self.legend.set_keys([] if isinstance(self.drawing, Plans) else self.drawing.keys())
        self.setAccessibleName(chart.title)
        self.setAccessibleDescription(chart.subtitle)
        for widget, text in (
            (self._title, chart.title),
            (self._subtitle, chart.subtitle),
            (self._up, "" if up == chart.title else up),
            (self._across, across),
            (self._credit, chart.credit),
        ):
            widget.setText(text)
            widget.setVisible(bool(text))


def _drawn(chart: Chart) -> tuple[_Drawing, str, str]:
    """The drawing, and the names of its horizontal and vertical axes."""
    match chart:
        case BarChart():
            bars = BarPlot(chart)
            if bars.sideways:
                return bars, chart.y.label, chart.x_label
            return bars, chart.x_label, chart.y.label
        case LineChart():
            return LinePlot(chart), chart.x.label, chart.y.label
        case IntervalChart():
            return IntervalPlot(chart), chart.x_label, ""
        case MatrixChart():
            return MatrixPlot(chart), chart.column_label, chart.row_label
        case PlanChart():
            return Plans(chart), "", ""
