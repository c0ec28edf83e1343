"""Exporting one of a run's tables alone."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QWidget

from pgworkbench.domain.records.runs import RunHeader
from pgworkbench.gui.kit.dialogs import Dialog, choose_save_file
from pgworkbench.gui.studio.saving import file_stem, write_files
from pgworkbench.gui.tasks.task import Task
from pgworkbench.workbench.bench import Workbench

_FILTERS = "Markdown (*.md);;CSV (*.csv)"


def export_table(parent: QWidget, bench: Workbench, header: RunHeader, *, masked: bool) -> None:
    """Ask which table and which file, and write it."""

    def ask_which(titles: list[str]) -> None:
        choice = QComboBox()
        choice.setAccessibleName("Table")
        choice.addItems(titles)
        dialog = Dialog(parent, "Which table?", choice, action="Export…")
        dialog.accepted.connect(lambda: ask_where(choice.currentText()))
        dialog.open()

    def ask_where(title: str) -> None:
        # With no suffix, the file gets that of the chosen kind.
        name = bench.preferences.export_path(file_stem(header.experiment, header.id, "table"))
        choose_save_file(parent, "Export the table", name, _FILTERS, partial(write, title))

    def write(title: str, path: Path) -> None:
        write_files(parent, lambda *_: bench.exports.export_table(header.id, path, title, masked))

    Task(parent).run(lambda: bench.exports.table_titles(header.id), ask_which)
