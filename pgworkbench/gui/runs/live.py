"""A run while it goes: the steps of preparing, then its charts and its cases' standing."""

from collections.abc import Iterator

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QProgressBar, QStackedLayout, QWidget

from pgworkbench.domain.events import (
    CLEANING_UP,
    Board,
    Event,
    Paused,
    Preparing,
    Problem,
    Progress,
    Sample,
    Started,
)
from pgworkbench.domain.records.runs import LogLine, RunSpec, TrialRecord
from pgworkbench.domain.records.series import LIVE_SERIES
from pgworkbench.domain.units import format_wait
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import PAGE_MARGINS, STRETCH, boxed, column, row, scrolled
from pgworkbench.gui.kit.surfaces import Card, Fold, PageHeader
from pgworkbench.gui.kit.table import DataTable
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.kit.turns import in_turns
from pgworkbench.gui.plots.live_charts import LiveCharts
from pgworkbench.gui.running import Running
from pgworkbench.gui.runs.standing import StandingCard
from pgworkbench.gui.runs.step_list import StepList

_STEPS = 1000
_LOG_LINES = 2000
_NO_SPEC_YET = RunSpec(
    experiment="", question="", axes=(), cases=(), metrics=(), series=LIVE_SERIES
)


def log_text(line: LogLine) -> str:
    return f"{line.at:8.1f}  {line.kind:<7}  {line.text}".replace("\n", "\n" + " " * 19)


class LiveView(QWidget):
    """A run in progress: its step, the time left, Stop, the charts and the log."""

    def __init__(self, running: Running) -> None:
        super().__init__()
        self._running, self._stopping = running, False
        self.stop = button("Stop", "danger", "stop", self._stop)
        self._left = label(role="muted", wrap=False)
        self.header = PageHeader(running.job.title, "Starting", [self._left, self.stop])
        self.header.buttons.setSpacing(14)
        self.progress, self.banner, self.charts = QProgressBar(), Banner(), LiveCharts()
        self.progress.setAccessibleName("Progress")
        self.board = DataTable()
        self.steps, self.standing = StepList(), StandingCard()
        self._side = boxed(column(self.board, (self.standing, 100), STRETCH))
        self._side.setFixedWidth(300)
        self.log = CodeView(sql=False, max_lines=None, name="Log")
        self.log.setMaximumBlockCount(_LOG_LINES)
        self.log.setFixedHeight(150)
        self._preparing = Card(label("Getting ready", "heading"), scrolled(self.steps), margins=20)
        self._card = Card(self.charts, margins=(12, 6, 10, 8))
        # The charts are laid out beneath the steps, so that showing them holds nothing up.
        stack = QStackedLayout()
        stack.setStackingMode(QStackedLayout.StackingMode.StackAll)
        for card in (self._preparing, self._card):
            stack.addWidget(card)
        stage = row((boxed(stack), 1), self._side, spacing=12)
        parts = (self.header, self.progress, self.banner, (stage, 1), Fold("Log", self.log))
        self.setLayout(column(*parts, spacing=10, margins=(*PAGE_MARGINS[:3], 10)))
        self._preparing.raise_()
        for each in (self._side, self.board):
            each.hide()
        self.charts.set_spec(_NO_SPEC_YET)
        if earlier := running.job.earlier:
            self.charts.show_series(
                earlier.spec, earlier.series, earlier.marks, earlier.unavailable
            )
        running.happened.connect(self._take)
        running.ended.connect(self._ended)

    def showEvent(self, event: QShowEvent) -> None:
        # Or else Stop would get the focus, and a second press of the key that began the run.
        QTimer.singleShot(0, self, self._leave_stop)

    def _leave_stop(self) -> None:
        if self.stop.hasFocus():
            self.setFocus()

    def _take(self, event: Event) -> None:
        match event:
            case Progress():
                self._show_progress(event)
            case Started():
                self._show_spec(event.spec)
            case Preparing():
                self.steps.show_preparing(event)
            case TrialRecord():
                self.standing.add_trials([event])
                self._preparing.hide()
            case LogLine():
                self.log.appendPlainText(log_text(event))
            case Board():
                self.board.set_table(event.table)
                self.board.show()
                self._side.show()
                self._preparing.hide()
            case Paused():
                self.banner.show_message("warn", "The run is waiting for you.", event.text)
                self.banner.setVisible(bool(event.text))
            case Problem():
                self.banner.show_message("warn", event.error.explanation, event.error.hint)
            case _:
                self.charts.feed(event)
                if isinstance(event, Sample):
                    self._preparing.hide()

    def _show_spec(self, spec: RunSpec) -> None:
        is_first, earlier = not self.standing.rows, self._running.job.earlier
        self.standing.set_spec(spec)
        self.standing.add_trials(earlier.trials if earlier and is_first else ())
        self.charts.names_cases = not self.standing.rows

        # Each of these lays the page out anew, which together would stall the window.
        def pieces() -> Iterator[None]:
            yield
            self.charts.set_spec(spec)
            yield
            self.standing.setVisible(bool(self.standing.rows))
            has_content = bool(self.standing.rows) or not self.board.isHidden()
            self._side.setVisible(has_content and not self._card.isHidden())

        in_turns(self, pieces())

    def _show_progress(self, progress: Progress) -> None:
        self.header.set_subtitle("Stopping, and cleaning up" if self._stopping else progress.step)
        if not self._preparing.isHidden() and progress.step != CLEANING_UP:
            self.steps.show_progress(progress)
        left = progress.seconds_left
        self._left.setText(f"about {format_wait(left)} left" if left else "")
        # An animated bar would take CPU from a local server, so an unknown progress is none.
        self.progress.setRange(0, _STEPS)
        self.progress.setValue(round(_STEPS * (progress.fraction or 0)))

    def _stop(self) -> None:
        self._stopping = True
        self.stop.setEnabled(False)
        self._running.job.stop()

    def _ended(self) -> None:
        running = self._running
        self.stop.hide()
        self._left.hide()
        if running.run_id is not None and not running.was_refused:
            self.header.set_subtitle("Summing up")
            return
        ending = "failed" if running.error else "was stopped"
        self.header.set_subtitle(f"It {ending} before its first trial.")
        self.steps.fail()
        for each in (self._card, self._side):
            each.hide()
        self.progress.hide()
        error, request = running.error, running.request
        if error:
            back = ("Back to the wizard", lambda: running.refused.emit(request, error))
            self.banner.show_error(error, back if request else None)
