"""A run's result: the answer first, then the chart, the tables, the warnings and the method."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLayout, QWidget

from pgworkbench.analysis.report import method, tables
from pgworkbench.domain.records.charts import Chart
from pgworkbench.domain.records.outcome import SCRIPT_WORSE, CheckState
from pgworkbench.domain.records.runs import Run, Status
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.units import plural
from pgworkbench.experiments.catalog import EXPERIMENTS
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.controls import button, icon_button
from pgworkbench.gui.kit.feedback import Badge, Banner, Toast
from pgworkbench.gui.kit.layout import STRETCH, FlowLayout, boxed, column, row, scrolled
from pgworkbench.gui.kit.surfaces import Card, Fold, PageHeader
from pgworkbench.gui.kit.table import DataTable, FilteredTable
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.plots.chart_view import ChartView
from pgworkbench.gui.plots.live_charts import LiveCharts
from pgworkbench.gui.presenter import Presenter
from pgworkbench.gui.runs.live import log_text
from pgworkbench.gui.runs.resuming import resume
from pgworkbench.gui.studio.menu import export_menu
from pgworkbench.gui.studio.studio import ChartStudio
from pgworkbench.gui.tasks.task import Task
from pgworkbench.workbench.bench import Workbench

_LOG_LINES = 1000
_NOT_STORED = "The server's own words can quote your data, so they are shown now and not stored."
_CAVEATS = {SCRIPT_WORSE: "a script got worse"}
_UNFINISHED = (Status.CANCELLED, Status.FAILED, Status.INTERRUPTED)


@dataclass(frozen=True)
class Result:
    """A run with its tables, which take too long to work out on the window's thread."""

    run: Run
    tables: list[Table]
    # Only of a run that has just ended: what the server said, by the message of each error.
    details: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, bench: Workbench, run_id: int) -> "Result":
        run = bench.runs.get(run_id)
        return cls(run, tables.result_tables(run))


