"""The list of statements, with a tick box and a trend line in each row."""

from PySide6.QtCore import QModelIndex, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from pgworkbench.domain.records.tables import Table
from pgworkbench.gui.kit.table import DataTable
from pgworkbench.gui.kit.theme import theme, translucent
from pgworkbench.gui.monitor.statement_model import (
    COLUMNS,
    ROLE,
    STATEMENT,
    TICK,
    TOTAL,
    TREND,
    TREND_ROLE,
    AnyIndex,
    StatementModel,
)

_ROW_HEIGHT = 30
# Fixed, so that no column moves when its figures change. The statement takes the rest.
_WIDTHS = (32, 0, 68, 96, 62, 84, 88, 80, 80, 72)


class StatementList(QTableView):
    """A click selects a row. A click on its box, a double click or Space ticks it."""

    def __init__(self, model: StatementModel) -> None:
        super().__init__()
        self._model = model
        self.setModel(model)
        self.setAccessibleName("Statements")
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setItemDelegateForColumn(TREND, _TrendLine(self))
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        for column, width in enumerate(_WIDTHS):
            self.setColumnWidth(column, width)
        header.setSectionResizeMode(STATEMENT, QHeaderView.ResizeMode.Stretch)
        header.setSectionsClickable(True)
        header.setSortIndicatorShown(True)
        self._sorted_by = (TOTAL, Qt.SortOrder.DescendingOrder)
        header.setSortIndicator(*self._sorted_by)
        header.sectionClicked.connect(self._heading_clicked)
        self.addAction("Copy the list", self.copy)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    def rank_by(self, column: int, order: Qt.SortOrder = Qt.SortOrder.DescendingOrder) -> None:
        self._sorted_by = (column, order)
        self.horizontalHeader().setSortIndicator(column, order)
        self._model.sort(column, order)

    def copy(self) -> None:
        """Copy the rows that are shown, for a spreadsheet."""
        rows = tuple(self._model.cells(at)[STATEMENT:TREND] for at in range(self._model.rowCount()))
        view = DataTable(Table("Statements", COLUMNS[STATEMENT:TREND], rows))
        view.copy()
        view.deleteLater()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._model.toggle(self.currentIndex().row())
        elif event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if (index := self._clicked(event)).column() == TICK:
            self._model.toggle(index.row())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._model.toggle(self._clicked(event).row())

    def _clicked(self, event: QMouseEvent) -> QModelIndex:
        is_left = event.button() == Qt.MouseButton.LeftButton
        return self.indexAt(event.position().toPoint()) if is_left else QModelIndex()

    def _heading_clicked(self, column: int) -> None:
        """Figures are sorted from the largest at the first click, and words from A."""
        down, up = Qt.SortOrder.DescendingOrder, Qt.SortOrder.AscendingOrder
        first, second = (up, down) if column in (STATEMENT, ROLE) else (down, up)
        if column == TREND:
            self.horizontalHeader().setSortIndicator(*self._sorted_by)
        else:
            self.rank_by(column, second if self._sorted_by == (column, first) else first)


class _TrendLine(QStyledItemDelegate):
    """Draws a row's trend on a scale from zero, or a dash until it has two points."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: AnyIndex) -> None:
        super().paint(painter, option, index)
        values, colours = index.data(TREND_ROLE), theme().colours
        box = QRectF(option.rect).adjusted(10, 7, -8, -7)
        painter.save()
        if values is None or len(values) < 2 or not values.max():
            painter.setPen(QColor(colours.faint))
            painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, "–")
        else:
            step, heights = box.width() / (len(values) - 1), values / values.max() * box.height()
            line = [QPointF(box.left() + n * step, box.bottom() - y) for n, y in enumerate(heights)]
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(translucent(colours.accent_text, 0.15))
            painter.drawPolygon([box.bottomLeft(), *line, box.bottomRight()])
            painter.setPen(QPen(QColor(colours.accent_text), 1.3))
            painter.drawPolyline(line)
        painter.restore()
