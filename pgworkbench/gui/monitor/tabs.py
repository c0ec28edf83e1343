"""The Monitor's tabs. Each shows its part of a report, and may ask for an experiment."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.tables import Table
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import Item, column, row
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.table import DataTable
from pgworkbench.gui.kit.text import ElidedLabel, label
from pgworkbench.gui.monitor.treemap import Treemap
from pgworkbench.gui.plots.live_charts import LiveCharts
from pgworkbench.monitor.observer import (
    ACTIVITY,
    CATALOG,
    POOLER,
    SIZE,
    TABLES,
    TRANSACTIONS,
)
from pgworkbench.monitor.report import locked_sizes
from pgworkbench.monitor.tables import (
    catalogs_table,
    pools_table,
    relations_table,
    traffic_table,
    waits_table,
)

if TYPE_CHECKING:
    from pgworkbench.monitor.report import MonitorReport
    from pgworkbench.monitor.storage import Relation


class Tab(QWidget):
    """The base of the Monitor's tabs.

    `wanted` carries an experiment and the values to fill its wizard with.
    """

    wanted = Signal(str, object)
    title = ""
    # Whether the choice of a window of time changes what it shows.
    windowed = False

    def show_report(self, report: MonitorReport) -> None:
        raise NotImplementedError

    def _lay_out(self, *items: Item) -> None:
        self.banner = Banner()
        self.setLayout(column(self.banner, *items, spacing=10, margins=(0, 12, 0, 0)))

    def _explain(self, problem: WorkbenchError | None, limit: WorkbenchError | None = None) -> None:
        if told := problem or limit:
            self.banner.show_message("warn" if problem else "info", told.explanation, told.hint)
        else:
            self.banner.hide()


class ActivityTab(Tab):
    """The server's activity over time, as live charts."""

    title = "Activity"

    def __init__(self) -> None:
        super().__init__()
        self.charts = LiveCharts(columns=2)
        self._lay_out((Card(self.charts, margins=(14, 6, 10, 10)), 1))

    def show_report(self, report: MonitorReport) -> None:
        findings = report.findings
        problems = (findings.problems.get(part) for part in (ACTIVITY, TRANSACTIONS, SIZE))
        self._explain(next(filter(None, problems), None), report.blind_spot)
        self.charts.timeline.began = report.subject.started.timestamp()
        self.charts.show_series(report.spec, findings.series, findings.marks, report.unavailable)


class WaitsTab(Tab):
    """What active sessions were doing or waiting for when they were sampled."""

    title, windowed = "Waits", True

    def __init__(self) -> None:
        super().__init__()
        self.table, self._note = _list(), label(role="muted")
        self._lay_out(self._note, (self.table, 1))

    def show_report(self, report: MonitorReport) -> None:
        self._explain(report.findings.problems.get(ACTIVITY), report.blind_spot)
        self.table.set_table(waits_table(report.findings.waits))
        self._note.setText(
            "What active sessions were doing in each sample. A wait between two samples is missed."
            if report.findings.waits
            else "No session was active in any sample of this window."
        )


class TablesTab(Tab):
    """The biggest tables and indexes, as a treemap and a list."""

    title = "Tables"

    def __init__(self) -> None:
        super().__init__()
        self._listed: list[Relation] = []
        self._chosen: Relation | None = None
        self.treemap, self.table = Treemap(), _list()
        self._name = ElidedLabel(role="strong")
        self.buttons = {
            experiment: button(text, icon="experiments")
            for experiment, text in (
                ("toast-compression", "Try compression"),
                ("jsonb-indexes", "Try JSONB indexes"),
                ("expression-estimates", "Fix a row estimate"),
            )
        }
        for each in self.buttons.values():
            each.clicked.connect(self._open)
        top = row((self.treemap, 1), (self.table, 1), spacing=10)
        self._lay_out((top, 1), row((self._name, 1), *self.buttons.values()))
        self.treemap.chosen.connect(self._select)
        self.table.selectionModel().selectionChanged.connect(self._choose)

    def show_report(self, report: MonitorReport) -> None:
        self._explain(report.findings.problems.get(TABLES), locked_sizes(report.findings.relations))
        self._listed, chosen = report.findings.relations, self._chosen.name if self._chosen else ""
        _show_with_selection(self.table, relations_table(self._listed), chosen)
        self._choose()

    def _select(self, place: int) -> None:
        self.table.select_key(self._listed[place].name)

    def _choose(self) -> None:
        selected = self.table.selected_keys()
        place = next((at for at, each in enumerate(self._listed) if each.name in selected), None)
        chosen = self._chosen = None if place is None else self._listed[place]
        self.treemap.set_relations(self._listed, place)
        self._name.setText(chosen.table if chosen else "" if self._listed else "No tables to show")
        for experiment, each in self.buttons.items():
            each.setEnabled(bool(chosen and (chosen.has_jsonb or experiment != "jsonb-indexes")))

    def _open(self) -> None:
        for experiment, each in self.buttons.items():
            if each is self.sender() and self._chosen:
                self.wanted.emit(experiment, {"table": self._chosen.table})


class CatalogTab(Tab):
    """The system catalogs that temporary tables and other DDL bloat."""

    title = "Catalog"

    def __init__(self) -> None:
        super().__init__()
        self.table = _list()
        self.measure = button("Measure what temporary tables cost", "secondary", "experiments")
        self.measure.clicked.connect(self._open)
        note = label(
            "Temporary tables and other DDL leave dead rows in these catalogs. Vacuum makes the "
            "space usable again, but seldom gives it back.",
            "muted",
        )
        self._lay_out(row((note, 1), self.measure, spacing=24), (self.table, 1))

    def show_report(self, report: MonitorReport) -> None:
        self._explain(report.findings.problems.get(CATALOG), locked_sizes(report.findings.catalogs))
        self.table.set_table(catalogs_table(report.findings.catalogs))

    def _open(self) -> None:
        self.wanted.emit("catalog-bloat", {})


class PoolerTab(Tab):
    """PgBouncer's pools and traffic."""

    title = "PgBouncer"

    def __init__(self) -> None:
        super().__init__()
        self.pools, self.traffic = _list(), _list()
        pools, traffic = label("Pools", "strong"), label("Since the last sample", "strong")
        self._lay_out(pools, (self.pools, 1), traffic, (self.traffic, 1))

    def show_report(self, report: MonitorReport) -> None:
        direct = WorkbenchError(
            "No pooler stands between the app and this server.",
            "Save a server with PgBouncer's host and port to see its pools.",
        )
        pooled = report.subject.identity.pooled
        self._explain(report.findings.problems.get(POOLER), None if pooled else direct)
        self.pools.set_table(pools_table(report.findings.pools or ()))
        self.traffic.set_table(traffic_table(report.findings.traffic))


def _list() -> DataTable:
    table = DataTable(max_rows=None)
    table.setSelectionMode(DataTable.SelectionMode.SingleSelection)
    return table


def _show_with_selection(view: DataTable, table: Table, key: str | None) -> None:
    """Show a table with the row of that key selected, or else its first."""
    view.set_table(table)
    scrolled_to = view.verticalScrollBar().value()
    if key in table.keys:
        view.select_key(key)
    else:
        view.selectRow(0)
    view.verticalScrollBar().setValue(scrolled_to)
