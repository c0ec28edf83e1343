"""A run while it goes: its step, the time left, Stop, and the charts."""

from PySide6.QtWidgets import QProgressBar, QWidget

from pgworkbench.domain.events import Board, Event, Paused, Problem, Progress, Started
from pgworkbench.domain.records.runs import LogLine, RunSpec
from pgworkbench.domain.records.series import LIVE_SERIES
from pgworkbench.domain.units import format_wait
from pgworkbench.gui.kit.code import CodeView
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import PAGE_MARGINS, STRETCH, boxed, column, row
from pgworkbench.gui.kit.surfaces import Card, Fold, PageHeader
from pgworkbench.gui.kit.table import DataTable
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.plots.live_charts import LiveCharts
from pgworkbench.gui.running import Running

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
        self._side = boxed(column(self.board, STRETCH))
        self._side.setFixedWidth(330)
        self.log = CodeView(sql=False, max_lines=None, name="Log")
        self.log.setMaximumBlockCount(_LOG_LINES)
        self.log.setFixedHeight(150)
        self._card = Card(self.charts, margins=(12, 6, 10, 8))
        stage = row((self._card, 1), self._side, spacing=12)
        parts = (self.header, self.progress, self.banner, (stage, 1), Fold("Log", self.log))
        self.setLayout(column(*parts, spacing=10, margins=(*PAGE_MARGINS[:3], 10)))
        self._side.hide()
        self.charts.set_spec(_NO_SPEC_YET)
        if earlier := running.job.earlier:
            self.charts.show_series(
                earlier.spec, earlier.series, earlier.marks, earlier.unavailable
            )
        running.happened.connect(self._take)
        running.ended.connect(self._ended)

    def _take(self, event: Event) -> None:
        match event:
            case Progress():
                self._show_progress(event)
            case Started():
                self.charts.set_spec(event.spec)
            case LogLine():
                self.log.appendPlainText(log_text(event))
            case Board():
                self.board.set_table(event.table)
                self._side.show()
            case Paused():
                self.banner.show_message("warn", "The run is waiting for you.", event.text)
                self.banner.setVisible(bool(event.text))
            case Problem():
                self.banner.show_message("warn", event.error.explanation, event.error.hint)
            case _:
                self.charts.feed(event)

    def _show_progress(self, progress: Progress) -> None:
        self.header.set_subtitle("Stopping, and cleaning up" if self._stopping else progress.step)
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
        if running.run_id is not None:
            self.header.set_subtitle("Summing up")
            return
        self.header.set_subtitle("It did not begin, and nothing was changed.")
        # No sample will come. The charts' room stays, so that the error keeps its size.
        policy = self._card.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self._card.setSizePolicy(policy)
        self._card.hide()
        self.progress.hide()
        error, request = running.error, running.request
        if error:
            back = ("Back to the wizard", lambda: running.refused.emit(request, error))
            self.banner.show_error(error, back if request else None)
