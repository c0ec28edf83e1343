"""A workload's statements: their filters, their list, and the selected one in full."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QSplitter, QWidget

from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.records.workloads import SavedWorkload, StatementKind, WorkloadStatement
from pgworkbench.domain.units import plural
from pgworkbench.domain.workload.saved import IN_A_MIX
from pgworkbench.gui.kit.controls import SearchField, Segmented, button, icon_button
from pgworkbench.gui.kit.layout import column, row
from pgworkbench.gui.kit.table import DataTable
from pgworkbench.gui.kit.text import ElidedLabel
from pgworkbench.gui.saved_statements import (
    Shown,
    StatementChoice,
    senders_of,
    statements_table,
)
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.editors import Picker
from pgworkbench.gui.workloads.statement_pane import StatementPane
from pgworkbench.workbench.bench import Workbench
from pgworkbench.workbench.workload_edits import leaving_out, must_stay


class StatementBrowser(QWidget):
    """`edited` carries the `StatementEdit`s that the user asks for, by the statements' ids."""

    edited = Signal(object)

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._workload: SavedWorkload | None = None
        self._by_id: dict[str, WorkloadStatement] = {}
        self._listing = Task(self, in_turn=True)
        self.search, self.sent_by = SearchField("Search the SQL"), Picker("Sent by")
        self.search.setFixedWidth(190)
        self.shown = Segmented({each: each.value for each in Shown}, Shown.ALL, name="Show")
        self.count = ElidedLabel(role="muted")
        self.leave_out = button("Leave out", on_click=self._toggle)
        self.more = icon_button("more", "More ways to leave statements out")
        self.more.setMenu(menu := QMenu(self))
        menu.addAction("Leave out all that are shown", partial(self._set_shown, True))
        menu.addAction("Leave out all queries that are not shown", self._keep_shown)
        menu.addAction("Take in all that are shown", partial(self._set_shown, False))
        self.table, self.pane = DataTable(max_rows=None), StatementPane(bench)
        panes = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=10)
        panes.addWidget(self.table)
        panes.addWidget(self.pane)
        panes.setSizes([6000, 4000])
        filters = (self.search, self.shown, self.sent_by, (self.count, 1))
        self.setLayout(column(row(*filters, self.leave_out, self.more), (panes, 1), spacing=8))
        for source in (self.search.searched, self.shown.changed, self.sent_by.activated):
            source.connect(self._list)
        self.table.selectionModel().selectionChanged.connect(self._show_selection)
        self.pane.edited.connect(lambda key, edit: self.edited.emit({key: edit}))

    def show_workload(self, workload: SavedWorkload) -> None:
        is_other = not self._workload or self._workload.uid != workload.uid
        self._workload, self._by_id = workload, {each.id: each for each in workload.statements}
        if is_other:
            self.table.clearSelection()
            self.search.clear()
            self.shown.set_value(Shown.ALL)
            self.sent_by.clear()
            for sender in ("", *senders_of(workload)):
                self.sent_by.addItem(sender or "Sent by anyone", sender)
            self.sent_by.setVisible(self.sent_by.count() > 1)
        self._list()

    def _list(self) -> None:
        if not (workload := self._workload):
            return
        whole = workload.statements
        choice = StatementChoice(
            Shown(self.shown.value), self.sent_by.currentData(), self.search.text()
        )
        self._listing.run(lambda: statements_table(choice.among(whole), whole), self._show_table)

    def _show_table(self, table: Table) -> None:
        self.table.set_table(table)
        shown, whole = len(table.rows), len(self._by_id)
        self.count.setText("" if shown == whole else f"{shown:,} of {plural(whole, 'statement')}")
        if not self.table.selected_keys():
            self.table.selectRow(0)
        self._show_selection()

    def _selected(self) -> list[WorkloadStatement]:
        return [self._by_id[key] for key in self.table.selected_keys() if key in self._by_id]

    def _show_selection(self) -> None:
        selected = self._selected()
        switchable = _switchable(selected)
        self.leave_out.setEnabled(bool(switchable))
        self.leave_out.setText("Take in" if switchable and switchable[0].left_out else "Leave out")
        if self._workload:
            self.pane.show_statement(self._workload, next(iter(selected), None))

    def _toggle(self) -> None:
        if switchable := _switchable(self._selected()):
            edit = leaving_out(not switchable[0].left_out)
            self.edited.emit({each.id: edit for each in switchable})

    def _set_shown(self, left_out: bool) -> None:
        self.edited.emit(dict.fromkeys(self.table.table.keys, leaving_out(left_out)))

    def _keep_shown(self) -> None:
        shown = set(self.table.table.keys)
        # A replay needs its BEGIN and COMMIT.
        others = (k for k, each in self._by_id.items() if k not in shown and each.kind in IN_A_MIX)
        self.edited.emit(dict.fromkeys(others, leaving_out(True)))


def _switchable(statements: list[WorkloadStatement]) -> list[WorkloadStatement]:
    """Those that can be left out and taken in."""
    return [s for s in statements if s.kind is not StatementKind.OTHER and not must_stay(s)]
