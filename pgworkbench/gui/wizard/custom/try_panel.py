"""Try it: running one piece of a draft at once, and showing what came of it."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.request import Piece
from pgworkbench.domain.records.tables import Table
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import icon_button
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import column, row
from pgworkbench.gui.kit.table import DataTable
from pgworkbench.gui.wizard.draft import Draft
from pgworkbench.gui.wizard.try_bar import TryBar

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
        self.bar = TryBar(context, self._start, f"{_WHAT[piece]} Nothing stays on the server.")
        self._dismiss = icon_button("close", "Hide this", self._clear)
        self.banner, self.table = Banner(), DataTable(max_rows=3)
        top = row((self.bar, 1), self._dismiss)
        self.setLayout(column(top, self.banner, self.table, spacing=6))
        self._clear()

    def _clear(self) -> None:
        if self.isAncestorOf(self.window().focusWidget() or self.window()):
            self.bar.button.setFocus()
        self.bar.rest()
        for each in (self._dismiss, self.banner, self.table):
            each.hide()

    def _start(self) -> None:
        bench, request, piece = self._context.bench, self._draft.request, self._piece
        self._clear()
        self.bar.run(
            lambda stop, progress: bench.experiments.try_out(request, piece, stop, progress),
            self._show,
            self._show_error,
        )

    def _show(self, table: Table) -> None:
        self.bar.status.setText(table.title)
        self.table.set_table(table)
        self.table.setVisible(bool(table.rows))
        self._dismiss.show()
        self.tried.emit(table)

    def _show_error(self, error: WorkbenchError) -> None:
        self.banner.show_error(error)
        self._dismiss.show()
        self.failed.emit(error)
