"""The rows of the Statements tab. New figures move no row, and lose no tick."""

from functools import lru_cache

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal

from pgworkbench.domain.records.tables import Cell, Column, ColumnKind
from pgworkbench.domain.table_text import cell_text
from pgworkbench.domain.units import Unit
from pgworkbench.gui.kit.table_model import ROOM_FOR_THE_ARROW
from pgworkbench.gui.kit.text import plain_tooltip
from pgworkbench.monitor.history import MonitorSummary
from pgworkbench.monitor.statements import CountedStatement, gist
from pgworkbench.monitor.tables import rounded, share

AnyIndex = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
TICK, STATEMENT, ROLE, TOTAL, SHARE, CALLS, MEAN, ROWS, IO, TREND = range(10)
COLUMNS = (
    *(Column(heading, kind=ColumnKind.TEXT) for heading in ("", "Statement", "Role")),
    Column("Total time", Unit.MILLISECONDS),
    Column("Share", Unit.PERCENT),
    Column("Calls", Unit.COUNT),
    Column("Mean time", Unit.MILLISECONDS),
    Column("Rows/call", Unit.COUNT),
    Column("I/O", Unit.BYTES),
    Column("Trend", kind=ColumnKind.TEXT),
)
TREND_ROLE = _Role.UserRole
_HEADING_TIPS = {
    ROLE: "The roles that have run it since the server's statistics began",
    SHARE: "Its share of the time of all statements",
    ROWS: "The rows that one call returns or changes, on average",
    IO: "What it read or wrote outside shared buffers",
    TREND: "The time spent in it while the Monitor recorded. Each row has its own scale.",
}
_NO_PARENT = QModelIndex()
_gist = lru_cache(maxsize=8192)(gist)


