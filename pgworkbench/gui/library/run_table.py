"""The list of runs. It holds only the pages that have been scrolled to."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from pgworkbench.domain.records.runs import RunHeader, Status
from pgworkbench.gui.kit.icons import icon
from pgworkbench.gui.kit.text import plain_tooltip
from pgworkbench.gui.kit.theme import theme
from pgworkbench.gui.tasks.task import Task
from pgworkbench.library.search import RunFilter
from pgworkbench.workbench.bench import Workbench

PAGE = 100
STAR, NUMBER, TITLE, EXPERIMENT, SERVERS, STARTED = range(6)
_HEADINGS = ("", "Run", "What was tested, and what came out", "Experiment", "Server", "Started")
_WIDTHS = {STAR: 36, NUMBER: 62, EXPERIMENT: 170, SERVERS: 96, STARTED: 136}
_NARROWEST_TITLE = 520
_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole


class RunTable(QTableView):
    """The list of runs, loaded a page at a time.

    `loaded` follows each search; `failed` carries its error.
    """

    loaded = Signal()
    failed = Signal(object)
    selection_changed = Signal()
    opened = Signal(object)
    star_clicked = Signal(object)

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench, self._latest = bench, Task(self)
        self._model = _RunListModel(self)
        self.query = self._shown_query = RunFilter()
        self._wanted: Collection[int] | None = None
        self._more = self._resetting = False
        self.setModel(self._model)
        self.setAccessibleName("Runs")
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(48)
        self.setItemDelegateForColumn(TITLE, _TitleDelegate(self))
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionsClickable(False)
        header.setMinimumSectionSize(_WIDTHS[STAR])
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setSectionResizeMode(TITLE, QHeaderView.ResizeMode.Stretch)
        for place, width in _WIDTHS.items():
            self.setColumnWidth(place, width)
        self.selectionModel().selectionChanged.connect(self._selected)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.clicked.connect(self._clicked)
        self.doubleClicked.connect(self._double_clicked)

    @property
    def headers(self) -> Sequence[RunHeader]:
        return self._model.headers

    def selected(self) -> list[RunHeader]:
        rows = sorted(index.row() for index in self.selectionModel().selectedRows())
        return [self.headers[row] for row in rows]

    def search(self, query: RunFilter, select: Collection[int] | None = None) -> None:
        """Load the runs that match the query, in the background.

        The same query again keeps the rows that were loaded, the scrolling and the selection.
        """
        count = max(len(self.headers), PAGE) if query == self._shown_query else PAGE
        self.query, self._more = query, False
        self._wanted = self._wanted if select is None else select
        self._latest.run(
            lambda: self._bench.runs.list(replace(query, limit=count + 1)),
            lambda found: self._replace(found, count),
            self.failed.emit,
        )

    def select(self, run_ids: Collection[int]) -> None:
        rows = [row for row, header in enumerate(self.headers) if header.id in run_ids]
        selection, flag = QItemSelection(), QItemSelectionModel.SelectionFlag
        for row in rows:
            selection.select(self._model.index(row, STAR), self._model.index(row, STARTED))
        if rows:
            self.selectionModel().setCurrentIndex(self._model.index(rows[0], TITLE), flag.NoUpdate)
        self.selectionModel().select(selection, flag.ClearAndSelect)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.selected():
            self.opened.emit(self.selected()[0])
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        spare = self.width() - sum(_WIDTHS.values()) - _NARROWEST_TITLE
        self.setColumnHidden(EXPERIMENT, spare < 0)
        self.setColumnWidth(SERVERS, _WIDTHS[SERVERS] + max(spare, 0) // 6)

    def _replace(self, found: list[RunHeader], count: int) -> None:
        chosen = {h.id for h in self.selected()} if self._wanted is None else set(self._wanted)
        same = self.query == self._shown_query and self._wanted is None
        position = self.verticalScrollBar().value() if same else 0
        self._shown_query, self._wanted = self.query, None
        self._resetting = True
        if self._model.replace(found[:count]) or not same:
            self.select(chosen)
            self.updateGeometries()
            self.verticalScrollBar().setValue(position)
        self._resetting, self._more = False, len(found) > count
        self.loaded.emit()
        self.selection_changed.emit()

    def _scrolled(self, position: int) -> None:
        if self._more and position >= self.verticalScrollBar().maximum() - PAGE // 2:
            self._more = False
            query = replace(self.query, limit=PAGE + 1, offset=len(self.headers))
            self._latest.run(lambda: self._bench.runs.list(query), self._extend, self.failed.emit)

    def _extend(self, found: list[RunHeader]) -> None:
        # A run that was added meanwhile pushes one that we have onto this page.
        known = {header.id for header in self.headers}
        self._model.extend([header for header in found[:PAGE] if header.id not in known])
        self._more = len(found) > PAGE

    def _selected(self) -> None:
        if not self._resetting:
            self.selection_changed.emit()

    def _clicked(self, index: QModelIndex) -> None:
        if index.column() == STAR:
            self.star_clicked.emit(self.headers[index.row()])

    def _double_clicked(self, index: QModelIndex) -> None:
        if index.column() != STAR:
            self.opened.emit(self.headers[index.row()])


class _TitleDelegate(QStyledItemDelegate):
    """Draws a run's title, and below it the answer."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        if not (answer := index.data(_Role.AccessibleDescriptionRole)):
            super().paint(painter, option, index)
            return
        cell, style = QStyleOptionViewItem(option), option.widget.style()
        self.initStyleOption(cell, index)
        room = style.subElementRect(QStyle.SubElement.SE_ItemViewItemText, cell, option.widget)
        title, cell.text = cell.text, ""
        style.drawControl(QStyle.ControlElement.CE_ItemViewItem, cell, painter, option.widget)
        colours, metrics, left = theme().colours, option.fontMetrics, room.left() + 3
        for text, colour, baseline in ((title, colours.text, -4), (answer, colours.muted, 14)):
            painter.setPen(QColor(colour))
            shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, room.right() - left)
            painter.drawText(left, room.center().y() + baseline, shown)


