"""The Library page."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QApplication, QMenu, QStackedWidget, QWidget

from pgworkbench.domain.errors import InputError, WorkbenchError
from pgworkbench.domain.units import plural
from pgworkbench.formats.imports.source import ImportSource
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.file_kinds import sort_files
from pgworkbench.gui.kit import dialogs
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.feedback import Banner, Spinner, Toast
from pgworkbench.gui.kit.layout import PAGE_MARGINS, boxed, column, row
from pgworkbench.gui.kit.surfaces import EmptyState, PageHeader
from pgworkbench.gui.library import backups
from pgworkbench.gui.library.actions import RunActions
from pgworkbench.gui.library.details import Details
from pgworkbench.gui.library.filters import Filters
from pgworkbench.gui.library.importing import Import, sources_in
from pgworkbench.gui.library.run_table import RunTable
from pgworkbench.gui.tasks.task import Task
from pgworkbench.library.failures import BadContent
from pgworkbench.library.search import RunFilter
from pgworkbench.library.versions import Arrival, Standing
from pgworkbench.workbench.imports import notice_of

_SUBTITLE = "Every run is kept here. Drop or paste pgbench output, pidstat, CSV or a bundle."
_WELCOME = (
    "Run an experiment, or bring results that you already have: drop pgbench output or logs, "
    "pidstat, CSV or a .pgwb bundle here, or paste them."
)
_LEFT_OUT = (Standing.SAME, Standing.OLDER)
_NOTICES_SHOWN = 6


class LibraryPage(QWidget):
    """The Library page: the list of runs, with its filters, details and imports."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context, self._facets = context, Task(self)
        self._showing_deleted = False
        self._facets_stale = True
        self.table = RunTable(context.bench)
        self.run_actions = RunActions(context, self.table)
        self.filters, self.banner, self.bin_banner = Filters(), Banner(), Banner()
        self.import_banner = Banner()
        self.details = Details(context, self.run_actions.named)
        self._spinner, self._imports = Spinner(), 0
        self.import_button = button("Import", icon="import", on_click=self.choose_files)
        self.more = button("More")
        self.more.setMenu(self._menu())
        self.purge = button(
            "Remove for good", "danger", "trash", lambda: backups.purge(context, self)
        )
        self.header = PageHeader(
            "Library", _SUBTITLE, [self._spinner, self.purge, self.import_button, self.more]
        )
        self.browse = button(
            "Browse experiments", "primary", None, lambda: context.open_page("experiments")
        )
        choose = button("Import results", icon="import", on_click=self.choose_files)
        self.welcome = EmptyState("library", "No runs yet", _WELCOME, [self.browse, choose])
        clear = button("Clear the filters", on_click=self.filters.clear)
        self.no_match = EmptyState("search", "No run matches", "", [clear])
        self.no_deleted = EmptyState("trash", "No deleted runs")
        self._list = boxed(row((self.table, 1), self.details, spacing=12))
        self._body = QStackedWidget()
        for each in (self._list, self.welcome, self.no_match, self.no_deleted):
            self._body.addWidget(each)
        above = (self.header, self.banner, self.import_banner, self.bin_banner, self.filters)
        self.setLayout(column(*above, (self._body, 1), margins=PAGE_MARGINS))
        self._spinner.hide()
        self.purge.hide()
        self.setAcceptDrops(True)
        self._connect()
        self._show_selection()

    def refresh(self, select: Collection[int] | None = None) -> None:
        self._facets_stale = True
        self._search(select)

    def choose_files(self) -> None:
        dialogs.choose_files(self, "Import results", "", self.import_files)

    def import_files(self, paths: Sequence[Path]) -> None:
        """Import results. A log or SQL among the files goes to the Workloads page."""
        sort_files(
            self, list(map(Path, paths)), self._context.import_wanted.emit, self.import_results
        )

    def import_results(self, paths: Sequence[Path]) -> None:
        """Import files that are known to hold no workload."""
        self._import([ImportSource.of_file(path) for path in paths])

    def paste(self) -> None:
        if sources := sources_in(QApplication.clipboard().mimeData() or QMimeData()):
            self._take(sources)
        else:
            hint = "Copy pgbench's output, a table or some files first."
            dialogs.show_error(self, InputError("The clipboard has nothing to import.", hint))

    def show_deleted(self, deleted: bool) -> None:
        self._showing_deleted = deleted
        self.purge.setVisible(deleted)
        self.header.set_title("Deleted runs" if deleted else "Library")
        back = ("Back to the library", lambda: self.show_deleted(False))
        self.bin_banner.show_message("info", "Deleted runs stay until you remove them.", "", back)
        self.bin_banner.setVisible(deleted)
        self.table.clearSelection()
        self.filters.clear()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def changeEvent(self, event: QEvent) -> None:
        # The user may be coming back from a terminal in which a run was added.
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self._refresh_if_seen()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.source() is None and sources_in(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        # Never a move: a file manager would then delete the file.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self._take(sources_in(event.mimeData()))

    def _take(self, sources: Sequence[ImportSource]) -> None:
        if paths := [source.path for source in sources if source.path]:
            self.import_files(paths)
        else:
            self._import(sources)

    def _menu(self) -> QMenu:
        menu, context = QMenu(self), self._context
        menu.addAction("Import from the clipboard", self.paste)
        menu.addSeparator()
        menu.addAction("Back up the library…", lambda: backups.back_up(context, self))
        menu.addAction("Restore a backup…", lambda: backups.restore_backup(context, self))
        menu.addSeparator()
        menu.addAction("Show deleted runs", lambda: self.show_deleted(True))
        return menu

    def _connect(self) -> None:
        self._context.library_changed.connect(self._refresh_if_seen)
        self.filters.changed.connect(self._search)
        self.filters.search.returnPressed.connect(self._enter_list)
        self.table.loaded.connect(self._loaded)
        self.table.failed.connect(self._load_failed)
        self.table.selection_changed.connect(self._show_selection)
        self.details.labels.failed.connect(self.banner.show_error)
        keys = QKeySequence.StandardKey
        for key, act in (
            (keys.Find, self.filters.search.setFocus),
            (keys.Paste, self.paste),
            (keys.Undo, self.run_actions.undo_delete),
        ):
            QShortcut(key, self).activated.connect(act)

    def _refresh_if_seen(self) -> None:
        if self.isVisible():
            self.refresh()

    def _search(self, select: Collection[int] | None = None) -> None:
        self.table.search(replace(self.filters.query(), deleted=self._showing_deleted), select)

    def _loaded(self) -> None:
        self.banner.hide()
        filtered = self.filters.query() != RunFilter()
        unfiltered = self.no_deleted if self._showing_deleted else self.welcome
        empty = self.no_match if filtered else unfiltered
        self._body.setCurrentWidget(self._list if self.table.headers else empty)
        self.filters.setVisible(filtered or bool(self.table.headers))
        # The rows come first: filling the filters takes a look at every run.
        if self._facets_stale:
            self._facets_stale, bench = False, self._context.bench
            self._facets.run(
                lambda: bench.run_metadata.facets(), self.filters.offer, self.banner.show_error
            )

    def _load_failed(self, error: WorkbenchError) -> None:
        restore = ("Restore a backup…", lambda: backups.restore_backup(self._context, self))
        self.banner.show_error(error, restore if isinstance(error, BadContent) else None)

    def _show_selection(self) -> None:
        self.run_actions.update(deleted=self._showing_deleted)
        self.details.show_runs(self.table.selected(), deleted=self._showing_deleted)

    def _enter_list(self) -> None:
        self.table.setFocus()
        self.table.select([header.id for header in self.table.headers[:1]])

    def _import(self, sources: Sequence[ImportSource]) -> None:
        if sources:
            self.import_banner.hide()
            self._imports += 1
            self._spinner.show()
            Import(self, self._context.bench, sources).ended.connect(self._imported)

    def _imported(self, arrivals: list[Arrival]) -> None:
        self._imports -= 1
        self._spinner.setVisible(self._imports > 0)
        if not arrivals:
            return
        run_ids = list(dict.fromkeys(arrival.run_id for arrival in arrivals))
        self._context.open_page("library")
        self.show_deleted(False)
        self.refresh(select=run_ids)
        self._context.library_changed.emit()
        offer = ("Open", lambda: self._context.open_run(run_ids[0])) if len(run_ids) == 1 else None
        if taken := {a.run_id for a in arrivals if a.standing not in _LEFT_OUT}:
            Toast(self, f"Imported {plural(len(taken), 'run')}.", offer)
        if notices := list(filter(None, map(notice_of, arrivals))):
            if len(notices) > _NOTICES_SHOWN:
                notices[_NOTICES_SHOWN:] = [f"And {len(notices) - _NOTICES_SHOWN:,} more."]
            dismiss = ("Dismiss", self.import_banner.hide)
            self.import_banner.show_message("info", "\n".join(notices), "", dismiss)
