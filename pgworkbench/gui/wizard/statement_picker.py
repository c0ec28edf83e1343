"""Picking a workload's statements from a server's pg_stat_statements."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.sql_kinds import Scripts
from pgworkbench.domain.labels import told_apart
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.servers import Profile
from pgworkbench.domain.records.tables import Column, Table
from pgworkbench.domain.units import Unit, plural
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.dialogs import Dialog
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import row
from pgworkbench.gui.kit.table import DataTable, FilteredTable
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.editors import Picker
from pgworkbench.monitor.statements import CountedStatement
from pgworkbench.workbench.hand_offs import scripts_of

_LISTED = 50
_COLUMNS = (
    "Statement",
    Column("Calls", Unit.COUNT),
    Column("Total", Unit.MILLISECONDS),
    Column("Mean", Unit.MILLISECONDS),
)
_HOW = "Those that took the most time come first. Click each one that you want."


class StatementPicker(Dialog):
    def __init__(
        self,
        parent: QWidget,
        context: AppContext,
        server: str,
        then: Callable[[Sequence[Script]], None],
    ) -> None:
        super().__init__(parent, "Statements from pg_stat_statements", action="Add them")
        self._context, self._wanted, self._loads = (
            context,
            server,
            Task(self, context, retry=self._load),
        )
        self._found: dict[str, CountedStatement] = {}
        self.server, self.banner, self.table = Picker("Server"), Banner(), DataTable(max_rows=None)
        self.server.setMinimumWidth(220)
        self.table.setSelectionMode(DataTable.SelectionMode.MultiSelection)
        self.body.addLayout(row(self.server, (label(_HOW, "muted"), 1), spacing=12))
        self.body.addWidget(self.banner)
        self.body.addWidget(FilteredTable(self.table), 1)
        self.resize(900, 520)
        self.ok.setEnabled(False)
        self.server.activated.connect(self._load)
        self.table.selectionModel().selectionChanged.connect(self._selected)
        self.accepted.connect(lambda: then(Scripts().parse(scripts_of(self._chosen()))))
        Task(self).run(lambda: context.bench.servers.all(), self._list, self._failed)

    def _list(self, profiles: list[Profile]) -> None:
        self.server.addItems([profile.name for profile in profiles])
        self.server.setCurrentText(self._wanted)
        if profiles:
            self._load()
        else:
            self.banner.show_message(
                "info", "No server is saved yet.", "Add one in the step Servers."
            )

    def _load(self) -> None:
        bench, server = self._context.bench, self.server.currentText()
        self.banner.show_message("neutral", "Reading the statistics…")
        self._loads.run(
            lambda: bench.monitor.top_statements(server, _LISTED), self._show, self._failed
        )

    def _show(self, found: "list[CountedStatement]") -> None:
        self._found = {str(each.queryid): each for each in found}
        names = told_apart([each.text for each in found])
        rows = (
            (each.queryid, (name, each.calls, each.total_ms, each.mean_ms))
            for name, each in zip(names, found, strict=True)
        )
        self.table.set_table(Table.keyed("Statements", _COLUMNS, rows))
        self.banner.show_message("info", "It has counted no statement that could be run again.")
        self.banner.setHidden(bool(found))
        self._selected()

    def _failed(self, error: WorkbenchError) -> None:
        self.banner.show_message("bad", error.explanation, error.hint)

    def _selected(self) -> None:
        count = len(self._chosen())
        self.ok.setText(f"Add {plural(count, 'statement')}" if count else "Add them")
        self.ok.setEnabled(count > 0)

    def _chosen(self) -> list[CountedStatement]:
        return [self._found[key] for key in self.table.selected_keys()]
