"""The main window: it holds the pages, and answers their requests for each other."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from PySide6.QtCore import QByteArray, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from pgworkbench.domain.errors import TrustNeeded, WorkbenchError
from pgworkbench.domain.experiment.request import Request
from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.stop import Stop
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.file_kinds import sort_files
from pgworkbench.gui.gallery import Gallery
from pgworkbench.gui.kit.dialogs import confirm, show_error
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.layout import boxed, column, row
from pgworkbench.gui.shell.cleanup_offer import CleanupOffer
from pgworkbench.gui.shell.menus import add_menus
from pgworkbench.gui.shell.notices import announce_end
from pgworkbench.gui.shell.rail import Rail
from pgworkbench.gui.tasks import dispatcher
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.wizard.steps import WizardStep

if TYPE_CHECKING:
    from pgworkbench.gui.library.page import LibraryPage
    from pgworkbench.gui.monitor.page import MonitorPage
    from pgworkbench.gui.running import Running
    from pgworkbench.gui.runs.page import RunsPage
    from pgworkbench.gui.servers.page import ServersPage
    from pgworkbench.gui.wizard.wizard import Wizard
    from pgworkbench.gui.workloads.page import WorkloadsPage
    from pgworkbench.monitor.statements import CountedStatement

_PATIENCE_SECONDS = 10


class MainWindow(QMainWindow):
    """The main window.

    A page is imported and built when it is first wanted, so that the window opens at once.
    """

    def __init__(self, context: AppContext, *, remembers: bool = True) -> None:
        super().__init__()
        self.context, self._remembers, self._closing = context, remembers, False
        self.rail, self.gallery, self.cleanup = Rail(), Gallery(context), CleanupOffer(context)
        self.wizard: Wizard | None = None
        self._give_up_at = 0.0
        self._pages = QStackedWidget()
        self.setCentralWidget(
            boxed(row(self.rail, (column(self.cleanup, (self._pages, 1), spacing=0), 1), spacing=0))
        )
        self.setWindowTitle("pgworkbench")
        self.setMinimumSize(1040, 620)
        self.resize(1280, 720)
        self.setAcceptDrops(True)
        if remembers:
            self.restoreGeometry(QByteArray.fromBase64(context.bench.preferences.window.encode()))
        add_menus(self, context, self._new_experiment, self.open_files)
        self.rail.chosen.connect(self.open_page)
        context.page_wanted.connect(self.open_page)
        context.run_wanted.connect(self._open_run)
        context.wizard_wanted.connect(self._open_filled_in)
        self.gallery.mine.opened.connect(self._open_saved)
        context.monitor_wanted.connect(self._watch)
        context.statements_picked.connect(self._test_statements)
        context.saving_wanted.connect(self._save_statements)
        context.workload_wanted.connect(self._open_workload)
        context.import_wanted.connect(self._import_workload)
        context.workload_picked.connect(self._test_workload)
        context.follow_up_wanted.connect(self._follow_up)
        context.rerun_wanted.connect(self._rerun)
        context.run_started.connect(self._follow)
        self.open_page("experiments")

    @cached_property
    def runs(self) -> "RunsPage":
        from pgworkbench.gui.runs.page import RunsPage

        # It is built ahead of being shown, and must go with the window even if it never is.
        self._pages.addWidget(page := RunsPage(self.context))
        return page

    @cached_property
    def library(self) -> "LibraryPage":
        from pgworkbench.gui.library.page import LibraryPage

        return LibraryPage(self.context)

    @cached_property
    def servers(self) -> "ServersPage":
        from pgworkbench.gui.servers.page import ServersPage

        return ServersPage(self.context)

    @cached_property
    def monitor(self) -> "MonitorPage":
        from pgworkbench.gui.monitor.page import MonitorPage

        return MonitorPage(self.context)

    @cached_property
    def workloads(self) -> "WorkloadsPage":
        from pgworkbench.gui.workloads.page import WorkloadsPage

        return WorkloadsPage(self.context)

    @property
    def page(self) -> QWidget | None:
        return self._pages.currentWidget()

    def open_page(self, name: str) -> None:
        """Show the page of that name.

        An unfinished wizard waits under Experiments; choosing that again shows the gallery.
        """
        in_wizard = self.wizard if self.page is not self.wizard else None
        page = (in_wizard or self.gallery) if name == "experiments" else getattr(self, name)
        self._show(name, page)

    def open_wizard(
        self,
        request: Request,
        step: WizardStep = WizardStep.QUESTION,
        *,
        saved: Path | None = None,
        to_edit: bool = False,
    ) -> "Wizard":
        from pgworkbench.gui.wizard.wizard import Wizard

        self._drop_wizard()
        self.wizard = Wizard(self.context, request, step, saved=saved, to_edit=to_edit)
        self.wizard.replaced.connect(lambda other: self.open_wizard(other, WizardStep.SERVERS))
        self.wizard.edit_wanted.connect(lambda edited: self._open_saved(edited, saved, True))
        self.wizard.left.connect(self._leave_wizard)
        self._show("experiments", self.wizard)
        # The charts take a moment to load: better now than when the run begins.
        QTimer.singleShot(0, self, lambda: self.runs)
        return self.wizard

    def open_files(self, paths: Sequence[Path]) -> None:
        """Open the first experiment file in its wizard, and import the files of other kinds."""
        if experiments := [path for path in paths if path.suffix.lower() == ".toml"]:
            self._open_experiment(experiments[0])
            if len(experiments) > 1:
                Toast(self, f"Only {experiments[0].name} opens: the wizard holds one experiment.")
        if others := [path for path in paths if path.suffix.lower() != ".toml"]:
            sort_files(self, others, self._import_workload, self._import_results)

    def stop_and_close(self) -> None:
        self._closing = True
        for running in self.context.running:
            running.job.stop()
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.context.running and not self._closing:
            event.ignore()
            text = "It is stopped and cleaned up first. Its finished trials stay in the library."
            confirm(
                self, "Quit during a run?", text, "Stop and quit", self.stop_and_close, danger=True
            )
            return
        self._closing = True
        self._drop_wizard()
        if "monitor" in vars(self):
            self.monitor.shutdown()
        # A run must clean up. Other work, such as a download, is not worth a long wait.
        self._give_up_at = self._give_up_at or time.monotonic() + _PATIENCE_SECONDS
        if self.context.running or (not dispatcher.idle() and time.monotonic() < self._give_up_at):
            event.ignore()
            self.setWindowTitle("pgworkbench: cleaning up")
            QTimer.singleShot(50, self, self.stop_and_close)
        elif self._remembers:
            self._remember_geometry()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        self.open_files([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    def _show(self, name: str, page: QWidget) -> None:
        if self._pages.indexOf(page) < 0:
            self._pages.addWidget(page)
        self._pages.setCurrentWidget(page)
        self.rail.select(name)

    def _import_results(self, paths: Sequence[Path]) -> None:
        self.open_page("library")
        self.library.import_results(paths)

    def _import_workload(self, paths: Sequence[Path]) -> None:
        self.open_page("workloads")
        self.workloads.sources.import_files(paths)

    def _open_workload(self, name: str) -> None:
        self.workloads.open(name)
        self.open_page("workloads")

    def _test_workload(self, request: Request) -> None:
        self.open_wizard(request, WizardStep.WORKLOAD if request.targets else WizardStep.SERVERS)

    def _new_experiment(self) -> None:
        self._show("experiments", self.gallery)
        self.gallery.search.setFocus()

    def _open_experiment(self, path: Path, *, any_file: bool = False) -> None:
        def read() -> Request:
            experiments = self.context.bench.experiments
            # Leave to read a file is not yet leave for whatever else it asks.
            return replace(
                experiments.request(str(path), trusted=any_file, to_look=True), trusted=False
            )

        def failed(error: WorkbenchError) -> None:
            if isinstance(error, TrustNeeded):
                again = partial(self._open_experiment, path, any_file=True)
                confirm(self, "Read files outside its folder?", error.message, "Read them", again)
            else:
                show_error(self, error)

        Task(self).run(read, lambda request: self.open_wizard(request, WizardStep.SERVERS), failed)

    def _open_saved(self, request: Request, path: Path | None, to_edit: bool) -> None:
        step = WizardStep.DATA if to_edit else WizardStep.QUESTION
        self.open_wizard(request, step, saved=path, to_edit=to_edit)

    def _drop_wizard(self) -> None:
        if wizard := self.wizard:
            self.wizard = None
            wizard.abandon()
            wizard.deleteLater()

    def _leave_wizard(self) -> None:
        self._show("experiments", self.gallery)
        self._drop_wizard()

    def _open_run(self, run_id: int) -> None:
        self.runs.open_run(run_id)
        self.open_page("runs")

    def _open_filled_in(self, request: Request) -> None:
        """Open a request's wizard past the steps that it has answered already."""
        self.open_wizard(request, WizardStep.PARAMETERS if request.values else WizardStep.QUESTION)

    def _watch(self, server: str) -> None:
        self.open_page("monitor")
        self.monitor.watch(server)

    def _save_statements(self, server: str, statements: "Sequence[CountedStatement]") -> None:
        self.open_page("workloads")
        self.workloads.sources.save_counted(server, statements)

    def _test_statements(
        self, server: str, statements: "Sequence[CountedStatement]", experiment: str
    ) -> None:
        bench = self.context.bench

        def fill_in(stop: Stop, _: ReportProgress) -> Request:
            from pgworkbench.workbench.hand_offs import request_for

            major = bench.previews.major_version(server, stop)
            return request_for(experiment, server, major, statements)

        again = partial(self._test_statements, server, statements, experiment)
        Task(self, self.context, retry=again).run_job(
            fill_in, lambda request: self.open_wizard(request, WizardStep.WORKLOAD)
        )

    def _follow_up(self, request: Request) -> None:
        """Open a sweep at its settings, which are still to be picked; a search is ready to run."""
        is_sweep = request.experiment == "setting-sweep"
        self.open_wizard(request, WizardStep.CANDIDATES if is_sweep else WizardStep.REVIEW)

    def _rerun(self, run_id: int, review: bool) -> None:
        bench = self.context.bench
        Task(self).run(
            lambda: bench.experiments.again(bench.runs.get(run_id, samples=False)),
            lambda request: self.open_wizard(
                request, WizardStep.REVIEW if review else WizardStep.PARAMETERS
            ),
        )

    def _follow(self, running: "Running") -> None:
        running.refused.connect(self._reopen_wizard)
        running.ended.connect(lambda: self._ended(running))
        self.runs.follow(running)
        self.rail.set_count("runs", len(self.context.running))
        self.open_page("runs")
        if self.wizard and self.wizard.starting:
            self._drop_wizard()

    def _reopen_wizard(self, request: Request, error: WorkbenchError) -> None:
        self.open_wizard(request, WizardStep.PARAMETERS).show_error(error)

    def _ended(self, running: "Running") -> None:
        self.rail.set_count("runs", len(self.context.running))
        if not self._closing:
            self.cleanup.look()
            announce_end(self, self.context, running, seen=self.runs.shows(running))

    def _remember_geometry(self) -> None:
        bench, geometry = self.context.bench, bytes(self.saveGeometry().toBase64().data()).decode()
        with suppress(OSError):
            bench.save_preferences(msgspec.structs.replace(bench.preferences, window=geometry))
