"""Kept sandboxes beside the builds that they are made from."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QWidget

from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.controls import button
from pgworkbench.gui.kit.dialogs import confirm
from pgworkbench.gui.kit.feedback import Banner, Toast
from pgworkbench.gui.kit.layout import STRETCH, boxed, clear, column, divider, row, scrolled
from pgworkbench.gui.kit.surfaces import Card, EmptyState
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.sandboxes.forms import CreateDialog, DownloadDialog
from pgworkbench.gui.sandboxes.rows import BuildRow, SandboxCard
from pgworkbench.gui.tasks.progress import ProgressCard
from pgworkbench.gui.tasks.task import Task

if TYPE_CHECKING:
    from pgworkbench.domain.stop import Stop
    from pgworkbench.workbench.sandboxes import BuildOnDisk, KeptSandbox


class SandboxesPanel(QWidget):
    """The Sandboxes tab: the kept sandboxes and the PostgreSQL builds.

    It reads the disk each time it is shown. `cards` and `rows` are what it found there.
    """

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context, self._bench = context, context.bench
        self._kept_loader, self._builds_loader = Task(self), Task(self)
        self.cards: dict[str, SandboxCard] = {}
        self.rows: dict[str, BuildRow] = {}
        self._versions: list[str] = []
        self.banner = Banner()
        self._task, self.progress = Task(self), ProgressCard()
        self._lists = boxed(row((self._kept_side(), 3), (self._builds_side(), 2), spacing=24))
        self.setLayout(column(self.banner, self.progress, (self._lists, 1)))

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        bench, failed = self._bench, self.banner.show_error
        self._kept_loader.run(lambda: bench.sandboxes.kept(), self._show_kept, failed)
        self._builds_loader.run(
            lambda: (bench.sandboxes.builds(), bench.sandboxes.download_bytes()),
            lambda found: self._show_builds(*found),
            failed,
        )

    def _kept_side(self) -> QWidget:
        self.new = button("New sandbox", "primary", icon="plus", on_click=self._ask_create)
        self._empty = EmptyState(
            "box",
            "No kept sandboxes",
            "Experiments create and remove their own sandboxes. "
            "Keep one to load your data once, or to use it from psql.",
        )
        self._empty.hide()
        self._cards = column(spacing=12)
        inside = boxed(column(self._cards, (self._empty, 100), STRETCH, spacing=0))
        heading = row(label("Kept sandboxes", "heading", wrap=False), STRETCH, self.new)
        return boxed(column(heading, (scrolled(inside), 1)))

    def _builds_side(self) -> QWidget:
        self.download = button("Download…", icon="import", on_click=self._ask_download)
        self.free = button("Free disk space", "ghost", icon="disk", on_click=self._ask_free)
        self.free.setEnabled(False)
        self.disk = label("Looking for builds…", "muted")
        self.disk.setToolTip("Builds share libraries, so their sizes add up to more than this.")
        self._rows = column(spacing=2, margins=(0, 0, 4, 0))
        card = Card(
            (scrolled(boxed(column(self._rows, STRETCH))), 1),
            divider(),
            row((self.disk, 1), self.free),
            margins=(16, 10, 12, 10),
        )
        heading = row(label("PostgreSQL builds", "heading", wrap=False), STRETCH, self.download)
        return boxed(column(heading, (card, 1)))

    def _show_kept(self, kept: list[KeptSandbox]) -> None:
        clear(self._cards)
        self.cards = {sandbox.name: SandboxCard(sandbox) for sandbox in kept}
        previous: QWidget = self.new
        for sandbox, card in zip(kept, self.cards.values(), strict=True):
            self._cards.addWidget(card)
            for control, action in (
                (card.toggle, self._toggle),
                (card.copy, self._copy_conninfo),
                (card.copy_password, self._copy_password),
                (card.remove, self._ask_remove),
            ):
                control.clicked.connect(lambda _=False, a=action, s=sandbox: a(s))
                self.setTabOrder(previous, control)
                previous = control
        self._empty.setVisible(not kept)

    def _show_builds(self, builds: list[BuildOnDisk], used: int) -> None:
        clear(self._rows)
        self.rows = {build.folder: BuildRow(build) for build in builds}
        self._versions = [build.version for build in builds]
        for build in builds:
            line = self.rows[build.folder]
            self._rows.addWidget(line)
            if line.remove:
                line.remove.clicked.connect(lambda _=False, v=build.version: self._free(v))
        if not builds:
            self._rows.addWidget(label("None yet. Each is downloaded when first needed.", "muted"))
        self.disk.setText(f"Downloads use {_size(used)}" if used else "Nothing downloaded")
        self.free.setEnabled(used > 0)

    def _ask_create(self) -> None:
        CreateDialog(self, self._context, self._versions, self._create).open()

    def _create(self, name: str | None, version: str, settings: dict[str, str]) -> None:
        bench = self._bench

        def job(stop: Stop, progress: ReportProgress) -> str:
            made = bench.sandboxes.create(name, version, settings, progress=progress, stop=stop)
            return f"{made.name} is running."

        self._run("Creating a sandbox", job)

    def _toggle(self, sandbox: KeptSandbox) -> None:
        bench, name = self._bench, sandbox.name

        def job(stop: Stop, progress: ReportProgress) -> str:
            if sandbox.running:
                return f"{name} is {bench.sandboxes.stop(name, stop=stop).state}."
            return f"{name} is {bench.sandboxes.start(name, progress=progress, stop=stop).state}."

        verb = "Stopping" if sandbox.running else "Starting"
        self._run(f"{verb} {name}", job, cancellable=not sandbox.running)

    def _ask_remove(self, sandbox: KeptSandbox) -> None:
        bench, name = self._bench, sandbox.name

        def job(stop: Stop, progress: ReportProgress) -> str:
            bench.sandboxes.remove(name)
            return f"Removed {name}."

        text = f"Its {_size(sandbox.bytes)} of data will be deleted. Runs in the library stay."
        remove = partial(self._run, f"Removing {name}", job, cancellable=False)
        confirm(self, f"Remove {name}?", text, "Remove", remove, danger=True)

    def _ask_download(self) -> None:
        DownloadDialog(self, self._context, self._download).open()

    def _download(self, version: str) -> None:
        bench = self._bench

        def job(stop: Stop, progress: ReportProgress) -> str:
            build = bench.sandboxes.download(version, progress=progress, stop=stop)
            return f"PostgreSQL {build.version} is ready."

        self._run(f"Looking up PostgreSQL {version}", job)

    def _ask_free(self) -> None:
        text = "Builds that a sandbox uses are kept. The others are downloaded again when needed."
        confirm(self, "Delete the downloaded builds?", text, "Delete", self._free, danger=True)

    def _free(self, version: str | None = None) -> None:
        bench = self._bench
        self._run(
            "Deleting",
            lambda *_: f"Freed {_size(bench.sandboxes.free_disk(version))}.",
            cancellable=False,
        )

    def _copy_conninfo(self, sandbox: KeptSandbox) -> None:
        self._copy("Connection string", sandbox.conninfo)

    def _copy_password(self, sandbox: KeptSandbox) -> None:
        bench, copy = self._bench, partial(self._copy, "Password")
        Task(self).run(lambda: bench.sandboxes.password(sandbox.name), copy, self.banner.show_error)

    def _copy(self, what: str, text: str) -> None:
        QApplication.clipboard().setText(text)
        Toast(self, f"{what} copied.")

    def _run(
        self, title: str, job: Callable[[Stop, ReportProgress], str], *, cancellable: bool = True
    ) -> None:
        """Run a job, with the lists disabled meanwhile. The job returns what to tell the user."""
        self.banner.hide()
        self._lists.setEnabled(False)
        self._task.run_job(job, partial(Toast, self), self.banner.show_error, ended=self._ended)
        self.progress.follow(self._task, title, cancellable=cancellable)
        if cancellable:
            self.progress.cancel.setFocus()

    def _ended(self) -> None:
        self.progress.refresh()
        self._lists.setEnabled(True)
        if self.isVisible():
            self.new.setFocus()
        self.refresh()
        self._context.servers_changed.emit()


def _size(size: int) -> str:
    return format_value(size, Unit.BYTES)
