"""One statement of a result in full: what was found, its SQL, its plans, and the way on."""

from collections.abc import Callable
from functools import partial

from msgspec import structs
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from pgworkbench.analysis.report.statement_charts import result_plans
from pgworkbench.analysis.report.statement_tables import effect_lines
from pgworkbench.analysis.report.statement_wording import described, finding_words, side_titles
from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.records.charts import PlanChart, Tone
from pgworkbench.domain.records.outcome import Verdict
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.statements import StatementResult
from pgworkbench.domain.units import plural
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.controls import button, icon_button
from pgworkbench.gui.kit.feedback import Badge
from pgworkbench.gui.kit.layout import STRETCH, column, row
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import ElidedLabel, label, set_tooltip
from pgworkbench.gui.plots.plan_view import PlanView
from pgworkbench.gui.studio.studio import ChartStudio
from pgworkbench.gui.tasks.task import Task
from pgworkbench.sql.formatting import formatted
from pgworkbench.workbench import follow_ups

_NO_PLAN = "This run has no plan of the statement."
_SQL_WIDTH, _MOST_EFFECTS = 68, 4


class StatementPage(QWidget):
    """`left` asks for the table again, and `stepped` for the row before (-1) or after (1)."""

    left = Signal()
    stepped = Signal(int)

    def __init__(self, context: AppContext, run: Run) -> None:
        super().__init__()
        self._context, self._run = context, run
        self._result: StatementResult | None = None
        self._chart: PlanChart | None = None
        self._formatting = Task(self, in_turn=True)
        self.back = button("All statements", "ghost", "chevron-left", self.left.emit)
        self.previous = icon_button(
            "chevron-up", "The statement before", lambda: self.stepped.emit(-1)
        )
        self.next = icon_button("chevron-down", "The next statement", lambda: self.stepped.emit(1))
        self.name, self.finding = ElidedLabel(role="heading"), Badge()
        self._calls = label(role="muted", wrap=False)
        self.bisect = button("Find the release", icon="search")
        self.sweep = button("Try settings", icon="settings")
        self.figure = icon_button(
            "export", "Export the plans as a figure", self._export, "secondary"
        )
        self.words = label(selectable=True)
        self.words.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.sql = CodeView(max_lines=7, name="SQL of the statement")
        self.plans, self._no_plan = PlanView(), label(_NO_PLAN, "muted")
        self._no_plan.setAlignment(Qt.AlignmentFlag.AlignCenter)
        top = row(
            self.back, self.previous, self.next, self.name, self.finding, self._calls, STRETCH
        )
        for each in (self.bisect, self.sweep, self.figure):
            top.addWidget(each)
        about = row((self.words, 4), (column(self.sql, STRETCH), 5), spacing=18)
        plans = Card(self.plans, self._no_plan, margins=(10, 8, 4, 4))
        self.setLayout(column(top, about, (plans, 1), spacing=8))
        self.bisect.clicked.connect(partial(self._follow_up, follow_ups.bisection_request))
        self.sweep.clicked.connect(partial(self._follow_up, follow_ups.sweep_request))
        escape = QShortcut(QKeySequence("Escape"), self)
        escape.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        escape.activated.connect(self.left)

    def show_result(self, result: StatementResult, *, names_candidate: bool) -> None:
        run, statement = self._run, self._run.by_statement.statement_of(result)
        self._result, self._chart = result, result_plans(run, result)
        where = f", with {side_titles(run, result)[1]}" if names_candidate else ""
        self.name.setText(statement.name + where)
        self._calls.setText(plural(statement.calls, "call"))
        self.finding.set(finding_words(result), tone_of(result))
        self.words.setText(
            "\n".join(
                [
                    " ".join(described(run, result)),
                    *effect_lines(run, statement.name)[:_MOST_EFFECTS],
                ]
            )
        )
        sql = statement.sql or "-- It is built in. The log, under Method, has what was run."
        self._formatting.run(lambda: formatted(sql, _SQL_WIDTH), self.sql.set_text)
        if self._chart:
            # The page has its name already, and ChartView tells charts apart by theirs.
            name = f"plans-{result.statement}-{result.candidate}"
            self.plans.show_plans(structs.replace(self._chart, name=name, title=""))
        self.plans.setVisible(self._chart is not None)
        self._no_plan.setHidden(self._chart is not None)
        self.figure.setEnabled(self._chart is not None)
        for each, why_not, usual in (
            (self.bisect, follow_ups.why_no_bisection, "Bisect the releases for this change"),
            (self.sweep, follow_ups.why_no_sweep, "Sweep settings on this statement alone"),
        ):
            each.setEnabled(not (reason := why_not(run, result)))
            set_tooltip(each, reason or usual)

    def _export(self) -> None:
        if self._chart:
            ChartStudio.for_charts(self._context, [self._chart], self).open()

    def _follow_up(
        self,
        request_for: Callable[[Run, Request, StatementResult], Request],
        _checked: bool = False,
    ) -> None:
        bench, run = self._context.bench, self._run
        if result := self._result:
            Task(self).run(
                lambda: request_for(run, bench.experiments.again(run), result),
                self._context.follow_up_wanted.emit,
            )


def tone_of(result: StatementResult) -> Tone:
    if result.is_regression:
        return Tone.BAD
    return Tone.GOOD if result.verdict is Verdict.BETTER else Tone.NEUTRAL
