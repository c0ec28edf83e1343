"""Query plans side by side, with the lines that differ marked."""

from PySide6.QtGui import QColor, QTextCursor, QTextFormat
from PySide6.QtWidgets import QTextEdit, QWidget

from pgworkbench.domain.records.charts import PlanChart, PlanColumn
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.layout import STRETCH, FlowLayout, boxed, column
from pgworkbench.gui.kit.text import ElidedLabel
from pgworkbench.gui.kit.theme import theme


class Plans(QWidget):
    """A `PlanChart` on the screen."""

    def __init__(self, chart: PlanChart) -> None:
        super().__init__()
        self.views = [_PlanView(plan) for plan in chart.columns]
        flow = FlowLayout(self, spacing=12, column_width=260, most_columns=len(chart.columns))
        for plan, view in zip(chart.columns, self.views, strict=True):
            heading = ElidedLabel(plan.heading, "strong")
            flow.addWidget(boxed(column(heading, view, STRETCH, spacing=6)))


class _PlanView(CodeView):
    def __init__(self, plan: PlanColumn) -> None:
        super().__init__("\n".join(plan.lines), max_lines=30, sql=False, name=plan.heading)
        self._marked = plan.marked
        self._mark()
        theme().changed.connect(self._mark)

    def _mark(self) -> None:
        marks = []
        for line in self._marked:
            mark = QTextEdit.ExtraSelection()
            mark.cursor = QTextCursor(self.document().findBlockByNumber(line))
            end, keep = QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor
            mark.cursor.movePosition(end, keep)
            mark.format.setBackground(QColor(theme().colours.warn_soft))
            mark.format.setForeground(QColor(theme().colours.warn))
            mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            marks.append(mark)
        self.setExtraSelections(marks)
