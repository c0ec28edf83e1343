"""The first tab of a result: the answer, its chart, what it costs, what to doubt, and its SQL."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QWidget

from pgworkbench.analysis.report.statement_tables import EFFECTS, effect_lines
from pgworkbench.analysis.report.ticket import decision, has_ticket, regressions
from pgworkbench.domain.records.outcome import CheckState
from pgworkbench.domain.records.runs import Run, Status
from pgworkbench.domain.units import plural
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.icons import IconLabel
from pgworkbench.gui.kit.layout import STRETCH, Item, column, divider, row, scrolled
from pgworkbench.gui.kit.surfaces import Card, Fold
from pgworkbench.gui.kit.table import DataTable
from pgworkbench.gui.kit.text import ElidedLabel, label
from pgworkbench.gui.runs.chart_card import ChartCard, RunCharts
from pgworkbench.gui.runs.detail_tabs import servers_words
from pgworkbench.gui.runs.loaded import Result

_MOST_DOUBTS, _MOST_COSTS, _MOST_EXCEPTIONS, _LONGEST_NAME = 2, 4, 6, 40
_WIDEST_SIDE = 520
# Besides the advisors. Of any other experiment, "no change" would read as an answer.
_ADVISING = ("setting-sweep", "query-comparison")
_NO_ADVICE = "This run advises no change."


class AnswerTab(QWidget):
    """`conclusion` is the answer in full. `checks_wanted` asks for the tab with every warning.

    `statement_wanted` carries the index of one of the run's results by statement.
    """

    checks_wanted = Signal()
    statement_wanted = Signal(int)

    def __init__(self, result: Result, charts: RunCharts) -> None:
        super().__init__()
        run = result.run
        main = next(iter(result.chart_set.charts), None) if run.outcome.charts else None
        self.headline = label(result.headline, "answer", selectable=True)
        self.conclusion = label(run.outcome.conclusion, "prose", selectable=True)
        self.chart = ChartCard(charts, main.name) if main else None
        evidence: QWidget = self.chart or _first_table(result)
        self.decision, self.exceptions = Banner(), list[QPushButton]()
        if has_ticket(run):
            decided = decision(run)
            self.decision.show_message(decided.tone, decided.text)
        side = Card(
            self.headline,
            self.decision,
            self.conclusion,
            *self._sections(result),
            STRETCH,
            spacing=6,
        )
        self.side = scrolled(side)
        self.side.setMaximumWidth(_WIDEST_SIDE)
        self.setLayout(row((evidence, 3), (self.side, 2), spacing=12, margins=(0, 12, 0, 0)))
        self._charts, self._main = charts, main.name if main else ""
        charts.edited.connect(self._show_headline)
        self._show_headline()

    def _show_headline(self) -> None:
        """The chart's title says it already, unless the user has given the chart another."""
        is_title = self._main and self._charts.title_of(self._main) == self.headline.text()
        self.headline.setHidden(bool(is_title) or not self.headline.text())

    def _sections(self, result: Result) -> list[Item]:
        run, found = result.run, list[Item]()
        # Otherwise they only add to a warning, and stand beside it under Checks.
        if run.header.status is not Status.COMPLETED or run.outcome.caveats:
            found += servers_words(result, most=1)
        if effects := effect_lines(run):
            found += _section(EFFECTS, *map(_point, effects[:_MOST_EXCEPTIONS]))
        if has_ticket(run) and (links := self._exceptions(run)):
            found += _section("The exceptions", *links)
        if result.costs:
            costs = result.costs[:_MOST_COSTS]
            more = len(result.costs) - len(costs)
            found += _section("What it costs or risks", *map(_point, costs))
            found += [label(f"{more} more are under Figures.", "caption")] if more else []
        found += _section("What to doubt", *self._doubts(run))
        steps: list[Item] = []
        for number, advice in enumerate(run.outcome.advice):
            code = CodeView(advice.sql, max_lines=7, name=advice.title)
            steps += [Fold(advice.title, code)] if number else [label(advice.title, "muted"), code]
        could_advise = run.outcome.recommendation or run.spec.experiment in _ADVISING
        if steps or (run.outcome.comparisons and could_advise):
            found += _section("The SQL to run", *(steps or [label(_NO_ADVICE, "muted")]))
        return found

    def _exceptions(self, run: Run) -> list[Item]:
        found: list[Item] = []
        for each in regressions(run, _MOST_EXCEPTIONS):
            show = partial(self.statement_wanted.emit, each.index)
            self.exceptions.append(button(each.name[:_LONGEST_NAME], "link", None, show))
            found.append(row(self.exceptions[-1], (ElidedLabel(each.finding, "muted"), 1)))
        return found

    def _doubts(self, run: Run) -> list[Item]:
        # A failure is the answer itself.
        warnings = [each.message for each in run.outcome.warnings if each.code != "failed"]
        found: list[Item] = [_point(text, "warning", "warn") for text in warnings[:_MOST_DOUBTS]]
        if run.header.status is not Status.COMPLETED:
            found.insert(0, _point("The run did not finish.", "warning", "warn"))
        more = len(warnings) - _MOST_DOUBTS
        text = f"{plural(more, 'more warning')}. " if more > 0 else ""
        self.checks = button(text + _checks_passed(run), "link", None, self.checks_wanted.emit)
        return [*found, row(self.checks, STRETCH)]


def _checks_passed(run: Run) -> str:
    """How many of the checks that bear on this run have passed."""
    states = [c.state for c in run.outcome.checks if c.state is not CheckState.NOT_APPLICABLE]
    if not states:
        return "No check was made"
    passed = f"{states.count(CheckState.PASSED)} of {plural(len(states), 'check')} passed"
    unknown = states.count(CheckState.UNKNOWN)
    return f"{passed}; {unknown} could not be made" if unknown else passed


def _section(title: str, *items: Item) -> Sequence[Item]:
    return [2, divider(), 2, label(title, "strong"), *items]


def _point(text: str, icon: str = "", colour: str = "muted") -> Item:
    words = label(text, selectable=True)
    return (
        row(column(1, IconLabel(icon, colour, 14), STRETCH, spacing=0), (words, 1))
        if icon
        else words
    )


def _first_table(result: Result) -> QWidget:
    if not result.tables:
        return Card(label("Nothing was measured.", "muted"), STRETCH)
    return Card(
        label(result.tables[0].title, "heading"),
        DataTable(result.tables[0], max_rows=None, wraps=True),
    )
