"""Try it: running one piece of a draft at once, and showing what came of it."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.request import Piece
from pgworkbench.domain.records.tables import Table
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import button, icon_button
from pgworkbench.gui.kit.feedback import Banner, Spinner
from pgworkbench.gui.kit.layout import column, row
from pgworkbench.gui.kit.table import DataTable
from pgworkbench.gui.kit.text import ElidedLabel
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.draft import Draft

_WHAT = {
    Piece.DATA: "Runs the set-up, and lists its tables.",
    Piece.WORK: "Runs one step, or each script once, and each event alone.",
    Piece.CASES: "Does the same for each case.",
    Piece.PROBES: "Reads each probe once.",
}


class TryPanel(QWidget):
    """The button, and below it the last try's table or error. `tried` and `failed` carry those."""

    tried = Signal(object)
    failed = Signal(object)

    def __init__(self, context: AppContext, draft: Draft, piece: Piece) -> None:
        super().__init__()
        self._context, self._draft, self._piece = context, draft, piece
        self._task = Task(self, context, retry=self._start)
        self.button = button("Try it", icon="play", on_click=self._start)
        self.cancel = button("Cancel", on_click=self._task.cancel)
        self._dismiss = icon_button("close", "Hide this", self._rest)
        self.status, self._spinner = ElidedLabel(role="muted"), Spinner()
        self.banner, self.table = Banner(), DataTable(max_rows=3)
        top = row(self.button, self.cancel, self._spinner, (self.status, 1), self._dismiss)
        self.setLayout(column(top, self.banner, self.table, spacing=6))
        self._poll = QTimer(self, interval=200)
        self._poll.timeout.connect(
            lambda: self.status.setText(self._task.progress[0] or "Starting")
        )
        self._rest()

    def abandon(self) -> None:
        self._task.abandon()

    def _rest(self) -> None:
        self._poll.stop()
        self.button.show()
        # Qt would hand the focus of what is hidden to the next field, and scroll there.
        if self.isAncestorOf(self.window().focusWidget() or self.window()):
            self.button.setFocus()
        for each in (self.cancel, self._spinner, self._dismiss, self.banner, self.table):
            each.hide()
        self.status.setText(f"{_WHAT[self._piece]} Nothing stays on the server.")

    def _start(self) -> None:
        bench, request, piece = self._context.bench, self._draft.request, self._piece
        self._rest()
        self.cancel.show()
        self.cancel.setFocus()
        self.button.hide()
        self._spinner.show()
        self._poll.start()
        self._task.run_job(
            lambda stop, progress: bench.experiments.try_out(request, piece, stop, progress),
            self._show,
            self._show_error,
            ended=self._rest,
        )

    def _show(self, table: Table) -> None:
        self.status.setText(table.title)
        self.table.set_table(table)
        self.table.setVisible(bool(table.rows))
        self._dismiss.show()
        self.tried.emit(table)

    def _show_error(self, error: WorkbenchError) -> None:
        self.banner.show_error(error)
        self._dismiss.show()
        self.failed.emit(error)