class ResultView(QWidget):
    """A run's result, as a scrolling page.

    It is built a piece at a time, so that the window stays responsive; `complete` says when it is
    done.
    """

    def __init__(self, context: AppContext, result: Result) -> None:
        super().__init__()
        self._context, self.run, self.complete = context, result.run, False
        self.charts: list[ChartView] = []
        header = result.run.header
        self.export = button("Export", "primary", "export")
        self.export.setMenu(export_menu(context, lambda: self.run, self))
        self.again = button(
            "Run again", icon="refresh", on_click=partial(context.rerun, header.id, True)
        )
        self.resume = button(
            "Resume", icon="play", on_click=partial(resume, self, context, header.id)
        )
        self.compare = button("Compare", icon="compare", on_click=self._compare)
        self.replay = icon_button("present", "Replay it full screen", self._present, "secondary")
        actions = [self.resume, self.replay, self.compare, self.again, self.export]
        facts = (
            f"Run {header.id}",
            f"{header.started.astimezone():%Y-%m-%d %H:%M}",
            ", ".join(
                f"sandbox {s.version}" if s.sandbox else s.name for s in result.run.spec.servers
            ),
        )
        top = PageHeader(header.title, " · ".join(filter(None, facts)), actions)
        self.answer = label(result.run.outcome.conclusion, "answer", selectable=True)
        self._body = column(spacing=14, margins=(28, 2, 28, 22))
        self.page = scrolled(boxed(column(self._body, STRETCH, spacing=0)))
        self.setLayout(column(row(top, margins=(28, 22, 28, 0)), (self.page, 1)))
        repeatable = any(experiment.id == header.experiment for experiment in EXPERIMENTS)
        self.again.setHidden(not repeatable)
        self.resume.setHidden(not repeatable or header.status not in _UNFINISHED)
        self.replay.setHidden(not result.run.series)
        self._pieces = self._build(result)
        self._next_piece()

    def _next_piece(self) -> None:
        if piece := next(self._pieces, None):
            layout, widget = piece if isinstance(piece, tuple) else (self._body, piece)
            layout.addWidget(widget)
            QTimer.singleShot(1, self, self._next_piece)
        self.complete = piece is None

    def _build(self, result: Result) -> Iterator[QWidget | tuple[QLayout, QWidget]]:
        run, outcome = result.run, result.run.outcome
        yield Card(self.answer, row(*_badges(run), STRETCH), spacing=8, margins=18)
        for message, detail in list(result.details.items())[:5]:
            yield Banner("warn", f"{message} {detail}", _NOT_STORED)
        if outcome.charts:
            yield self._chart_card(outcome.charts[0], 400)
        yield from map(self._table_card, result.tables[:2])
        for warning in outcome.warnings:
            yield Banner("bad" if warning.code == "failed" else "warn", warning.message)
        if outcome.published:
            yield Banner("neutral", outcome.published)
        grid = FlowLayout(spacing=14, column_width=480, most_columns=2)
        self._body.addLayout(grid)
        yield from ((grid, self._chart_card(chart, 360)) for chart in outcome.charts[1:])
        yield from map(self._table_card, result.tables[2:])
        for advice in outcome.advice:
            yield Card(label(advice.title, "heading"), CodeView(advice.sql, name=advice.title))
        yield from _method(run)

    def _chart_card(self, chart: Chart, height: int) -> QWidget:
        self.charts.append(view := ChartView(chart))
        studio = partial(self._open_studio, chart.name)
        export = icon_button("export", f"Edit and export: {chart.title}", studio)
        card = Card(row((view, 1), column(export, STRETCH), spacing=0), margins=(18, 14, 8, 12))
        card.setFixedHeight(height)
        return boxed(column(card))

    def _table_card(self, table: Table) -> QWidget:
        copy = button("Copy as Markdown", "ghost", "copy", partial(self._copy_table, table.title))
        heading = row(label(table.title, "heading", wrap=False), STRETCH, copy)
        return Card(heading, FilteredTable(DataTable(table)), spacing=6)

    def _copy_table(self, title: str) -> None:
        bench, run_id = self._context.bench, self.run.header.id

        def copy(text: str) -> None:
            QApplication.clipboard().setText(text)
            Toast(self, "Copied the table as Markdown.")

        Task(self).run(lambda: bench.exports.markdown_table(run_id, title), copy)

    def _open_studio(self, name: str) -> None:
        ChartStudio(self._context, self.run, name, self).open()

    def _compare(self) -> None:
        from pgworkbench.gui.library.compare_dialog import CompareDialog

        CompareDialog(self._context, [self.run.header.id], self).open()

    def _present(self) -> None:
        Presenter(self.run, self).showFullScreen()


def _badges(run: Run) -> Iterator[Badge]:
    status, warnings = run.header.status, run.outcome.warnings
    if status is not Status.COMPLETED:
        yield Badge(status.value, "bad" if status is Status.FAILED else "warn")
    for caveat in run.outcome.caveats:
        yield Badge(_CAVEATS.get(caveat.code, caveat.code.replace("-", " ")), "bad")
    valid = sum(trial.invalid is None for trial in run.trials)
    if valid:
        yield Badge(plural(valid, "trial" if valid == len(run.trials) else "valid trial"))
    if checks := run.outcome.checks:
        passed = sum(check.state is CheckState.PASSED for check in checks)
        clean = passed and not (warnings or run.outcome.caveats)
        yield Badge(f"{passed} of {len(checks)} checks passed", "good" if clean else "neutral")
    if warnings:
        yield Badge(f"{plural(len(warnings), 'warning')} below", "warn")


def _method(run: Run) -> Iterator[QWidget]:
    if run.series:
        over_time = LiveCharts()
        over_time.show_run(run)
        over_time.setFixedHeight(480)
        yield Card(label("Over time", "heading"), over_time)
    found = (method.checks_table(run), method.method_table(run), method.settings_table(run))
    yield from (Fold(t.title, FilteredTable(DataTable(t, max_rows=40))) for t in found if t.rows)
    if run.spec.command:
        yield Fold("The command that repeats it", CodeView(run.spec.command, sql=False))
    if run.log:
        text = "\n".join(map(log_text, run.log[-_LOG_LINES:]))
        yield Fold("Log", CodeView(text, sql=False, max_lines=24, name="Log"))
