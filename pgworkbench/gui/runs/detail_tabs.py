"""The tabs of a result behind its answer: statements, figures, the timeline, checks and method."""

from collections.abc import Iterable, Iterator
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QGridLayout, QLayout, QWidget

from pgworkbench.analysis.report import method
from pgworkbench.analysis.report.statements import script_texts
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.table_text import text_rows
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.feedback import Banner, Toast
from pgworkbench.gui.kit.layout import STRETCH, Item, boxed, column, row, scrolled
from pgworkbench.gui.kit.surfaces import Card, Fold
from pgworkbench.gui.kit.table import DataTable, FilteredTable
from pgworkbench.gui.kit.text import Role, label
from pgworkbench.gui.kit.turns import in_turns
from pgworkbench.gui.plots.live_charts import LiveCharts
from pgworkbench.gui.runs.live import log_text
from pgworkbench.gui.runs.loaded import Result
from pgworkbench.gui.tasks.task import Task

_LOG_LINES, _MOST_DETAILS = 1000, 5
_NOT_STORED = "The server's own words can quote your data, so they are shown now and not stored."
_MARGINS = (0, 12, 0, 0)


class StatementsTab(QWidget):
    """Each script's verdicts in `table`, and the SQL of the selected one in `sql`."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self._texts = script_texts(result.run)
        self.table = DataTable(result.statements, max_rows=None, wraps=True)
        self.table.setSelectionMode(DataTable.SelectionMode.SingleSelection)
        self.sql = CodeView(max_lines=None, name="SQL of the selected statement")
        self.setLayout(column((FilteredTable(self.table), 3), (self.sql, 1), margins=_MARGINS))
        self.table.selectionModel().selectionChanged.connect(self._show_sql)
        self.table.selectRow(0)

    def _show_sql(self) -> None:
        for key in self.table.selected_keys():
            name = key.partition("/")[2]
            self.sql.set_text(
                self._texts.get(name, "-- It is built in. The log, under Method, has what was run.")
            )


def figures_tab(context: AppContext, result: Result) -> QWidget:
    cards = column(spacing=10)
    page = _page(cards)
    in_turns(page, _added(cards, (_table_card(context, result.run, t) for t in result.tables)))
    return page


def timeline_tab(run: Run) -> QWidget:
    charts, card = LiveCharts(), Card(margins=(12, 6, 10, 8))

    def pieces() -> Iterator[None]:
        yield
        charts.show_run(run)
        yield
        charts.show()

    card.body.addWidget(charts)
    charts.hide()
    in_turns(charts, pieces())
    return boxed(column(card, margins=_MARGINS))


def _added(layout: QLayout, widgets: Iterable[QWidget]) -> Iterator[None]:
    for widget in widgets:
        layout.addWidget(widget)
        yield


def servers_words(result: Result, most: int = _MOST_DETAILS) -> list[Banner]:
    """What the server itself said of the errors of a run that has just ended."""
    found = list(result.details.items())[:most]
    return [Banner("warn", f"{message} {detail}", _NOT_STORED) for message, detail in found]


def checks_tab(result: Result) -> QWidget:
    run, warnings = result.run, result.run.outcome.warnings
    banners = [
        Banner("bad" if each.code == "failed" else "warn", each.message) for each in warnings
    ]
    table = method.checks_table(run)
    return _page(*banners, *servers_words(result), *([_pairs_card(table)] if table.rows else []))


def method_tab(result: Result) -> QWidget:
    run = result.run
    parts: list[Item] = [_pairs_card(result.method)]
    if published := method.publication_for(run):
        parts.append(Banner("neutral", published))
    if (settings := method.settings_table(run)).rows:
        parts.append(Fold(settings.title, FilteredTable(DataTable(settings, max_rows=40))))
    if result.repeated_by:
        parts.append(
            Fold("How to repeat it", CodeView(result.repeated_by, sql=False, max_lines=24))
        )
    if run.log:
        text = "\n".join(map(log_text, run.log[-_LOG_LINES:]))
        log = CodeView(text, sql=False, max_lines=24, name="Log")
        parts.append(Fold("The log, with the SQL that was run", log))
    return _page(*parts)


def _page(*parts: Item) -> QWidget:
    return scrolled(boxed(column(*parts, STRETCH, spacing=10, margins=_MARGINS)))


def _pairs_card(table: Table) -> QWidget:
    """A table of sentences, which must wrap where a table's cell would cut them off."""
    grid = QGridLayout()
    grid.setHorizontalSpacing(18)
    grid.setVerticalSpacing(8)
    grid.setColumnStretch(len(table.columns) - 1, 1)
    for line, cells in enumerate(text_rows(table)):
        for place, text in enumerate(cells):
            is_last = place == len(cells) - 1
            role: Role = "body" if is_last else "muted" if place else "strong"
            cell = label(text, role, wrap=is_last, selectable=True)
            cell.setAlignment(Qt.AlignmentFlag.AlignTop)
            grid.addWidget(cell, line, place)
    return Card(label(table.title, "heading"), grid)


def _table_card(context: AppContext, run: Run, table: Table) -> QWidget:
    copy = button("Copy as Markdown", "ghost", "copy")
    copy.clicked.connect(partial(_copy_table, copy, context, run.header.id, table.title))
    heading = row(label(table.title, "heading", wrap=False), STRETCH, copy)
    return Card(heading, FilteredTable(DataTable(table, wraps=True)), spacing=6)


def _copy_table(owner: QWidget, context: AppContext, run_id: int, title: str, *_: object) -> None:
    def copy(text: str) -> None:
        QApplication.clipboard().setText(text)
        Toast(owner, "Copied the table as Markdown.")

    Task(owner).run(lambda: context.bench.exports.markdown_table(run_id, title), copy)
