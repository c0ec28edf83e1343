"""The review's word on the user's SQL, with a way to try all of it once."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.feedback import Banner
from pgworkbench.gui.kit.layout import column
from pgworkbench.gui.wizard.draft_review import DraftReview
from pgworkbench.gui.wizard.try_bar import TryBar

_UNTRIED = "Your SQL has not run yet with the data and the settings that the run will use."
_REHEARSAL = "It makes the data, runs each candidate for a second, and cleans up."


class SqlCheckCard(QWidget):
    """It is hidden where the SQL is known to run. `fix_wanted` carries an error in the SQL."""

    fix_wanted = Signal(object)

    def __init__(self, context: AppContext, preflight: DraftReview) -> None:
        super().__init__()
        self._context, self._preflight, self._shown = context, preflight, preflight.sql_check
        self.banner = Banner()
        self.bar = TryBar(context, self._rehearse, _REHEARSAL, "Try it all once")
        self.setLayout(column(self.banner, self.bar, spacing=6))
        preflight.changed.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        check, review = self._preflight.sql_check, self._preflight.review
        if check is self._shown:
            return
        self._shown = check
        self.bar.rest()
        can_run = review and not (review.blocker or review.plan.asks)
        self.setVisible(bool(check and can_run and not check.has_run))
        if check and review:
            self.bar.setHidden(bool(check.fault or review.production))
            if check.fault:
                self._show_error(check.fault)
            else:
                seen = f"On the tables as they are now: {check.doubt}" if check.doubt else ""
                self.banner.show_message("warn", _UNTRIED, seen)

    def _rehearse(self) -> None:
        bench, review = self._context.bench, self._preflight.review
        if review:
            self.bar.run(
                lambda stop, progress: bench.previews.rehearse(review, stop, progress),
                self._preflight.take_sql_check,
                self._show_error,
            )

    def _show_error(self, error: WorkbenchError) -> None:
        fix = ("Go there", lambda: self.fix_wanted.emit(error))
        self.banner.show_error(error, fix if error.place else None)
