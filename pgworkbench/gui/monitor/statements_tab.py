"""The Statements tab: finding the worst statements, and taking them to an experiment."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSplitter

from pgworkbench.domain.units import Unit, format_value, plural
from pgworkbench.gui.kit.controls import SearchField, button
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.layout import STRETCH, boxed, column, row
from pgworkbench.gui.kit.text import ElidedLabel
from pgworkbench.gui.monitor.statement_detail import StatementDetail
from pgworkbench.gui.monitor.statement_list import StatementList
from pgworkbench.gui.monitor.statement_model import TOTAL, StatementModel
from pgworkbench.gui.monitor.tabs import Tab
from pgworkbench.monitor.history import MonitorSummary
from pgworkbench.monitor.observer import STATEMENTS
from pgworkbench.monitor.report import MonitorReport
from pgworkbench.workbench.monitor import Recording

_WORST, _MOST_FOR_AN_ADVISOR = 10, 100
_ADVISORS = ("index-advisor", "auto-tune")
_ALL_OR_TICKED = "Takes the ticked statements or, with no tick, up to a hundred of the worst."
_NOTHING_TO_RUN = "None of these can be run again. Choose a longer window of time."


class WorstStatementsTab(Tab):
    """A server's statements, of which several can be ticked.

    `picked` carries the statements for an experiment, and that experiment's id. `save_wanted`
    carries those that are to be saved as a workload.
    """

    picked = Signal(object, str)
    save_wanted = Signal(object)
    title, windowed = "Statements", True

    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self._ranks_next = False
        self.model = StatementModel()
        self.list, self.detail = StatementList(self.model), StatementDetail(recording)
        self.search = SearchField("Search by SQL or role")
        self.search.setFixedWidth(260)
        self.covers, self.picks = ElidedLabel(role="muted"), ElidedLabel()
        self.rank = button("Sort again", "ghost", "refresh", self.model.rank)
        self.rank.setToolTip("Rows keep their places while their figures change.")
        self.worst = button("Tick the worst ten", icon="check", on_click=self._pick_worst)
        self.save = button("Save as a workload", "ghost", "workloads", self._save)
        self.save.setToolTip(
            "Saves the ticked statements or, with no tick, all that can be run again."
        )
        self.untick = button("Clear", "ghost", on_click=lambda: self.model.pick(set()))
        self.buttons = {
            "index-advisor": button("Find indexes", "primary", "search"),
            "auto-tune": button("Tune it", "primary", "settings"),
            "setting-sweep": button("Try settings", icon="settings"),
            "query-comparison": button("Compare indexes or rewrites", icon="compare"),
            "statement-impact": button("Test an upgrade", icon="trend"),
        }
        for experiment, each in self.buttons.items():
            each.clicked.connect(partial(self._hand_over, experiment))
        for experiment in _ADVISORS:
            self.buttons[experiment].setToolTip(_ALL_OR_TICKED)
        ticks = row(self.worst, self.untick, (self.picks, 1))
        actions = column(ticks, row(*self.buttons.values(), STRETCH), spacing=8)
        panes = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=10)
        panes.addWidget(boxed(column((self.list, 1), actions, spacing=8)))
        panes.addWidget(self.detail)
        panes.setSizes([6000, 4000])
        self._lay_out(
            row(self.search, (self.covers, 1), self.save, self.rank, spacing=12), (panes, 1)
        )
        self.search.searched.connect(self.model.search)
        self.model.picks_changed.connect(self._show_choice)
        self.model.modelReset.connect(self._select)
        self.list.selectionModel().currentRowChanged.connect(self._show_choice)
        self._show_choice()

    def show_report(self, report: MonitorReport) -> None:
        problem = report.findings.problems.get(STATEMENTS)
        self._explain(problem or report.missing_texts, report.blind_spot)
        self.covers.setText("" if problem else _coverage(report.findings))
        self.model.show_findings(report.findings)
        if self._ranks_next:
            self._ranks_next = False
            self.model.rank()
        self._select()

    def rank_next_report(self) -> None:
        self._ranks_next = True

    def _select(self) -> None:
        """Keep the statement that is shown selected, or else select the first."""
        if not self.list.currentIndex().isValid():
            shown = self.detail.statement
            self.list.selectRow((shown and self.model.row_of(shown.queryid)) or 0)
        self.rank.setEnabled(not self.model.is_ranked)
        self._show_choice()

    def _pick_worst(self) -> None:
        self.model.pick(self.model.worst(_WORST))
        if not self.model.picked:
            Toast(self, _NOTHING_TO_RUN)
        self.list.rank_by(TOTAL)
        self.list.scrollToTop()

    def _chosen(self) -> set[int]:
        """The ticked statements or, with none, the selected one."""
        selected = self.detail.statement
        usable = {selected.queryid} if selected and self.model.can_run_again(selected) else set()
        return self.model.picked or usable

    def _chosen_for(self, experiment: str) -> set[int]:
        # An advisor that saw one statement alone would miss what its advice does to the others.
        if experiment in _ADVISORS:
            return self.model.picked or self.model.worst(_MOST_FOR_AN_ADVISOR)
        return self._chosen()

    def _show_choice(self) -> None:
        self.detail.show_statement(self.model.statement_at(self.list.currentIndex().row()))
        self.picks.setText(self._choice_in_words())
        self.untick.setVisible(bool(self.model.picked))
        for each in (self.worst, self.save):
            each.setEnabled(self.model.rowCount() > 0)
        for experiment, each in self.buttons.items():
            each.setEnabled(bool(self._chosen_for(experiment)))

    def _choice_in_words(self) -> str:
        if picked := self.model.picked:
            hidden = sum(self.model.row_of(key) is None for key in picked)
            ticked = f"{plural(len(picked), 'statement')} ticked"
            return f"{ticked}, {hidden} hidden by the search" if hidden else ticked
        if self.detail.statement is None:
            return "No statement matches the search." if self.search.text() else ""
        if self._chosen():
            return "Nothing is ticked: the first two buttons take all, the rest the selected one."
        return "The selected statement cannot be run again."

    def _save(self) -> None:
        if chosen := self.model.picked or self.model.worst(self.model.rowCount()):
            self.save_wanted.emit(self.model.workload(chosen))
        else:
            Toast(self, _NOTHING_TO_RUN)

    def _hand_over(self, experiment: str, _checked: bool = False) -> None:
        self.picked.emit(self.model.workload(self._chosen_for(experiment)), experiment)


def _coverage(findings: MonitorSummary) -> str:
    if findings.seconds is None:
        if not findings.statements:
            return "The server has counted no statement in this database yet."
        return "Totals since the server's statistics began"
    if not findings.seconds:
        return "The first figures take about ten seconds."
    span = format_value(round(findings.seconds), Unit.SECONDS)
    return f"Measured over the last {span}" if findings.statements else f"Nothing ran in {span}."