class _RunListModel(QAbstractTableModel):
    headers: Sequence[RunHeader] = ()

    def replace(self, headers: Sequence[RunHeader]) -> bool:
        """Replace the rows, and return whether they are other runs than before."""
        if [header.id for header in headers] == [header.id for header in self.headers]:
            self.headers = headers
            if headers:
                self.dataChanged.emit(self.index(0, STAR), self.index(len(headers) - 1, STARTED))
            return False
        self.beginResetModel()
        self.headers = headers
        self.endResetModel()
        return True

    def extend(self, headers: Sequence[RunHeader]) -> None:
        if headers:
            self.beginInsertRows(_ROOT, len(self.headers), len(self.headers) + len(headers) - 1)
            self.headers = [*self.headers, *headers]
            self.endInsertRows()

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.headers)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(_HEADINGS)

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> object:
        header, place = self.headers[index.row()], index.column()
        if role == _Role.DisplayRole:
            return _cell(header, place)
        if role == _Role.AccessibleDescriptionRole and place == TITLE:
            return " ".join((header.headline or header.conclusion)[:400].split())
        if role == _Role.DecorationRole:
            return _picture(header, place)
        if role == _Role.ForegroundRole and place != TITLE:
            return QColor(theme().colours.muted)
        if role == _Role.AccessibleTextRole and place == STAR:
            return "Starred" if header.starred else "Not starred"
        if role == _Role.ToolTipRole:
            text = f"{_cell(header, place)}\n\n{header.conclusion if place == TITLE else ''}"
            return plain_tooltip(text.strip()[:1000])
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole
    ) -> object:
        across = orientation == Qt.Orientation.Horizontal
        return _HEADINGS[section] if across and role == _Role.DisplayRole else None


def _cell(header: RunHeader, place: int) -> str:
    if place == TITLE:
        status = "" if header.status is Status.COMPLETED else f"{header.status.capitalize()}: "
        tags = "".join(f"  #{tag}" for tag in header.tags)
        return f"{status}{' '.join(header.title[:400].split())}{tags}"
    if place == STARTED:
        return f"{header.started.astimezone():%Y-%m-%d %H:%M}"
    cells = {NUMBER: str(header.id), EXPERIMENT: header.experiment}
    return ", ".join(header.servers) if place == SERVERS else cells.get(place, "")


def _picture(header: RunHeader, place: int) -> object:
    if place == STAR:
        return icon("star-filled", "warn") if header.starred else icon("star", "faint")
    if place == TITLE and header.status is not Status.COMPLETED:
        return icon("clock") if header.status is Status.RUNNING else icon("warning", "warn")
    return None
