"""A `Table` as a Qt model that sorts by value and filters by text.

QSortFilterProxyModel asks its source for two cells in each comparison, which takes a second for
3,000 rows if the source is written in Python. So its source is Qt's own QStandardItemModel, which
holds only each row's rank and words, and a cell is formatted only when a view asks for it.
"""

import re
from collections.abc import Sequence

from PySide6.QtCore import (
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QSignalBlocker,
    QSortFilterProxyModel,
    Qt,
)
from PySide6.QtGui import QStandardItemModel

from pgworkbench.domain.records.tables import Cell, Column, ColumnKind, Quantity, Table
from pgworkbench.domain.table_text import cell_text
from pgworkbench.gui.kit.text import plain_tooltip

_RANK, _WORDS = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1
# Qt draws the sort arrow over the end of a heading that stands right.
ROOM_FOR_THE_ARROW = "\u00a0" * 4
_LONGEST_CELL, _LONGEST_TOOLTIP, _SHORTEST_TOOLTIP = 400, 2000, 17


class TableModel(QSortFilterProxyModel):
    """The rows of a table that pass the filter, in the order that the user chose."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.table = Table("", (), ())
        self._columns: list[Column] = []
        self._has_words = False
        self._filter = ""
        self._source = QStandardItemModel(self)
        self.setSourceModel(self._source)
        self.setDynamicSortFilter(False)
        self.setSortRole(_RANK)
        self.setFilterRole(_WORDS)
        self.setFilterCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)

    def set_table(self, table: Table) -> None:
        """Show another table, under the same filter and in its own order."""
        self.sort(-1)
        earlier = self._source
        self.table, self._columns = table, table.typed_columns
        self._has_words = False
        self._source = QStandardItemModel(len(table.rows), len(table.columns), self)
        if self._filter:
            self._store_words()
        self.setSourceModel(self._source)
        earlier.deleteLater()

    def set_filter(self, text: str) -> None:
        """Keep the rows whose columns of text hold this."""
        self._filter = " ".join(text.split())
        self._store_words()
        self.setFilterFixedString(self._filter)
        # Without dynamic sorting, Qt puts rows that come back in their source's order.
        self.invalidate()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if column not in range(len(self._columns)):
            super().sort(-1)
            return
        # A view asks twice for each change of its order.
        if (column, order) != (self.sortColumn(), self.sortOrder()):
            self._store_ranks(column, descending=order == Qt.SortOrder.DescendingOrder)
        super().sort(column, order)

    def source_row(self, row: int) -> int:
        """The index in `table.rows` of a row that is shown."""
        return self.mapToSource(self.index(row, 0)).row()

    def shown_row(self, source_row: int) -> int:
        """Where one of `table.rows` is shown; -1 if the filter hides it."""
        return self.mapFromSource(self._source.index(source_row, 0)).row()

    def texts(self, row: int) -> list[str]:
        """The cells of a row that is shown, in full."""
        return list(map(cell_text, self.table.rows[self.source_row(row)], self._columns))

    def holds_numbers(self, column: int) -> bool:
        """Whether a column is one of figures. The first names its row, even with a number."""
        kind = self._columns[column].kind
        return column > 0 and kind not in (ColumnKind.TEXT, ColumnKind.TIME)

    def data(
        self, index: QModelIndex | QPersistentModelIndex, role: int = Qt.ItemDataRole.DisplayRole
    ) -> object:
        if role == Qt.ItemDataRole.DisplayRole:
            return " ".join(self._text(index)[:_LONGEST_CELL].split())
        if role == Qt.ItemDataRole.ToolTipRole:
            text = self._text(index)
            return (
                plain_tooltip(text[:_LONGEST_TOOLTIP]) if len(text) >= _SHORTEST_TOOLTIP else None
            )
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return self._alignment(index.column())
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> object:
        if orientation != Qt.Orientation.Horizontal or section >= len(self._columns):
            return None
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return self._alignment(section)
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        is_covered = section == self.sortColumn() and self.holds_numbers(section)
        return self._columns[section].heading + (ROOM_FOR_THE_ARROW if is_covered else "")

    def _text(self, index: QModelIndex | QPersistentModelIndex) -> str:
        cells = self.table.rows[self.mapToSource(index).row()]
        return cell_text(cells[index.column()], self._columns[index.column()])

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        side = (
            Qt.AlignmentFlag.AlignRight
            if self.holds_numbers(column)
            else Qt.AlignmentFlag.AlignLeft
        )
        return side | Qt.AlignmentFlag.AlignVCenter

    def _store_ranks(self, column: int, *, descending: bool) -> None:
        """Give each cell its place in the column. Those without a number come last either way."""
        holds_text = self._columns[column].kind is ColumnKind.TEXT
        keys = [
            _text_key(row[column]) if holds_text else _number_key(row[column])
            for row in self.table.rows
        ]
        ranks = {key: rank for rank, key in enumerate(sorted(set(filter(None, keys))))}
        last = -1 if descending else len(ranks)
        self._store(column, _RANK, [ranks[key] if key else last for key in keys])

    def _store_words(self) -> None:
        if self._has_words or not self._columns:
            return
        self._has_words = True
        words = (" ".join(cell for cell in row if isinstance(cell, str)) for row in self.table.rows)
        self._store(0, _WORDS, [" ".join(text.split()) for text in words])

    def _store(self, column: int, role: int, values: Sequence[object]) -> None:
        # The proxy reads them when it is next asked to sort or filter.
        with QSignalBlocker(self._source):
            for row, value in enumerate(values):
                self._source.setData(self._source.index(row, column), value, role)


def _number_key(cell: Cell) -> tuple[object, ...]:
    """What a number is sorted by; empty for a cell that has none."""
    if isinstance(cell, Quantity):
        return cell.unit or "", cell.value
    return () if cell is None or isinstance(cell, str) else ("", cell)


def _text_key(cell: Cell) -> tuple[object, ...]:
    """What text is sorted by. Digits count as numbers: `clients 8` precedes `clients 16`."""
    pieces = re.split(r"([0-9]{1,20})", str(cell).casefold()[:_LONGEST_CELL])
    return tuple(int(piece) if at % 2 else piece for at, piece in enumerate(pieces))
