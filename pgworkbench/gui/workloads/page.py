"""The Workloads page."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMenu, QStackedWidget, QWidget

from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.records.workloads import SavedWorkload
from pgworkbench.domain.units import plural
from pgworkbench.domain.workload.saved import description_of, notices_of
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.dialogs import confirm, show_error
from pgworkbench.gui.kit.icons import icon
from pgworkbench.gui.kit.layout import PAGE_MARGINS, boxed, column, divider, row
from pgworkbench.gui.kit.surfaces import EmptyState, PageHeader
from pgworkbench.gui.kit.text import ElidedLabel
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.editors import Picker
from pgworkbench.gui.workloads import dialogs
from pgworkbench.gui.workloads.hand_off_bar import HandOffBar
from pgworkbench.gui.workloads.sources import WorkloadSources
from pgworkbench.gui.workloads.statement_browser import StatementBrowser
from pgworkbench.workbench.workload_edits import StatementEdit

_WELCOME = (
    "Drop yesterday's log on the window, and test with its statements, values and weights. "
    "SQL files and pg_stat_statements work too."
)
_REMOVING = "Its captured values are deleted. Its runs stay, but cannot be repeated without them."


class WorkloadsPage(QWidget):
    """The saved workloads, one at a time. `workload` is the one that is shown."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context, self._loading = context, Task(self)
        self.workload: SavedWorkload | None = None
        self.sources = WorkloadSources(context, self)
        self.picker, self.description = Picker("Workload"), ElidedLabel(role="muted")
        self.picker.setMinimumWidth(220)
        self.details = button("Details", "ghost", "info", self._show_details)
        self.add, self.more = button("Import", icon="import"), button("More")
        self.add.setMenu(self.sources.menu())
        self.more.setMenu(menu := QMenu(self))
        menu.addAction("Rename…", self._ask_name)
        menu.addAction("Propose missing values from the server", self._propose)
        menu.addAction("Remove…", self._ask_to_remove)
        self.browser, self.hand_off = StatementBrowser(context.bench), HandOffBar(context)
        top = row(self.picker, (self.description, 1), self.details)
        self._shown = boxed(column(top, (self.browser, 1), divider(), self.hand_off, spacing=8))
        ways = [
            button("Choose a log or SQL files", "primary", "import", self.sources.choose_files),
            button("From pg_stat_statements", on_click=self.sources.ask_to_capture),
            button(
                "How to turn logging on",
                "ghost",
                on_click=partial(dialogs.show_logging_advice, self),
            ),
        ]
        self.welcome = EmptyState("workloads", "No workloads yet", _WELCOME, ways)
        self._body = QStackedWidget()
        for each in (QWidget(), self.welcome, self._shown):
            self._body.addWidget(each)
        header = PageHeader("Workloads", actions=[self.add, self.more])
        self.setLayout(column(header, (self._body, 1), spacing=8, margins=(*PAGE_MARGINS[:3], 14)))
        self.picker.activated.connect(lambda: self.open(self.picker.currentText()))
        self.sources.saved.connect(self._changed)
        self.browser.edited.connect(self._edit)

    def open(self, name: str = "") -> None:
        """Show the workload of that name or, if there is none, another."""
        bench = self._context.bench

        def read() -> tuple[list[str], SavedWorkload | None]:
            names = bench.workloads.names()
            chosen = name if name in names else next(iter(names), "")
            return names, bench.workloads.get(chosen) if chosen else None

        self._loading.run(read, lambda found: self._show(*found))

    def showEvent(self, event: QShowEvent) -> None:
        # The command line may have changed them.
        if not self._loading.busy:
            self.open(self.workload.name if self.workload else "")

    def _show(self, names: list[str], workload: SavedWorkload | None) -> None:
        self.workload = workload
        self.more.setEnabled(workload is not None)
        self._body.setCurrentWidget(self._shown if workload else self.welcome)
        self.picker.clear()
        self.picker.addItems(names)
        if not workload:
            return
        self.picker.setCurrentText(workload.name)
        self.description.setText(description_of(workload))
        warnings = len(notices_of(workload))
        self.details.setText(plural(warnings, "warning") if warnings else "Details")
        self.details.setIcon(icon("warning", "warn") if warnings else icon("info"))
        self.browser.show_workload(workload)
        self.hand_off.show_workload(workload)

    def _changed(self, workload: SavedWorkload) -> None:
        self.open(workload.name)
        self._context.workloads_changed.emit()

    def _failed(self, error: WorkbenchError) -> None:
        show_error(self, error, "Nothing was changed")
        self.open(self.workload.name if self.workload else "")

    def _edit(self, edits: Mapping[str, StatementEdit]) -> None:
        if workload := self.workload:
            bench = self._context.bench
            Task(self).run(
                lambda: bench.workloads.change(workload.name, edits), self._changed, self._failed
            )

    def _show_details(self) -> None:
        if self.workload:
            dialogs.show_details(self, self.workload)

    def _propose(self) -> None:
        if not (server := self.hand_off.chosen_server):
            hint = "Choose the one that has the workload's tables, at the foot of the page."
            show_error(self, InputError("No server is chosen.", hint))
        elif self.workload:
            self.sources.propose(server, self.workload.name)

    def _ask_name(self) -> None:
        if not (workload := self.workload):
            return

        def rename(name: str) -> None:
            bench = self._context.bench
            Task(self).run(lambda: bench.workloads.rename(workload.name, name), self._changed)

        dialogs.NameDialog(self, workload.name, rename).open()

    def _ask_to_remove(self) -> None:
        if not (workload := self.workload):
            return

        def remove() -> None:
            bench = self._context.bench
            Task(self).run(lambda: bench.workloads.remove(workload.name), self._changed)

        confirm(self, f'Remove "{workload.name}"?', _REMOVING, "Remove", remove, danger=True)
