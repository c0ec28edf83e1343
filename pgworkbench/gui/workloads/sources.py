"""The ways to a new workload: files, a part of a log, pg_stat_statements and the Monitor."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMenu, QWidget

from pgworkbench.domain.errors import InputError, PasswordNeeded, WorkbenchError
from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.records.workloads import SavedWorkload
from pgworkbench.domain.stop import Stop
from pgworkbench.formats.workloads.log_clock import LogFilter
from pgworkbench.formats.workloads.logs import SEVERAL_DATABASES, NoStatements
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.dialogs import choose_files, choose_folder, show_error
from pgworkbench.gui.tasks.progress import show_progress
from pgworkbench.gui.tasks.task import Task
from pgworkbench.gui.workloads import dialogs
from pgworkbench.workbench.workloads import name_for

if TYPE_CHECKING:
    from pgworkbench.monitor.statements import CountedStatement

_Work = Callable[[Stop, ReportProgress], SavedWorkload]


class WorkloadSources(QObject):
    """Makes workloads in the background. `saved` carries each one that is new or changed."""

    saved = Signal(object)

    def __init__(self, context: AppContext, page: QWidget) -> None:
        super().__init__(page)
        self._context, self._bench, self._page = context, context.bench, page

    def menu(self) -> QMenu:
        menu = QMenu(self._page)
        menu.addAction("Logs or SQL files…", self.choose_files)
        menu.addAction("A folder of either…", self._choose_folder)
        menu.addAction("A part of a log…", self._choose_part)
        menu.addAction("From pg_stat_statements…", self.ask_to_capture)
        menu.addSeparator()
        menu.addAction("How to turn logging on", partial(dialogs.show_logging_advice, self._page))
        return menu

    def choose_files(self) -> None:
        choose_files(self._page, "Import logs or SQL files", "", self.import_files)

    def import_files(
        self,
        paths: Sequence[Path],
        wanted: LogFilter | None = None,
        prefix: str | None = None,
        in_place_of: str = "",
    ) -> None:
        bench = self._bench

        def read(stop: Stop, progress: ReportProgress) -> SavedWorkload:
            name = bench.workloads.free_name(name_for(paths))
            new = bench.workloads.import_files(
                paths, name, wanted=wanted, prefix=prefix, stop=stop, progress=progress
            )
            if not in_place_of:
                return new
            bench.workloads.remove(in_place_of)
            return bench.workloads.rename(name, in_place_of)

        def offer_one_database(workload: SavedWorkload) -> None:
            def keep(database: str) -> None:
                part = replace(wanted or LogFilter(), database=database)
                self.import_files(paths, part, prefix, workload.name)

            if any(notice.code == SEVERAL_DATABASES for notice in workload.warnings):
                dialogs.DatabaseDialog(self._page, _busiest_first(workload), keep).open()

        self._start("Reading", read, then=offer_one_database)

    def ask_to_capture(self) -> None:
        def ask(servers: list[str]) -> None:
            if servers:
                dialogs.CaptureDialog(self._page, servers, self.capture).open()
            else:
                hint = "Add one on the Servers page first."
                show_error(self._page, InputError("No server is saved.", hint))

        Task(self).run(lambda: [profile.name for profile in self._bench.servers.all()], ask)

    def capture(self, server: str, seconds: float) -> None:
        bench = self._bench

        def count(stop: Stop, progress: ReportProgress) -> SavedWorkload:
            name = bench.workloads.free_name(server)
            return bench.workload_capture.capture(server, name, seconds, stop, progress)

        self._start("Counting statements", count)

    def save_counted(self, server: str, counted: "Sequence[CountedStatement]") -> None:
        bench = self._bench

        def save(stop: Stop, progress: ReportProgress) -> SavedWorkload:
            name = bench.workloads.free_name(server)
            return bench.workload_capture.save(server, name, counted, None, stop, progress)

        self._start("Proposing values", save)

    def propose(self, server: str, name: str) -> None:
        bench = self._bench
        self._start("Proposing values", lambda *c: bench.workload_capture.propose(server, name, *c))

    def _choose_folder(self) -> None:
        choose_folder(self._page, "Import a folder", lambda folder: self.import_files([folder]))

    def _choose_part(self) -> None:
        def ask(paths: list[Path]) -> None:
            dialogs.LogPartDialog(self._page, partial(self.import_files, paths)).open()

        choose_files(self._page, "Import a part of a log", "", ask)

    def _start(
        self, title: str, work: _Work, then: Callable[[SavedWorkload], None] | None = None
    ) -> None:
        def done(workload: SavedWorkload) -> None:
            self.saved.emit(workload)
            if then:
                then(workload)

        task = Task(self._page, self._context, retry=partial(self._start, title, work, then))
        task.run_job(work, done, self._failed)
        show_progress(self._page, task, title)

    def _failed(self, error: WorkbenchError) -> None:
        if isinstance(error, NoStatements):
            dialogs.show_logging_advice(self._page, f"{error.message} Nothing was imported.")
        elif not isinstance(error, PasswordNeeded):
            show_error(self._page, error, "Nothing was saved")


def _busiest_first(workload: SavedWorkload) -> list[str]:
    calls = Counter[str]()
    for each in workload.statements:
        calls.update(dict.fromkeys(each.databases, each.calls))
    return [name for name, _ in calls.most_common()]
