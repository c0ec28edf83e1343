"""The offer to undo what an interrupted run left on a server."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.undo import JournalEntry
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.dialogs import confirm
from pgworkbench.gui.kit.feedback import Banner, Toast
from pgworkbench.gui.kit.layout import row
from pgworkbench.gui.tasks.task import Task

if TYPE_CHECKING:
    from pgworkbench.workbench.cleanup import Cleaned


class CleanupOffer(QWidget):
    """A banner that offers to clean up after interrupted runs. It is hidden if there are none."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context = context
        self._entries: list[JournalEntry] = []
        self._cleaning = Task(self, context)
        self.banner = Banner()
        self.forget = button("The server is gone", on_click=self._ask_forget)
        self.setLayout(row((self.banner, 1), self.forget, margins=(28, 14, 28, 0)))
        self.hide()
        context.library_changed.connect(self.look)
        # Once the window is up: opening the library takes a moment.
        QTimer.singleShot(200, self, self.look)

    def look(self) -> None:
        """Check in the background whether anything is left to clean up."""
        bench = self._context.bench
        Task(self).run(lambda: bench.cleanup.pending(), self._offer, self._failed)

    def _offer(self, entries: list[JournalEntry]) -> None:
        self._entries = entries
        names = ", ".join(dict.fromkeys(entry.server.name for entry in entries))
        steps = "; ".join(str(entry.step) for entry in entries[:4])
        if len(entries) > 4:
            steps += "; …"
        message = f"A run that did not end well left changes on {names}."
        self.banner.show_message("warn", message, f"To do: {steps}.", ("Clean up", self._clean))
        self.forget.hide()
        self.setVisible(bool(entries))

    def _clean(self) -> None:
        bench = self._context.bench
        self.banner.show_message("info", "Cleaning up…")
        self._cleaning.run(lambda: bench.cleanup.run(), self._cleaned, self._failed)

    def _cleaned(self, cleaned: "Cleaned") -> None:
        if not cleaned.problems:
            self.hide()
            Toast(self, "Everything is cleaned up.")
            return
        self.banner.show_message(
            "bad", "\n".join(cleaned.problems[:3]), "", ("Try again", self._clean)
        )
        self.forget.show()
        if cleaned.password_needed:
            self._cleaning.ask_password(cleaned.password_needed, self._clean)

    def _failed(self, error: WorkbenchError) -> None:
        self.banner.show_error(error, ("Try again", self.look))
        self.forget.hide()
        self.show()

    def _ask_forget(self) -> None:
        bench, name = self._context.bench, self._entries[0].server.name

        def forget() -> None:
            Task(self).run(lambda: bench.cleanup.forget(name), lambda _: self.look(), self._failed)

        text = "Whatever the run left there stays, and you are not asked about it again."
        confirm(self, f"Take {name} off the list?", text, "Take it off", forget, danger=True)
