"""A table of figures that are already formatted.

view = DataTable(outcome.tables[0])       # as tall as its rows, up to `max_rows`
view.set_table(other); view.selected_row(); view.as_text()
DataTable(max_rows=None)                  # fills the room that it is given

Ctrl+C copies the selected rows, or all of them, ready for a spreadsheet.
"""

import re

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QApplication, QTableView

from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.units import NOT_AVAILABLE
from pgworkbench.gui.kit.text import plain_tooltip

_ROW_HEIGHT = 32
_NARROWEST, _WIDEST = 140, 340
_NUMBER = re.compile(r"[-+−±<>≈~ ]*\d[\d,.]*\s?([%×]|/s|[A-Za-z]{1,3}(/s)?)?( .*\d.*)?")
_BLANKS = ("", "–", "—", "-", "n/a", NOT_AVAILABLE)
_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_EMPTY = Table("", (), ())


class DataTable(QTableView):
    def __init__(self, table: Table = _EMPTY, *, max_rows: int | None = 14) -> None:
        super().__init__()
        self._max_rows = max_rows
        self._model = _Model(self)
        self._widths: list[int] = []
        self.setModel(self._model)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setResizeContentsPrecision(50)
        copy = QAction("Copy", self)
        copy.triggered.connect(self.copy)
        self.addAction(copy)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.set_table(table)

    @property
    def table(self) -> Table:
        return self._model.table

    def set_table(self, table: Table) -> None:
        scrolled_to = self.verticalScrollBar().value()
        self._model.replace(table)
        self.setAccessibleName(table.title)
        self.ensurePolished()
        header = self.horizontalHeader()
        self._widths = [
            max(self.sizeHintForColumn(index) + 6, header.sectionSizeHint(index))
            for index in range(len(table.columns))
        ]
        self._fit()
        self.verticalScrollBar().setValue(scrolled_to)

    def selected_row(self) -> int | None:
        return next((index.row() for index in self.selectionModel().selectedRows()), None)

    def as_text(self) -> str:
        chosen = sorted(index.row() for index in self.selectionModel().selectedRows())
        rows = [self.table.rows[index] for index in chosen] or self.table.rows
        return "\n".join("\t".join(map(_pasted, cells)) for cells in (self.table.columns, *rows))

    def copy(self) -> None:
        QApplication.clipboard().setText(self.as_text())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        """Share spare room; when room is short, take it from the widest columns of words."""
        widths, room = list(self._widths), self.viewport().width()
        words = [index for index in range(len(widths)) if not self._model.numeric[index]]
        least = sum(min(w, _NARROWEST) if i in words else w for i, w in enumerate(widths))
        # Where it has to scroll anyway, a name may as well be read whole.
        for index in sorted(words, key=lambda index: -widths[index]) if least <= room else ():
            widths[index] -= max(min(sum(widths) - room, widths[index] - _NARROWEST), 0)
        widths = [min(width, _WIDEST) for width in widths] if least > room else widths
        spare = max(room - sum(widths), 0)
        for index, width in enumerate(widths):
            self.setColumnWidth(index, width + spare // len(widths))
        if self._max_rows is not None:
            rows = max(min(len(self.table.rows), self._max_rows), 1) * _ROW_HEIGHT
            bar = self.horizontalScrollBar().sizeHint().height() if sum(widths) > room else 0
            header = self.horizontalHeader().sizeHint().height()
            self.setFixedHeight(header + rows + bar + 2 * self.frameWidth())


class _Model(QAbstractTableModel):
    table = _EMPTY
    numeric: tuple[bool, ...] = ()

    def replace(self, table: Table) -> None:
        self.beginResetModel()
        self.table = table
        self.numeric = tuple(self._holds_numbers(index) for index in range(len(table.columns)))
        self.endResetModel()

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.table.rows)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.table.columns)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        if role == Qt.ItemDataRole.DisplayRole:
            return " ".join(self._cell(index.row(), index.column())[:400].split())
        if role == Qt.ItemDataRole.ToolTipRole:
            text = self._cell(index.row(), index.column())
            return plain_tooltip(text[:2000]) if len(text) > 16 else None
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return self._alignment(index.column())
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> object:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.table.columns):
            return None
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return self._alignment(section)
        return self.table.columns[section] if role == Qt.ItemDataRole.DisplayRole else None

    def _cell(self, row: int, column: int) -> str:
        cells = self.table.rows[row]
        return cells[column] if column < len(cells) else ""

    def _holds_numbers(self, column: int) -> bool:
        """The first column names its row, even where the name is a number."""
        cells = (self._cell(row, column) for row in range(min(len(self.table.rows), 200)))
        return column > 0 and all(cell in _BLANKS or _NUMBER.fullmatch(cell) for cell in cells)

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        side = Qt.AlignmentFlag.AlignRight if self.numeric[column] else Qt.AlignmentFlag.AlignLeft
        return side | Qt.AlignmentFlag.AlignVCenter


def _pasted(cell: str) -> str:
    """One line, which no spreadsheet takes for a formula."""
    cell = " ".join(cell.split())
    figure = re.fullmatch(r"[-+][\d,.]+ ?[%×\w/]*", cell)
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) and not figure else cell
