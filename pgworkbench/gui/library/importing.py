"""One import, from the first look at its files to the runs in the library."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QMimeData, QObject, Signal
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.stop import Stop
from pgworkbench.formats.imports.csv_columns import CsvChoice
from pgworkbench.formats.imports.source import ImportSource
from pgworkbench.gui.kit.dialogs import show_error
from pgworkbench.gui.library.column_picker import ColumnPicker
from pgworkbench.gui.tasks.progress import show_progress
from pgworkbench.gui.tasks.task import Task
from pgworkbench.workbench.bench import Workbench
from pgworkbench.workbench.imports import TablePreview

_T = TypeVar("_T")


def sources_in(data: QMimeData) -> list[ImportSource]:
    """What was dropped or pasted: files, or else text."""
    paths = [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
    if paths or data.hasUrls() or not data.text().strip():
        return [ImportSource.of_file(path) for path in paths]
    return [ImportSource.of_text(data.text())]


class Import(QObject):
    """One import in progress: it previews the sources, asks about tables and stores the runs.

    `ended` carries each run's Arrival: none after an error, or if the user cancelled.
    """

    ended = Signal(object)

    def __init__(self, parent: QWidget, bench: Workbench, sources: Sequence[ImportSource]) -> None:
        super().__init__(parent)
        self._parent, self._bench, self._sources = parent, bench, sources
        self._tables: dict[ImportSource, TablePreview] = {}
        self._choices: dict[ImportSource, CsvChoice] = {}
        self.ended.connect(self.deleteLater)
        self._start("Looking at the files", partial(_previews, bench, sources), self._looked)

    def _start(
        self, title: str, work: Callable[[Stop, ReportProgress], _T], done: Callable[[_T], object]
    ) -> None:
        task = Task(self)
        task.run_job(work, done, self._failed, cancelled=lambda: self.ended.emit([]))
        show_progress(self._parent, task, title)

    def _looked(self, tables: dict[ImportSource, TablePreview]) -> None:
        self._tables = tables
        self._ask_or_store()

    def _ask_or_store(self) -> None:
        bench, sources, choices = self._bench, self._sources, self._choices
        source = next((table for table in self._tables if table not in choices), None)
        if source is None:
            self._start(
                "Importing",
                lambda *control: bench.imports.add(sources, choices, *control),
                self.ended.emit,
            )
            return
        picker = ColumnPicker(self._parent, bench, source, self._tables[source])
        picker.accepted.connect(lambda: self._picked(source, picker.choice()))
        picker.rejected.connect(lambda: self.ended.emit([]))
        picker.open()

    def _picked(self, source: ImportSource, choice: CsvChoice) -> None:
        # Tables with the same columns are asked about once.
        columns = list(self._tables[source].columns)
        self._choices |= {
            s: choice for s, table in self._tables.items() if list(table.columns) == columns
        }
        self._ask_or_store()

    def _failed(self, error: WorkbenchError) -> None:
        show_error(self._parent, error, "Nothing was imported")
        self.ended.emit([])


def _previews(
    bench: Workbench, sources: Sequence[ImportSource], stop: Stop, _: ReportProgress
) -> dict[ImportSource, TablePreview]:
    previews = bench.imports.previews(sources)
    stop.check()
    return previews
