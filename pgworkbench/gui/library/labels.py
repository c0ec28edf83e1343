"""A run's title, tags and notes, saved as they are typed."""

from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.runs import LONGEST_TITLE, RunHeader
from pgworkbench.gui.context import AppContext
from pgworkbench.gui.kit.layout import column
from pgworkbench.gui.kit.text import label
from pgworkbench.gui.tasks.task import Task

_PAUSE_MS = 400


class Labels(QWidget):
    """The fields for a run's title, tags and notes, which save themselves."""

    failed = Signal(object)

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context = context
        self._run_id: int | None = None
        self._filling = self._saving = False
        self._unsaved: dict[int, dict[str, Any]] = {}
        self.title, self.tags, self.notes = QLineEdit(), QLineEdit(), QPlainTextEdit()
        self.tags.setPlaceholderText("Separated by commas")
        self.notes.setTabChangesFocus(True)
        self.notes.setMinimumHeight(48)
        fields = {"Title": self.title, "Tags": self.tags, "Notes": self.notes}
        for name, field in fields.items():
            field.setAccessibleName(name)
        title, tags, notes = (label(name, "caption") for name in fields)
        items = (title, self.title, 4, tags, self.tags, 4, notes, (self.notes, 1))
        self.setLayout(column(*items, spacing=4))
        for line in (self.title, self.tags):
            line.textChanged.connect(self._typed)
            line.setMaxLength(LONGEST_TITLE)
            line.editingFinished.connect(self._save)
        self.notes.textChanged.connect(self._typed)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._save)

    def show_run(self, header: RunHeader) -> None:
        """Show a run's labels. What is being typed wins over what the library said a moment ago."""
        same, self._run_id = header.id == self._run_id, header.id
        busy = self._saving or header.id in self._unsaved
        if same and (busy or any(f.hasFocus() for f in (self.title, self.tags, self.notes))):
            return
        typed = self._unsaved.get(header.id, {})
        self._filling = True
        self.title.setText(typed.get("title") or header.title)
        self.tags.setText(typed.get("tags", ", ".join(header.tags)))
        self.notes.setPlainText(typed.get("notes", header.notes))
        self.title.setCursorPosition(0)
        self._filling = False

    def hideEvent(self, event: QHideEvent) -> None:
        self._save()

    def _typed(self) -> None:
        if self._filling or self._run_id is None:
            return
        typed = self._unsaved.setdefault(self._run_id, {})
        if self.sender() is self.notes:
            typed["notes"] = self.notes.toPlainText()
        elif self.sender() is self.tags:
            typed["tags"] = self.tags.text()
        else:
            # An empty title is one that is about to be typed anew.
            typed["title"] = self.title.text().strip() or None
        self._pause.start()

    def _save(self) -> None:
        """Save the next run's unsaved labels."""
        # One save at a time, so that an earlier text never overtakes a later one.
        if self._saving or not self._unsaved:
            return
        run_id = next(iter(self._unsaved))
        fields, bench = self._unsaved.pop(run_id), self._context.bench
        self._saving = True
        Task(self).run(lambda: bench.run_metadata.edit(run_id, **fields), self._saved, self._failed)

    def _saved(self, _: object) -> None:
        self._saving = False
        self._save()
        self._context.library_changed.emit()

    def _failed(self, error: WorkbenchError) -> None:
        self._saving = False
        self._save()
        self.failed.emit(error)
