"""A run's result: the answer on one screen, and all else in tabs behind it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QTabWidget, QWidget

from pgworkbench.domain.records.charts import PlanChart
from pgworkbench.domain.records.runs import Run, Status
from pgworkbench.domain.units import plural
from pgworkbench.experiments.catalog import EXPERIMENTS
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import button, icon_button
from pgworkbench.gui.kit.layout import boxed, column
from pgworkbench.gui.kit.surfaces import PageHeader
from pgworkbench.gui.presenter import Presenter
from pgworkbench.gui.runs import detail_tabs
from pgworkbench.gui.runs.answer import AnswerTab
from pgworkbench.gui.runs.chart_card import ChartBrowser, PlanBrowser, RunCharts
from pgworkbench.gui.runs.loaded import Result
from pgworkbench.gui.runs.resuming import resume
from pgworkbench.gui.runs.statement_results import StatementResultsTab
from pgworkbench.gui.studio.menu import export_menu

_UNFINISHED = (Status.CANCELLED, Status.FAILED, Status.INTERRUPTED)


class ResultView(QWidget):
    """A run's result. Each tab but the first is built when it is first shown."""

    def __init__(self, context: AppContext, result: Result, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        run, header = result.run, result.run.header
        self._context, self.run, self.headline = context, run, result.headline
        self._charts = RunCharts(context, run, result.chart_set, self)
        self.export = button("Export", "primary", "export")
        self.export.setMenu(export_menu(context, lambda: run, self, opened=self._charts.follow))
        again, go_on = (
            partial(context.rerun, header.id, True),
            partial(resume, self, context, header.id),
        )
        self.again = button("Run again", icon="refresh", on_click=again)
        self.resume = button("Resume", icon="play", on_click=go_on)
        self.compare = button("Compare", icon="compare", on_click=self._compare)
        self.replay = icon_button("present", "Replay it full screen", self._present, "secondary")
        actions = [self.resume, self.replay, self.compare, self.again, self.export]
        self.answer, self.tabs = AnswerTab(result, self._charts), QTabWidget()
        self.tabs.setAccessibleName("Parts of the result")
        self._makers, self._made = self._tab_makers(result), dict[str, QWidget]()
        top = PageHeader(header.title, _facts(run), actions)
        self.setLayout(column(top, (self.tabs, 1), spacing=4, margins=(28, 16, 28, 14)))
        # Last, since Qt styles a widget anew whenever one above it gets a parent.
        self.tabs.addTab(self.answer, "Answer")
        for title in self._makers:
            self.tabs.addTab(boxed(column()), title)
        repeatable = any(experiment.id == header.experiment for experiment in EXPERIMENTS)
        self.again.setHidden(not repeatable)
        self.resume.setHidden(not (repeatable and run.spec.cases and header.status in _UNFINISHED))
        self.replay.setHidden(not run.series)
        self.tabs.currentChanged.connect(self._build_tab)
        self.answer.statement_wanted.connect(self._open_statement)
        self.answer.checks_wanted.connect(lambda: self.show_tab("Checks"))

    @property
    def complete(self) -> bool:
        """Whether the answer is on the screen, with its chart."""
        return not self.answer.chart or self.answer.chart.view.is_drawn

    def show_tab(self, title: str) -> QWidget:
        """Show a tab behind the answer, and return it."""
        self.tabs.setCurrentIndex(1 + list(self._makers).index(title))
        return self._made[title]

    def _tab_makers(self, result: Result) -> dict[str, Callable[[], QWidget]]:
        """A maker for each tab that this run has anything for."""
        run, charts = result.run, result.chart_set.charts
        plans = [chart.name for chart in charts if isinstance(chart, PlanChart)]
        others = [chart.name for chart in charts if chart.name not in plans]
        tabs: list[tuple[str, object, Callable[[], QWidget]]] = [
            ("Statements", result.statements.rows, partial(self._statements_tab, result)),
            ("Plans", plans, partial(PlanBrowser, self._charts, plans)),
            ("Charts", others, partial(ChartBrowser, self._charts, others)),
            ("Figures", result.tables, partial(detail_tabs.figures_tab, self._context, result)),
            ("Timeline", run.series, partial(detail_tabs.timeline_tab, run)),
            ("Checks", True, partial(detail_tabs.checks_tab, result)),
            ("Method", True, partial(detail_tabs.method_tab, result)),
        ]
        return {title: make for title, content, make in tabs if content}

    def _statements_tab(self, result: Result) -> QWidget:
        if not result.run.by_statement.results:
            return detail_tabs.StatementsTab(result)
        return StatementResultsTab(self._context, result.run, result.statements)

    def _open_statement(self, index: int) -> None:
        if isinstance(tab := self.show_tab("Statements"), StatementResultsTab):
            tab.open_result(index)

    def _build_tab(self, index: int) -> None:
        title = list(self._makers)[index - 1] if index > 0 else ""
        if title and title not in self._made and (layout := self.tabs.currentWidget().layout()):
            self._made[title] = self._makers[title]()
            layout.addWidget(self._made[title])

    def _compare(self) -> None:
        from pgworkbench.gui.library.compare_dialog import CompareDialog

        CompareDialog(self._context, [self.run.header.id], self).open()

    def _present(self) -> None:
        Presenter(self.run, self).showFullScreen()


def _facts(run: Run) -> str:
    header, valid = run.header, sum(trial.invalid is None for trial in run.trials)
    facts = (
        f"Run {header.id}"
        if header.status is Status.COMPLETED
        else f"Run {header.id}, {header.status}",
        f"{header.started.astimezone():%Y-%m-%d %H:%M}",
        ", ".join(f"sandbox {s.version}" if s.sandbox else s.name for s in run.spec.servers),
        plural(valid, "trial" if valid == len(run.trials) else "valid trial") if valid else "",
    )
    return " · ".join(filter(None, facts))
