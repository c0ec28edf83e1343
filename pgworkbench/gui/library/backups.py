"""Backing up the whole library, restoring it, and removing deleted runs for good."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtWidgets import QWidget

from pgworkbench.domain.units import plural
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.dialogs import Dialog, choose_file, choose_save_file, confirm
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.tasks.progress import show_progress
from pgworkbench.gui.tasks.task import Task

if TYPE_CHECKING:
    from pgworkbench.workbench.backups import RestoredBackup

_T = TypeVar("_T")
_FILTERS = "Library backups (*.sqlite *.backup);;All files (*)"


def back_up(context: AppContext, parent: QWidget) -> None:
    def save(path: Path) -> None:
        _run_to_the_end(
            parent,
            "Backing up",
            lambda: context.bench.backups.save(path),
            lambda _: Toast(parent, f"Saved the library as {path.name}."),
        )

    choose_save_file(parent, "Back up", f"pgworkbench-{date.today()}.sqlite", _FILTERS, save)


def restore_backup(context: AppContext, parent: QWidget) -> None:
    def ask(path: Path) -> None:
        text = (
            f"All runs and saved servers are replaced by those in {path.name}. "
            "A copy of the library as it is now is kept."
        )
        confirm(parent, "Restore this backup?", text, "Restore", lambda: restore(path), danger=True)

    def restore(path: Path) -> None:
        _run_to_the_end(parent, "Restoring", lambda: context.bench.backups.restore(path), restored)

    def restored(outcome: "RestoredBackup") -> None:
        context.library_changed.emit()
        context.servers_changed.emit()
        if kept := outcome.kept:
            undo = ("Undo", lambda: restore(kept)) if outcome.can_undo else None
            Toast(parent, f"Restored. The earlier library is kept as {kept.name}.", undo)
        else:
            Toast(parent, "Restored.")
        if outcome.notices:
            notices = (label(notice, selectable=True) for notice in outcome.notices)
            dialog = Dialog(parent, "The backup is restored", *notices, action="Close")
            dialog.cancel.hide()
            dialog.open()

    choose_file(parent, "Restore a backup", _FILTERS, ask)


def purge(context: AppContext, parent: QWidget) -> None:
    def remove() -> None:
        _run_to_the_end(
            parent,
            "Removing the deleted runs",
            lambda: context.bench.runs.store.purge(datetime.now(UTC)),
            removed,
        )

    def removed(count: int) -> None:
        context.library_changed.emit()
        Toast(parent, f"Removed {plural(count, 'run')}.")

    text = "Every deleted run goes for good, with its samples. This cannot be undone."
    confirm(parent, "Remove the deleted runs?", text, "Remove", remove, danger=True)


def _run_to_the_end(
    parent: QWidget, title: str, work: Callable[[], _T], done: Callable[[_T], object]
) -> None:
    """Run work that is one step for SQLite, and so has no Cancel."""
    task = Task(parent)
    task.run(work, done)
    show_progress(parent, task, title, cancellable=False)