class StatementModel(QAbstractTableModel):
    """The statements that match the search, in the order of their last ranking.

    `picked` holds the query ids that are ticked, shown or not.
    """

    picks_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.picked: set[int] = set()
        self._findings: MonitorSummary | None = None
        # The window's figures; and every listed statement, also if it did not run in the window.
        self._recent: dict[int, CountedStatement] = {}
        self._known: dict[int, CountedStatement] = {}
        self._all_ms = 0.0
        self._order: list[int] = []
        self._shown: list[int] = []
        self._words: list[str] = []
        self._ranked_by, self._descending = TOTAL, True

    def show_findings(self, findings: MonitorSummary) -> None:
        """Take new figures. Statements that are new go to the end."""
        self._findings = findings
        self._recent = {each.queryid: each for each in findings.statements}
        self._all_ms = sum(each.total_ms for each in findings.statements)
        new = self._ranked([key for key in self._recent if key not in self._known])
        self._known |= self._recent
        self._order += new
        if added := list(filter(self._matches, new)):
            self.beginInsertRows(_NO_PARENT, len(self._shown), len(self._shown) + len(added) - 1)
            self._shown += added
            self.endInsertRows()
        self._repaint()

    @property
    def is_ranked(self) -> bool:
        """Whether the rows are in the order that their present figures would give."""
        return self._order == self._ranked(self._order)

    def rank(self) -> None:
        """Order the rows anew, and drop those that neither ran in the window nor are ticked."""
        kept = [key for key in self._order if key in self._recent or key in self.picked]
        self._known = {key: self._known[key] for key in kept}
        self._order = self._ranked(kept)
        self._list()

    def search(self, text: str) -> None:
        """Show the statements whose text, roles or query id hold each of these words."""
        self._words = text.casefold().split()
        self._list()

    def statement_at(self, row: int) -> CountedStatement | None:
        return self._known[self._shown[row]] if 0 <= row < len(self._shown) else None

    def row_of(self, queryid: int) -> int | None:
        return self._shown.index(queryid) if queryid in self._shown else None

    def can_run_again(self, statement: CountedStatement) -> bool:
        unrepeatable = self._findings.unrepeatable if self._findings else ()
        return bool(statement.text) and statement.queryid not in unrepeatable

    def worst(self, count: int) -> set[int]:
        """The shown statements that took the most time, of those that can be run again."""
        shown = (self._recent[key] for key in self._shown if key in self._recent)
        found = sorted(filter(self.can_run_again, shown), key=lambda each: -each.total_ms)
        return {each.queryid for each in found[:count]}

    def pick(self, queryids: set[int]) -> None:
        self.picked = queryids
        self._repaint()
        self.picks_changed.emit()

    def toggle(self, row: int) -> None:
        statement = self.statement_at(row)
        if statement and (statement.queryid in self.picked or self.can_run_again(statement)):
            self.pick(self.picked ^ {statement.queryid})

    def workload(self, queryids: set[int]) -> list[CountedStatement]:
        """These statements, the worst first.

        Their calls must be comparable. So if one did not run in the window, all get their totals.
        """
        figures = self._known
        if self._findings and not queryids <= self._recent.keys():
            figures = figures | {each.queryid: each for each in self._findings.totals}
        return sorted((figures[key] for key in queryids), key=lambda each: -each.total_ms)

    def cells(self, row: int) -> tuple[Cell, ...]:
        known = self._known[self._shown[row]]
        words = ("", _gist(known.text), ", ".join(known.roles))
        if (each := self._recent.get(known.queryid)) is None:
            return *words, "–", "–", 0, "–", "–", "–", ""
        total, rows = each.total_ms, rounded(each.rows / each.calls)
        part = share(total, self._all_ms)
        return *words, total, part, each.calls, each.mean_ms, rows, each.io_bytes, ""

    def rowCount(self, parent: AnyIndex = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self._shown)

    def columnCount(self, parent: AnyIndex = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(COLUMNS)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.DescendingOrder) -> None:
        self._ranked_by, self._descending = column, order == Qt.SortOrder.DescendingOrder
        self.rank()

    def data(self, index: AnyIndex, role: int = _Role.DisplayRole) -> object:
        column, statement = index.column(), self._known[self._shown[index.row()]]
        if role == _Role.DisplayRole or (role == _Role.ToolTipRole and column in (STATEMENT, ROLE)):
            text = cell_text(self.cells(index.row())[column], COLUMNS[column])
            return text if role == _Role.DisplayRole else plain_tooltip(text)
        if role == _Role.TextAlignmentRole:
            return _alignment(column)
        if role == _Role.CheckStateRole and column == TICK:
            if statement.queryid in self.picked:
                return Qt.CheckState.Checked
            return Qt.CheckState.Unchecked if self.can_run_again(statement) else None
        if role == TREND_ROLE and self._findings:
            return self._findings.trends.get(statement.queryid)
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole
    ) -> object:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == _Role.DisplayRole:
            return COLUMNS[section].heading + ROOM_FOR_THE_ARROW * (section == self._ranked_by)
        if role == _Role.TextAlignmentRole:
            return _alignment(section)
        return _HEADING_TIPS.get(section) if role == _Role.ToolTipRole else None

    def _ranked(self, queryids: list[int]) -> list[int]:
        """Sorted by the chosen column. Those that did not run in the window come last."""
        ran = (self._recent[key] for key in queryids if key in self._recent)
        found = sorted(ran, key=self._sort_key, reverse=self._descending)
        return [each.queryid for each in found] + [k for k in queryids if k not in self._recent]

    def _sort_key(self, each: CountedStatement) -> tuple[object, float]:
        if self._ranked_by == STATEMENT:
            return _gist(each.text).casefold(), each.total_ms
        figures = {
            TICK: each.queryid in self.picked,
            ROLE: each.roles,
            CALLS: each.calls,
            MEAN: each.mean_ms,
            ROWS: each.rows / each.calls,
            IO: each.io_bytes,
        }
        return figures.get(self._ranked_by, 0), each.total_ms

    def _matches(self, queryid: int) -> bool:
        each = self._known[queryid]
        text = f"{each.text} {' '.join(each.roles)}".casefold() if self._words else ""
        return all(word in text or word == str(queryid) for word in self._words)

    def _list(self) -> None:
        self.beginResetModel()
        self._shown = list(filter(self._matches, self._order))
        self.endResetModel()

    def _repaint(self) -> None:
        if self._shown:
            self.dataChanged.emit(self.index(0, TICK), self.index(len(self._shown) - 1, TREND))


def _alignment(column: int) -> Qt.AlignmentFlag:
    is_text = COLUMNS[column].kind is ColumnKind.TEXT
    side = Qt.AlignmentFlag.AlignLeft if is_text else Qt.AlignmentFlag.AlignRight
    return side | Qt.AlignmentFlag.AlignVCenter
