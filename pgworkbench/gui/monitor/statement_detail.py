"""One statement in full, beside its plan."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QFontMetricsF, QResizeEvent
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.charts import PlanChart
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.feedback import Banner, Spinner
from pgworkbench.gui.kit.layout import STRETCH, boxed, column, row
from pgworkbench.gui.kit.surfaces import Card
from pgworkbench.gui.kit.text import ElidedLabel, label
from pgworkbench.gui.plots.plan_view import PlanView
from pgworkbench.gui.tasks.task import Task
from pgworkbench.monitor.statements import CountedStatement
from pgworkbench.sql.formatting import formatted
from pgworkbench.workbench.monitor import Recording

# So that the rows which an arrow key passes are not planned.
_PAUSE_MS = 150
# In pixels, what the margins, the Copy button and the scroll bar take; and in characters.
_FRAME, _NARROWEST = 66, 60
_NO_PLAN = PlanChart(name="", title="", columns=())


class StatementDetail(QWidget):
    """The SQL of one statement, laid out, and its generic plan or the `reason` for having none."""

    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self.statement: CountedStatement | None = None
        self._recording = recording
        self._formatting, self._planning = Task(self, in_turn=True), Task(self, in_turn=True)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._plan)
        self.sql = CodeView(max_lines=None, name="Statement")
        self.plan = PlanView()
        self._plan_card = Card(self.plan, margins=(6, 4, 2, 2))
        self.reason, self._spinner = Banner(), Spinner(14)
        self._no_plan = boxed(column(self.reason, STRETCH))
        self._queryid = label(role="muted", wrap=False, selectable=True)
        note = ElidedLabel("Estimated for any values. The statement is not run.", "muted")
        left = column(
            row(label("SQL", "strong", wrap=False), self._queryid, STRETCH), self.sql, spacing=4
        )
        heading = row(label("Plan", "strong", wrap=False), (note, 1), self._spinner)
        right = column(heading, (self._plan_card, 1), (self._no_plan, 1), spacing=4)
        self.setLayout(row((left, 6), (right, 5), spacing=10))
        self._show_plan(_NO_PLAN)

    def show_statement(self, statement: CountedStatement | None) -> None:
        before, self.statement = self.statement, statement
        if _identity(before) == _identity(statement):
            return
        text = statement.text if statement else ""
        self._queryid.setText(f"Query id {statement.queryid}" if statement else "")
        self._format()
        self._planning.abandon()
        self._show_plan(_NO_PLAN)
        self._spinner.setVisible(bool(text))
        self._pause.start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._format()

    def _format(self) -> None:
        text = self.statement.text if self.statement else ""
        room = (self.sql.width() - _FRAME) / QFontMetricsF(self.sql.font()).horizontalAdvance("x")
        self._formatting.run(lambda: formatted(text, max(int(room), _NARROWEST)), self.sql.set_text)

    def _plan(self) -> None:
        recording, statement = self._recording, self.statement
        if statement and statement.text:
            self._planning.run_job(
                lambda stop, _: recording.plan(statement, stop), self._show_plan, self._explain
            )

    def _show_plan(self, plan: PlanChart) -> None:
        self._spinner.hide()
        self._no_plan.hide()
        self.plan.show_plans(plan)
        self._plan_card.show()

    def _explain(self, error: WorkbenchError) -> None:
        self._spinner.hide()
        self._plan_card.hide()
        self.reason.show_message("neutral", error.message, f"{error.detail} {error.hint}".strip())
        self._no_plan.show()


def _identity(statement: CountedStatement | None) -> tuple[int, str] | None:
    return (statement.queryid, statement.text) if statement else None
