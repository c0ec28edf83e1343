"""Writing edits and files in the background."""

import re
import threading
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.units import plural
from pgworkbench.gui.kit.feedback import Toast
from pgworkbench.gui.tasks.progress import show_progress
from pgworkbench.gui.tasks.task import Task
from pgworkbench.workbench.bench import Workbench
from pgworkbench.workbench.chart_sets import ChartSet


class EditSaver:
    """Saves chart edits from background threads.

    Threads may run in any order, so each writes the newest edits, not those that started it.
    """

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._lock = threading.Lock()
        self._newest = ChartSet(charts=())

    def job(self, chart_set: ChartSet) -> Callable[[], None]:
        self._newest = chart_set
        return self._write

    def _write(self) -> None:
        with self._lock:
            chart_set = self._newest
            if chart_set.run_id is not None:
                edits = {chart.name: chart_set.edits_of(chart.name) for chart in chart_set.charts}
                self._bench.exports.save_edits(chart_set.run_id, edits)


def write_files(parent: QWidget, write: Callable[[Stop, ReportProgress], list[Path]]) -> None:
    """Export in the background, and then offer to open the folder."""

    def done(files: list[Path]) -> None:
        folder = files[0].parent
        what = files[0].name if len(files) == 1 else plural(len(files), "file")
        url = QUrl.fromLocalFile(folder.absolute())
        Toast(
            parent,
            f"Saved {what} in {folder}",
            ("Open folder", lambda: QDesktopServices.openUrl(url)),
        )

    task = Task(parent)
    task.run_job(write, done)
    show_progress(parent, task, "Exporting")


def file_stem(*words: object) -> str:
    """A safe file name, without an extension, made of the words.

    Never pass a title, which may hold a name that the file's content masks.
    """
    return re.sub(r"[^\w-]+", "-", "-".join(map(str, words))).strip("-")[:80]
