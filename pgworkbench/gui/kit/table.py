"""Views of a `Table`. A click on a heading sorts, and Ctrl+C copies rows for a spreadsheet.

view = DataTable(outcome.tables[0])       # as tall as its rows, up to `max_rows`
view.set_table(other); view.selected_keys(); view.select_key(key)
DataTable(max_rows=None)                  # fills the room that it is given
DataTable(table, wraps=True)              # long names wrap, where they would be cut to look alike
FilteredTable(view)                       # with a field to filter a long one
"""

import re
from itertools import count

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QModelIndex, QRect, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QApplication, QTableView, QWidget

from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.units import plural
from pgworkbench.gui.kit.controls import SearchField
from pgworkbench.gui.kit.layout import STRETCH, boxed, column, row
from pgworkbench.gui.kit.table_model import TableModel
from pgworkbench.gui.kit.text import label

_ROW_HEIGHT = 32
_NARROWEST, _WIDEST = 140, 340
# Of a cell, on both sides together: the style sheet's and Qt's own.
_PADDING = 24
_MOST_ROWS, _MOST_IN_SIGHT = 14, 30
_EMPTY = Table("", (), ())


class DataTable(QTableView):
    """A table's view. `table_changed` follows each `set_table`."""

    table_changed = Signal()

    def __init__(
        self, table: Table = _EMPTY, *, max_rows: int | None = _MOST_ROWS, wraps: bool = False
    ) -> None:
        super().__init__()
        self._max_rows, self._wraps = max_rows, wraps
        self._model = TableModel(self)
        self._widths: list[int] = []
        self.setModel(self._model)
        self.setShowGrid(False)
        self.setWordWrap(wraps)
        self.setTabKeyNavigation(False)
        self.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.verticalHeader().setMinimumSectionSize(_ROW_HEIGHT)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(50)
        # A third click brings back the table's own order, which is the one that it starts in.
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        copy = QAction("Copy", self)
        copy.triggered.connect(self.copy)
        self.addAction(copy)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        if wraps:
            self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
            self.verticalScrollBar().valueChanged.connect(self._wrap_rows)
            self._model.layoutChanged.connect(self._wrap_rows)
        self.set_table(table)

    @property
    def table(self) -> Table:
        return self._model.table

    def set_table(self, table: Table) -> None:
        """Show new figures. The order, the selection and the scroll position stay."""
        if table == self.table and self._widths:
            return
        scrolled_to, selected = self.verticalScrollBar().value(), self.selected_keys()
        header = self.horizontalHeader()
        column, order = header.sortIndicatorSection(), header.sortIndicatorOrder()
        self._model.set_table(table)
        header.setSortIndicator(column if table.is_sortable else -1, order)
        self.setSortingEnabled(table.is_sortable)
        self.setAccessibleName(table.title)
        self.ensurePolished()
        self._widths = [
            max(self.sizeHintForColumn(index) + 6, header.sectionSizeHint(index))
            for index in range(len(table.columns))
        ]
        self._fit()
        if selected:
            self.select_key(selected[0])
        if selected[1:]:
            self._add_to_selection(selected[1:])
        self.verticalScrollBar().setValue(scrolled_to)
        self.table_changed.emit()

    def set_filter(self, text: str) -> None:
        self._model.set_filter(text)
        self._wrap_rows()

    def key_at(self, index: QModelIndex) -> str:
        return self.table.key(self._model.source_row(index.row()))

    def selected_keys(self) -> list[str]:
        """The keys of the selected rows, in the order in which they are shown."""
        return [self.table.key(self._model.source_row(row)) for row in self._selected_rows()]

    def select_key(self, key: str) -> None:
        """Select the row with this key, if it is shown."""
        rows = (row for row in range(len(self.table.rows)) if self.table.key(row) == key)
        if (row := next(rows, None)) is not None:
            self.selectRow(self._model.shown_row(row))

    def as_text(self) -> str:
        """The selected rows, or else all that are shown, with tabs between their cells."""
        rows = map(self._model.texts, self._selected_rows() or range(self._model.rowCount()))
        return "\n".join("\t".join(map(_pasted, cells)) for cells in (self.table.headings, *rows))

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
        words = [index for index in range(len(widths)) if not self._model.holds_numbers(index)]
        least = sum(min(w, _NARROWEST) if i in words else w for i, w in enumerate(widths))
        # Where it has to scroll anyway, a name may as well be read whole.
        left = room - sum(w for index, w in enumerate(widths) if index not in words)
        for done, index in enumerate(
            sorted(words, key=widths.__getitem__) if least <= room else ()
        ):
            widths[index] = min(widths[index], max(left // (len(words) - done), _NARROWEST))
            left -= widths[index]
        widths = [min(width, _WIDEST) for width in widths] if least > room else widths
        spare = max(room - sum(widths), 0)
        for index, width in enumerate(widths):
            self.setColumnWidth(index, width + spare // len(widths))
        self._wrap_rows()
        if self._max_rows is not None:
            shown = range(min(len(self.table.rows), self._max_rows))
            rows = sum(self.rowHeight(each) or _ROW_HEIGHT for each in shown) or _ROW_HEIGHT
            bar = self.horizontalScrollBar().sizeHint().height() if sum(widths) > room else 0
            header = self.horizontalHeader().sizeHint().height()
            self.setFixedHeight(header + rows + bar + 2 * self.frameWidth())

    def _wrap_rows(self) -> None:
        """Give the rows in sight the height that their words need. All rows would take too long."""
        first, metrics = max(self.rowAt(0), 0), self.fontMetrics()
        last = min(first + _MOST_IN_SIGHT, self._model.rowCount()) if self._wraps else 0
        for each in range(first, last):
            rooms = (QRect(0, 0, self.columnWidth(at) - _PADDING, 0) for at in count())
            cells = zip(rooms, self._model.texts(each), strict=False)
            wrapped = (metrics.boundingRect(r, Qt.TextFlag.TextWordWrap, t[:400]) for r, t in cells)
            self.setRowHeight(each, max((box.height() for box in wrapped), default=0) + 12)

    def _add_to_selection(self, keys: list[str]) -> None:
        by_key = {self.table.key(row): row for row in reversed(range(len(self.table.rows)))}
        shown = {self._model.shown_row(by_key[key]) for key in keys if key in by_key} - {-1}
        # Neighbours make one range, since Qt is slow with thousands of ranges.
        firsts = sorted(row for row in shown if row - 1 not in shown)
        lasts = sorted(row for row in shown if row + 1 not in shown)
        selection, flags = QItemSelection(), QItemSelectionModel.SelectionFlag
        for first, last in zip(firsts, lasts, strict=True):
            selection.select(self._model.index(first, 0), self._model.index(last, 0))
        self.selectionModel().select(selection, flags.Select | flags.Rows)

    def _selected_rows(self) -> list[int]:
        return sorted(index.row() for index in self.selectionModel().selectedRows())


class FilteredTable(QWidget):
    """A table's view under a field that filters its rows. A short table has no such field."""

    def __init__(self, view: DataTable) -> None:
        super().__init__()
        self.view, self.search = view, SearchField("Filter the rows")
        self.search.setMaximumWidth(320)
        self._count = label(role="muted", wrap=False)
        self._top = boxed(row((self.search, 1), self._count, STRETCH))
        self.setLayout(column(self._top, (view, 1), spacing=8))
        self.search.textChanged.connect(self._filter)
        view.table_changed.connect(self._show_count)
        self._show_count()

    def _filter(self, text: str) -> None:
        self.view.set_filter(text)
        self._show_count()

    def _show_count(self) -> None:
        shown, total = self.view.model().rowCount(), len(self.view.table.rows)
        rows = plural(total, "row")
        self._count.setText(rows if shown == total else f"{shown:,} of {rows}")
        self._top.setVisible(total > _MOST_ROWS or bool(self.search.text()))


def _pasted(cell: str) -> str:
    """One line, which no spreadsheet takes for a formula."""
    cell = " ".join(cell.split())
    figure = re.fullmatch(r"[-+][\d,.]+ ?[%×\w/]*", cell)
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) and not figure else cell
